//! What runs the tests.

pub mod bucket;
pub mod cases;
pub mod plans;
mod sandbox;

use std::path::{Path, PathBuf};

pub use self::sandbox::{Finished, Printed, Sandbox, printed_by};

/// The repository.
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The `skep` command.
pub const SKEP: &str = env!("CARGO_BIN_EXE_skep");

/// The files that match `pattern` under `folder` of the repository, each with its path from there.
pub fn files(folder: &str, pattern: &str) -> Vec<(String, PathBuf)> {
    let folder = Path::new(ROOT).join(folder);
    let escaped = glob::Pattern::escape(folder.to_str().unwrap());
    let paths = glob::glob(&format!("{escaped}/{pattern}")).unwrap().map(Result::unwrap);
    paths.map(|path| (path.strip_prefix(&folder).unwrap().display().to_string(), path)).collect()
}
