//! Thrift, for the Metastore and for the server.

mod message;
mod record;

pub use message::{Message, MessageLimits, Start, decode, decode_start, encode};
pub use record::{Node, Record};
