//! The models of `peers.py`.

use std::collections::BTreeMap;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde::Deserialize;
use serde_json::Value;

use crate::sandbox::Sandbox;

#[derive(Deserialize)]
pub struct Peer {
    pub files: BTreeMap<String, Value>,
    /// The name, shape, centre and spread of each.
    pub tensors: Vec<(String, Vec<usize>, f32, f32)>,
    pub of_tensor: Vec<f64>,
    pub of_images: Vec<f64>,
    pub green_diagonals: Vec<u8>,
    #[serde(default)]
    pub tuned: BTreeMap<String, Tuned>,
}

#[derive(Deserialize)]
pub struct Tuned {
    /// The length of each, and its product with noise.
    pub gradients: BTreeMap<String, [f64; 2]>,
    pub after: Vec<f64>,
}

pub fn noise(seed: usize, count: usize) -> impl Iterator<Item = f32> {
    (0..count as u64).map(move |index| {
        let mixed = (index + ((seed as u64) << 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        ((mixed ^ (mixed >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 40) as f32 / (1 << 23) as f32 - 1.0
    })
}

impl Peer {
    pub fn named(name: &str) -> Self {
        serde_json::from_str::<BTreeMap<String, Self>>(include_str!("peers.json")).unwrap().remove(name).unwrap()
    }

    pub fn contents(&self, dtype: Dtype) -> BTreeMap<String, Vec<u8>> {
        let bytes = Vec::from_iter(self.tensors.iter().enumerate().map(|(seed, (_, shape, centre, spread))| {
            let values = noise(seed, shape.iter().product()).map(|value| (centre + spread * value).to_le_bytes());
            // BF16 is the upper half of a single.
            Vec::from_iter(values.flat_map(|bytes| bytes.into_iter().skip(if dtype == Dtype::BF16 { 2 } else { 0 })))
        }));
        let views = self.tensors.iter().zip(&bytes);
        let views =
            views.map(|((name, shape, ..), bytes)| (name, TensorView::new(dtype, shape.clone(), bytes).unwrap()));
        let configs = self.files.iter().map(|(name, keys)| (name.clone(), keys.to_string().into_bytes()));
        configs.chain([("model.safetensors".into(), safetensors::serialize(views, None).unwrap())]).collect()
    }

    pub fn write(&self, sandbox: &Sandbox, folder: &str) {
        self.contents(Dtype::F32).iter().for_each(|(name, bytes)| sandbox.write(&format!("{folder}/{name}"), bytes));
    }
}
