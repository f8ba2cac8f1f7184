//! The prompt.

mod completion;
mod editing;
mod shortcut;

use std::cell::RefCell;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{ColorMode, CompletionType, Config, Editor};

use self::editing::Editing;
use self::shortcut::Shortcut;
use crate::console::Console;
use crate::screen::{has_colour, note, warn};
use crate::settings::{PRINT_DATABASE, PROMPT};
use crate::{Ending, Error, Result, Script, Session};

const HISTORY_ENTRIES: usize = 5000;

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

pub fn run(session: &mut Session, console: &mut Console) -> Result<u8> {
    let terminal =
        |cause: ReadlineError| Error::execution(format!("cannot use the terminal: {cause}"));
    let colour = has_colour(&io::stdout());
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        .color_mode(if colour { ColorMode::Enabled } else { ColorMode::Disabled })
        .history_ignore_space(true)
        .max_history_size(HISTORY_ENTRIES);
    let session = RefCell::new(session);
    let mut editor: Editor<_, FileHistory> =
        Editor::with_config(config.map_err(terminal)?.build()).map_err(terminal)?;
    editor.set_helper(Some(Editing::new(&session)));
    let mut history = history_file();
    if let Some(path) = history.as_ref().filter(|path| path.exists()) {
        _ = editor.load_history(path);
    }
    note(format_args!("skep {}. Type help for help.", env!("CARGO_PKG_VERSION")));
    loop {
        let prompt = crate::terminal::escape(&prompt(&session.borrow())).into_owned();
        let text = match editor.readline(&(&prompt, format!("\x1b[1m{prompt}\x1b[0m"))) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(0),
            Err(cause) => return Err(terminal(cause)),
        };
        if !session.borrow().finds_secret_in(&text) {
            _ = editor.add_history_entry(text.trim_end());
        }
        if let Some(Err(cause)) = history.as_ref().map(|path| editor.append_history(path)) {
            warn(&format!("the history is not saved: {cause}"));
            history = None;
        }
        let mut session = session.borrow_mut();
        session.cancel_flag().store(false, Ordering::Relaxed);
        match Shortcut::of(&text) {
            Some(Shortcut::Quit) => return Ok(0),
            Some(Shortcut::Help(topic)) => note(help(topic)),
            None => {
                if let Ending::Quit(_) = session.run(&Script::new("<input>", text), console)? {
                    return Ok(0);
                }
            }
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

fn prompt(session: &Session) -> String {
    let word = session.settings().text(&PROMPT);
    match session.settings().boolean(&PRINT_DATABASE) {
        true => format!("{word} ({})> ", session.database()),
        false => format!("{word}> "),
    }
}

/// rustyline lets only the user read the file.
fn history_file() -> Option<PathBuf> {
    let folder = dirs::state_dir().or_else(dirs::data_dir)?.join("skep");
    _ = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    Some(folder.join("history"))
}
