//! Ctrl-C during training: stop after the current step, and keep a checkpoint.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use candle_core::Device;
use mv_core::{Event, Observer};
use mv_train::{Checkpoints, Error, Model, Samples, TrainReport, TrainSettings};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag::{register, register_conditional_default};

use crate::progress::Progress;

/// Clear during training, which notices when a signal sets it. While it is set, a signal ends the process as usual.
static IS_STOPPING: OnceLock<Arc<AtomicBool>> = OnceLock::new();

struct Interruptible<'a>(&'a Progress, &'a AtomicBool);

impl Observer for Interruptible<'_> {
    fn on_event(&self, event: Event<'_>) {
        self.0.on_event(event);
    }

    fn is_cancelled(&self) -> bool {
        self.1.load(Ordering::SeqCst)
    }
}

/// Trains with checkpoints. `way_on` says how to continue after an interruption.
pub fn train(
    settings: &TrainSettings,
    (samples, device): (&Samples, &Device),
    checkpoints: &Checkpoints,
    way_on: &str,
    progress: &Progress,
) -> Result<(Model, TrainReport)> {
    let is_stopping = IS_STOPPING.get_or_init(|| {
        let flag = Arc::new(AtomicBool::new(true));
        // The first action ends the process if the flag is set, and the second sets it.
        let catch = |signal| {
            register_conditional_default(signal, Arc::clone(&flag)).and_then(|_| register(signal, Arc::clone(&flag)))
        };
        if let Err(cause) = catch(SIGINT).and_then(|_| catch(SIGTERM)) {
            progress.warn(&format!("Ctrl-C will lose the current epoch, as it cannot be caught: {cause}"));
        }
        flag
    });
    is_stopping.store(false, Ordering::SeqCst);
    let outcome = settings.train_with_checkpoints(samples, device, checkpoints, &Interruptible(progress, is_stopping));
    is_stopping.store(true, Ordering::SeqCst);

    let path = checkpoints.path.display();
    outcome.map_err(|error| match error {
        Error::Cancelled => anyhow!("interrupted, with the work so far kept in {path}; to go on, {way_on}"),
        Error::Diverged { epoch: 2.., .. } => {
            anyhow!("{error}. The last good epoch is kept in {path}, but new settings need a new run, without --resume")
        }
        _ => error.into(),
    })
}

/// Removes the checkpoint of a run whose model is safely saved.
pub fn discard(checkpoint: &Path, progress: &Progress) {
    match std::fs::remove_file(checkpoint) {
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
            progress.warn(&format!("{} is no longer needed, but cannot be removed: {cause}", checkpoint.display()));
        }
        _ => {}
    }
}
