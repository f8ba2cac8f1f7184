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
//! result, implement [`Client`] and call [`Session::run`].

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
mod service;
mod signals;
mod site;
mod start;
mod status;
mod stdout;

pub use skep_session::*;
