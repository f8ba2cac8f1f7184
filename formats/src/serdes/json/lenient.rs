//! Reads what Java's lenient parsers take for JSON, and writes it as valid JSON without blanks.
//!
//! Names and strings may have single quotes or none, `=` or `=>` may stand for a colon and `;` for a
//! comma, and there may be comments. So `{a: 0x1F; 'b' = [1.50,,yes]}` becomes
//! `{"a":31,"b":[1.5,null,"yes"]}`.

use skep_types::json::{DEEPEST, Invalid, Problem, unescape};
use skep_types::text::{write_double, write_integer, write_json_string};

/// A DOUBLE holds any number of so many digits.
const EXACT_DIGITS: usize = 15;

/// Appends the value that `text` starts with, and gives where that ends.
pub fn rewrite(text: &[u8], out: &mut Vec<u8>) -> Result<usize, Invalid> {
    let mut parser = Parser { text, at: 0, out };
    parser.value(0).map(|()| parser.at)
}

/// Appends a number as Java prints what it parses it to. False if `word` is none.
pub fn write_number(word: &[u8], out: &mut Vec<u8>) -> bool {
    let text = str::from_utf8(word).unwrap_or_default();
    let whole = match (text.strip_prefix("0x").or(text.strip_prefix("0X")), text.strip_prefix('0'))
    {
        (Some(digits), _) => i128::from_str_radix(digits, 16).ok(),
        (_, Some(digits)) if !digits.is_empty() => i128::from_str_radix(digits, 8).ok(),
        _ => None,
    };
    let is_numeral = text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
    match (whole.or_else(|| text.parse().ok()), text.parse::<f64>()) {
        (Some(whole), _) => write_integer(whole, out),
        (_, Ok(real)) if is_numeral && real.is_finite() => {
            let mut printed = Vec::new();
            write_double(real, &mut printed);
            let digits = word.iter().filter(|byte| byte.is_ascii_digit()).count();
            let is_exact = digits <= EXACT_DIGITS || !word[0].is_ascii_digit() && word[0] != b'-';
            out.extend_from_slice(if is_exact { &printed } else { word });
        }
        _ => return false,
    }
    true
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    out: &'a mut Vec<u8>,
}

impl<'a> Parser<'a> {
    fn invalid(&self, problem: Problem) -> Invalid {
        Invalid {
            at: self.at,
            problem: if self.at < self.text.len() { problem } else { Problem::Ends },
        }
    }

    /// Skips blanks and comments.
    fn peek(&mut self) -> Option<u8> {
        loop {
            let rest = &self.text[self.at..];
            self.at += match rest {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => 1,
                [b'/', b'*', comment @ ..] => {
                    memchr::memmem::find(comment, b"*/").map_or(rest.len(), |length| length + 4)
                }
                [b'#', ..] | [b'/', b'/', ..] => rest.len(),
                _ => return rest.first().copied(),
            };
        }
    }

    fn take(&mut self, any_of: &[u8]) -> bool {
        let is_there = self.peek().is_some_and(|byte| any_of.contains(&byte));
        self.at += usize::from(is_there);
        is_there
    }

    fn value(&mut self, depth: usize) -> Result<(), Invalid> {
        match self.peek() {
            _ if depth == DEEPEST => Err(self.invalid(Problem::TooDeep)),
            Some(b'{') => self.list(*b"{}", |parser| parser.member(depth + 1)),
            Some(b'[') => self.list(*b"[]", |parser| match parser.peek() {
                Some(b',' | b';' | b']') => {
                    parser.out.extend_from_slice(b"null");
                    Ok(())
                }
                _ => parser.value(depth + 1),
            }),
            Some(b'"' | b'\'') => self.string(),
            _ => self.word().map(|word| self.literal(word)),
        }
    }

    fn list(
        &mut self,
        [open, close]: [u8; 2],
        item: impl Fn(&mut Self) -> Result<(), Invalid>,
    ) -> Result<(), Invalid> {
        self.at += 1;
        self.out.push(open);
        if !self.take(&[close]) {
            item(self)?;
            while self.take(b",;") {
                self.out.push(b',');
                item(self)?;
            }
            if !self.take(&[close]) {
                return Err(self.invalid(Problem::NoComma));
            }
        }
        self.out.push(close);
        Ok(())
    }

    fn member(&mut self, depth: usize) -> Result<(), Invalid> {
        match self.peek() {
            Some(b'"' | b'\'') => self.string()?,
            _ => self.word().map(|name| self.text(name))?,
        }
        if !self.take(b":=") {
            return Err(self.invalid(Problem::NoColon));
        }
        self.at += usize::from(self.text.get(self.at) == Some(&b'>'));
        self.out.push(b':');
        self.value(depth)
    }

    fn string(&mut self) -> Result<(), Invalid> {
        let (quote, start) = (self.text[self.at], self.at + 1);
        self.at = start;
        while *self.text.get(self.at).ok_or_else(|| self.invalid(Problem::Ends))? != quote {
            let length = if self.text[self.at] == b'\\' { 2 } else { 1 };
            self.at = (self.at + length).min(self.text.len());
        }
        let mut content = Vec::new();
        unescape(&self.text[start..self.at], &mut content);
        self.at += 1;
        self.text(&content);
        Ok(())
    }

    fn word(&mut self) -> Result<&'a [u8], Invalid> {
        let rest = &self.text[self.at..];
        let length = rest.iter().take_while(|byte| !b"{}[]/\\:,=;# \t\r\n".contains(byte)).count();
        if length == 0 {
            return Err(self.invalid(Problem::NoValue));
        }
        self.at += length;
        Ok(&rest[..length])
    }

    fn literal(&mut self, word: &[u8]) {
        let mut keywords = [&b"null"[..], b"true", b"false"].into_iter();
        if let Some(keyword) = keywords.find(|keyword| word.eq_ignore_ascii_case(keyword)) {
            self.out.extend_from_slice(keyword);
        } else if !write_number(word, self.out) {
            self.text(word);
        } else if self.out.ends_with(b".0") {
            self.out.truncate(self.out.len() - 2);
        }
    }

    fn text(&mut self, content: &[u8]) {
        write_json_string(String::from_utf8_lossy(content).as_bytes(), self.out);
    }
}
