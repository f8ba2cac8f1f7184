//! The prompt: a line editor with a history, in front of the Hive CLI's language or Beeline's.

mod completion;
mod editing;
mod hive;
mod interpreter;

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{ColorMode, CompletionType, Config, Editor};

use self::editing::Editing;
pub use self::hive::HivePrompt;
pub use self::interpreter::Interpreter;
use crate::screen::{has_colour, warn};
use crate::{Error, Result, terminal};

const HISTORY_ENTRIES: usize = 5000;

/// Until the user leaves.
pub fn run(interpreter: &mut dyn Interpreter) -> Result<()> {
    let unusable =
        |cause: ReadlineError| Error::execution(format!("cannot use the terminal: {cause}"));
    let colour = has_colour(&io::stdout());
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        .color_mode(if colour { ColorMode::Enabled } else { ColorMode::Disabled })
        .history_ignore_space(true)
        .max_history_size(HISTORY_ENTRIES);
    let mut editor: Editor<_, FileHistory> =
        Editor::with_config(config.map_err(unusable)?.build()).map_err(unusable)?;
    editor.set_helper(Some(Editing(interpreter)));
    let mut history = history_file();
    if let Some(path) = history.as_ref().filter(|path| path.exists()) {
        _ = editor.load_history(path);
    }
    loop {
        let prompt = terminal::escape(&interpreter_of(&mut editor).prompt()).into_owned();
        let text = match editor.readline(&(&prompt, format!("\x1b[1m{prompt}\x1b[0m"))) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(cause) => return Err(unusable(cause)),
        };
        if !interpreter_of(&mut editor).holds_secret(&text) {
            _ = editor.add_history_entry(text.trim_end());
        }
        if let Some(Err(cause)) = history.as_ref().map(|path| editor.append_history(path)) {
            warn(&format!("the history is not saved: {cause}"));
            history = None;
        }
        if interpreter_of(&mut editor).enter(&text)?.is_break() {
            return Ok(());
        }
    }
}

fn interpreter_of<'e>(editor: &'e mut Editor<Editing<'_>, FileHistory>) -> &'e mut dyn Interpreter {
    editor.helper_mut().expect("it is set first").0
}

/// rustyline lets only the user read the file.
fn history_file() -> Option<PathBuf> {
    let folder = dirs::state_dir().or_else(dirs::data_dir)?.join("skep");
    _ = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    Some(folder.join("history"))
}
