//! The prompt of the Hive CLI, with its help.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering;

use skep_parser::ends_inside_statement;

use super::interpreter::Interpreter;
use crate::console::Console;
use crate::screen::note;
use crate::settings::{PRINT_DATABASE, PROMPT};
use crate::{Ending, Result, Script, Session};

const HELP: &str = "\
A statement ends with ';'. Until then, Enter starts a new line.

  SHOW TABLES;  DESCRIBE t;            what the warehouse holds
  SELECT * FROM 'logs/*.parquet';      files, with no DDL (also .csv, .tsv and .gz)
  SHOW FUNCTIONS;  help substr         the built-in functions
  EXPLAIN [ANALYZE] SELECT ...;        the plan, and what each step took
  SET key;  SET key=value;  SET -v;    settings; 'help key' describes one
  SET skep.output.format=vertical;     also box, hive, table, csv2, tsv2, json
  source job.hql;  !ls;  dfs -ls dir;  scripts, programs and files
  quit                                 or Ctrl-D

  Tab       completes keywords, functions, tables, columns, settings and paths
  Ctrl-R    searches the history; a line that starts with a blank is not kept in it
  Ctrl-C    cancels the statement, or clears the line";

pub struct HivePrompt<'a> {
    pub session: &'a mut Session,
    pub console: &'a mut Console,
}

impl Interpreter for HivePrompt<'_> {
    fn prompt(&self) -> String {
        let word = self.session.settings().text(&PROMPT);
        match self.session.settings().boolean(&PRINT_DATABASE) {
            true => format!("{word} ({})> ", self.session.database()),
            false => format!("{word}> "),
        }
    }

    fn session(&self) -> Option<&Session> {
        Some(self.session)
    }

    fn is_whole(&self, text: &str) -> bool {
        Shortcut::of(text).is_some() || !ends_inside_statement(text)
    }

    fn holds_secret(&self, text: &str) -> bool {
        self.session.scrubbed(text) != text
    }

    fn enter(&mut self, text: &str) -> Result<ControlFlow<()>> {
        self.session.cancel_flag().store(false, Ordering::Relaxed);
        let leaves = match Shortcut::of(text) {
            Some(Shortcut::Quit) => true,
            Some(Shortcut::Help(topic)) => {
                note(help(topic));
                false
            }
            None => {
                let ending = self.session.run(&Script::new("<input>", text), self.console)?;
                matches!(ending, Ending::Quit(_))
            }
        };
        Ok(if leaves { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}

/// What needs no `;`, in the spellings of other databases' prompts too.
enum Shortcut<'a> {
    Quit,
    Help(&'a str),
}

impl<'a> Shortcut<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let text = text.trim().trim_end_matches(';');
        let (word, topic) = text.split_once(' ').unwrap_or((text, ""));
        match word.to_ascii_lowercase().as_str() {
            "quit" | "exit" | "\\q" | ".quit" | ".exit" | "!quit" | "!q" => Some(Self::Quit),
            "help" | "?" | "\\?" | ".help" | "!help" => Some(Self::Help(topic.trim())),
            _ => None,
        }
    }
}

fn help(topic: &str) -> String {
    let setting = crate::settings::declared().find(|setting| setting.key == topic);
    match (setting, skep_functions::find(&topic.to_lowercase())) {
        _ if topic.is_empty() => HELP.into(),
        (Some(setting), _) => format!("{}\nDefault: {}", setting.description, setting.default),
        (_, Some(function)) => function.describe(true).join("\n"),
        _ => format!("'{topic}' is no function and no setting. Type help for help."),
    }
}
