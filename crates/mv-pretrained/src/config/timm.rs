//! timm's `config.json`, which holds the preprocessing too.

use mv_data::CentreCut;
use serde::Deserialize;

use super::Preprocessing;
use crate::Result;
use crate::files::File;

#[derive(Deserialize)]
struct Config {
    pretrained_cfg: Input,
    global_pool: Option<String>,
    model_args: Option<serde_json::Map<String, serde_json::Value>>,
}

/// Like timm by default, we use the training size and not `test_input_size`.
#[derive(Deserialize)]
struct Input {
    input_size: [usize; 3],
    interpolation: String,
    crop_pct: f64,
    crop_mode: Option<String>,
    mean: [f32; 3],
    std: [f32; 3],
}

pub(super) fn read(file: &File) -> Result<Preprocessing> {
    let Config { pretrained_cfg: input, global_pool, model_args } = file.parse()?;
    let [channels, side, width] = input.input_size;
    file.require(model_args.is_none_or(|changes| changes.is_empty()), "`model_args` changes the architecture")?;
    file.require(global_pool.is_none_or(|pool| pool == "avg"), "`global_pool` must be avg")?;
    file.require(channels == 3 && side == width, "`input_size` must be a square of three channels")?;
    file.require(input.crop_mode.is_none_or(|mode| mode == "center"), "`crop_mode` must be center")?;
    let mut cut = CentreCut::new((side as f64 / input.crop_pct) as usize);
    (cut.is_bicubic, cut.rounds_to_even) = (input.interpolation == "bicubic", true);
    file.require(cut.is_bicubic || input.interpolation == "bilinear", "`interpolation` must be bicubic or bilinear")?;
    let [mean, deviation] = [input.mean, input.std].map(|shares| shares.map(|share| 255.0 * share));
    Preprocessing { side, cut, mean, deviation }.checked(file)
}
