//! The architectures that a configuration may name.

use crate::Result;
use crate::dinov2::{self, Dinov2};
use crate::engine::{Engine, Network};
use crate::files::Files;
use crate::resnet::{self, ResNet};
use crate::weights::Weights;

pub(crate) enum Plan {
    ResNet(resnet::Plan),
    Dinov2(dinov2::Plan),
}

impl Plan {
    pub fn name(&self) -> &'static str {
        match self {
            Self::ResNet(plan) => plan.name,
            Self::Dinov2(_) => "dinov2",
        }
    }

    pub fn dimensions(&self) -> usize {
        match self {
            Self::ResNet(plan) => plan.dimensions(),
            Self::Dinov2(plan) => plan.hidden_size,
        }
    }

    /// The network with its weights, for images of this `side`.
    pub fn load(&self, engine: impl Engine, side: usize, files: &mut Files) -> Result<Box<dyn Network>> {
        let file = files.read("model.safetensors")?;
        let weights = Weights::new(&file)?;
        Ok(match self {
            Self::ResNet(plan) => Box::new(ResNet::load(engine, plan, &weights)?),
            Self::Dinov2(plan) => Box::new(Dinov2::load(engine, plan, side, &weights)?),
        })
    }
}
