//! JSON: an object on each line, objects one after another, or an array of them.

mod decode;
mod infer;
mod members;
mod read;
mod records;

pub use self::infer::infer;
pub use self::read::open;
