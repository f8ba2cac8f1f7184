//! What a run gives back: its rows, its files and its profile.

use std::collections::BTreeMap;

use skep_dag::{EdgeId, Profile, WrittenFile};
use skep_types::{Batch, Result};

/// Takes the batches of the `Result` edge, in order, from one thread at a time.
pub type RowConsumer<'a> = &'a mut (dyn FnMut(Batch) -> Result<()> + Send);

/// Where the rows of a query go when its client fetches them at its own pace.
pub trait Outlet: Send + Sync {
    /// While the client is behind, it waits on a [`crate::Signal`], which frees the thread.
    fn push(&self, batch: Batch) -> Result<()>;

    /// Called once, last, with how the query ended or with its panic.
    fn finish(&self, outcome: std::thread::Result<Result<()>>);

    /// If a push is waiting, the bytes that the client has not fetched.
    fn stalled_bytes(&self) -> Option<usize>;

    /// Others need the query's memory. Until the client is back, rows go to disk without waiting.
    fn drain(&self);
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// The files that each `Write` edge staged.
    pub written: BTreeMap<EdgeId, Vec<WrittenFile>>,
    pub profile: Profile,
}
