//! SET and RESET.

use std::collections::BTreeMap;

use skep_types::{Error, Result};

use crate::Client;
use crate::job::Job;
use crate::secrets;
use crate::session::Configuration;
use crate::settings::{self, SILENT, TIME_ZONE};

pub(super) fn set(
    configuration: &mut Configuration,
    job: &Job,
    argument: &str,
    client: &mut dyn Client,
) -> Result<()> {
    let warnings = &job.context.warnings;
    if let [time, zone, name] = argument.split_whitespace().collect::<Vec<_>>()[..]
        && time.eq_ignore_ascii_case("time")
        && zone.eq_ignore_ascii_case("zone")
    {
        return configuration.set(TIME_ZONE.key, name, warnings);
    }
    match argument.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
        Some(("", _)) => Err(Error::execution("SET needs a name before the '='")),
        Some(("silent", value)) => configuration.set(SILENT.key, value, warnings),
        Some((name, value)) => {
            warn_of_missing_semicolon(name, value, job);
            configuration.assign(name, value, warnings)
        }
        None if matches!(argument, "" | "-v") => {
            let all = everything(configuration, argument == "-v");
            all.iter().try_for_each(|(name, value)| show(name, value, job, client))
        }
        None if argument.contains(':') => match configuration.lookup(argument) {
            Some(value) => show(argument, &value, job, client),
            None => Err(Error::execution(format!("{argument} is undefined"))),
        },
        None => match configuration.setting(argument) {
            Some(value) => show(argument, &value, job, client),
            None => client.line(format!("{argument} is undefined").as_bytes()),
        },
    }
}

/// Without its `;`, a SET takes the next statement for part of its value, and that never runs.
fn warn_of_missing_semicolon(name: &str, value: &str, job: &Job) {
    let of_hadoop = ["hive.", "mapred", "tez."].iter().any(|prefix| name.starts_with(prefix));
    if of_hadoop && value.contains('\n') && !value.contains(",\n") {
        job.context.warnings.add(format!("the value of {name} spans lines; is a ';' missing?"));
    }
}

fn everything(configuration: &Configuration, with_defaults: bool) -> BTreeMap<String, String> {
    let defaults = settings::declared().filter(|_| with_defaults);
    let mut all: BTreeMap<_, _> = defaults.map(|s| (s.key.into(), s.default.into())).collect();
    all.extend(configuration.settings.0.clone());
    let environment = std::env::vars_os().map(|(name, value)| {
        (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
    });
    for (prefix, names) in [
        ("hivevar", &configuration.variables),
        ("system", &configuration.properties),
        ("env", &environment.collect()),
    ] {
        all.extend(names.iter().map(|(name, value)| (format!("{prefix}:{name}"), value.clone())));
    }
    all
}

fn show(name: &str, value: &str, job: &Job, client: &mut dyn Client) -> Result<()> {
    let line = match secrets::names_a_credential(name) {
        true => format!("{name} is a hidden config"),
        false => format!("{name}={}", secrets::scrubbed(value, &job.context.settings)),
    };
    client.line(line.as_bytes())
}

/// `RESET`, or `RESET [-d] key...`.
pub(super) fn reset(configuration: &mut Configuration, argument: &str) {
    if argument.is_empty() {
        configuration.reset_all();
    }
    let to_default = argument.split_whitespace().any(|word| word == "-d");
    argument.split_whitespace().for_each(|key| configuration.reset(key, to_default));
}
