//! The position in the tokens, the steps that all rules are built from, and their errors.
//!
//! A *phrase* is keywords and symbols with blanks between them, such as `"GROUP BY"`. The parser
//! never goes back. It notes each phrase that it looked for in vain, to say what it expected.

use crate::ast::{Ident, ObjectName, Parameter, Sourced, Span};
use crate::error::{ParseError, Result, excerpt};
use crate::keywords::is_reserved;
use crate::lexer::{Token, TokenKind, tokenize};
use crate::limits::{MAX_HEIGHT, MAX_NESTING};

/// How many of the alternatives an error lists.
const MAX_EXPECTED: usize = 24;
/// Where one of these is found in place of a name, the name was left out.
const UNLIKELY_NAMES: &[&str] =
    &["SELECT", "DISTINCT", "FROM", "WHERE", "AS", "ON", "AND", "OR", "THEN"];

pub(crate) struct Parser<'a> {
    pub(super) source: &'a str,
    tokens: Vec<Token<'a>>,
    /// The value for each `?`, after its offset.
    pub(super) marks: Vec<(usize, &'a Parameter)>,
    position: usize,
    /// For each `(`, the position of its `)`, or of the end if it has none.
    closers: Vec<usize>,
    /// The furthest position at which something was missed, and what would have fitted there.
    missed_at: usize,
    missed: Vec<&'static str>,
    nesting: usize,
    /// The height of the tallest tree finished within the current [`Self::subtree`].
    height: usize,
}

impl<'a> Parser<'a> {
    /// Applies `rule` to the whole of `source`.
    pub(crate) fn run<T>(source: &'a str, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        Self::run_bound(source, None, rule)
    }

    /// Without `parameters`, as in a script, a `?` means nothing.
    pub(crate) fn run_bound<T>(
        source: &'a str,
        parameters: Option<&'a [Parameter]>,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let tokens = tokenize(source)?;
        let marks = pair_marks(&tokens, parameters)?;
        let closers = match_parentheses(&tokens)?;
        let missed = Vec::new();
        let mut parser = Self {
            source,
            tokens,
            marks,
            position: 0,
            closers,
            missed_at: 0,
            missed,
            nesting: 0,
            height: 0,
        };
        let tree = rule(&mut parser)?;
        while parser.peek().is(";") {
            parser.advance();
        }
        match parser.peek().kind {
            TokenKind::End => Ok(tree),
            _ => Err(parser.expected("the end of the statement")),
        }
    }

    pub(super) fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub(super) fn ahead(&self, distance: usize) -> Token<'a> {
        self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    /// The distance to the `)` that closes the `(` at `distance`.
    pub(super) fn closer(&self, distance: usize) -> usize {
        self.closers[self.position + distance] - self.position
    }

    pub(super) fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.skip(1);
        token
    }

    pub(super) fn skip(&mut self, count: usize) {
        self.position = self.position.saturating_add(count).min(self.tokens.len() - 1);
    }

    /// Where the next token starts.
    pub(super) fn start(&self) -> usize {
        self.peek().start
    }

    /// From `start` to the end of the last token taken.
    pub(super) fn span_from(&self, start: usize) -> Span {
        start..self.tokens[self.position.saturating_sub(1)].end.max(start)
    }

    /// Whether `phrase` comes next. Errors do not mention what is only looked at.
    pub(super) fn at(&self, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(distance, word)| self.ahead(distance).is(word))
    }

    pub(super) fn at_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.at(phrase))
    }

    /// Takes `phrase` if all of it comes next.
    pub(super) fn eat(&mut self, phrase: &'static str) -> bool {
        let (mut rest, mut distance) = (phrase, 0);
        while !rest.is_empty() {
            let (word, after) = rest.split_once(' ').unwrap_or((rest, ""));
            if !self.ahead(distance).is(word) {
                self.miss(distance, rest);
                return false;
            }
            (rest, distance) = (after, distance + 1);
        }
        self.skip(distance);
        true
    }

    /// Like [`Self::eat`], for what is too rare or too obvious to suggest in an error.
    pub(super) fn eat_quietly(&mut self, phrase: &'static str) -> bool {
        self.at(phrase) && self.eat(phrase)
    }

    pub(super) fn expect(&mut self, phrase: &'static str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.unexpected()) }
    }

    /// Takes the first of the phrases that comes next, and gives its value.
    pub(super) fn choose<T: Copy>(&mut self, choices: &[(&'static str, T)]) -> Option<T> {
        choices.iter().find(|(phrase, _)| self.eat(phrase)).map(|(_, value)| *value)
    }

    pub(super) fn expect_one<T: Copy>(&mut self, choices: &[(&'static str, T)]) -> Result<T> {
        self.choose(choices).ok_or_else(|| self.unexpected())
    }

    /// An optional clause: `phrase`, and then `rule`.
    pub(super) fn after<T>(
        &mut self,
        phrase: &'static str,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.eat(phrase) { rule(self).map(Some) } else { Ok(None) }
    }

    /// One or more of `rule`, with commas between them.
    pub(super) fn list<T>(
        &mut self,
        mut rule: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(",") {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    pub(super) fn parenthesized<T>(
        &mut self,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.expect("(")?;
        let inner = self.nested(rule)?;
        self.expect(")")?;
        Ok(inner)
    }

    pub(super) fn parenthesized_list<T>(
        &mut self,
        rule: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.parenthesized(|parser| parser.list(rule))
    }

    pub(super) fn sourced<T>(
        &mut self,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Sourced<T>> {
        let start = self.start();
        let node = rule(self)?;
        self.check_has_no_marks(self.span_from(start))?;
        Ok(Sourced { node, text: self.source[self.span_from(start)].to_string() })
    }

    /// Every cycle of rules passes through here, which bounds the parser's own stack.
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(too_nested(self.peek()));
        }
        self.nesting += 1;
        let tree = self.subtree(|parser| {
            let tree = rule(parser)?;
            parser.grow()?;
            Ok(tree)
        });
        self.nesting -= 1;
        tree
    }

    /// Measures the height of what `rule` builds apart from that of its siblings.
    pub(super) fn subtree<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let siblings = std::mem::take(&mut self.height);
        let tree = rule(self);
        self.height = self.height.max(siblings);
        tree
    }

    /// Counts a node that is put on top of all that the current [`Self::subtree`] has built.
    pub(super) fn grow(&mut self) -> Result<()> {
        self.height += 1;
        if self.height > MAX_HEIGHT {
            let message = format!(
                "the statement is too complex: the limit is a chain of {MAX_HEIGHT} operators, joins or CTEs"
            );
            return Err(ParseError::new(message, self.peek().span()));
        }
        Ok(())
    }

    pub(super) fn is_name(token: Token<'_>) -> bool {
        match token.kind {
            TokenKind::Word => !is_reserved(token.text),
            kind => kind == TokenKind::Backticked,
        }
    }

    pub(super) fn ident(&mut self) -> Result<Ident> {
        if !Self::is_name(self.peek()) {
            return Err(self.expected_name("a name"));
        }
        if self.peek().text == "``" {
            return Err(ParseError::new("a name cannot be empty", self.peek().span()));
        }
        Ok(self.any_word())
    }

    /// Takes the next token as a name, even if it is reserved.
    pub(super) fn any_word(&mut self) -> Ident {
        let token = self.advance();
        let quoted = token.kind == TokenKind::Backticked;
        let text = match quoted {
            true => token.text[1..token.text.len() - 1].replace("``", "`"),
            false => token.text.to_string(),
        };
        Ident { text, quoted, span: token.span() }
    }

    /// `(a, b)`.
    pub(super) fn ident_list(&mut self) -> Result<Vec<Ident>> {
        self.parenthesized_list(Self::ident)
    }

    pub(super) fn optional_ident_list(&mut self) -> Result<Vec<Ident>> {
        if self.at("(") { self.ident_list() } else { Ok(Vec::new()) }
    }

    pub(super) fn object_name(&mut self) -> Result<ObjectName> {
        let first = self.ident()?;
        let start = first.span.start;
        let (database, name) = match self.eat_quietly(".") {
            true => (Some(first), self.ident()?),
            false => (None, first),
        };
        Ok(ObjectName { database, name, span: self.span_from(start) })
    }

    /// Notes what another rule would have taken here.
    pub(super) fn could_be(&mut self, alternatives: &[&'static str]) {
        alternatives.iter().for_each(|what| self.miss(0, what));
    }

    pub(super) fn could_be_after(&mut self, word: &'static str, what: &'static str) {
        if self.at(word) { self.miss(1, what) } else { self.miss(0, word) }
    }

    fn miss(&mut self, distance: usize, what: &'static str) {
        let position = self.position + distance;
        if position > self.missed_at {
            self.missed_at = position;
            self.missed.clear();
        }
        if position == self.missed_at {
            self.missed.push(what);
        }
    }

    /// The error for a next token that is not `what`, nor anything else that was tried there.
    pub(super) fn expected(&mut self, what: &'static str) -> ParseError {
        self.miss(0, what);
        self.unexpected()
    }

    /// Like [`Self::expected`], where a name would have fitted.
    pub(super) fn expected_name(&mut self, what: &'static str) -> ParseError {
        let mut error = self.expected(what);
        let token = self.peek();
        let is_word = token.kind == TokenKind::Word && error.span == token.span();
        if is_word && !token.is_any(UNLIKELY_NAMES) {
            error.message += &format!(", a reserved word (as a name, write `{}`)", token.text);
        }
        error
    }

    /// The error for a next token that is none of the phrases that were tried there.
    pub(super) fn unexpected(&self) -> ParseError {
        let token = self.ahead(self.missed_at.saturating_sub(self.position));
        let text = excerpt(&self.source[token.span()]);
        let found = match token.kind {
            TokenKind::End => "the end of the statement".to_string(),
            TokenKind::String | TokenKind::Backticked => text,
            _ => format!("'{text}'"),
        };
        ParseError::new(
            format!("expected {}, but found {found}", alternatives(&self.missed)),
            token.span(),
        )
    }

    /// An error that covers all from `start` to the last token taken.
    pub(super) fn error_from(&self, start: usize, message: impl Into<String>) -> ParseError {
        ParseError::new(message, self.span_from(start))
    }
}

/// `A, B or ')'`.
fn alternatives(phrases: &[&str]) -> String {
    let mut shown: Vec<String> = Vec::new();
    for phrase in phrases {
        let is_symbol = !phrase.starts_with(|c: char| c.is_ascii_alphabetic());
        let phrase = if is_symbol { format!("'{phrase}'") } else { phrase.to_string() };
        if !shown.contains(&phrase) {
            shown.push(phrase);
        }
    }
    let last = shown.pop().unwrap_or_default();
    shown.truncate(MAX_EXPECTED);
    if shown.is_empty() { last } else { format!("{} or {last}", shown.join(", ")) }
}

fn match_parentheses(tokens: &[Token<'_>]) -> Result<Vec<usize>> {
    let mut closers = vec![tokens.len() - 1; tokens.len()];
    let mut open = Vec::new();
    for (position, token) in tokens.iter().enumerate() {
        if token.is("(") {
            if open.len() == MAX_NESTING {
                return Err(too_nested(*token));
            }
            open.push(position);
        } else if token.is(")")
            && let Some(opener) = open.pop()
        {
            closers[opener] = position;
        }
    }
    Ok(closers)
}

fn too_nested(token: Token<'_>) -> ParseError {
    let message = format!("the statement is nested too deeply: the limit is {MAX_NESTING} levels");
    ParseError::new(message, token.span())
}

fn pair_marks<'a>(
    tokens: &[Token],
    parameters: Option<&'a [Parameter]>,
) -> Result<Vec<(usize, &'a Parameter)>> {
    let marks = Vec::from_iter(tokens.iter().filter(|token| token.kind == TokenKind::Mark));
    let given = parameters.unwrap_or_default();
    if marks.len() == given.len() {
        return Ok(marks.iter().map(|mark| mark.start).zip(given).collect());
    }
    let (wanted, found) = (marks.len(), given.len());
    let message = match parameters {
        Some(_) => format!("the statement takes {wanted} parameter(s), and is given {found}"),
        None => "unexpected character '?'".into(),
    };
    Err(ParseError::new(message, marks.get(found).map_or(0..0, |mark| mark.span())))
}
