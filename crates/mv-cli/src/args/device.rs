use anyhow::{Context, Result, bail};
use candle_core::Device;
use serde::Serialize;

/// Where a network runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum DeviceArg {
    #[default]
    Cpu,
    Cuda,
    Metal,
}

impl DeviceArg {
    pub fn open(self) -> Result<Device> {
        let (feature, is_built, open): (_, _, fn(usize) -> _) = match self {
            Self::Cpu => return Ok(Device::Cpu),
            Self::Cuda => ("cuda", cfg!(feature = "cuda"), Device::new_cuda),
            Self::Metal => ("metal", cfg!(feature = "metal"), Device::new_metal),
        };
        if !is_built {
            bail!("this binary was built without {feature}; build it with `--features {feature}`, or use --device cpu");
        }
        open(0).with_context(|| format!("no {feature} device could be opened; check its driver, or use --device cpu"))
    }
}
