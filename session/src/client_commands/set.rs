//! SET and RESET.

use std::collections::BTreeMap;

use skep_types::{Error, Result};

use crate::configuration::Configuration;
use crate::cursor::output::Output;
use crate::job::Job;
use crate::secrets::{self, Secrets};
use crate::settings::{self, SILENT, TIME_ZONE};

pub(super) fn set(
    configuration: &mut Configuration,
    job: &Job,
    argument: &str,
    output: &mut Output,
) -> Result<()> {
    let warnings = &job.context.warnings;
    if let [time, zone, name] = argument.split_whitespace().collect::<Vec<_>>()[..]
        && time.eq_ignore_ascii_case("time")
        && zone.eq_ignore_ascii_case("zone")
    {
        return configuration.set(TIME_ZONE.key, name, warnings);
    }
    check_name(argument.split('=').next().unwrap_or_default().trim())?;
    match argument.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
        Some(("", _)) => Err(Error::execution("SET needs a name before the '='")),
        Some(("silent", value)) => configuration.set(SILENT.key, value, warnings),
        Some((name, value)) => {
            check_has_semicolon(name, value)?;
            configuration.assign(name, value, warnings)
        }
        None if matches!(argument, "" | "-v") => {
            let defaults = settings::declared().filter(|_| argument == "-v");
            let mut all: BTreeMap<_, _> =
                defaults.map(|setting| (setting.key.into(), setting.default.into())).collect();
            all.extend(configuration.everything());
            all.retain(|name, _| !configuration.conceals(name));
            let secrets = job.secrets();
            all.iter().try_for_each(|(name, value)| show(name, value, &secrets, output))
        }
        None if argument.contains(':') => match configuration.lookup(argument) {
            Some(value) => show(argument, &value, &job.secrets(), output),
            None => Err(Error::execution(format!("{argument} is undefined"))),
        },
        None => match configuration.setting(argument).or_else(|| configuration.lookup(argument)) {
            Some(value) => show(argument, &value, &job.secrets(), output),
            None => output.line(format!("{argument} is undefined").as_bytes()),
        },
    }
}

/// Without its `;`, a SET takes the next statement for part of its value, and that never runs.
fn check_has_semicolon(name: &str, value: &str) -> Result<()> {
    const STARTS: &str = "add alter analyze create dfs drop from insert load msck select set source truncate use with";
    let is_setting = settings::is_honoured(name)
        || ["hive.", "mapred", "tez."].iter().any(|prefix| name.starts_with(prefix));
    let mut words = value.lines().skip(1).filter_map(|line| line.split_whitespace().next());
    match is_setting
        && words.any(|word| STARTS.split(' ').any(|start| word.eq_ignore_ascii_case(start)))
    {
        true => Err(Error::execution(format!(
            "the value of {name} holds a statement; a ';' is missing"
        ))),
        false => Ok(()),
    }
}

/// A secret after a blank or a colon would become part of the name, which is printed.
fn check_name(name: &str) -> Result<()> {
    let prefixes = ["hivevar:", "hiveconf:", "metaconf:", "system:", "env:"];
    let bare = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    match bare.contains([' ', '\t', '\n', ':']) && secrets::is_in(&format!("SET {name}")) {
        true => Err(Error::execution("SET needs a '=' between the name and the value")),
        false => Ok(()),
    }
}

fn show(name: &str, value: &str, secrets: &Secrets, output: &mut Output) -> Result<()> {
    let line = match secrets.hides(name, value) {
        true => format!("{name} is a hidden config"),
        // A variable may hold HiveQL.
        false if value.contains('\'') => {
            format!("{name}={}", secrets.scrub_script(&secrets.scrub(value)))
        }
        false => format!("{name}={}", secrets.scrub(value)),
    };
    output.line(line.as_bytes())
}

/// `RESET`, or `RESET [-d] key...`.
pub(super) fn reset(configuration: &mut Configuration, argument: &str) -> Result<()> {
    if argument.is_empty() {
        configuration.reset_all();
    }
    let to_default = argument.split_whitespace().any(|word| word == "-d");
    argument.split_whitespace().try_for_each(|key| configuration.reset(key, to_default))
}
