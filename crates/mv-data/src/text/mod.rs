//! Text files as people save them: from bytes to text, from text to cells, and from cells to numbers.

mod decode;
mod number;
mod records;

use unicode_normalization::UnicodeNormalization;

pub(crate) use decode::read_text;
pub(crate) use number::{DecimalMark, is_missing, is_number};
pub(crate) use records::{Record, Records, Separator};

/// How many items of a list, and how many characters of a value, a message shows.
const ITEMS_SHOWN: usize = 8;
const CHARACTERS_SHOWN: usize = 40;

/// One spelling for names that look the same: accents composed, and no-break spaces made plain.
pub(crate) fn normalized(name: &str) -> String {
    name.nfc().map(|letter| if matches!(letter, '\u{a0}' | '\u{202f}') { ' ' } else { letter }).collect()
}

/// A user's value as a message shows it: short, and on one line.
pub(crate) fn quoted(value: &str) -> String {
    let printable = |letter: char| if letter.is_control() { ' ' } else { letter };
    let start: String = value.chars().take(CHARACTERS_SHOWN).map(printable).collect();
    format!("`{start}{}`", if value.chars().nth(CHARACTERS_SHOWN).is_some() { "..." } else { "" })
}

/// The first few items, and a count of the others.
pub(crate) fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items = items.into_iter();
    let shown = Vec::from_iter(items.by_ref().take(ITEMS_SHOWN).map(|item| item.to_string())).join(", ");
    match items.count() {
        0 => shown,
        others => format!("{shown} and {others} more"),
    }
}
