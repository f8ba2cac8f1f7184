//! A client of any HiveServer2, skep's or Hive's.

mod channel;
mod connection;

pub use self::channel::{Endpoint, Trust, Wire};
pub use self::connection::{Connection, Watcher};
