//! Transactions in Hive's sense: one statement's locks, snapshot and write ids.
//!
//! In a Metastore, a writer puts its files into the table and then commits, and every reader must
//! ask which writes it may see. In the embedded catalog, files arrive only with their commit, so all
//! that lies in a table counts. Readers open no transaction there, and writers only to draw an id.

pub mod contract;
mod pulse;
pub mod registry;
pub mod reports;
pub mod state;
mod statement;

pub use pulse::Pulse;
