//! Databases, tables, partitions, statistics and atomic commits.
//!
//! A statement reads through a [`Reader`], stages new files in a [`Workspace`], and changes the
//! catalog and the tables' directories together with a [`Commit`]. Only `store` knows of SQLite.

mod catalog;
mod commit;
mod journal;
pub mod listing;
mod lock;
mod lookup;
mod model;
mod moves;
pub mod names;
mod reader;
mod recovery;
mod settings;
mod spelling;
mod steps;
mod store;
#[cfg(test)]
mod tests;
mod trash;
mod workspace;

pub use catalog::{Catalog, HOME};
pub use commit::{Commit, Reservation};
pub use model::*;
pub use moves::FileChanges;
pub use reader::Reader;
pub use settings::SETTINGS;
pub use spelling::{spelled, unspelled};
pub use store::FORMAT_VERSION;
pub use workspace::{Workspace, is_workspace};
