//! A session's threads, which start when a statement first needs them.

use std::sync::Arc;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use skep_types::{Error, Result};

use crate::placement::Placement;

/// Expressions are evaluated by recursion, as deep as the parser lets them be.
pub const STACK_BYTES: usize = 128 << 20;

#[derive(Default)]
pub struct Pool(Mutex<Option<Arc<ThreadPool>>>);

impl Pool {
    pub fn started(&self, count: usize) -> Result<Arc<ThreadPool>> {
        let mut pool = self.0.lock();
        if let Some(pool) = pool.as_ref().filter(|pool| pool.current_num_threads() == count) {
            return Ok(pool.clone());
        }
        let mut placement = Placement::new();
        let builder = ThreadPoolBuilder::new().num_threads(count).spawn_handler(|thread| {
            let spawned =
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| thread.run());
            spawned.map(|spawned| placement.place(&spawned))
        });
        let built = builder.build();
        let built =
            built.map_err(|e| Error::execution(format!("cannot start {count} threads: {e}")))?;
        Ok(pool.insert(Arc::new(built)).clone())
    }
}
