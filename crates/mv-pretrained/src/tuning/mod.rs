//! A backbone in two: a frozen front, and a tail that learns.

mod front;
mod resnet;
mod tail;
mod transformer;
mod variables;

pub use self::front::{Footprint, Front};
pub use self::tail::Tail;
