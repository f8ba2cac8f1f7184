//! A column's cells as a file has them: which are quoted, which are NULL, and what they say.

use crate::serdes::{Cells, Span};

/// Words for a value that a column of numbers, dates or booleans lacks.
const LACKING: [&str; 21] = [
    "n/a",
    "na",
    "n.a.",
    "none",
    "nil",
    "nat",
    "<na>",
    "-",
    "--",
    "–",
    "—",
    "?",
    "#n/a",
    "#div/0!",
    "#value!",
    "#ref!",
    "#name?",
    "#num!",
    "#null!",
    "0000-00-00",
    "0000-00-00 00:00:00",
];

/// What quotes say of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// In quotes, an empty field is a string.
    Csv,
    /// Its writer quotes whatever it writes, even NULL.
    QuotedCsv,
    /// Only text cells have quotes.
    Sheet,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escapes {
    None,
    /// A quote is doubled, or has this byte before it.
    Csv(u8),
    Json,
}

#[derive(Clone, Copy)]
pub struct Syntax {
    pub source: Source,
    /// `None` if no cell is quoted.
    pub quote: Option<u8>,
    pub escapes: Escapes,
}

/// The spans leave out the quotes, so the byte before one tells whether it was quoted.
pub struct Texts<'a> {
    pub bytes: &'a [u8],
    pub spans: Vec<Span>,
    pub syntax: Syntax,
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    /// With its escapes.
    pub text: &'a [u8],
    pub is_quoted: bool,
    pub source: Source,
}

/// A cell of a column that is not text.
pub enum Content<'a> {
    Null,
    /// A word such as `n/a`.
    Lacking(&'a str),
    Value(&'a str),
}

impl<'a> Cell<'a> {
    /// A number that a program stored as one, whatever the customs of the file's author.
    pub fn is_native(self) -> bool {
        !self.is_quoted && matches!(self.source, Source::Sheet | Source::Json)
    }

    #[inline]
    fn is_literal(self) -> bool {
        self.is_quoted && self.source != Source::QuotedCsv
    }

    /// Whether it is NULL even in a column of strings.
    #[inline]
    pub fn is_null(self, nulls: &[String]) -> bool {
        let is_named = || nulls.iter().any(|null| null.as_bytes() == self.text);
        match self.is_literal() {
            true => self.source != Source::Csv && is_named(),
            false => matches!(self.text, b"" | b"\\N") || is_named(),
        }
    }

    pub fn content(self, nulls: &[String]) -> Content<'a> {
        let text = str::from_utf8(self.text).unwrap_or("\u{FFFD}").trim();
        if text.is_empty() || nulls.iter().any(|null| null == text) {
            Content::Null
        } else if matches!(text.as_bytes(), [b'1'..=b'9', ..]) {
            Content::Value(text)
        } else if text == "\\N" || text.eq_ignore_ascii_case("null") {
            let is_word = self.is_quoted && self.source == Source::Csv;
            if is_word { Content::Value(text) } else { Content::Null }
        } else if LACKING.iter().any(|word| word.eq_ignore_ascii_case(text)) {
            Content::Lacking(text)
        } else {
            Content::Value(text)
        }
    }
}

impl<'a> Texts<'a> {
    #[inline]
    pub fn cell(&self, span: Span) -> Option<Cell<'a>> {
        let before = self.bytes.get((span.start as usize).wrapping_sub(1)).copied();
        let is_quoted = before.is_some() && before == self.syntax.quote;
        Some(Cell { text: span.of(self.bytes)?, is_quoted, source: self.syntax.source })
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'a>> {
        self.spans.iter().filter_map(|span| self.cell(*span))
    }

    pub fn unescape(&self, cell: Cell, out: &mut Vec<u8>) {
        match self.syntax.escapes {
            Escapes::Json if cell.is_quoted => skep_types::json::unescape(cell.text, out),
            Escapes::Csv(escape) if cell.is_quoted => {
                let (quote, mut rest) = (self.syntax.quote.unwrap_or(escape), cell.text);
                while let Some(at) = memchr::memchr2(quote, escape, rest) {
                    let is_pair =
                        rest.get(at + 1).is_some_and(|next| [quote, escape].contains(next));
                    out.extend_from_slice(&rest[..at]);
                    out.push(rest[at + usize::from(is_pair)]);
                    rest = &rest[at + 1 + usize::from(is_pair)..];
                }
                out.extend_from_slice(rest);
            }
            _ => out.extend_from_slice(cell.text),
        }
    }

    /// The strings that the cells hold.
    pub fn into_strings(mut self, is_padded: bool, nulls: &[String]) -> Cells<'a> {
        if is_padded {
            return self.trimmed_strings(nulls);
        }
        let (bytes, mut spans) = (self.bytes, std::mem::take(&mut self.spans));
        let longest_null = nulls.iter().map(String::len).fold(2, usize::max) as u32;
        for span in &mut spans {
            if span.end.wrapping_sub(span.start) <= longest_null
                && self.cell(*span).is_some_and(|cell| cell.is_null(nulls))
            {
                *span = Span::NULL;
            }
        }
        let [first, second] = match self.syntax.escapes {
            Escapes::None => return Cells::new(bytes, spans),
            Escapes::Csv(escape) => [escape, self.syntax.quote.unwrap_or(escape)],
            Escapes::Json => [b'\\'; 2],
        };
        let is_escaped = |span: &Span| {
            let test = |lanes: skep_types::lanes::Lanes| lanes.equal(first) | lanes.equal(second);
            !span.is_empty()
                && skep_types::lanes::find(bytes, span.range(), test) < span.end as usize
        };
        if !spans.iter().any(is_escaped) {
            return Cells::new(bytes, spans);
        }
        let mut strings = Cells::default();
        for span in &spans {
            match self.cell(*span) {
                Some(cell) if is_escaped(span) => strings.push(|out| self.unescape(cell, out)),
                Some(cell) => strings.push(|out| out.extend_from_slice(cell.text)),
                None => strings.spans.push(Span::NULL),
            }
        }
        strings
    }

    /// In a CSV, quotes keep their blanks.
    fn trimmed_strings(&self, nulls: &[String]) -> Cells<'a> {
        let mut strings = Cells::default();
        for span in &self.spans {
            let trimmed = |cell: Cell<'a>| match (cell.source, cell.is_quoted) {
                (Source::Csv, true) => cell,
                _ => Cell { text: cell.text.trim_ascii(), ..cell },
            };
            match self.cell(*span).map(trimmed).filter(|cell| !cell.is_null(nulls)) {
                Some(cell) => strings.push(|out| self.unescape(cell, out)),
                None => strings.spans.push(Span::NULL),
            }
        }
        strings
    }
}

/// `yes`, `y` and `1` count only where the user has declared a BOOLEAN.
pub fn boolean(text: &str, is_declared: bool) -> Option<bool> {
    // Excel writes the words of its language, in capitals.
    const EXCEL: [[&str; 2]; 6] = [
        ["FALSCH", "WAHR"],
        ["FAUX", "VRAI"],
        ["FALSO", "VERDADERO"],
        ["FALSO", "VERO"],
        ["FALSO", "VERDADEIRO"],
        ["ONWAAR", "WAAR"],
    ];
    const LOOSE: [[&str; 2]; 5] =
        [["false", "true"], ["no", "yes"], ["n", "y"], ["f", "t"], ["0", "1"]];
    let words = &LOOSE[..if is_declared { LOOSE.len() } else { 1 }];
    let loosely =
        words.iter().find_map(|pair| pair.iter().position(|w| w.eq_ignore_ascii_case(text)));
    let found =
        loosely.or_else(|| EXCEL.iter().find_map(|pair| pair.iter().position(|w| *w == text)));
    found.map(|place| place == 1)
}
