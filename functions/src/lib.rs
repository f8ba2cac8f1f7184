//! Hive's built-in functions, and the [`Registry`] that joins them with those of other providers.
//!
//! Each built-in is one [`Declaration`]: its names, its documentation and how a call of it is
//! bound. [`BuiltIns`] looks them up, and `docs/functions.md` is generated from them.

mod aggregate;
pub mod arguments;
mod built_ins;
pub mod declaration;
mod documentation;
mod index;
mod java_classes;
pub mod kernel;
mod registry;
mod scalar;
mod settings;
mod table;
mod temporary;
mod window;

pub use built_ins::BuiltIns;
pub use declaration::Declaration;
pub use documentation::reference_page;
pub use index::{declarations, find};
pub use java_classes::for_java_class;
pub use registry::Registry;
pub use scalar::format::number::Pattern as NumberPattern;
pub use settings::SETTINGS;
pub use temporary::Temporary;
