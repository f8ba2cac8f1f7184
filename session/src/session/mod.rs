//! A session: it runs statements one after another, on an engine that it may share.
//!
//! All that lasts from one statement to the next is the session's `Core`. That is lent to the
//! thread that plans a statement, and comes back when a query has been planned, or any other
//! statement has ended.

mod catalog_choice;
mod core;
mod embedding;
mod handle;
mod names;
mod perform;
mod run;
mod statement_checks;

pub use self::core::Options;
pub use self::handle::Session;
pub use self::run::Ending;
