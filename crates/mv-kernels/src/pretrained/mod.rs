//! The further layers of pretrained networks.

mod attention;
mod elementwise;
#[cfg(test)]
mod tests;
mod windows;

pub use self::attention::{attend, undo_attention};
pub use self::elementwise::{Channelwise, add, gelu, layer_norm, undo_gelu, undo_layer_norm};
pub use self::windows::Windows;
pub use crate::conv::StridedConv;
