//! What a thread does while it waits without the GIL: it lets Python handle signals, and shows progress.

use std::time::{Duration, Instant};

use pyo3::prelude::*;
use skep_dag::{Progress, VertexProgress};

use crate::errors::attached;

/// The longest wait between two calls of [`Watch::tick`].
pub const TICK: Duration = Duration::from_millis(50);

pub struct Watch<'a> {
    /// It is called with the share that is done, and then with `None`.
    bar: Option<&'a Py<PyAny>>,
    is_shown: bool,
    ticked: Instant,
}

impl<'a> Watch<'a> {
    pub fn new(bar: Option<&'a Py<PyAny>>) -> Self {
        Self { bar, is_shown: false, ticked: Instant::now() }
    }

    /// Fails with what a signal's handler raises, which at Ctrl-C is `KeyboardInterrupt`.
    pub fn tick(&mut self, progress: Option<&Progress>) -> PyResult<()> {
        if self.ticked.elapsed() < TICK {
            return Ok(());
        }
        self.ticked = Instant::now();
        let share = progress.and_then(|all| Some(VertexProgress::mean_share(&all.0.lock().ok()?)));
        attached(|py| {
            py.check_signals()?;
            let Some((bar, share)) = self.bar.zip(share) else { return Ok(()) };
            self.is_shown = true;
            bar.call1(py, (share,)).map(drop)
        })
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        if let Some(bar) = self.bar.filter(|_| self.is_shown) {
            _ = attached(|py| bar.call1(py, (py.None(),)));
        }
    }
}
