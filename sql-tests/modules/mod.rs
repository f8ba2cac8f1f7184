//! Tests in Rust. Each module lists its own in `TESTS`.

use libtest_mimic::Trial;

/// A name, and a function that panics on failure.
pub type Test = (&'static str, fn());

macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        &[$((concat!(module_path!(), "::", stringify!($test)), $test)),*]
    };
}

mod beeline;
mod budget;
mod check;
mod command_line;
mod drop_in;
mod ephemeral;
mod function_shortcuts;
mod functions;
mod inference;
mod joins;
mod leaks;
mod lost_files;
mod manual;
mod materialized;
mod operators;
mod optimizer;
mod orc_conversions;
mod output;
mod policy;
mod pruning;
mod s3;
mod s3_answers;
mod scripts;
mod searched_joins;
mod sessions;
mod snapshots;
mod terminal;
mod transactions;
mod transfers;
mod trash;
mod variations;
mod warehouse;
mod warm;

const MODULES: &[&[Test]] = &[
    beeline::TESTS,
    budget::TESTS,
    check::TESTS,
    command_line::TESTS,
    drop_in::TESTS,
    inference::TESTS,
    joins::TESTS,
    ephemeral::TESTS,
    function_shortcuts::TESTS,
    functions::TESTS,
    lost_files::TESTS,
    leaks::TESTS,
    manual::TESTS,
    materialized::TESTS,
    operators::TESTS,
    optimizer::TESTS,
    orc_conversions::TESTS,
    output::TESTS,
    policy::TESTS,
    pruning::TESTS,
    s3::TESTS,
    s3_answers::TESTS,
    scripts::TESTS,
    searched_joins::TESTS,
    sessions::TESTS,
    snapshots::TESTS,
    terminal::TESTS,
    transactions::TESTS,
    transfers::TESTS,
    trash::TESTS,
    variations::TESTS,
    warehouse::TESTS,
    warm::TESTS,
];

pub fn trials() -> Vec<Trial> {
    let trial = |&(name, test): &Test| {
        Trial::test(name.trim_start_matches("sql::"), move || {
            test();
            Ok(())
        })
    };
    MODULES.iter().copied().flatten().map(trial).collect()
}
