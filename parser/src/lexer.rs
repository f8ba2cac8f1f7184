//! Hive's tokens, made from sqlparser's: with byte spans, Hive's numbers, and only Hive's symbols.

use sqlparser::dialect::Dialect;
use sqlparser::tokenizer::{Location, Token as SqlToken, Tokenizer};

use crate::ast::{NumberKind, Span};
use crate::error::{ParseError, Result, excerpt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// A keyword or a name.
    Word,
    Backticked,
    String,
    Number(NumberKind),
    Symbol,
    /// `?`.
    Mark,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: TokenKind,
    /// As typed, except that a number has no suffix and a symbol has its one usual spelling.
    pub text: &'a str,
    pub start: usize,
    pub end: usize,
}

impl Token<'_> {
    pub fn span(self) -> Span {
        self.start..self.end
    }

    /// Whether this is the given keyword or symbol.
    pub fn is(self, word: &str) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Symbol)
            && self.text.eq_ignore_ascii_case(word)
    }

    pub fn is_any(self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }
}

/// Longer symbols come before their prefixes.
const SYMBOLS: &[&str] = &[
    "<=>", "<=", "<>", ">=", "==", "!=", "||", "(", ")", ",", ".", "=", "<", ">", "+", "-", "*",
    "/", "%", "&", "|", "^", "~", "!", "[", "]", ":", ";", "?",
];

#[derive(Debug)]
struct HiveTokens;

impl Dialect for HiveTokens {
    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '`'
    }

    // `$` is for the `$elem$` of DESCRIBE.
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_ascii_alphabetic() || c == '_' || c == '$'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        self.is_identifier_start(c) || c.is_ascii_digit()
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        true
    }

    fn supports_numeric_prefix(&self) -> bool {
        true
    }
}

/// The tokens of `source`, without blanks and comments. The last is [`TokenKind::End`].
pub(crate) fn tokenize(source: &str) -> Result<Vec<Token<'_>>> {
    // A lone CR ends a comment in Hive, but not in sqlparser. Token text is cut from `source`.
    let input = source.replace('\r', "\n");
    let mut raw = Vec::new();
    let outcome = Tokenizer::new(&HiveTokens, &input)
        .with_unescape(false)
        .tokenize_with_location_into_buf(&mut raw);

    let mut offsets = Offsets { text: &input, offset: 0, location: Location::new(1, 1) };
    let mut tokens = Vec::with_capacity(raw.len() / 2 + 1);
    let mut raw = raw.iter().peekable();
    while let Some(token) = raw.next() {
        let start = offsets.offset;
        let mut end = offsets.advance_to(token.span.end);
        let kind = match &token.token {
            SqlToken::Whitespace(_) => continue,
            SqlToken::SingleQuotedString(_) | SqlToken::DoubleQuotedString(_) => TokenKind::String,
            SqlToken::Word(word) if word.quote_style.is_some() => TokenKind::Backticked,
            SqlToken::Word(_) | SqlToken::Number(..) | SqlToken::HexStringLiteral(_) => {
                // sqlparser cuts `1e3BD` in two.
                let continues = |next: &SqlToken| matches!(next, SqlToken::Word(word) if word.quote_style.is_none());
                if let Some(next) = raw.next_if(|next| continues(&next.token)) {
                    end = offsets.advance_to(next.span.end);
                }
                push_word(source, start..end, &mut tokens)?;
                continue;
            }
            _ => {
                push_symbols(source, start..end, &mut tokens)?;
                continue;
            }
        };
        tokens.push(Token { kind, text: &source[start..end], start, end });
    }
    if outcome.is_err() {
        return Err(unreadable(source, offsets.offset));
    }
    let end = tokens.last().map_or(0, |token| token.end);
    tokens.push(Token { kind: TokenKind::End, text: "", start: end, end });
    Ok(tokens)
}

/// Turns sqlparser's lines and columns, which only move forward, into byte offsets.
struct Offsets<'a> {
    text: &'a str,
    offset: usize,
    location: Location,
}

impl Offsets<'_> {
    fn advance_to(&mut self, target: Location) -> usize {
        for c in self.text[self.offset..].chars() {
            if self.location >= target {
                break;
            }
            self.offset += c.len_utf8();
            let Location { line, column } = self.location;
            self.location = if c == '\n' {
                Location::new(line + 1, 1)
            } else {
                Location::new(line, column + 1)
            };
        }
        self.offset
    }
}

/// Hive's names may start with a digit, so a word is a number only if all of it reads as one.
fn push_word<'a>(source: &'a str, span: Span, tokens: &mut Vec<Token<'a>>) -> Result<()> {
    let Span { start, end } = span;
    let text = &source[start..end];
    let (digits, suffix) = text.split_at(number_length(text));
    if let Some(kind) = number_kind(digits, suffix) {
        tokens.push(Token { kind: TokenKind::Number(kind), text: digits, start, end });
    } else if digits.contains(['.', '+', '-']) {
        // No name holds these, so this is a number and then a word: `1.5else`.
        push_word(source, start..start + digits.len(), tokens)?;
        push_word(source, start + digits.len()..end, tokens)?;
    } else if matches!(text, "$elem$" | "$key$" | "$value$") {
        tokens.push(Token { kind: TokenKind::Word, text, start, end });
    } else if let Some(offset) = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
        return Err(unreadable(source, start + offset));
    } else {
        tokens.push(Token { kind: TokenKind::Word, text, start, end });
    }
    Ok(())
}

/// The length of the `1`, `1.5`, `.5` or `1e-3` that `text` starts with.
fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let skip_digits =
        |from: usize| from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut length = skip_digits(0);
    if bytes.get(length) == Some(&b'.') {
        length = skip_digits(length + 1);
    }
    match bytes[length..] {
        [b'e' | b'E', b'0'..=b'9', ..] if length > 0 => skip_digits(length + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] if length > 0 => skip_digits(length + 2),
        _ => length,
    }
}

fn number_kind(digits: &str, suffix: &str) -> Option<NumberKind> {
    if digits.is_empty() {
        return None;
    }
    let whole = digits.bytes().all(|byte| byte.is_ascii_digit());
    Some(match suffix.to_ascii_uppercase().as_str() {
        "" if whole => NumberKind::Integer,
        "" if digits.contains(['e', 'E']) => NumberKind::Double,
        "" => NumberKind::Fraction,
        "Y" if whole => NumberKind::TinyInt,
        "S" if whole => NumberKind::SmallInt,
        "L" if whole => NumberKind::BigInt,
        "BD" => NumberKind::Decimal,
        "D" => NumberKind::Double,
        "F" => NumberKind::Float,
        _ => return None,
    })
}

/// Other dialects' operators, such as `>>` or `!~`, are several of Hive's.
fn push_symbols(source: &str, span: Span, tokens: &mut Vec<Token<'_>>) -> Result<()> {
    let mut start = span.start;
    while start < span.end {
        let rest = &source[start..span.end];
        let symbol = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
        let symbol = *symbol.ok_or_else(|| unreadable(source, start))?;
        let text = match symbol {
            "==" => "=",
            "!=" => "<>",
            "!" => "NOT",
            _ => symbol,
        };
        let kind = if symbol == "?" { TokenKind::Mark } else { TokenKind::Symbol };
        tokens.push(Token { kind, text, start, end: start + symbol.len() });
        start += symbol.len();
    }
    Ok(())
}

/// Why no token starts at `start`.
fn unreadable(source: &str, start: usize) -> ParseError {
    let rest = &source[start..];
    let first = rest.chars().next().unwrap_or(' ');
    let message = match first {
        '\'' | '"' => format!("this string has no closing {first}"),
        '`' => "this name has no closing backtick".to_string(),
        '/' if rest.starts_with("/*") => "this comment has no closing */".to_string(),
        '$' if rest.starts_with("${") => {
            let variable = rest.split_inclusive('}').next().unwrap_or(rest);
            format!("the variable {} is not defined", excerpt(variable))
        }
        '‘' | '’' | '“' | '”' => {
            format!("unexpected character {first}; strings go in straight quotes")
        }
        _ if first.is_alphanumeric() && !first.is_ascii() => {
            format!("unexpected character {first:?}; a name that holds it goes in backticks")
        }
        _ => format!("unexpected character {first:?}"),
    };
    ParseError::new(message, start..source.len().min(start + first.len_utf8()))
}
