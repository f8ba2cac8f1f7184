//! Columns that say what they know: that all rows are alike, or that each is one of a few values.
//!
//! A reader finds `['GET', 'GET', 'PUT', NULL]` stored as the dictionary `['GET', 'PUT']` and the
//! codes `[0, 0, 1, NO_ROW]`, and hands it on so. An expression then runs twice, and not four
//! times. In the same way a window or a lateral view puts one array beside many rows without
//! copying it.
//!
//! An [`Encoded`] is no Arrow array, and an [`EncodedBatch`] no [`crate::Batch`]. So code that
//! knows nothing of encodings cannot be given one, and gets plain arrays instead.

mod batch;
mod coded;
mod column;
mod dictionary;

pub use batch::EncodedBatch;
pub use coded::{Coded, used_codes};
pub use column::{Encoded, Lists, Structs};
pub use dictionary::{Dictionary, Origin};
