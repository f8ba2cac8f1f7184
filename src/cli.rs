//! Reads the command line, starts a session, and gives it scripts.

use std::io::{self, BufRead, IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use clap::{Command, CommandFactory, Parser};
use skep_executor::Runner;

pub use crate::allocator::FailWhenFull;
pub use crate::arguments::Arguments;
use crate::arguments::parse_words;
use crate::console::Console;
use crate::printing::Printing;
use crate::prompt::{self, HivePrompt};
pub use crate::screen::fail;
use crate::screen::{note, warn};
use crate::service::{self, Service};
use crate::signals::Signals;
use crate::status::{BAD_ARGUMENTS, INTERRUPTED, NO_SCRIPT, PIPE_CLOSED, USAGE};
use crate::{Ending, Error, ErrorKind, Result, Script, Session, secrets};
use crate::{beeline, check, serve, start};

/// The `skep` command, under any of its names. Returns the exit status.
pub fn main() -> u8 {
    crate::silence_panics();
    match service::choose(std::env::args_os().collect()) {
        Ok((Service::Beeline, words)) => beeline::run(&words[1..]),
        Ok((Service::Server, words)) => serve::run(words),
        Ok((Service::Cli, words)) => match parse_words(words) {
            Ok(arguments) => run::<Arguments>(&arguments, None),
            Err(status) => status,
        },
        Err(error) => fail(error, BAD_ARGUMENTS),
    }
}

/// The process's arguments, or the exit status once what is wrong with them has been printed.
pub fn parse<C: Parser>() -> Result<C, u8> {
    parse_words(std::env::args_os().collect())
}

/// Returns the exit status. `C` is the whole command, of which `arguments` may be a part.
pub fn run<C: CommandFactory>(arguments: &Arguments, runner: Option<Arc<dyn Runner>>) -> u8 {
    crate::silence_panics();
    if let Some(status) = print_documentation(arguments, C::command) {
        return status;
    }
    if !arguments.sql.is_empty() && !arguments.file.is_empty() {
        return fail("-e and -f cannot be given together", USAGE);
    } else if arguments.check {
        return check::run(arguments);
    } else if !arguments.scripts.is_empty() {
        return fail("a script to run needs -f before it, and a statement -e", BAD_ARGUMENTS);
    }
    let given = arguments.sql.iter().map(|sql| Ok(Script::decode("-e", sql.as_bytes())));
    let read = arguments.file.iter().map(|path| Script::read(path));
    let scripts = match given.chain(read).collect::<Result<Vec<_>>>() {
        Ok(scripts) => scripts,
        Err(error) => return fail(error, NO_SCRIPT),
    };
    let mut session = match start::session(arguments) {
        Ok(session) => session,
        Err(error) => return fail(error, BAD_ARGUMENTS),
    };
    session.take_warnings().iter().for_each(|warning| warn(&secrets::scrubbed(warning)));
    if let Some(runner) = runner {
        session.run_on(runner);
    }
    let interactive = scripts.is_empty() && io::stdin().is_terminal();
    let printing = Printing::new(session.cancel_flag());
    let mut console = Console::new(printing, arguments.verbose, interactive);
    let status = run_scripts(&mut session, &mut console, arguments, &scripts, interactive);
    session.close_before_exit();
    match status {
        Ok(status) => status,
        Err(_) if console.printing.is_closed => PIPE_CLOSED,
        Err(error) if error.kind == ErrorKind::Cancelled => fail(error, INTERRUPTED),
        Err(error) => fail(error, 1),
    }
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

fn run_scripts(
    session: &mut Session,
    console: &mut Console,
    arguments: &Arguments,
    scripts: &[Script],
    interactive: bool,
) -> Result<u8> {
    let signals = Signals::catch(session.cancel_flag(), interactive)?;
    let preludes = start::preludes(arguments, &arguments.init)?;
    if let Some(status) = start::run_preludes(session, console, arguments, &preludes)? {
        return Ok(status);
    }
    console.end_prelude();
    if interactive {
        note(format_args!("skep {}. Type help for help.", env!("CARGO_PKG_VERSION")));
        return prompt::run(&mut HivePrompt { session, console }).map(|()| 0);
    } else if scripts.is_empty() {
        return run_standard_input(session, console, &signals);
    }
    let mut status = 0;
    for script in scripts {
        match session.run(script, console)? {
            Ending::Stopped(status) => return Ok(status),
            ending => status = ending.status(),
        }
    }
    Ok(status)
}

/// Runs each statement once it is complete, since more input may wait on its answer.
fn run_standard_input(
    session: &mut Session,
    console: &mut Console,
    signals: &Signals,
) -> Result<u8> {
    const NAME: &str = "<stdin>";
    let (mut bytes, mut first_line, mut status) = (Vec::new(), 1, 0);
    loop {
        let read = signals.waiting(|| io::stdin().lock().read_until(b'\n', &mut bytes))?;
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
