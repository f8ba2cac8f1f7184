//! The settings under which a statement runs. None of them may change an answer.

use skep_types::shortcuts::Shortcut;

use super::draw::Draw;

/// The reference: no shortcut, one thread, and memory for everything.
pub const PLAIN: &str = "SET skep.shortcuts.off=all; SET skep.threads=1;";

pub fn fast(draw: &Draw) -> String {
    let choices: [(&str, &[&str]); 6] = [
        ("skep.threads", &["1", "2", "4"]),
        ("skep.memory.limit", &["64KB", "1MB", "16MB", "0", "0", "0"]),
        ("skep.file.block.size", &["600", "8000", "30000", "0"]),
        ("mapreduce.job.reduces", &["-1", "-1", "3"]),
        ("hive.mapjoin.smalltable.filesize", &["25000000", "25000000", "500"]),
        ("hive.auto.convert.join.noconditionaltask", &["true", "true", "true", "false"]),
    ];
    let settings = choices.map(|(key, values)| format!("SET {key}={}; ", draw.pick(values)));
    // One shortcut can hide a fault in another, by leaving it no work.
    let off = draw.maybe(4, || draw.several(1..12, || draw.pick(Shortcut::ALL).name()).join(","));
    // Columns that are kept are never decoded again.
    let cold = draw.maybe(2, || format!("{},", Shortcut::ColumnCache.name()));
    format!("{}SET skep.shortcuts.off={cold}{off};", settings.concat())
}
