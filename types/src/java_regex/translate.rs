//! Rewrites Java's regular expressions in the syntax of the fancy-regex crate.
//!
//! The translation leaves nothing to that crate's flags and defaults, which differ from Java's:
//! `(?i)a\d` becomes `[aA][0-9]`. This file has groups, anchors and repetitions, `class` has what
//! matches one character, and `names` has what `\p{...}` can name.

use super::cursor::{Step, Translator};
use super::members::{LINE_ENDS, NOTHING, escaped};
use crate::{Error, Result};

/// Java's `\G`. Written plainly, the library would end the whole search where it first fails,
/// which is wrong inside a look-behind.
const PREVIOUS_MATCH_END: &str = r"(?!(?!\G))";

/// Whether `text` needs the translation made with `final_line_end`.
pub fn has_final_line_end(text: &str) -> bool {
    text.ends_with(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'])
}

/// Java's `$` also matches before a final line end. That takes a slow look-ahead, which is left
/// out unless `final_line_end` says that the text may have one.
pub fn translate(pattern: &str, final_line_end: bool) -> Result<String> {
    let unquoted = without_quotes(pattern);
    let pass = |all_groups| {
        let mut translator = Translator {
            rest: unquoted.chars().peekable(),
            flags: String::new(),
            depth: 0,
            groups: 0,
            all_groups,
            final_line_end,
        };
        let whole = translator.alternatives().map_err(|problem| invalid(pattern, problem))?;
        match translator.rest.next() {
            Some(_) => Err(invalid(pattern, "a ) closes nothing")),
            None => Ok((whole.text, translator.groups)),
        }
    };
    // A back-reference may come before its group, so the groups are counted first.
    Ok(pass(pass(0)?.1)?.0)
}

pub fn invalid(pattern: &str, problem: impl std::fmt::Display) -> Error {
    Error::semantic(format!("invalid regular expression '{pattern:.80}': {problem}"))
}

/// Writes each character between `\Q` and `\E` as an escape.
fn without_quotes(pattern: &str) -> String {
    let (mut out, mut quoted) = (String::new(), false);
    let mut chars = pattern.chars().peekable();
    while let Some(c) = chars.next() {
        if c == '\\' && chars.next_if_eq(if quoted { &'E' } else { &'Q' }).is_some() {
            quoted = !quoted;
        } else if quoted {
            out += &escaped(c.into());
        } else {
            out.push(c);
            out.extend(chars.next_if(|_| c == '\\'));
        }
    }
    out
}

/// A translated part of a pattern.
struct Piece {
    text: String,
    may_be_empty: bool,
}

impl Piece {
    fn character(text: impl Into<String>) -> Self {
        Self { text: text.into(), may_be_empty: false }
    }

    fn possibly_empty(text: impl Into<String>) -> Self {
        Self { text: text.into(), may_be_empty: true }
    }
}

impl Translator<'_> {
    fn alternatives(&mut self) -> Step<Piece> {
        let (mut text, mut may_be_empty) = (String::new(), false);
        loop {
            let mut all_may_be_empty = true;
            while self.peek().is_some_and(|c| !"|)".contains(c)) {
                let Some(atom) = self.atom()? else { continue };
                let piece = self.repeated(atom)?;
                text += &piece.text;
                all_may_be_empty &= piece.may_be_empty;
            }
            may_be_empty |= all_may_be_empty;
            if !self.take('|') {
                return Ok(Piece { text, may_be_empty });
            }
            text.push('|');
        }
    }

    /// What a repetition can follow. Gives nothing for flags.
    fn atom(&mut self) -> Step<Option<Piece>> {
        Ok(Some(match self.next_if(|c| c != '{') {
            // Java lets counts repeat nothing, so the second counts of `a{2}{3}` have no effect.
            None => Piece::possibly_empty(""),
            Some('(') => return self.nested(Self::group),
            Some(c @ ('*' | '+' | '?')) => {
                return Err(format!("{c} must follow what it repeats, or be written \\{c}").into());
            }
            Some('.') if self.has('s') => Piece::character("(?s:.)"),
            Some('.') if self.has('d') => Piece::character(r"[^\n]"),
            Some('.') => Piece::character(format!("[^{LINE_ENDS}]")),
            Some('^') => Piece::possibly_empty(self.start_of_line()),
            Some('$') => Piece::possibly_empty(self.end_of_line()),
            Some('[') => Piece::character(self.whole_class()?),
            Some('\\') => self.escape_outside_class()?,
            Some(c) => Piece::character(self.literal(c.into())),
        }))
    }

    fn start_of_line(&self) -> &'static str {
        match (self.has('m'), self.has('d')) {
            (false, _) => "^",
            (true, true) => r"(?m:^)(?!\z)",
            (true, false) => r"(?:(?mR:^)|(?<=[\x{85}\x{2028}\x{2029}]))(?!\z)",
        }
    }

    fn end_of_line(&self) -> String {
        match (self.has('m'), self.has('d')) {
            (false, _) => self.end_of_text(),
            (true, true) => "(?m:$)".into(),
            (true, false) => r"(?:(?mR:$)|(?=[\x{85}\x{2028}\x{2029}]))".into(),
        }
    }

    fn end_of_text(&self) -> String {
        match (self.final_line_end, self.has('d')) {
            (false, _) => r"\z".into(),
            (true, true) => r"(?=\n?\z)".into(),
            (true, false) => format!(r"(?:\z|(?=\r\n\z)|(?!(?<=\r)\n)(?=[{LINE_ENDS}]\z))"),
        }
    }

    fn repeated(&mut self, atom: Piece) -> Step<Piece> {
        let (least, most) = match self.next_if(|c| "?*+{".contains(c)) {
            None => return Ok(atom),
            Some('?') => (0, Some(1)),
            Some('*') => (0, None),
            Some('+') => (1, None),
            Some(_) => self.counts()?,
        };
        let manner = self.next_if(|c| "?+".contains(c)).map(String::from).unwrap_or_default();
        let largest_count = if atom.text.contains(r"\p") { 100 } else { 1000 };
        let may_turn_empty = atom.may_be_empty && most != Some(1);
        // The library refuses to repeat nothing, or a look-around alone, unless `a{0}` joins it.
        let filler = if may_turn_empty || most.unwrap_or(least) > largest_count {
            // The library's automaton holds a copy for each count, and never takes an empty turn,
            // which in Java empties the groups. An assertion that always holds makes it backtrack.
            r"a{0}(?!\z.)"
        } else if atom.may_be_empty {
            "a{0}"
        } else {
            ""
        };
        let most = most.map(|most| most.to_string()).unwrap_or_default();
        Ok(Piece {
            text: format!("(?:{}{filler}){{{least},{most}}}{manner}", atom.text),
            may_be_empty: atom.may_be_empty || least == 0,
        })
    }

    /// What follows a `{`.
    fn counts(&mut self) -> Step<(u32, Option<u32>)> {
        const RULE: &str = r"{ must start a repetition such as {2} or {2,5}, or be written \{";
        let counts = self.until('}').map_err(|_| RULE)?;
        let (least, most) = counts.split_once(',').unwrap_or((&counts, &counts));
        let number = |digits: &str| digits.parse::<u32>().map_err(|_| RULE);
        let least = number(least)?;
        let most = (!most.is_empty()).then(|| number(most)).transpose()?;
        if most.is_some_and(|most| most < least) { Err(RULE.into()) } else { Ok((least, most)) }
    }

    /// What follows a `(`.
    fn group(&mut self) -> Step<Option<Piece>> {
        let outer_flags = self.flags.clone();
        let opening = if !self.take('?') {
            self.groups += 1;
            String::new()
        } else if let Some(kind) = self.next_if(|c| "=!>".contains(c)) {
            format!("?{kind}")
        } else if !self.take('<') {
            let letters = self.take_while(usize::MAX, |c| "idmsuxU-".contains(c));
            let (on, off) = letters.split_once('-').unwrap_or((&letters, ""));
            self.flags += on;
            self.flags.retain(|flag| !off.contains(flag));
            match self.rest.next() {
                Some(')') => return Ok(None),
                Some(':') => "?:".into(),
                _ => return Err("unknown flag".into()),
            }
        } else if let Some(kind) = self.next_if(|c| "=!".contains(c)) {
            format!("?<{kind}")
        } else {
            self.groups += 1;
            format!("?<{}>", self.until('>')?)
        };
        let inner = self.alternatives()?;
        if !self.take(')') {
            return Err("a ( is not closed".into());
        }
        self.flags = outer_flags;
        Ok(Some(Piece {
            text: format!("({opening}{})", inner.text),
            may_be_empty: inner.may_be_empty || opening.ends_with(['=', '!']),
        }))
    }

    fn escape_outside_class(&mut self) -> Step<Piece> {
        Ok(match self.rest.next_if(|c| "123456789AbBGkRzZ".contains(*c)) {
            None => Piece::character(self.escaped_atom()?),
            Some('R') => Piece::character(format!(r"(?>\r\n|[\x0B\f{LINE_ENDS}])")),
            Some('Z') => Piece::possibly_empty(self.end_of_text()),
            Some('G') => Piece::possibly_empty(PREVIOUS_MATCH_END),
            Some('k') => {
                let name = self.until('>')?;
                self.back_reference(&format!("k{name}>"))
            }
            Some(c) => match c.to_digit(10) {
                Some(digit) => self.numbered_reference(digit),
                None => Piece::possibly_empty(format!(r"\{c}")),
            },
        })
    }

    fn numbered_reference(&mut self, mut group: u32) -> Piece {
        // Further digits count while they name a group that has opened.
        while let Some(digit) = self.peek().and_then(|c| c.to_digit(10))
            && group * 10 + digit <= self.groups
        {
            group = group * 10 + digit;
            self.rest.next();
        }
        match group > self.all_groups {
            true => Piece::character(format!("[{}]", NOTHING)),
            false => self.back_reference(&group.to_string()),
        }
    }

    fn back_reference(&self, group: &str) -> Piece {
        Piece::possibly_empty(format!(r"(?{}:\{group})", if self.has('i') { "i" } else { "" }))
    }
}
