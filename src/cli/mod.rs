//! Reads the command line, starts a session, and gives it scripts.

mod arguments;
mod console;
mod output;
mod progress;
mod repl;
mod site;

use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use clap::{Command, CommandFactory, Parser};
use signal_hook::consts::{SIGINT, SIGTERM};
use skep_executor::Runner;

pub use self::arguments::Arguments;
use self::console::Console;
use crate::{Ending, Error, Options, Result, Script, Session};

// Hive's exit statuses.
const BAD_ARGUMENTS: u8 = 1;
const USAGE: u8 = 2;
const NO_SCRIPT: u8 = 3;
// A shell's, for a program that a signal ended.
const INTERRUPTED: u8 = 130;
const PIPE_CLOSED: u8 = 141;

/// The process's arguments, or the exit status once what is wrong with them has been printed.
pub fn parse<C: Parser>() -> Result<C, u8> {
    C::try_parse_from(arguments::words()).map_err(|error| {
        _ = error.print();
        if error.use_stderr() { BAD_ARGUMENTS } else { 0 }
    })
}

/// Returns the exit status. `C` is the whole command, of which `arguments` may be a part.
pub fn run<C: CommandFactory>(arguments: &Arguments, runner: Option<Arc<dyn Runner>>) -> u8 {
    if let Some(status) = print_documentation(arguments, C::command) {
        return status;
    }
    let script = match (&arguments.sql, &arguments.file) {
        (Some(_), Some(_)) => return fail("-e and -f cannot be given together", USAGE),
        (Some(sql), None) => Some(Script::new("-e", sql)),
        (None, Some(path)) => match Script::read(path) {
            Ok(script) => Some(script),
            Err(error) => return fail(error, NO_SCRIPT),
        },
        (None, None) => None,
    };
    let mut session = match start_session(arguments) {
        Ok(session) => session,
        Err(error) => return fail(error, BAD_ARGUMENTS),
    };
    if let Some(runner) = runner {
        session.run_on(runner);
    }
    let interactive = script.is_none() && io::stdin().is_terminal();
    let mut console = Console::new(arguments, interactive);
    let status = run_scripts(&mut session, &mut console, arguments, script, interactive);
    session.close_before_exit();
    match status {
        Ok(status) => status,
        Err(_) if console.is_closed() => PIPE_CLOSED,
        Err(error) => fail(error, 1),
    }
}

pub fn fail(message: impl std::fmt::Display, status: u8) -> u8 {
    console::note(format_args!("FAILED: {message}"));
    status
}

/// Prints what a flag asks for in place of running anything, and returns the exit status.
fn print_documentation(arguments: &Arguments, command: fn() -> Command) -> Option<u8> {
    let mut text = Vec::new();
    if let Some(shell) = arguments.completions {
        clap_complete::generate(shell, &mut command(), command().get_name(), &mut text);
    } else if arguments.man {
        _ = clap_mangen::Man::new(command()).render(&mut text);
    } else if arguments.hive_help {
        _ = command().print_help();
        return Some(USAGE);
    } else {
        return None;
    }
    Some(io::stdout().write_all(&text).map_or(PIPE_CLOSED, |()| 0))
}

fn start_session(arguments: &Arguments) -> Result<Session> {
    crate::silence_panics();
    let mut settings = site::settings()?;
    arguments.append_settings(&mut settings);
    let session = Session::new(Options {
        settings,
        variables: arguments.hivevar.clone(),
        ephemeral: arguments.ephemeral,
        check: arguments.check,
        now: arguments.now,
    })?;
    session.take_warnings().iter().for_each(|warning| console::warn(warning));
    Ok(session)
}

/// The first signal cancels the statement, which then cleans up. A second ends the process.
fn cancel_on(signal: i32, session: &Session) -> Result<()> {
    let flag = session.cancel_flag();
    signal_hook::flag::register_conditional_shutdown(signal, INTERRUPTED.into(), flag.clone())
        .and_then(|_| signal_hook::flag::register(signal, flag))
        .map(drop)
        .map_err(Error::internal)
}

fn run_scripts(
    session: &mut Session,
    console: &mut Console,
    arguments: &Arguments,
    script: Option<Script>,
    interactive: bool,
) -> Result<u8> {
    cancel_on(SIGINT, session)?;
    if !interactive {
        cancel_on(SIGTERM, session)?;
    }
    let mut preludes = Vec::new();
    if let Some(database) = &arguments.database {
        preludes.push(Script::new("--database", format!("USE `{}`", database.replace('`', "``"))));
    }
    let init_files =
        if arguments.init.is_empty() { site::init_files() } else { arguments.init.clone() };
    for path in init_files {
        preludes.push(Script::read(&path)?);
    }
    for prelude in &preludes {
        match session.run(prelude, console)? {
            Ending::Finished(0) => {}
            Ending::Finished(_) if arguments.check || prelude.name != "--database" => {}
            ending => return Ok(ending.status()),
        }
    }
    console.end_prelude();
    let status = match script {
        Some(script) => session.run(&script, console)?.status(),
        None if interactive => return repl::run(session, console),
        None => run_standard_input(session, console)?,
    };
    Ok(if arguments.check { console.conclude_check() } else { status })
}

/// Runs each statement once it is complete, since more input may wait on its answer.
fn run_standard_input(session: &mut Session, console: &mut Console) -> Result<u8> {
    let mut script = Script::new("<stdin>", "");
    let (cancel, mut status) = (session.cancel_flag(), 0);
    loop {
        // With the flag set, a signal ends the wait along with the process.
        if cancel.swap(true, Ordering::Relaxed) {
            return Ok(INTERRUPTED);
        }
        let read = io::stdin().lock().read_line(&mut script.text);
        cancel.store(false, Ordering::Relaxed);
        let read = read.map_err(|cause| Error::file("read", &script.name, cause))?;
        let mut pieces = script.text[script.text.len() - read..].split("--");
        if read > 0 && !pieces.any(|code| code.trim_end().ends_with(';')) {
            continue;
        }
        let statements = skep_parser::split_script(&script.text);
        if read > 0 && statements.last().is_some_and(|last| !last.terminated) {
            continue;
        }
        if !statements.is_empty() {
            match session.run(&script, console)? {
                Ending::Finished(last) => status = last,
                ending => return Ok(ending.status()),
            }
        }
        if read == 0 {
            return Ok(status);
        }
        script.first_line += script.text.matches('\n').count();
        script.text.clear();
    }
}
