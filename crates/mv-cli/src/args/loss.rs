use anyhow::Result;
use mv_loss::{Logits, MultiverseLoss};

use super::usage;

const SCALE: f64 = 16.0;
const COSINE_MARGIN: f64 = 0.1;
const ANGLE_MARGIN: f64 = 0.2;

#[derive(clap::Args)]
#[command(next_help_heading = "Loss")]
pub struct LossArgs {
    /// The weight of the orthogonality penalty
    #[arg(long, value_name = "L", default_value_t = MultiverseLoss::default().lambda)]
    lambda: f64,
    /// How a head scores a class: a dot product, or a cosine with a margin
    #[arg(long, value_name = "KIND", value_enum, default_value = "linear")]
    logits: Kind,
    /// Multiplies the cosines of cosface and arcface [default: 16]
    #[arg(long, value_name = "S")]
    scale: Option<f64>,
    /// What a sample's own class has to win by [default: 0.1 for cosface, 0.2 radians for arcface]
    #[arg(long, value_name = "M")]
    margin: Option<f64>,
    /// The share of each label that is spread over all classes
    #[arg(long, value_name = "SHARE", default_value_t = MultiverseLoss::default().smoothing)]
    smoothing: f64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Linear,
    Cosface,
    Arcface,
}

impl LossArgs {
    pub fn apply(&self, loss: &mut MultiverseLoss) -> Result<()> {
        let scale = self.scale.unwrap_or(SCALE);
        (loss.lambda, loss.smoothing) = (self.lambda, self.smoothing);
        loss.logits = match self.logits {
            Kind::Linear if self.scale.or(self.margin).is_some() => {
                return Err(usage("--scale and --margin need --logits cosface or --logits arcface"));
            }
            Kind::Linear => Logits::Linear,
            Kind::Cosface => Logits::CosFace { scale, margin: self.margin.unwrap_or(COSINE_MARGIN) },
            Kind::Arcface => Logits::ArcFace { scale, margin: self.margin.unwrap_or(ANGLE_MARGIN) },
        };
        Ok(())
    }
}
