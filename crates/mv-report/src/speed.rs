//! How fast a network runs.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::facts;

/// How fast a network runs, by the median step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Speed {
    /// Forward pass, loss, backward pass and update. A pretrained model is never trained, and has none.
    pub train_images_per_second: Option<f64>,
    /// The forward pass alone.
    pub embed_images_per_second: f64,
    /// The most memory that the process held, where the system tells it.
    pub peak_mib: Option<f64>,
}

impl fmt::Display for Speed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let speeds = [("Training", self.train_images_per_second), ("Embedding", Some(self.embed_images_per_second))];
        let lines =
            speeds.into_iter().filter_map(|(name, speed)| Some((name, format!("{:.1} images per second", speed?))));
        f.write_str(&facts(&Vec::from_iter(lines)))
    }
}
