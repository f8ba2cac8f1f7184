//! The commands that start with `!`. Any start of a name will do, if no other name has it.

use std::fs::File;
use std::io::IsTerminal;
use std::io::{BufRead, BufReader};
use std::path::{self, Path, PathBuf};
use std::process::{self, Stdio};

use super::arguments::dequoted;
use super::input::Input;
use super::preferences::{LAST_URL, TIMEOUT, VERBOSE};
use super::scripts::Origin;
use super::shell::{Shell, Step, Stop};
use super::{asking, configuration};
use crate::{Error, Question, Script};

/// Each with its arguments, and what it does.
const COMMANDS: &[(&str, &str, &str)] = &[
    ("all", "<statement>", "Run a statement on every connection"),
    ("autocommit", "[on|off]", "Show that each statement commits by itself"),
    ("brief", "", "Turn verbose off"),
    ("close", "", "Close the current connection"),
    ("closeall", "", "Close every connection"),
    ("columns", "<table name>", "List the columns of the tables that fit a pattern"),
    ("connect", "<url> [user] [password]", "Open a connection"),
    ("delimiter", "<text>", "Choose what ends a statement"),
    ("describe", "<table name>", "List a table's columns"),
    ("go", "<connection index>", "Choose the current connection"),
    ("help", "", "Print this list"),
    ("isolation", "<level>", "Is accepted, and has no effect"),
    ("list", "", "List the connections"),
    ("nullemptystring", "<true|false>", "Print nothing for NULL"),
    ("outputformat", "<format>", "Choose how rows are printed"),
    ("properties", "<file>", "Connect to the url in a file"),
    ("quit", "", "Leave"),
    ("reconnect", "", "Start the current connection's session anew"),
    ("record", "<filename>", "Copy the output to a file; without one, stop that"),
    ("rehash", "", "Is accepted; Tab always completes the present names"),
    ("run", "<scriptfile>", "Run a script"),
    ("save", "", "Keep the options for later runs"),
    ("script", "<filename>", "Save the commands to a file; without one, stop that"),
    ("set", "<key> <value>", "Set an option; without one, list them"),
    ("sh", "<program> [arguments]", "Run a program, with no shell"),
    ("sql", "<statement>", "Run a statement"),
    ("tables", "[pattern]", "List the tables of every database"),
    ("verbose", "", "Turn verbose on"),
];

const ALIASES: [(&str, &str); 5] =
    [("done", "quit"), ("exit", "quit"), ("open", "connect"), ("#", "go"), ("?", "help")];

/// Beeline's others.
const LACKING: &str = "addlocaldriverjar addlocaldrivername batch call commit dbinfo dropall \
    exportedkeys history importedkeys indexes manual metadata nativesql primarykeys procedures \
    rollback scan typeinfo";

/// The commands that `word` may mean.
fn named(word: &str) -> Vec<&'static str> {
    let names = COMMANDS.iter().map(|command| command.0).chain(LACKING.split(' '));
    let names = names.map(|name| (name, name)).chain(ALIASES);
    let mut found: Vec<_> = names.filter(|(name, _)| name.starts_with(word)).collect();
    if found.iter().any(|(name, _)| *name == word) {
        found.retain(|(name, _)| *name == word);
    }
    found.sort();
    found.into_iter().map(|(_, command)| command).collect()
}

impl Shell {
    /// `line` is what follows the `!`.
    pub fn run_command(&mut self, line: &str, delimiter: &str, input: &mut Input) -> Step {
        let (word, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        // The delimiter is not needed, but people write it. Alone, it may be a value.
        let ended = |text: &'_ str| -> String {
            let is_attached = |kept: &&str| kept.ends_with(|c: char| !c.is_whitespace());
            text.strip_suffix(delimiter).filter(is_attached).unwrap_or(text).into()
        };
        let (word, arguments) = (ended(word), ended(rest.trim()));
        let name = match named(&word)[..] {
            [name] => name,
            [] => return Err(self.refuse(format_args!("Unknown command: {word}"))),
            ref all => {
                return Err(self.refuse(format_args!("Ambiguous command: [{}]", all.join(", "))));
            }
        };
        let words: Vec<_> = arguments.split_whitespace().map(dequoted).collect();
        match (name, &words[..]) {
            ("quit", _) => Err(Stop::Quit),
            ("help", _) => COMMANDS.iter().try_for_each(|(name, arguments, description)| {
                self.output(format_args!("{:<34}{description}", format!("!{name} {arguments}")))
            }),
            ("sh" | "record" | "script" | "save", _) if self.flags.check => Ok(()),
            ("sh", [_, ..]) => self.run_program(rest),
            ("run", [path]) => self.run_file(Path::new(path), Origin::Run),
            ("sql", [_, ..]) => self.run_sql(&Script::new("!sql", &arguments)),
            ("all", [_, ..]) => self.run_on_all(&arguments),
            ("record", _) if self.console.printing.copy.is_some() => {
                self.console.printing.copy = None;
                self.output("Recording stopped.")
            }
            ("record", [path]) => {
                let (_, file) = self.start_saving(path, "all output", name)?;
                self.console.printing.copy = Some(file);
                Ok(())
            }
            ("script", _) if self.transcript.is_some() => {
                let path = self.transcript.take().map(|(path, _)| path).unwrap_or_default();
                self.output(format_args!(
                    "Script closed. Enter \"run {}\" to replay it.",
                    path.display()
                ))
            }
            ("script", [path]) => {
                self.transcript = Some(self.start_saving(path, "command script", name)?);
                Ok(())
            }
            ("tables", []) => self.list(tables("%", &[])),
            ("tables", [pattern]) => self.list(tables(pattern, &[])),
            ("describe", ["tables"]) => self.list(tables("%", &["TABLE"])),
            ("describe" | "columns", [pattern]) => self.list(Question::Columns {
                schema: String::new(),
                table: (*pattern).into(),
                column: "%".into(),
            }),
            ("connect", [url, credentials @ ..]) => self.log_in(url, credentials, input),
            _ => {
                let ran = self
                    .option_command(name, &words)
                    .or_else(|| self.connection_command(name, &words));
                ran.unwrap_or_else(|| match COMMANDS.iter().find(|command| command.0 == name) {
                    Some((_, usage, _)) => Err(self.refuse(format_args!("Usage: {name} {usage}"))),
                    None => Err(self.stop(Error::unsupported(format_args!("!{name}")))),
                })
            }
        }
    }

    fn option_command(&mut self, name: &str, words: &[&str]) -> Option<Step> {
        Some(match (name, words) {
            ("set", []) => {
                let all = self.console.preferences.all();
                let lines: Vec<_> =
                    all.iter().map(|(key, value)| format!("{key:<19} {value}")).collect();
                self.output(lines.join("\n"))
            }
            ("set", [key, value]) => self.set_preference(key, value).and_then(|()| {
                let applies = key.eq_ignore_ascii_case(TIMEOUT.key) && self.open().is_some();
                if applies { self.apply_timeout() } else { Ok(()) }
            }),
            ("outputformat" | "delimiter" | "nullemptystring", [value]) => {
                self.set_preference(name, value)
            }
            ("verbose" | "brief", []) => {
                let value = if name == "verbose" { "on" } else { "off" };
                self.console.info(format_args!("verbose: {value}"));
                self.set_preference(VERBOSE.key, value)
            }
            ("save", []) => {
                let file = configuration::preferences_file();
                self.console.info(format_args!("Saving preferences to: {}", file.display()));
                configuration::save(&self.console.preferences).map_err(|error| self.stop(error))
            }
            ("autocommit", [] | ["on" | "off"]) => {
                self.console.info("Autocommit status: true");
                Ok(())
            }
            ("isolation", [level]) => {
                self.console.info(format_args!("Transaction isolation: {level}"));
                Ok(())
            }
            ("rehash", []) => Ok(()),
            _ => return None,
        })
    }

    fn connection_command(&mut self, name: &str, words: &[&str]) -> Option<Step> {
        Some(match (name, words) {
            ("properties", [path]) => {
                let url = configuration::url_in(Path::new(path)).map_err(|error| self.stop(error));
                url.and_then(|url| self.parse_url(&url)).and_then(|url| self.connect(url))
            }
            ("reconnect", []) => match self.console.preferences.text(&LAST_URL).to_owned() {
                last if self.open().is_none() && !last.is_empty() => self.parse_url(&last),
                _ => self.take_current().map(|open| open.url),
            }
            .and_then(|url| self.connect(url)),
            ("close", []) => self.take_current().map(drop),
            ("closeall", []) => {
                (0..self.connections.len().max(1)).try_for_each(|_| self.take_current().map(drop))
            }
            ("list", []) => self.list_connections(),
            ("go", [index]) => match index.parse().ok().filter(|at| *at < self.connections.len()) {
                Some(index) => {
                    self.current = index;
                    Ok(())
                }
                None => {
                    let refused = self.refuse(format_args!("Invalid connection: {index}"));
                    self.list_connections().and(Err(refused))
                }
            },
            _ => return None,
        })
    }

    /// Beeline takes a user and a password that are not given from the next lines.
    fn log_in(&mut self, url: &str, given: &[&str], input: &mut Input) -> Step {
        let mut url = self.parse_url(url);
        let asks =
            url.as_ref().is_ok_and(|url| !url.is_embedded()) && std::io::stdin().is_terminal();
        let questions = [("user", asking::user as fn() -> _), ("password", asking::password)];
        for (index, (name, ask)) in questions.into_iter().enumerate() {
            let has = |name: &str| url.as_ref().is_ok_and(|url| url.value(name).is_some());
            let value = match given.get(index) {
                _ if has(name) || has("principal") => continue,
                Some(value) => (*value).into(),
                None => match input.line(&self.signals).map_err(|error| self.stop(error))? {
                    none if none.is_empty() && asks => ask().map_err(|error| self.stop(error))?,
                    line => String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).into(),
                },
            };
            _ = url.as_mut().map(|url| url.session.push((name.into(), value)));
        }
        self.connect(url?)
    }

    fn run_on_all(&mut self, statement: &str) -> Step {
        let (current, mut outcome) = (self.current, Ok(()));
        for index in 0..self.connections.len() {
            self.current = index;
            let url = self.connections[index].url.clone();
            let shown = self.output(format_args!("Executing SQL against: {url}"));
            outcome =
                outcome.and(shown.and_then(|()| self.run_sql(&Script::new("!all", statement))));
        }
        self.current = current;
        outcome
    }

    fn list(&mut self, question: Question) -> Step {
        self.connected()?;
        let listed = self.connections[self.current].connection.list(&question, &mut self.console);
        listed.map_err(|error| self.stop(error))
    }

    fn start_saving(&mut self, path: &str, what: &str, command: &str) -> Step<(PathBuf, File)> {
        let created = path::absolute(path).and_then(|path| Ok((File::create(&path)?, path)));
        let (file, path) =
            created.map_err(|cause| self.stop(Error::file("create", path, cause)))?;
        self.output(format_args!(
            "Saving {what} to \"{}\". Enter \"{command}\" with no arguments to stop it.",
            path.display()
        ))?;
        Ok((path, file))
    }

    /// On this machine, wherever the statements run.
    fn run_program(&mut self, line: &str) -> Step {
        let mut words = line.split_whitespace();
        let program = words.next().unwrap_or_default();
        let failed = |cause| Error::file("run", program, cause);
        let mut command = process::Command::new(program);
        let child = command.args(words).stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
        let mut child = child.map_err(|cause| self.stop(failed(cause)))?;
        let lines = child.stdout.take().map(|out| BufReader::new(out).split(b'\n'));
        let printing = &mut self.console.printing;
        let printed = lines.into_iter().flatten().try_for_each(|line| {
            printing.line(&line.map_err(failed)?).and_then(|()| printing.flush())
        });
        let status = child.wait().map_err(failed);
        let status = printed.and(status).map_err(|error| self.stop(error))?;
        if status.success() {
            return Ok(());
        }
        self.output(format_args!(
            "Command failed with exit code = {}",
            status.code().unwrap_or(1)
        ))?;
        self.failures += 1;
        Err(Stop::Failed)
    }
}

fn tables(pattern: &str, types: &[&str]) -> Question {
    let types = types.iter().map(|ty| (*ty).into()).collect();
    Question::Tables { schema: String::new(), table: pattern.into(), types }
}
