//! The one test binary. `README.md` beside it says how tests are written.

#![allow(clippy::disallowed_methods, reason = "the process is this program's own")]

mod generated;
mod harness;
mod modules;

use libtest_mimic::Arguments;

fn main() {
    let trials = [
        harness::cases::trials(),
        harness::plans::trials(),
        modules::trials(),
        generated::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit();
}
