//! A progress bar that appears only on long work, and only on a terminal.

use std::sync::{Arc, Once};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const QUIET_FOR: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    shown: Arc<Once>,
}

impl Progress {
    /// `total` is in bytes, and unknown for a pipe.
    pub fn new(total: Option<u64>) -> Self {
        let template = match total {
            Some(_) => "scanning {wide_bar} {bytes}/{total_bytes}, {eta} left",
            None => "scanning {spinner} {bytes}, {bytes_per_sec}",
        };
        let style = ProgressStyle::with_template(template).expect("both templates are valid");
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden());
        Self { bar: bar.with_style(style), shown: Arc::new(Once::new()) }
    }

    pub fn advance(&self, bytes: usize) {
        if self.bar.elapsed() > QUIET_FOR {
            self.shown.call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        self.bar.inc(bytes as u64);
    }

    /// Takes the bar out of the way while `print` runs.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }
}
