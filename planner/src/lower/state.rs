//! What lowering has made so far.

use foldhash::HashMap;
use skep_dag::{Dag, EdgeId};

use super::shared_tables;
use super::wanted::WantedParts;
use crate::cost::{ColumnEstimate, Estimate};
use crate::explain::Notes;
use crate::planning::Planning;

pub(super) struct Lowering<'a, 'p> {
    pub(super) planning: &'p mut Planning<'a>,
    pub(super) dag: Dag,
    pub(super) notes: Notes,
    pub(super) wanted: WantedParts,
    /// The edge that holds each shared plan's rows.
    pub(super) shared: HashMap<usize, EdgeId>,
    /// The keys of each edge that a join hashes.
    pub(super) key_estimates: HashMap<EdgeId, Vec<ColumnEstimate>>,
    /// What the scan of each vertex that has one passes on.
    pub(super) scan_estimates: HashMap<usize, Estimate>,
    pub(super) tables: shared_tables::SharedTables,
}
