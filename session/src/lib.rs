//! Sessions, and the commands that they run.

mod client;
mod client_commands;
mod commands;
mod explain;
mod files;
mod forwarding;
mod job;
mod lacking_settings;
mod metadata;
mod mounts;
mod panics;
mod rehearsal;
mod rows;
mod script;
#[doc(hidden)]
pub mod secrets;
mod session;
pub mod settings;
#[doc(hidden)]
pub mod terminal;
mod time_zone;
mod variables;

pub use arrow;
pub use client::{Client, Report, Started, StatementClass};
#[doc(hidden)]
pub use forwarding::forwarded_settings;
pub use metadata::Listing;
pub use panics::{catch_panics, silence_panics};
pub use rows::RowSink;
pub use script::{Failure, Script};
pub use session::{Ending, Options, Session};
pub use skep_types::{Batch, Error, ErrorKind, Field, HiveType, QueryContext, Result};
