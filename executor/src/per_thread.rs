//! A bound function, opened once for each thread that evaluates it.

use std::cell::RefCell;

use skep_types::Result;
use skep_types::function::Open;
use thread_local::ThreadLocal;

/// The kernels are dropped with it, so none outlives its statement.
pub struct PerThread<K: Send> {
    open: Open<K>,
    kernels: Box<ThreadLocal<RefCell<K>>>,
}

impl<K: Send> PerThread<K> {
    pub fn new(open: Open<K>) -> Self {
        Self { open, kernels: Box::default() }
    }

    /// `evaluate` must not come back here, as it could by passing rows on.
    pub fn with<R>(&self, evaluate: impl FnOnce(&mut K) -> Result<R>) -> Result<R> {
        let kernel = self.kernels.get_or_try(|| (self.open)().map(RefCell::new))?;
        evaluate(&mut kernel.borrow_mut())
    }
}
