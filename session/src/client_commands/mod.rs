//! The commands of Hive's CLI, which are not SQL.

mod dfs;
mod resources;
mod set;
mod shell;

use skep_parser::{Command, CommandKind};
use skep_types::Result;

use crate::job::Job;
use crate::{Client, Session};

pub(crate) fn run(
    session: &mut Session,
    job: &Job,
    command: &Command,
    client: &mut dyn Client,
) -> Result<()> {
    let argument = command.argument.as_str();
    match command.kind {
        CommandKind::Set => set::set(&mut session.configuration, job, argument, client),
        CommandKind::Reset => {
            set::reset(&mut session.configuration, argument);
            Ok(())
        }
        CommandKind::Shell => shell::run(job, argument, client),
        CommandKind::Dfs => dfs::run(&session.state, job, argument, client),
        CommandKind::Add(kind) => resources::add(session, job, kind, argument),
        CommandKind::List(kind) => resources::list(session, kind, client),
        CommandKind::Delete(kind) => resources::delete(session, job, kind, argument),
        // Functions are never cached, so there is nothing to reload. The script's loop does the rest.
        CommandKind::Reload | CommandKind::Source | CommandKind::Quit => Ok(()),
    }
}
