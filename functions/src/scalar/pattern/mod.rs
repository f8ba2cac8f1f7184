//! Matching text against patterns.

mod library;
pub mod like;
pub mod matcher;
pub mod regex;
mod replacement;
pub mod split;
