//! Rows that the program around a session holds in its own memory, such as a data frame's.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::encoded::Encoded;
use crate::{Field, Result};

/// Batches of rows. A scan asks only for the columns that it needs, from all its threads.
pub trait MemoryTable: Send + Sync {
    fn fields(&self) -> &[Field];

    /// How many rows each batch has.
    fn batch_rows(&self) -> &[usize];

    /// About how much memory a column takes.
    fn bytes(&self, column: usize) -> u64;

    /// Some rows of one column of a batch, in its type's carrier.
    fn read(&self, batch: usize, column: usize, rows: Range<usize>) -> Result<Encoded>;
}

/// By their names. A statement keeps those that it began with.
#[derive(Clone, Default)]
pub struct MemoryTables(pub Arc<BTreeMap<String, Arc<dyn MemoryTable>>>);

impl MemoryTables {
    /// `FROM 'memory://name'` reads one, as if it were a file.
    pub const SCHEME: &str = "memory";
}

impl fmt::Debug for MemoryTables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
