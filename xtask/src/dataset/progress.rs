//! Download progress: a bar on a terminal, and an occasional plain line anywhere else.

use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use crate::console;

const PLAIN_LINE_INTERVAL: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: ProgressBar,
    last_line: Instant,
}

impl Progress {
    pub fn new(done: u64, total: Option<u64>) -> Self {
        let (bar, template) = match total {
            Some(total) => (ProgressBar::new(total), "  {wide_bar} {bytes} of {total_bytes}, {eta} left"),
            None => (ProgressBar::no_length(), "  {bytes}, {bytes_per_sec}"),
        };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = bar.with_style(style).with_position(done).with_finish(ProgressFinish::AndClear);
        // Bytes from an earlier try say nothing about the present speed.
        bar.reset_eta();
        Self { bar, last_line: Instant::now() }
    }

    pub fn advance(&mut self, bytes: u64) {
        self.bar.inc(bytes);
        if self.bar.is_hidden() && self.last_line.elapsed() >= PLAIN_LINE_INTERVAL {
            self.last_line = Instant::now();
            let done = HumanBytes(self.bar.position());
            console::note(match self.bar.length() {
                Some(total) => format!("  {done} of {}, {} left", HumanBytes(total), HumanDuration(self.bar.eta())),
                None => format!("  {done}"),
            });
        }
    }
}
