//! The catalog as clients list it: by JDBC's calls, and in `information_schema`.

pub(crate) mod information_schema;
mod jdbc;
mod jdbc_types;
mod listing;

pub use self::jdbc::Question;
pub use self::listing::Listing;
