//! The `skep` command.

use std::process::ExitCode;

use skep::cli::{self, Arguments};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let status = cli::parse().map(|arguments| cli::run::<Arguments>(&arguments, None));
    status.unwrap_or_else(|status| status).into()
}
