//! Reads a script an entry at a time: a blank line, a `!` command, or the lines up to one that ends
//! a statement. An entry may change the delimiter of the next, and more input may wait on its answer.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor};
use std::path::Path;

use skep_parser::split_beeline;

use crate::signals::Signals;
use crate::{Error, Result, Script};

pub struct Input {
    name: String,
    reader: Box<dyn BufRead>,
    lines_read: usize,
    /// The last line that was read has no line feed.
    pub ends_in_line: bool,
}

impl Input {
    pub fn of_text(name: &str, text: &[u8]) -> Self {
        Self::new(name.into(), Box::new(Cursor::new(text.to_vec())))
    }

    pub fn of_file(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::file("read", path, cause))?;
        Ok(Self::new(path.display().to_string(), Box::new(BufReader::new(file))))
    }

    pub fn standard() -> Self {
        Self::new("<stdin>".into(), Box::new(BufReader::new(io::stdin())))
    }

    fn new(name: String, reader: Box<dyn BufRead>) -> Self {
        Self { name, reader, lines_read: 0, ends_in_line: false }
    }

    /// Empty at the end.
    pub fn line(&mut self, signals: &Signals) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        let read = signals.waiting(|| self.reader.read_until(b'\n', &mut line))?;
        if read.map_err(|cause| Error::file("read", self.name.as_str(), cause))? > 0 {
            self.lines_read += 1;
            self.ends_in_line = !line.ends_with(b"\n");
        }
        Ok(line)
    }

    pub fn entry(&mut self, delimiter: &str, signals: &Signals) -> Result<Option<Script>> {
        let (mut bytes, first_line) = (Vec::new(), self.lines_read + 1);
        loop {
            let (line, is_first) = (self.line(signals)?, bytes.is_empty());
            let text = String::from_utf8_lossy(&line);
            bytes.extend_from_slice(if is_first && asks_for_help(&text) {
                b"!help"
            } else {
                &line
            });
            if !line.is_empty() && !is_first && !may_end_entry(&text, delimiter) {
                continue;
            }
            let mut entry = Script::decode(&self.name, &bytes);
            entry.first_line = first_line;
            if line.is_empty() || !split_beeline(&entry.text, delimiter).is_open {
                return Ok((!bytes.is_empty()).then_some(entry));
            }
        }
    }
}

pub fn asks_for_help(line: &str) -> bool {
    ["?", "help"].iter().any(|word| line.trim().eq_ignore_ascii_case(word))
}

/// Spares splitting a long statement again at each of its lines.
fn may_end_entry(line: &str, delimiter: &str) -> bool {
    let mut rests =
        line.match_indices(delimiter).map(|(at, _)| line[at + delimiter.len()..].trim());
    let ends = |rest: &str| rest.is_empty() || ["--", "#", "!"].iter().any(|s| rest.starts_with(s));
    rests.any(ends) || line.trim_end().ends_with("*/")
}
