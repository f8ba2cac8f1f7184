//! One libFuzzer binary for all the targets. `SKEP_FUZZ_TARGET` picks one; without it, they are
//! listed. The target's seeds are first written to the folder `SKEP_FUZZ_SEEDS`, if that is set.

#![allow(clippy::disallowed_methods, reason = "the process is this program's own")]
#![no_main]

mod calls;
mod files;
mod hiveql;
mod inferred;
mod kernels;
mod memory;
mod parquet;
mod protocol;
mod sample;
mod scan;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, process};

struct Target {
    name: &'static str,
    seeds: fn() -> Vec<Vec<u8>>,
    /// Panics on a fault. A refusal of the input is none.
    run: fn(&[u8]),
}

/// A target whose input begins with a choice among `$choices`.
macro_rules! among {
    ($name:literal, $module:ident :: $choices:ident) => {
        Target {
            name: $name,
            seeds: || $module::seeds($module::$choices),
            run: |input| $module::run($module::$choices, input),
        }
    };
}

const TARGETS: &[Target] = &[
    Target { name: "hiveql", seeds: hiveql::seeds, run: hiveql::run },
    among!("text", files::TEXT),
    among!("inferred", inferred::WAYS),
    Target { name: "parquet-footer", seeds: parquet::file_seeds, run: parquet::run_file },
    Target { name: "parquet-pages", seeds: parquet::page_seeds, run: parquet::run_pages },
    among!("orc", files::ORC),
    among!("avro", files::AVRO),
    among!("sequencefile", files::SEQUENCE_FILE),
    among!("rcfile", files::RC_FILE),
    among!("json", calls::JSON),
    among!("dates", calls::DATES),
    among!("regex", calls::REGEX),
    Target { name: "snappy", seeds: kernels::snappy_seeds, run: kernels::run_snappy },
    Target { name: "protocol", seeds: protocol::seeds, run: protocol::run },
    Target { name: "kernels", seeds: kernels::seeds, run: kernels::run },
];

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let Ok(name) = env::var("SKEP_FUZZ_TARGET") else {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        process::exit(0);
    };
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        eprintln!("there is no target named {name}");
        process::exit(2);
    })
});

fn prepare() {
    let target = *TARGET;
    memory::give_signals_a_stack();
    if let Some(folder) = env::var_os("SKEP_FUZZ_SEEDS") {
        for (number, seed) in (target.seeds)().iter().enumerate() {
            fs::write(Path::new(&folder).join(number.to_string()), seed).unwrap();
        }
    }
}

libfuzzer_sys::fuzz_target!(init: prepare(), |input: &[u8]| (TARGET.run)(input));
