//! Runs the entries of a script, and sends each of their statements its way.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;

use skep_parser::{CommandKind, parse_command, split_beeline};

use super::arguments::dequoted;
use super::input::{Input, asks_for_help};
use super::preferences::{DELIMITER, FORCE};
use super::shell::{Shell, Step, Stop};
use crate::prompt::Interpreter;
use crate::status::INTERRUPTED;
use crate::{Error, Result, Script, Session};

const MAX_DEPTH: usize = 32;

/// Where a script comes from, which decides what is echoed and what a failure does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// `-e`, `source` or the prompt. A failure always ends it.
    Command,
    /// `-f` or `-i`. A failure ends it, unless `force` is set.
    File,
    /// As a file, but with `force` it never fails.
    Run,
    /// As on a terminal, nothing ends it.
    StandardInput,
}

impl Shell {
    pub fn run_file(&mut self, path: &Path, origin: Origin) -> Step {
        if self.depth == MAX_DEPTH {
            return Err(
                self.refuse(format_args!("scripts run each other more than {MAX_DEPTH} deep"))
            );
        }
        let input = Input::of_file(path).map_err(|error| self.stop(error))?;
        self.depth += 1;
        let ran = self.run_input(input, origin);
        self.depth -= 1;
        ran
    }

    /// A script that goes on after failures ends as its last entry did.
    pub fn run_input(&mut self, mut input: Input, origin: Origin) -> Step {
        let mut last = Ok(());
        loop {
            let delimiter = self.console.preferences.text(&DELIMITER).to_owned();
            let entry = input.entry(&delimiter, &self.signals).map_err(|error| self.stop(error))?;
            let Some(entry) = entry else { break };
            self.echo(&entry.text, origin);
            last = self.run_entry(&entry, &delimiter, &mut input);
            let forced = self.console.preferences.boolean(&FORCE) && origin != Origin::Command;
            match last {
                Err(Stop::Failed) if forced || self.flags.check => {}
                Err(Stop::Failed) if origin == Origin::StandardInput => {}
                Err(Stop::Failed) if origin == Origin::Run => {
                    let entry = self.scrubbed(entry.text.trim());
                    self.console.error(format_args!(
                        "Aborting command set because \"force\" is false and command failed: \"{entry}\""
                    ));
                    return last;
                }
                _ => last?,
            }
        }
        match origin {
            Origin::Run => Ok(()),
            // Beeline reads one more line, which is blank and so succeeds.
            Origin::File if !input.ends_in_line => Ok(()),
            _ => last,
        }
    }

    fn echo(&mut self, entry: &str, origin: Origin) {
        let is_shown = origin != Origin::Command && !self.console.is_silent();
        if !is_shown && self.transcript.is_none() {
            return;
        }
        let entry = self.scrubbed(entry.trim_end());
        if let Some((_, file)) = self.transcript.as_mut().filter(|_| !entry.is_empty()) {
            _ = writeln!(file, "{entry}");
        }
        if is_shown {
            let prompt = if origin == Origin::Run { ">>>  ".into() } else { self.prompt() };
            let dots: String = ". ".chars().cycle().take(prompt.chars().count() - 2).collect();
            let lines: Vec<_> = entry.lines().collect();
            self.console.info(format_args!("{prompt}{}", lines.join(&format!("\n{dots}> "))));
        }
    }

    /// Up to the first statement that fails.
    fn run_entry(&mut self, entry: &Script, delimiter: &str, input: &mut Input) -> Step {
        let parts = split_beeline(&entry.text, delimiter);
        let entry = entry.without(&parts.comments);
        let own = |span: &std::ops::Range<usize>| {
            let command = parse_command(&entry.text[span.clone()])?;
            let is_own = matches!(
                command.kind,
                CommandKind::Shell | CommandKind::Source | CommandKind::Quit
            );
            is_own.then_some(command)
        };
        // Statements that follow each other go together, since a `;` may have cut a secret in two.
        let go_together = |a: &_, b: &_| delimiter == ";" && own(a).is_none() && own(b).is_none();
        for spans in parts.statements.chunk_by(go_together) {
            let (start, end) = (spans[0].start, spans[spans.len() - 1].end);
            match own(&spans[0]).map(|command| (command.kind, command.argument)) {
                Some((CommandKind::Shell, _)) => {
                    self.run_command(&entry.text[start + 1..end], delimiter, input)?
                }
                Some((CommandKind::Source, path)) => {
                    self.run_file(Path::new(dequoted(&path)), Origin::Command)?
                }
                Some(_) => return Err(Stop::Quit),
                None => self.run_sql(&entry.without(&[0..start, end..entry.text.len()]))?,
            }
        }
        Ok(())
    }
}

impl Interpreter for Shell {
    fn prompt(&self) -> String {
        Shell::prompt(self)
    }

    fn session(&self) -> Option<&Session> {
        self.open()?.connection.session()
    }

    fn is_whole(&self, text: &str) -> bool {
        let leaves = ["quit", "exit"].contains(&text.trim());
        let delimiter = self.console.preferences.text(&DELIMITER);
        leaves || asks_for_help(text) || !split_beeline(text, delimiter).is_open
    }

    fn holds_secret(&self, text: &str) -> bool {
        self.scrubbed(text) != text
    }

    fn enter(&mut self, text: &str) -> Result<ControlFlow<()>> {
        self.signals.clear();
        self.console.printing.cancelled = Default::default();
        match self.run_input(Input::of_text("<input>", text.as_bytes()), Origin::Command) {
            Ok(()) | Err(Stop::Failed | Stop::Fatal(INTERRUPTED)) => Ok(ControlFlow::Continue(())),
            Err(Stop::Quit) => Ok(ControlFlow::Break(())),
            Err(Stop::Fatal(_)) => Err(Error::cancelled()),
        }
    }
}
