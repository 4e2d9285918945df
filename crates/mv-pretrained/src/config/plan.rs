//! The architectures that a configuration may name.

use crate::{dinov2, resnet};

pub(crate) enum Plan {
    ResNet(resnet::Plan),
    Dinov2(dinov2::Plan),
}
