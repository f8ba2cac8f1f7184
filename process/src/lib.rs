//! What the command and the Python module ask of the process that they run in. Nothing beneath
//! them may, since a process can serve many sessions.

#![allow(clippy::disallowed_methods, reason = "this is where the process is asked")]

pub mod host;
pub mod open_files;
mod panics;
pub mod site;

pub use panics::silence_panics;
