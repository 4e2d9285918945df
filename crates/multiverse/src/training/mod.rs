//! Training a network, and timing that.

mod bench;
mod check;
mod choices;
mod network;
mod options;
mod settings;
mod train;

pub use bench::Bench;
pub use choices::{Keep, LogitsKind, LossKind, Tune};
pub use network::{NetworkChoice, NetworkOptions};
pub use options::Training;
pub(crate) use settings::Pretrained;
pub use train::{Train, Trained};
pub(crate) use train::{discard_checkpoint, train_with};
