//! Finds a file's dialect from its first rows: the one under which the most of them are equally wide.

use std::cmp::Reverse;

use skep_types::Result;

use super::dialect::Dialect;
use super::split::Split;
use crate::file_options::{FileOptions, Quote};
use crate::inferred::input::{Blocks, first_line};
use crate::inferred::values::Source;

/// Hive's own comes last.
const DELIMITERS: [u8; 5] = *b",\t;|\x01";
const HEAD_BYTES: usize = 16 << 10;
const MOST_HEAD_BYTES: usize = 16 << 20;
/// The head grows until it has this many lines.
const LEAST_LINES: usize = 40;
pub const HEAD_ROWS: usize = 200;

/// The start of a file, which may end inside a row.
pub struct Head {
    bytes: Vec<u8>,
    is_whole: bool,
}

/// How well a dialect splits the head.
#[derive(Clone, Copy)]
pub struct Fit {
    pub dialect: Dialect,
    /// The commonest number of fields, and the share of the rows that have it.
    pub width: usize,
    pub evenness: f64,
    pub starts_evenly: bool,
}

impl Head {
    pub fn of(blocks: &mut Blocks) -> Result<Self> {
        let mut length = HEAD_BYTES;
        let lines =
            |text: &[u8]| memchr::memchr2_iter(b'\n', b'\r', text).take(LEAST_LINES).count();
        while lines(blocks.head(length)?) < LEAST_LINES
            && !blocks.has_ended()
            && length < MOST_HEAD_BYTES
        {
            length *= 4;
        }
        let head = blocks.head(length)?;
        let (mut bytes, is_all) = (head[..head.len().min(length)].to_vec(), head.len() <= length);
        let is_whole = is_all && blocks.has_ended();
        bytes.extend(is_whole.then_some(b'\n'));
        Ok(Self { bytes, is_whole })
    }

    /// Its whole rows. If it has none, all of it, so that splitting finds the fault.
    pub fn rows(&self, dialect: Dialect) -> &[u8] {
        let end = (!self.is_whole).then(|| dialect.last_row_end(&self.bytes)).flatten();
        &self.bytes[..end.unwrap_or(self.bytes.len())]
    }

    fn fit(&self, dialect: Dialect) -> Option<Fit> {
        let split = Split::new(self.rows(dialect), dialect).ok()?;
        let rows =
            split.rows.iter().filter(|row| !split.is_blank_from(**row, 0, Source::QuotedCsv));
        let widths: Vec<_> = rows.take(HEAD_ROWS).map(|row| row.fields as usize).collect();
        let (width, count) = commonest(&widths);
        let evenness = count as f64 / widths.len().max(1) as f64;
        Some(Fit { dialect, width, evenness, starts_evenly: widths.first() == Some(&width) })
    }

    /// The best of the ways to quote.
    fn fit_with(&self, delimiter: u8, options: &FileOptions) -> Option<Fit> {
        let usual = usual_dialect(delimiter, options);
        let has = |text: &[u8]| memchr::memmem::find(&self.bytes, text).is_some();
        let padded = usual
            .quote
            .filter(|quote| has(&[b' ', *quote]))
            .map(|_| Dialect { is_padded: true, ..usual });
        let escaped = usual.quote.filter(|quote| options.escape.is_none() && has(&[b'\\', *quote]));
        let escaped = escaped.map(|_| Dialect { escape: Some(b'\\'), ..usual });
        // Spreadsheets quote the fields of a TSV, while in a log a quote is only a character.
        let bare = (options.quote.is_none() && delimiter < b' ')
            .then_some(Dialect { quote: None, ..usual });
        let mut fits = [Some(usual), padded, escaped, bare]
            .into_iter()
            .flatten()
            .filter_map(|dialect| self.fit(dialect));
        let first = fits.next()?;
        let is_better = |fit: &Fit, best: &Fit| {
            fit.evenness > best.evenness && (fit.dialect.quote.is_some() || fit.evenness == 1.0)
        };
        Some(if first.evenness == 1.0 {
            first
        } else {
            fits.fold(first, |best, fit| if is_better(&fit, &best) { fit } else { best })
        })
    }

    /// `suggested` is the delimiter that wins a tie. `None` if no dialect makes several columns.
    pub fn best_fit(&self, suggested: u8, options: &FileOptions) -> Option<Fit> {
        if let Some(delimiter) = options.delimiter {
            return self.fit_with(delimiter, options);
        }
        let others = DELIMITERS.into_iter().filter(|other| *other != suggested);
        let present = [suggested]
            .into_iter()
            .chain(others)
            .filter(|delimiter| memchr::memchr(*delimiter, &self.bytes).is_some());
        let fits = present.filter_map(|delimiter| self.fit_with(delimiter, options));
        let plausible =
            fits.filter(|fit| fit.width > 1 && (fit.starts_evenly || fit.evenness >= 0.3));
        // A column of lists, as in `a|b|c`, is less even than its table, since the header lacks them.
        plausible.min_by_key(|fit| Reverse(((fit.evenness * 1e6) as usize, fit.width)))
    }
}

pub fn usual_dialect(delimiter: u8, options: &FileOptions) -> Dialect {
    let quote = match options.quote {
        None => Some(b'"').filter(|quote| *quote != delimiter),
        Some(Quote::Byte(quote)) => Some(quote).filter(|quote| *quote != delimiter),
        Some(Quote::None) => None,
    };
    let escape = options.escape.filter(|escape| quote.is_some_and(|quote| quote != *escape));
    Dialect { delimiter, quote, escape, is_padded: options.trim == Some(true) }
}

/// The delimiter that a first line such as `sep=;` gives Excel.
pub fn announced_delimiter(head: &[u8]) -> Option<u8> {
    let line = first_line(head);
    let (word, rest) = line.strip_prefix(b"\"").unwrap_or(line).split_at_checked(4)?;
    let (&delimiter, rest) = rest.split_first().filter(|_| word.eq_ignore_ascii_case(b"sep="))?;
    let is_sign = delimiter.is_ascii() && delimiter != 0 && !delimiter.is_ascii_alphanumeric();
    (is_sign && rest.iter().all(|byte| [delimiter, b'"', b' '].contains(byte))).then_some(delimiter)
}

/// The value that most have, and how many. A tie goes to the greater.
pub fn commonest(values: &[usize]) -> (usize, usize) {
    let mut sorted = values.to_vec();
    sorted.sort_unstable();
    let runs = sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()));
    runs.max_by_key(|(_, count)| *count).unwrap_or_default()
}
