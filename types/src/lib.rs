//! Hive's types, values, casts and text forms, and the contracts that the other crates share.

mod batch;
pub mod cache;
pub mod cast;
pub mod codes;
pub mod coerce;
mod context;
pub mod decimal;
pub mod encoded;
mod error;
pub mod function;
pub mod fused;
pub mod gather;
pub mod hash;
mod hive_type;
mod host;
pub mod java_regex;
pub mod json;
pub mod lanes;
mod location;
mod memory_table;
mod null_rows;
mod policy;
pub mod secrets;
pub mod settings;
pub mod shortcuts;
pub mod simd;
mod storage;
pub mod text;
pub mod time;
mod type_name;
mod value;
mod wanted;

pub use batch::{BATCH_ROWS, Batch, Datum};
pub use context::{Listener, QueryContext, Warnings};
pub use error::{Error, ErrorKind, Result};
pub use hive_type::{Field, HiveType};
pub use host::{Host, StandardInput};
pub use location::{DataFile, Identity, Location, Part, Place};
pub use memory_table::{MemoryTable, MemoryTables};
pub use null_rows::NullRows;
pub use policy::{Access, Policy, Privilege};
pub use storage::{DEFAULT_PARTITION, Properties, Storage};
pub use value::{TotalF64, Value};
pub use wanted::Wanted;

pub const SETTINGS: &[settings::Setting] = &[cast::INTEGERS_ARE_SECONDS];
