//! TCLIService's calls, answered on a thread that may wait.

pub mod answer;
pub mod caller;
mod calls;
mod handle;
mod operation;
mod operation_log;
mod processes;
pub mod registry;
pub mod reply;
pub mod sessions;
mod status;

pub use self::calls::Service;
