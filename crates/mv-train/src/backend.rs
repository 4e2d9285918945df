use candle_core::Device;
use mv_models::Form;

/// Where a network runs, and in which form. It changes results only by rounding, and is never saved.
#[derive(Clone, Debug)]
pub struct Backend {
    /// The CPU by default.
    pub device: Device,
    /// The fastest by default.
    pub form: Form,
}

impl Default for Backend {
    fn default() -> Self {
        Self::from(&Device::Cpu)
    }
}

impl From<&Device> for Backend {
    fn from(device: &Device) -> Self {
        Self { device: device.clone(), form: Form::default() }
    }
}

impl From<&Backend> for Backend {
    fn from(backend: &Backend) -> Self {
        backend.clone()
    }
}
