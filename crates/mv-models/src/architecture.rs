use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::builder::Builder;
use crate::{Error, Result};

const MAX_SIZE: usize = 1024;
const MAX_CHANNELS: usize = 16;
const MAX_WIDTH: f64 = 16.0;

/// A family of networks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Architecture {
    /// Network in Network (Lin, Chen and Yan), as the multiverse paper uses it on CIFAR-100.
    Nin,
    /// The face network of Yi, Lei, Liao and Li, as the multiverse paper uses it on CASIA-WebFace.
    Scratch,
    /// Four small blocks with batch normalisation, which train in minutes on a CPU.
    Compact,
}

/// Everything that decides a network's shape.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NetworkSettings {
    /// The family.
    pub architecture: Architecture,
    /// The side of the square input.
    pub size: usize,
    /// Channels of the input.
    pub channels: usize,
    /// Multiplies the channels of every convolution. The embedding keeps its size.
    pub width: f64,
    /// Whether every convolution is followed by batch normalisation.
    pub batch_norm: bool,
    /// Whether the family's dropout layers, if it has any, are in use.
    pub dropout: bool,
}

impl Architecture {
    /// Every family.
    pub const ALL: &[Self] = &[Self::Nin, Self::Scratch, Self::Compact];

    /// The name on the command line and in saved models.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nin => "nin",
            Self::Scratch => "scratch",
            Self::Compact => "compact",
        }
    }

    /// The smallest input that survives the pooling.
    fn min_size(self) -> usize {
        match self {
            Self::Nin => 7,
            Self::Scratch => 16,
            Self::Compact => 8,
        }
    }

    pub(crate) fn build(self, net: &mut Builder) -> candle_core::Result<()> {
        match self {
            Self::Nin => {
                net.conv(5, 192)?.conv(1, 160)?.conv(1, 96)?.max_pool(3, 2).dropout(0.5);
                net.conv(5, 192)?.conv(1, 192)?.conv(1, 192)?.max_pool(3, 2).dropout(0.5);
                net.conv(3, 192)?.conv(1, 192)?.conv(1, 100)?.average().linear(100)?;
            }
            Self::Scratch => {
                for (first, second) in [(32, 64), (64, 128), (96, 192), (128, 256)] {
                    net.conv(3, first)?.pooled_conv(3, second)?;
                }
                net.conv(3, 160)?.conv(3, 320)?.average().dropout(0.3).linear(320)?.normalise_embedding()?;
            }
            Self::Compact => {
                net.pooled_conv(3, 16)?.pooled_conv(3, 40)?.pooled_conv(3, 80)?.conv(3, 100)?.average().linear(100)?;
            }
        }
        Ok(())
    }
}

impl NetworkSettings {
    /// The network as published, or for `compact` as we recommend it.
    pub fn new(architecture: Architecture) -> Self {
        let (size, channels) = if architecture == Architecture::Scratch { (100, 1) } else { (32, 3) };
        Self {
            architecture,
            size,
            channels,
            width: 1.0,
            batch_norm: architecture == Architecture::Compact,
            dropout: true,
        }
    }

    /// Refuses settings from which no network can be built.
    pub fn check(&self) -> Result<()> {
        let refuse =
            |name, value: &dyn fmt::Display, allowed| Err(Error::Setting { name, value: value.to_string(), allowed });
        let min_size = self.architecture.min_size();
        if !(min_size..=MAX_SIZE).contains(&self.size) {
            return refuse(
                "input size",
                &self.size,
                format!("from {min_size} to {MAX_SIZE} for {}", self.architecture),
            );
        }
        if !(1..=MAX_CHANNELS).contains(&self.channels) {
            return refuse("number of input channels", &self.channels, format!("from 1 to {MAX_CHANNELS}"));
        }
        if !(self.width > 0.0 && self.width <= MAX_WIDTH) {
            return refuse("width", &self.width, format!("above 0 and at most {MAX_WIDTH}"));
        }
        Ok(())
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Architecture {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|architecture| architecture.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|architecture| architecture.name()).collect();
            Error::Setting { name: "architecture", value: name.into(), allowed: format!("one of {}", names.join(", ")) }
        })
    }
}
