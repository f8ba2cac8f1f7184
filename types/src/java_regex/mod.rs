//! Java's regular expressions: their translation for a library, and a fast matcher for most.

mod backtracker;
mod char_class;
mod class;
mod cursor;
mod members;
mod names;
mod program;
mod translate;

pub use self::backtracker::{Backtracker, Outcome, Scratch, Simple};
pub use self::translate::{has_final_line_end, invalid, translate};
