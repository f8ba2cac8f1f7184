//! Ctrl-C and SIGTERM. The first cancels the statement, which then cleans up. A second ends the
//! process.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::status::INTERRUPTED;
use crate::{Error, Result};

#[derive(Clone)]
pub struct Signals {
    raised: Arc<AtomicBool>,
    numbers: &'static [i32],
}

impl Signals {
    /// From now on they set `raised`. At a prompt, SIGTERM still ends the process at once.
    pub fn catch(raised: Arc<AtomicBool>, at_prompt: bool) -> Result<Self> {
        let numbers: &[i32] = if at_prompt { &[SIGINT] } else { &[SIGINT, SIGTERM] };
        for number in numbers {
            flag::register_conditional_shutdown(*number, INTERRUPTED.into(), raised.clone())
                .map_err(Error::internal)?;
        }
        let signals = Self { raised, numbers };
        signals.also_set(&signals.raised)?;
        Ok(signals)
    }

    pub fn also_set(&self, cancelled: &Arc<AtomicBool>) -> Result<()> {
        let register = |number: &i32| flag::register(*number, cancelled.clone()).map(drop);
        self.numbers.iter().try_for_each(register).map_err(Error::internal)
    }

    pub fn is_raised(&self) -> bool {
        self.raised.load(Ordering::Relaxed)
    }

    pub fn clear(&self) {
        self.raised.store(false, Ordering::Relaxed);
    }

    /// Waits for input, during which the first signal already ends the process.
    pub fn waiting<T>(&self, wait: impl FnOnce() -> T) -> Result<T> {
        if self.raised.swap(true, Ordering::Relaxed) {
            return Err(Error::cancelled());
        }
        let input = wait();
        self.clear();
        Ok(input)
    }
}
