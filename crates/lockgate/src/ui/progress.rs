use std::io::IsTerminal;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(300);

/// A bar on standard error. It appears only on a terminal and on a long run, and goes when it is dropped.
pub struct Progress {
    label: String,
    /// `None` where it will never appear.
    started: Option<Instant>,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    pub fn new(label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            started: std::io::stderr().is_terminal().then(Instant::now),
            bar: OnceLock::new(),
        }
    }

    pub fn set(&self, done: usize, total: usize) {
        if self.started.is_none_or(|started| started.elapsed() < PATIENCE) {
            return;
        }
        let bar = self.bar.get_or_init(|| {
            let style =
                ProgressStyle::with_template("{msg} [{bar:30}] {percent}%").expect("the template is valid");
            let bar = ProgressBar::new(total as u64).with_style(style.progress_chars("=> "));
            bar.with_message(self.label.clone()).with_finish(ProgressFinish::AndClear)
        });
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    }
}
