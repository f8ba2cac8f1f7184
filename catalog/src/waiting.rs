//! Waiting for another statement. Every such wait obeys the timeout and Ctrl-C, and says for whom
//! it is once it has lasted a second.

use std::cell::Cell;
use std::fmt::Display;
use std::time::{Duration, Instant};

use skep_types::{Error, QueryContext, Result};

use crate::settings::LOCK_TIMEOUT;

const SILENCE: Duration = Duration::from_secs(1);

pub(crate) const SOMEONE: &str = "another process";

/// One wait, which may be for several things in turn.
pub(crate) struct Wait<'a> {
    context: &'a QueryContext,
    start: Instant,
    /// For so long nothing ends it.
    grace: Duration,
    has_told: Cell<bool>,
}

impl<'a> Wait<'a> {
    pub fn new(context: &'a QueryContext) -> Self {
        Self { context, start: Instant::now(), grace: Duration::ZERO, has_told: false.into() }
    }

    /// For what others hold only for moments, and what even a statement that fails must get.
    pub fn brief(context: &'a QueryContext) -> Self {
        Self { grace: SILENCE, ..Self::new(context) }
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    pub fn limit(&self) -> Duration {
        Duration::from_secs(self.context.settings.integer(&LOCK_TIMEOUT).max(0).unsigned_abs())
    }

    /// Repeats `attempt` until it succeeds. A blocking call would be deaf to Ctrl-C.
    pub fn until(
        &self,
        what: &dyn Display,
        holder: &dyn Fn() -> String,
        mut attempt: impl FnMut() -> Result<bool>,
    ) -> Result<()> {
        while !attempt()? {
            self.pause(what, holder)?;
        }
        Ok(())
    }

    /// Sleeps between two attempts, or fails.
    pub fn pause(&self, what: &dyn Display, holder: &dyn Fn() -> String) -> Result<()> {
        let (waited, limit) = (self.elapsed(), self.limit());
        if waited >= self.grace {
            self.context.check_cancelled()?;
            if waited >= limit {
                let (holder, seconds, key) = (holder(), limit.as_secs(), LOCK_TIMEOUT.key);
                return Err(Error::conflict(format!(
                    "{what} is still in use by {holder} after {seconds} seconds ({key})"
                )));
            }
        }
        if waited >= SILENCE && !self.has_told.replace(true) {
            self.context.notify(format!("waiting for {what}, which is in use by {}", holder()));
        }
        let pause = (waited / 100).clamp(Duration::from_micros(200), Duration::from_millis(20));
        std::thread::sleep(pause);
        Ok(())
    }
}
