//! Rows that wait: in memory while the budget allows, and on disk beyond it.
//!
//! Spilling is the same for every operator. Rows are stored as [`Piece`]s, each of which asks the
//! budget for room and goes to a spill file if it is refused. Whoever loads a piece need not know
//! where it was. An operator that needs related rows together then deals the pieces into
//! partitions, by a hash or by ranges of keys, small enough for a thread to load one at a time.
//!
//! With a budget of 1 GB and 4 threads, 512 MB may stay in memory and a thread works on 32 MB. So
//! of 4 GB to be sorted, about 3.5 GB go to disk as they arrive. All are then cut into at least 128
//! ranges of keys, which are loaded, sorted and passed on in order.

pub mod ipc;
mod partition;
mod piece;
mod spill_file;

pub use partition::{MOST_PARTITIONS, Scatterer, hash_route, partition, partition_count, split};
pub use piece::{Piece, Pile, load_all, runs, total_bytes, total_rows};
pub use spill_file::SpillFile;
