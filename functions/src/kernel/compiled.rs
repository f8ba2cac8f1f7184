//! An argument, such as a pattern or a path, that is compiled before it is used.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use skep_types::function::Call;
use skep_types::{Error, Result, Value};

/// A constant is compiled once, when the call is bound. Other values are compiled as they come.
/// Each thread has a clone, so the compiled form may hold scratch space.
#[derive(Clone)]
pub struct Compiled<T> {
    constant: Option<T>,
    compile: fn(&str) -> Result<T>,
    recent: HashMap<String, T, foldhash::fast::RandomState>,
    cancelled: Arc<AtomicBool>,
}

impl<T> Compiled<T> {
    const REMEMBERED: usize = 256;

    pub fn new(call: &Call, index: usize, compile: fn(&str) -> Result<T>) -> Result<Self> {
        let constant = call.args.get(index).and_then(|arg| arg.constant.as_ref());
        let constant = constant.and_then(Value::as_str).map(compile).transpose()?;
        let cancelled = call.context.cancelled.clone();
        Ok(Self { constant, compile, recent: HashMap::default(), cancelled })
    }

    pub fn constant(&mut self) -> Option<&mut T> {
        self.constant.as_mut()
    }

    /// Applies the compiled form of `text`, which is the argument's value in some row.
    #[inline]
    pub fn with<R>(&mut self, text: &str, apply: impl FnOnce(&mut T) -> R) -> Result<R> {
        // A pattern can take so long on each row that the end of the batch is too late.
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Error::cancelled());
        }
        let compiled = match &mut self.constant {
            Some(compiled) => compiled,
            None => match self.recent.get_mut(text) {
                Some(compiled) => compiled,
                None => self.remember(text)?,
            },
        };
        Ok(apply(compiled))
    }

    fn remember(&mut self, text: &str) -> Result<&mut T> {
        if self.recent.len() >= Self::REMEMBERED {
            self.recent.clear();
        }
        Ok(self.recent.entry(text.into()).or_insert((self.compile)(text)?))
    }
}
