//! Beeline's command line, for the scripts that call `beeline`.
//!
//! An [`input::Input`] gives entries, the [`shell::Shell`] runs the `!` commands among them itself,
//! and the statements go to a [`connection::Connection`].

mod arguments;
mod asking;
mod commands;
mod configuration;
mod connecting;
mod connection;
mod console;
mod input;
mod local;
mod preferences;
mod remote;
mod scripts;
mod shell;
mod url;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;

use self::arguments::{Arguments, SessionFlags, USAGE};
use self::connection::VERSION;
use self::console::Console;
use self::input::Input;
use self::preferences::{LAST_URL, SILENT, VERBOSE};
use self::scripts::Origin;
use self::shell::{FAILED, Shell, Step, Stop};
use crate::screen::{fail, note, warn};
use crate::signals::Signals;
use crate::status::BAD_ARGUMENTS;
use crate::{Error, prompt};

/// Beeline's exit status for a flag that it cannot parse.
const UNPARSED: u8 = 255;

/// Returns the exit status.
pub fn run(words: &[OsString]) -> u8 {
    let mut arguments = match Arguments::parse(words) {
        Ok(arguments) => arguments,
        Err(error) => {
            note(format_args!("{error}; beeline --help lists the options"));
            return UNPARSED;
        }
    };
    if arguments.help || arguments.version {
        let help = format!("{USAGE}{}", preferences::described());
        _ = writeln!(
            io::stdout(),
            "{}",
            if arguments.help { help.trim_end().into() } else { title() }
        );
        return 0;
    }
    let has_script = !arguments.commands.is_empty() || arguments.script.is_some();
    let at_prompt = !has_script && io::stdin().is_terminal();
    let signals = match Signals::catch(Default::default(), at_prompt) {
        Ok(signals) => signals,
        Err(error) => return fail(error, BAD_ARGUMENTS),
    };
    let mut shell = Shell {
        console: Console::new(configuration::saved_preferences(), arguments.session.check),
        signals,
        flags: SessionFlags { has_scripts: has_script, ..std::mem::take(&mut arguments.session) },
        init_files: std::mem::take(&mut arguments.init),
        connections: Vec::new(),
        current: 0,
        transcript: None,
        depth: 0,
        failures: 0,
    };
    let status = match run_scripts(&mut shell, &arguments, at_prompt) {
        Err(Stop::Fatal(status)) => status,
        _ if shell.flags.check && shell.failures > 0 => FAILED,
        Ok(()) | Err(Stop::Quit) => 0,
        Err(Stop::Failed) => FAILED,
    };
    while shell.open().is_some() {
        _ = shell.take_current().map(|open| open.connection.close_before_exit());
    }
    status
}

fn title() -> String {
    format!("Beeline version {VERSION} by skep {}", env!("CARGO_PKG_VERSION"))
}

fn run_scripts(shell: &mut Shell, arguments: &Arguments, at_prompt: bool) -> Step {
    prepare(shell, arguments).map_err(|_| Stop::Fatal(BAD_ARGUMENTS))?;
    let connected = connect(shell, arguments);
    if !arguments.commands.is_empty() {
        if matches!(connected, Ok(()) | Err(Stop::Failed)) && shell.open().is_none() {
            let hint = if connected.is_ok() { "; -u jdbc:hive2:// opens one" } else { "" };
            shell.refuse(format_args!(
                "Cannot run commands specified using -e. No current connection{hint}"
            ));
            return Err(Stop::Fatal(BAD_ARGUMENTS));
        }
        return connected.and_then(|()| run_commands(shell, &arguments.commands));
    }
    connected?;
    if let Some(script) = &arguments.script {
        return shell.run_file(script, Origin::File);
    }
    shell.console.info(title());
    match at_prompt {
        true => prompt::run(shell).map_err(|error| shell.stop(error)),
        false => shell.run_input(Input::standard(), Origin::StandardInput),
    }
}

fn prepare(shell: &mut Shell, arguments: &Arguments) -> Step {
    // Setting another may have something to say.
    let is_silent = |(name, _): &&(String, String)| name.eq_ignore_ascii_case(SILENT.key);
    for (name, value) in
        arguments.preferences.iter().filter(is_silent).chain(&arguments.preferences)
    {
        match preferences::is_known(name) {
            true => shell.set_preference(name, value)?,
            false => warn(&format!("--{name} is no option of Beeline's, and has no effect")),
        }
    }
    if !arguments.commands.is_empty() && arguments.script.is_some() {
        return Err(shell.refuse("The '-e' and '-f' options cannot be specified simultaneously"));
    }
    let Some(path) = &arguments.password_file else { return Ok(()) };
    let text = std::fs::read_to_string(path)
        .map_err(|cause| shell.stop(Error::file("read", path, cause)))?;
    shell.flags.password = Some(text.trim_end_matches(['\r', '\n']).into());
    Ok(())
}

/// To where the flags or the site files say, if they do.
fn connect(shell: &mut Shell, arguments: &Arguments) -> Step {
    let last = shell.console.preferences.text(&LAST_URL);
    let url = match (&arguments.url, &arguments.property_file) {
        (Some(url), _) => Ok(Some(url.clone())),
        _ if arguments.reconnect && !last.is_empty() => Ok(Some(last.into())),
        (_, Some(file)) => configuration::url_in(file).map(Some),
        _ => configuration::site_url(arguments.url_name.as_deref()),
    };
    let Some(url) = url.map_err(|error| shell.stop(error))? else { return Ok(()) };
    let url = shell.parse_url(&url)?;
    if arguments.asks_for_password && !url.is_embedded() && io::stdin().is_terminal() {
        shell.flags.password = Some(asking::password().map_err(|error| shell.stop(error))?);
    }
    shell.connect(url)
}

/// As in Beeline, every `-e` runs, and the exit status is the number of those that failed.
fn run_commands(shell: &mut Shell, commands: &[OsString]) -> Step {
    let mut failed: u8 = 0;
    for command in commands {
        if shell.console.preferences.boolean(&VERBOSE) {
            let shown = shell.scrubbed(&command.to_string_lossy());
            shell.console.error(format_args!("Executing command: {shown}"));
        }
        match shell.run_input(Input::of_text("-e", command.as_bytes()), Origin::Command) {
            Err(Stop::Failed) => failed = failed.saturating_add(1),
            Err(Stop::Quit) => break,
            ran => ran?,
        }
    }
    if failed > 0 {
        return Err(Stop::Fatal(failed));
    }
    shell.console.info(title());
    Ok(())
}
