//! HiveServer2's protocol, TCLIService: a [`Server`] on one engine, and a [`client`] of any server.
//!
//! `transport` takes connections as asynchronous tasks, so an idle or stalled client holds no
//! thread, and `login` says who is on them. Each call then borrows a thread, on which `service`
//! answers it from a session or a cursor. `protocol` has what the two ends share.

pub mod client;
mod journal;
mod login;
mod options;
mod protocol;
mod server;
mod service;
mod transport;

pub use login::accounts::{Role, add_user, new_password};
pub use options::Setup;
pub use protocol::fault::Fault;
pub use server::Server;
pub use service::answer::column_of_lines;
