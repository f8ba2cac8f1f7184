//! skep, a HiveQL engine. A [`Session`] runs scripts, and gives their rows as Arrow batches.
//!
//! ```
//! use skep::arrow::array::AsArray;
//! use skep::arrow::datatypes::Int64Type;
//! use skep::{Options, Session};
//!
//! let mut session = Session::new(Options { ephemeral: true, ..Options::default() })?;
//! let batches = session.query(
//!     "CREATE TABLE clicks (page STRING, n INT) STORED AS PARQUET;
//!      INSERT INTO clicks VALUES ('home', 3), ('cart', 1), ('home', 4);
//!      SELECT page, sum(n) AS total FROM clicks GROUP BY page ORDER BY total DESC",
//! )?;
//! assert_eq!(batches[0]["page"].as_string_view().value(0), "home");
//! assert_eq!(batches[0]["total"].as_primitive::<Int64Type>().value(0), 7);
//! # Ok::<(), skep::Error>(())
//! ```
//!
//! [`HiveType::arrow_type`] says which Arrow type carries each of Hive's. To stream a large
//! result, pull it from a [`Cursor`], or implement [`Client`] and run a whole [`Script`].
//!
//! Sessions that share an [`Engine`] share its threads, its memory budget and its caches. Each is
//! given a [`Host`], which stands for the process's environment, and a [`Policy`]:
//!
//! ```
//! use skep::{Engine, Event, Host, Limits, Options, Policy, Session};
//!
//! let engine = Engine::new(Limits { threads: Some(4), memory: Some(1 << 30) });
//! let host = Host { user: "ana".into(), ..Host::default() };
//! let options = Options { ephemeral: true, ..Options::default() };
//! let mut session = Session::open(&engine, host, Policy::confined(), options)?;
//!
//! let mut rows = 0;
//! for event in session.execute("SELECT explode(array(1, 2, 3))") {
//!     match event {
//!         Event::Rows(batch) => rows += batch.rows,
//!         Event::Finished(report) => assert!(report.failure.is_none()),
//!         _ => {}
//!     }
//! }
//! assert_eq!(rows, 3);
//! assert!(session.query("SELECT * FROM '/etc/passwd'").is_err());
//! # Ok::<(), skep::Error>(())
//! ```

#![allow(clippy::disallowed_methods, reason = "the process is this program's own")]

mod allocator;
mod arguments;
mod beeline;
mod check;
#[doc(hidden)]
pub mod cli;
mod console;
mod output;
mod pager;
mod printing;
mod progress;
mod prompt;
mod screen;
mod secrets;
mod serve;
mod service;
mod session;
mod signals;
mod start;
mod status;
mod stdout;

pub use arrow;
pub use host::process_host;
pub use session::Session;
pub use skep_executor::{Limits, Load};
pub use skep_process::silence_panics;
use skep_process::{host, site};
use skep_session::terminal;
pub use skep_session::{
    Canceller, Client, Cursor, Ending, Engine, Event, Failure, Listing, Options, Question, Report,
    RowSink, Script, Started, StatementClass, catch_panics, settings,
};
pub use skep_types::{
    Access, Batch, Error, ErrorKind, Field, HiveType, Host, Policy, Privilege, QueryContext,
    Result, StandardInput,
};
