//! Numbers, strings and the other constants.

use std::str::FromStr;

use super::Parser;
use crate::ast::{Expr, ExprKind, Literal, NumberKind};
use crate::error::{ParseError, Result, excerpt};
use crate::lexer::TokenKind;

/// The most tokens that the name of a character set is cut into, as `_ISO-8859-1` is into five.
const MAX_CHARSET_TOKENS: usize = 7;

impl Parser<'_> {
    pub(super) fn optional_literal(&mut self) -> Result<Option<Literal>> {
        let token = self.peek();
        let literal = match token.kind {
            TokenKind::Mark => {
                let Some(literal) = self.literal_parameter() else { return Ok(None) };
                self.advance();
                literal.clone()
            }
            TokenKind::Number(kind) => {
                Literal::Number { text: self.advance().text.to_string(), kind }
            }
            TokenKind::String => {
                let mut text = self.string()?;
                while self.at_string() {
                    text += &self.string()?;
                }
                Literal::String(text)
            }
            TokenKind::Word if token.text.starts_with('_') => return self.charset_literal(),
            TokenKind::Word if self.ahead(1).kind == TokenKind::String => {
                let typed = match token.text.to_ascii_uppercase().as_str() {
                    "DATE" => Literal::Date,
                    "TIMESTAMP" => Literal::Timestamp,
                    "TIMESTAMPLOCALTZ" => Literal::TimestampLocalTz,
                    _ => return Ok(None),
                };
                self.advance();
                typed(self.string()?)
            }
            _ if self.eat_quietly("NULL") => Literal::Null,
            _ if self.eat_quietly("TRUE") => Literal::Boolean(true),
            _ if self.eat_quietly("FALSE") => Literal::Boolean(false),
            _ => return Ok(None),
        };
        Ok(Some(literal))
    }

    /// A value in a partition spec or a list of skewed values.
    pub(super) fn constant(&mut self) -> Result<Expr> {
        if self.at_any(&["CURRENT_DATE", "CURRENT_TIMESTAMP"]) {
            return self.operand();
        }
        let start = self.start();
        let literal = match self.ahead(1).kind {
            TokenKind::Number(kind) if self.eat_quietly("-") => {
                Literal::Number { text: format!("-{}", self.advance().text), kind }
            }
            _ => self.optional_literal()?.ok_or_else(|| self.expected("a constant"))?,
        };
        Ok(self.expr_from(start, ExprKind::Literal(literal)))
    }

    pub(super) fn at_string(&self) -> bool {
        self.peek().kind == TokenKind::String
            || matches!(self.literal_parameter(), Some(Literal::String(_)))
    }

    pub(super) fn string(&mut self) -> Result<String> {
        if let Some(Literal::String(text)) = self.literal_parameter() {
            self.advance();
            return Ok(text.clone());
        } else if !self.at_string() {
            return Err(self.expected("a string in quotes"));
        }
        Ok(unescape(self.advance().text))
    }

    /// Digits without a sign or a suffix.
    pub(super) fn whole_number<T: FromStr>(&mut self) -> Result<T> {
        let (digits, kind) = match self.literal_parameter() {
            Some(Literal::Number { text, kind }) => (text.as_str(), TokenKind::Number(*kind)),
            _ => (self.peek().text, self.peek().kind),
        };
        if kind != TokenKind::Number(NumberKind::Integer) || digits.starts_with('-') {
            return Err(self.expected("a whole number"));
        }
        let token = self.advance();
        let too_large = |_| {
            ParseError::new(
                format!("the number {} is too large here", excerpt(digits)),
                token.span(),
            )
        };
        digits.parse().map_err(too_large)
    }

    /// `_UTF-8 0xC3A9` or `_UTF-8 'text'`: bytes, and the character set to read them in.
    fn charset_literal(&mut self) -> Result<Option<Literal>> {
        let is_apart = |distance: &usize| {
            self.ahead(*distance).start > self.ahead(distance - 1).end
                || self.ahead(*distance).kind == TokenKind::String
        };
        let Some(distance) = (1..=MAX_CHARSET_TOKENS).find(is_apart) else { return Ok(None) };
        let (start, value) = (self.start(), self.ahead(distance));
        let name = &self.source[start + 1..self.ahead(distance - 1).end];
        let Some(encoding) = encoding_rs::Encoding::for_label(name.as_bytes()) else {
            return Ok(None);
        };
        let bytes = match value.text.strip_prefix("0x").or(value.text.strip_prefix("0X")) {
            Some(digits) => hex_bytes(digits).ok_or_else(|| {
                ParseError::new("expected pairs of hexadecimal digits after 0x", value.span())
            })?,
            None if value.kind == TokenKind::String => unescape(value.text).into_bytes(),
            None => return Ok(None),
        };
        self.skip(distance + 1);
        Ok(Some(Literal::String(encoding.decode_without_bom_handling(&bytes).0.into_owned())))
    }
}

fn hex_bytes(digits: &str) -> Option<Vec<u8>> {
    let byte = |index: usize| u8::from_str_radix(digits.get(index..index + 2)?, 16).ok();
    (0..digits.len()).step_by(2).map(byte).collect()
}

/// The value of a string token. In Hive, `'it''s'` is two strings that are joined: `its`.
fn unescape(token: &str) -> String {
    let quote = char::from(token.as_bytes()[0]);
    let mut rest = &token[1..token.len() - 1];
    let mut text = String::with_capacity(rest.len());
    while let Some(index) = rest.find(['\\', quote]) {
        text += &rest[..index];
        rest = &rest[index..];
        let length = if rest.starts_with(quote) { 1 } else { push_escape(rest, &mut text) };
        rest = &rest[length..];
    }
    text + rest
}

/// Adds the value of the escape that `rest` starts with to `text`, and gives its length.
fn push_escape(rest: &str, text: &mut String) -> usize {
    let units: Vec<u16> = (0..).map_while(|index| utf16_escape(rest.get(index * 6..)?)).collect();
    if !units.is_empty() {
        *text += &String::from_utf16_lossy(&units);
        return units.len() * 6;
    }
    // Hive's octal escapes stop at \177.
    if let [_, high @ b'0'..=b'1', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] = *rest.as_bytes() {
        text.push(char::from((high - b'0') * 64 + (middle - b'0') * 8 + (low - b'0')));
        return 4;
    }
    let Some(escaped) = rest[1..].chars().next() else { return 1 };
    match escaped {
        '0' => text.push('\0'),
        'b' => text.push('\u{8}'),
        'n' => text.push('\n'),
        'r' => text.push('\r'),
        't' => text.push('\t'),
        'Z' => text.push('\u{1a}'),
        // Hive keeps these backslashes, for LIKE.
        '%' | '_' => text.extend(['\\', escaped]),
        _ => text.push(escaped),
    }
    1 + escaped.len_utf8()
}

fn utf16_escape(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.get(..4)?;
    u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}
