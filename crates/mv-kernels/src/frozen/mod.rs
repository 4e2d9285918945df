//! The further layers of pretrained ResNets and vision transformers, which only run forwards.

mod attention;
mod elementwise;
mod padded_pool;
#[cfg(test)]
mod tests;

pub use self::attention::attend;
pub use self::elementwise::{add, gelu, layer_norm};
pub use self::padded_pool::halve_by_maximum;
pub use crate::conv::StridedConv;
