//! The further layers of pretrained networks.

mod attention;
mod elementwise;
mod layer_norm;
#[cfg(test)]
mod tests;
mod windows;

pub use self::attention::{attend, undo_attention};
pub use self::elementwise::{Channelwise, add, gelu, undo_gelu};
pub(crate) use self::elementwise::{add_here, gelu_here};
pub use self::layer_norm::{LayerNorm, undo_layer_norm};
pub use self::windows::Windows;
pub use crate::conv::{Fused, PackedConv, StridedConv};
