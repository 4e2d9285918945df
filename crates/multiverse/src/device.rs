//! Where a network runs.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Where a network runs. A GPU needs the cargo feature of its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// The processor.
    #[default]
    Cpu,
    /// The first NVIDIA GPU.
    Cuda,
    /// The first Apple GPU.
    Metal,
}

impl Device {
    /// Every device.
    pub const ALL: [Self; 3] = [Self::Cpu, Self::Cuda, Self::Metal];

    /// `cpu`, `cuda` or `metal`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::Metal => "metal",
        }
    }

    /// The device as candle has it, for the crates below this one.
    pub fn open(self) -> Result<candle_core::Device> {
        let (is_built, open): (_, fn(usize) -> _) = match self {
            Self::Cpu => return Ok(candle_core::Device::Cpu),
            Self::Cuda => (cfg!(feature = "cuda"), candle_core::Device::new_cuda),
            Self::Metal => (cfg!(feature = "metal"), candle_core::Device::new_metal),
        };
        if !is_built {
            return Err(Error::DeviceNotBuilt { device: self.name() });
        }
        open(0).map_err(|cause| Error::DeviceUnavailable { device: self.name(), cause: cause.into() })
    }
}
