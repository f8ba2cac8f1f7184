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
    recent: Vec<T>,
    places: HashMap<String, usize, foldhash::fast::RandomState>,
    cancelled: Arc<AtomicBool>,
}

impl<T> Compiled<T> {
    const REMEMBERED: usize = 256;

    pub fn new(call: &Call, index: usize, compile: fn(&str) -> Result<T>) -> Result<Self> {
        let constant = call.args.get(index).and_then(|arg| arg.constant.as_ref());
        Self::of_constant(call, constant.and_then(Value::as_str), compile)
    }

    /// For an argument that is `usual` if the call leaves it out.
    pub fn or(
        call: &Call,
        index: usize,
        usual: &str,
        compile: fn(&str) -> Result<T>,
    ) -> Result<Self> {
        match index < call.args.len() {
            true => Self::new(call, index, compile),
            false => Self::of_constant(call, Some(usual), compile),
        }
    }

    fn of_constant(
        call: &Call,
        text: Option<&str>,
        compile: fn(&str) -> Result<T>,
    ) -> Result<Self> {
        let constant = text.map(compile).transpose()?;
        let cancelled = call.context.cancelled.clone();
        Ok(Self { constant, compile, recent: Vec::new(), places: HashMap::default(), cancelled })
    }

    pub fn constant(&mut self) -> Option<&mut T> {
        self.constant.as_mut()
    }

    /// The compiled form of `text`, which is the argument's value in some row.
    #[inline(always)]
    pub fn of(&mut self, text: &str) -> Result<&mut T> {
        // A pattern can take so long on each row that the end of the batch is too late.
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Error::cancelled());
        }
        match self.constant {
            Some(ref mut compiled) => Ok(compiled),
            None => self.remembered(text),
        }
    }

    #[inline(always)]
    pub fn with<R>(&mut self, text: &str, apply: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.of(text).map(apply)
    }

    fn remembered(&mut self, text: &str) -> Result<&mut T> {
        let place = match self.places.get(text) {
            Some(&place) => place,
            None => {
                if self.recent.len() >= Self::REMEMBERED {
                    self.places.clear();
                    self.recent.clear();
                }
                self.recent.push((self.compile)(text)?);
                *self.places.entry(text.into()).or_insert(self.recent.len() - 1)
            }
        };
        Ok(&mut self.recent[place])
    }
}
