//! DINOv2's `config.json` and `preprocessor_config.json`.

use mv_data::CentreCut;
use serde::Deserialize;

use super::{Plan, Preprocessing};
use crate::files::{File, Files};
use crate::{Result, dinov2};

/// Pillow's numbers for its filters.
const BILINEAR: u8 = 2;
const BICUBIC: u8 = 3;
/// Attention takes the square of the number of patches.
const MOST_PATCHES_A_SIDE: usize = 128;

#[derive(Deserialize)]
struct Processor {
    do_resize: bool,
    size: ShorterSide,
    resample: u8,
    do_center_crop: bool,
    crop_size: Sides,
    do_rescale: bool,
    rescale_factor: f32,
    do_normalize: bool,
    image_mean: [f32; 3],
    image_std: [f32; 3],
}

#[derive(Deserialize)]
struct ShorterSide {
    shortest_edge: usize,
}

#[derive(Deserialize)]
struct Sides {
    height: usize,
    width: usize,
}

pub(super) fn read(config: &File, files: &mut Files) -> Result<(Plan, Preprocessing)> {
    let plan: dinov2::Plan = config.parse()?;
    config.require(!plan.use_swiglu_ffn, "it has the SwiGLU layers of the giant model")?;
    config.require(plan.hidden_act == "gelu", "`hidden_act` must be gelu")?;
    let has_heads = plan.hidden_size > 0 && plan.hidden_size.is_multiple_of(plan.num_attention_heads);
    config.require(has_heads, "`hidden_size` must be a multiple of `num_attention_heads`")?;
    let has_layers = plan.num_hidden_layers > 0 && plan.mlp_ratio >= 1.0;
    config.require(has_layers, "`num_hidden_layers` and `mlp_ratio` must be at least 1")?;

    let preprocessing = preprocessing(&files.read("preprocessor_config.json")?)?;
    let fits = |side: usize| side.checked_div(plan.patch_size).is_some_and(|n| (1..=MOST_PATCHES_A_SIDE).contains(&n));
    config.require(
        fits(plan.image_size) && fits(preprocessing.side),
        "an image must have from 1 to 128 patches a side",
    )?;
    Ok((Plan::Dinov2(plan), preprocessing))
}

fn preprocessing(file: &File) -> Result<Preprocessing> {
    let steps: Processor = file.parse()?;
    file.require(steps.do_resize && steps.do_center_crop, "`do_resize` and `do_center_crop` must be true")?;
    file.require(steps.crop_size.height == steps.crop_size.width, "`crop_size` must be square")?;
    file.require([BILINEAR, BICUBIC].contains(&steps.resample), "`resample` must be 2 or 3")?;
    let mut cut = CentreCut::new(steps.size.shortest_edge);
    cut.is_bicubic = steps.resample == BICUBIC;
    let unit = if steps.do_rescale { steps.rescale_factor } else { 1.0 };
    let moments = if steps.do_normalize { [steps.image_mean, steps.image_std] } else { [[0.0; 3], [1.0; 3]] };
    let [mean, deviation] = moments.map(|channels| channels.map(|value| value / unit));
    Preprocessing { side: steps.crop_size.height, cut, mean, deviation }.checked(file)
}
