//! DINOv2's `config.json`.

use super::{Plan, Preprocessing, processor};
use crate::files::{File, Files};
use crate::{Result, transformer};

/// Attention takes the square of the number of patches.
const MOST_PATCHES_A_SIDE: usize = 128;

pub(super) fn read(config: &File, files: &mut Files) -> Result<(Plan, Preprocessing)> {
    let plan: transformer::Plan = config.parse()?;
    config.require(!plan.use_swiglu_ffn, "it has the SwiGLU layers of the giant model")?;
    config.require(plan.hidden_act == "gelu", "`hidden_act` must be gelu")?;
    let steps = files.read(processor::NAME)?;
    let preprocessing = processor::read(&steps)?;
    steps.require(preprocessing.spec.width.is_none(), "`size` must be square")?;
    checked(plan, preprocessing, config)
}

/// Refuses sizes of which no transformer can be built.
pub(super) fn checked(
    plan: transformer::Plan,
    preprocessing: Preprocessing,
    config: &File,
) -> Result<(Plan, Preprocessing)> {
    let has_heads = plan.hidden_size > 0 && plan.hidden_size.is_multiple_of(plan.num_attention_heads);
    config.require(has_heads, "`hidden_size` must be a multiple of `num_attention_heads`")?;
    let has_layers = plan.num_hidden_layers > 0 && plan.mlp_ratio >= 1.0;
    config.require(has_layers, "`num_hidden_layers` and `mlp_ratio` must be at least 1")?;
    let fits = |side: usize| side.checked_div(plan.patch_size).is_some_and(|n| (1..=MOST_PATCHES_A_SIDE).contains(&n));
    config.require(
        fits(plan.image_size) && fits(preprocessing.spec.size),
        "an image must have from 1 to 128 patches a side",
    )?;
    Ok((Plan::Transformer(plan), preprocessing))
}
