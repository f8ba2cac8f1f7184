//! The commands of Hive's CLI, which are not SQL.

mod dfs;
mod resources;
mod set;
mod shell;

use skep_parser::{Command, CommandKind};
use skep_types::Result;

pub(crate) use self::resources::Resources;
use crate::commands::State;
use crate::configuration::Configuration;
use crate::cursor::output::Output;
use crate::job::Job;

pub(crate) fn run(
    (configuration, resources, state): (&mut Configuration, &mut Resources, &State),
    job: &Job,
    command: &Command,
    output: &mut Output,
) -> Result<()> {
    let argument = command.argument.as_str();
    match command.kind {
        CommandKind::Set => set::set(configuration, job, argument, output),
        CommandKind::Reset => set::reset(configuration, argument),
        CommandKind::Shell => shell::run(job, argument, output),
        CommandKind::Dfs => dfs::run(state, job, argument, output),
        CommandKind::Add(kind) => resources::add(resources, job, kind, argument),
        CommandKind::List(kind) => resources::list(resources, kind, output),
        CommandKind::Delete(kind) => resources::delete(resources, job, kind, argument),
        // Functions are never cached, so there is nothing to reload. The script's loop does the rest.
        CommandKind::Reload | CommandKind::Source | CommandKind::Quit => Ok(()),
    }
}
