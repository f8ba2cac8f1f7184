//! Functions of text. Lengths and positions count Unicode characters.

pub mod case;
pub mod edit;
pub mod join;
pub mod language;
pub mod mask;
pub mod search;
pub mod slice;
