//! Progress and warnings on stderr: a bar on a terminal, and plain lines elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use mv_core::{Event, Observer};

/// The pause between plain progress lines.
const LINE_INTERVAL: Duration = Duration::from_secs(15);

pub struct Progress {
    quiet: bool,
    task: Mutex<Option<Task>>,
}

struct Task {
    name: String,
    /// Hidden where stderr is no terminal, but it still keeps the count and the estimate.
    bar: ProgressBar,
    last_line: Instant,
}

impl Progress {
    pub fn new(quiet: bool) -> Self {
        Self { quiet, task: Mutex::default() }
    }

    pub fn note(&self, text: &str) {
        self.on_event(Event::Note(text));
    }

    pub fn warn(&self, text: &str) {
        self.on_event(Event::Warning(text));
    }

    pub fn warn_outside_domain(&self, count: usize, rows: &str) {
        if count > 0 {
            self.warn(&format!(
                "{count} of the {rows} lay outside the hyperbolic domain and were moved to its edge; \
                 a flat or elliptic metric has no such limit"
            ));
        }
    }
}

impl Task {
    fn new(name: &str, total: u64) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%, {eta} left");
        let bar = ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self { name: name.into(), bar: bar.with_message(name.to_owned()), last_line: Instant::now() }
    }

    fn advance(&mut self, done: u64) {
        self.bar.set_position(done.max(self.bar.position()));
        if !std::io::stderr().is_terminal() && self.last_line.elapsed() >= LINE_INTERVAL {
            let percent = 100 * done / self.bar.length().unwrap_or(1).max(1);
            say(&format!("{}: {percent}%, about {} left", self.name, HumanDuration(self.bar.eta())));
            self.last_line = Instant::now();
        }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Observer for Progress {
    fn on_event(&self, event: Event<'_>) {
        let mut task = self.task.lock().unwrap_or_else(PoisonError::into_inner);
        let say_above_bar = |line: &str| task.as_ref().map_or_else(|| say(line), |task| task.bar.suspend(|| say(line)));
        match event {
            Event::Warning(text) => say_above_bar(&format!("warning: {text}")),
            _ if self.quiet => {}
            Event::Note(text) => say_above_bar(text),
            Event::Started { task: name, total } => *task = Some(Task::new(name, total)),
            Event::Advanced { done } => task.iter_mut().for_each(|task| task.advance(done)),
            Event::Finished => *task = None,
            _ => {}
        }
    }
}

/// A closed stderr is no reason to abandon the work.
fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}
