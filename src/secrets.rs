//! Keeps secrets out of what the command prints before it has a session, or beside one.

pub use skep_session::scrubbed_script;

use crate::host::process_host;

/// A message without the secrets that it, the environment or the process's arguments spell out.
pub fn scrubbed(message: &str) -> String {
    let arguments = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    skep_session::scrubbed(message, &Vec::from_iter(arguments), process_host())
}
