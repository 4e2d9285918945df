//! Ways to damage a file.

use rand::Rng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

const TOKENS: [&str; 16] = [
    "\"",
    "\n",
    "\r",
    ",",
    ";",
    "\t",
    " ",
    "#",
    "-",
    ".",
    "é",
    "0",
    "NaN",
    "1e999",
    "4294967296",
    "18446744073709551615",
];
const WORDS: [u64; 8] = [0, 1, 0x3fff, 0xffff, 0x7fff_ffff, u64::MAX, f64::MAX.to_bits(), f64::NAN.to_bits()];

/// One to three random edits.
pub fn mutated(seed: &[u8], random: &mut impl Rng) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    for _ in 0..random.random_range(1..=3) {
        let start = random.random_range(0..=bytes.len());
        let span = start..bytes.len().min(start + random.random_range(1..24));
        match random.random_range(0..6) {
            0 => drop(bytes.drain(span)),
            1 => drop(bytes.splice(span.clone(), bytes[span].repeat(random.random_range(2..5)))),
            2 => drop(bytes.splice(start..start, TOKENS.choose(random).unwrap().bytes())),
            3 => overwrite(&mut bytes[start..], TOKENS.choose(random).unwrap().as_bytes()),
            4 => overwrite(&mut bytes[start..], &[random.random()]),
            _ => {
                let word = WORDS.choose(random).unwrap().to_le_bytes();
                overwrite(&mut bytes[start..], &word[..1 << random.random_range(1..=3)]);
            }
        }
    }
    bytes
}

fn overwrite(bytes: &mut [u8], with: &[u8]) {
    bytes.iter_mut().zip(with).for_each(|(byte, new)| *byte = *new);
}

/// The model file with each value of its settings replaced by each of some awkward ones, and what was changed.
pub fn with_other_settings(file: &[u8]) -> Vec<(String, Vec<u8>)> {
    let (length, rest) = file.split_first_chunk().unwrap();
    let (header, tensors) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let mut header: Value = serde_json::from_slice(header).unwrap();
    let manifest: Value = serde_json::from_str(header["__metadata__"]["multiverse"].as_str().unwrap()).unwrap();
    let values =
        json!([null, true, false, "", [], {}, -1, 0, 1, 3, 16, 1024, 1_u64 << 32, u64::MAX, 1e-320, 0.5, 1e308]);
    let mut files = Vec::new();
    for pointer in pointers(&manifest, "") {
        for value in values.as_array().unwrap() {
            let mut changed = manifest.clone();
            *changed.pointer_mut(&pointer).unwrap() = value.clone();
            header["__metadata__"]["multiverse"] = changed.to_string().into();
            let text = header.to_string();
            let bytes = [&(text.len() as u64).to_le_bytes(), text.as_bytes(), tensors].concat();
            files.push((format!("{pointer} = {value}"), bytes));
        }
    }
    files
}

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let inner = match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, field)| pointers(field, &format!("{at}/{name}"))).collect()
        }
        Value::Array(items) => items.first().map(|item| pointers(item, &format!("{at}/0"))).unwrap_or_default(),
        _ => Vec::new(),
    };
    [vec![at.to_owned()], inner].concat()
}
