//! Finds the group of each row, for aggregates, joins and windows.

mod direct;
mod encoded;
mod hashed;
mod stored;
mod striped;
mod table;

pub use encoded::EncodedGroups;
pub use table::GroupTable;
