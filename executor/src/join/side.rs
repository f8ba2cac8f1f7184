//! A join's build side, once all of its rows have arrived.

use std::collections::BTreeMap;
use std::sync::Arc;

use skep_dag::Column;
use skep_types::Batch;

use super::key_filter::KeyFilter;
use super::search::{Indexer, SearchIndex};
use super::table::JoinTable;
use crate::step::Reservation;
use crate::storage::Piece;

pub struct BuildSide {
    /// The rows have these columns, and then any keys that had to be computed.
    pub columns: Vec<Column>,
    pub key_positions: Vec<usize>,
    pub null_safe: Vec<bool>,
    pub empty: Batch,
    pub rows: BuildRows,
    pub indexer: Indexer,
    /// Of a whole table.
    pub indexes: Vec<SearchIndex>,
    pub filters: BTreeMap<usize, Arc<KeyFilter>>,
    pub(super) _reservations: Vec<Reservation>,
}

pub enum BuildRows {
    Whole(Arc<JoinTable>),
    Partitioned(Vec<Vec<Piece>>),
}

impl BuildRows {
    pub(super) fn bitmap(&self) -> Option<&Arc<super::bitmap::Bitmap>> {
        if let Self::Whole(table) = self { table.bitmap() } else { None }
    }
}
