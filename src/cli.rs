//! Reads the command line, starts a session, and gives it scripts.

use std::io::{self, BufRead, IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use clap::{Command, CommandFactory, Parser};
use signal_hook::consts::{SIGINT, SIGTERM};
use skep_executor::Runner;

pub use crate::allocator::FailWhenFull;
pub use crate::arguments::Arguments;
use crate::console::Console;
use crate::stdout::Stdout;
use crate::{Ending, Error, ErrorKind, Options, Result, Script, Session, secrets};
use crate::{arguments, prompt, screen, site};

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
        if error.use_stderr() {
            screen::note(secrets::scrubbed(error.to_string().trim_end()));
            return BAD_ARGUMENTS;
        }
        _ = error.print();
        0
    })
}

/// Returns the exit status. `C` is the whole command, of which `arguments` may be a part.
pub fn run<C: CommandFactory>(arguments: &Arguments, runner: Option<Arc<dyn Runner>>) -> u8 {
    if let Some(status) = print_documentation(arguments, C::command) {
        return status;
    }
    if !arguments.sql.is_empty() && !arguments.file.is_empty() {
        return fail("-e and -f cannot be given together", USAGE);
    }
    let given = arguments.sql.iter().map(|sql| Ok(Script::decode("-e", sql.as_bytes())));
    let read = arguments.file.iter().map(|path| Script::read(path));
    let scripts = match given.chain(read).collect::<Result<Vec<_>>>() {
        Ok(scripts) => scripts,
        Err(error) => return fail(error, NO_SCRIPT),
    };
    let mut session = match start_session(arguments) {
        Ok(session) => session,
        Err(error) => return fail(error, BAD_ARGUMENTS),
    };
    if let Some(runner) = runner {
        session.run_on(runner);
    }
    let interactive = scripts.is_empty() && io::stdin().is_terminal();
    let mut console = Console::new(arguments, interactive, Stdout::new(session.cancel_flag()));
    let status = run_scripts(&mut session, &mut console, arguments, &scripts, interactive);
    session.close_before_exit();
    match status {
        Ok(status) => status,
        Err(_) if console.is_closed() => PIPE_CLOSED,
        Err(error) if error.kind == ErrorKind::Cancelled => fail(error, INTERRUPTED),
        Err(error) => fail(error, 1),
    }
}

pub fn fail(message: impl std::fmt::Display, status: u8) -> u8 {
    screen::note(format_args!("FAILED: {}", secrets::scrubbed(&message.to_string())));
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
    session.take_warnings().iter().for_each(|warning| screen::warn(&secrets::scrubbed(warning)));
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
    scripts: &[Script],
    interactive: bool,
) -> Result<u8> {
    cancel_on(SIGINT, session)?;
    if !interactive {
        cancel_on(SIGTERM, session)?;
    }
    if let Some(status) = run_preludes(session, console, arguments)? {
        return Ok(status);
    }
    console.end_prelude();
    if interactive {
        return prompt::run(session, console);
    }
    let mut status = if scripts.is_empty() { run_standard_input(session, console)? } else { 0 };
    for script in scripts {
        match session.run(script, console)? {
            Ending::Stopped(status) => return Ok(status),
            ending => status = ending.status(),
        }
    }
    Ok(if arguments.check { console.conclude_check() } else { status })
}

/// Runs the init files and `--database`. Returns the exit status if one of them ends the run.
fn run_preludes(
    session: &mut Session,
    console: &mut Console,
    arguments: &Arguments,
) -> Result<Option<u8>> {
    let read = |paths: &[_]| {
        paths.iter().map(|path: &PathBuf| Script::read(path)).collect::<Result<Vec<_>>>()
    };
    // The usual files come first, since they may say where the database is.
    let mut preludes = read(&site::init_files(&arguments.init))?;
    preludes.extend(arguments.database.iter().map(|database| {
        Script::new("--database", format!("USE `{}`", database.replace('`', "``")))
    }));
    preludes.extend(read(&arguments.init)?);
    for prelude in &preludes {
        match session.run(prelude, console)? {
            Ending::Finished(0) => {}
            Ending::Finished(_) if arguments.check || prelude.name != "--database" => {}
            ending => return Ok(Some(ending.status())),
        }
        // An init file that sets its own mounts must not send those of the flags to the real store.
        session.keep_mounts(&arguments.mount);
    }
    Ok(None)
}

/// Runs each statement once it is complete, since more input may wait on its answer.
fn run_standard_input(session: &mut Session, console: &mut Console) -> Result<u8> {
    const NAME: &str = "<stdin>";
    let (mut bytes, mut first_line) = (Vec::new(), 1);
    let (cancel, mut status) = (session.cancel_flag(), 0);
    loop {
        // With the flag set, a signal ends the wait along with the process.
        if cancel.swap(true, Ordering::Relaxed) {
            return Ok(INTERRUPTED);
        }
        let read = io::stdin().lock().read_until(b'\n', &mut bytes);
        cancel.store(false, Ordering::Relaxed);
        let read = read.map_err(|cause| Error::file("read", NAME, cause))?;
        let line = String::from_utf8_lossy(&bytes[bytes.len() - read..]);
        if read > 0 && !line.split("--").any(|code| code.trim_end().ends_with(';')) {
            continue;
        }
        let mut script = Script::decode(NAME, &bytes);
        script.first_line = first_line;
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
        first_line += script.text.matches('\n').count();
        bytes.clear();
    }
}
