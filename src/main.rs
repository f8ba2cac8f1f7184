//! The `skep` command.

use std::io::Write;

use skep::cli;

#[global_allocator]
static ALLOCATOR: cli::FailWhenFull<mimalloc::MiMalloc> = cli::FailWhenFull(mimalloc::MiMalloc);

fn main() {
    let status = cli::main();
    _ = std::io::stdout().flush();
    // At an ordinary exit, the allocator gives its memory back in small pieces first.
    signal_hook::low_level::exit(status.into())
}
