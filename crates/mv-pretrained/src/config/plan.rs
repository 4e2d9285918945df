//! The architectures that a configuration may name.

use crate::Result;
use crate::engine::{Engine, Network};
use crate::resnet::{self, ResNet};
use crate::transformer::{self, Transformer};
use crate::weights::Weights;

pub(crate) enum Plan {
    ResNet(resnet::Plan),
    Transformer(transformer::Plan),
}

impl Plan {
    pub fn name(&self) -> &'static str {
        match self {
            Self::ResNet(plan) => plan.name,
            Self::Transformer(plan) if plan.is_timm => "vit",
            Self::Transformer(_) => "dinov2",
        }
    }

    pub fn dimensions(&self) -> usize {
        match self {
            Self::ResNet(plan) => plan.dimensions(),
            Self::Transformer(plan) => plan.hidden_size,
        }
    }

    /// A ResNet's stages, or a transformer's blocks.
    pub fn parts(&self) -> usize {
        match self {
            Self::ResNet(_) => resnet::STAGES,
            Self::Transformer(plan) => plan.num_hidden_layers,
        }
    }

    /// The first `parts` of the network, for images of this `side`.
    pub fn load(&self, engine: impl Engine, side: usize, parts: usize, weights: &Weights) -> Result<Box<dyn Network>> {
        Ok(match self {
            Self::ResNet(plan) => Box::new(ResNet::load(engine, plan, parts, weights)?),
            Self::Transformer(plan) => Box::new(Transformer::load(engine, plan, side, parts, weights)?),
        })
    }
}
