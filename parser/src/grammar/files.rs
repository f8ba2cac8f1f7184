//! COPY, and the options that follow the path of a file.

use super::Parser;
use crate::ast::{CopyTo, Properties, StatementKind};
use crate::error::Result;
use crate::lexer::TokenKind;

impl Parser<'_> {
    pub(super) fn copy(&mut self) -> Result<StatementKind> {
        if !self.at("(") {
            return Err(
                self.expected("a query in brackets, as in COPY (SELECT * FROM t) TO 'file.csv'")
            );
        }
        let (query, path) = (self.subquery()?, self.string_after("TO")?);
        if self.at("WITH (") {
            self.advance();
        }
        Ok(StatementKind::Copy(Box::new(CopyTo { query, path, options: self.file_options()? })))
    }

    /// `(delimiter=';', skip=2, header)`. A key may be in quotes, and one without a value is true.
    pub(super) fn file_options(&mut self) -> Result<Properties> {
        if !self.at("(") {
            return Ok(Properties::new());
        }
        self.parenthesized_list(|parser| {
            let key = parser.option_text("an option, such as delimiter=';'")?;
            match parser.eat("=") || !parser.at_any(&[",", ")"]) {
                true => Ok((key, parser.option_text("the option's value")?)),
                false => Ok((key, "true".into())),
            }
        })
    }

    fn option_text(&mut self, what: &'static str) -> Result<String> {
        match self.peek().kind {
            TokenKind::String => self.string(),
            TokenKind::Word | TokenKind::Number(_) => Ok(self.advance().text.into()),
            _ => Err(self.expected(what)),
        }
    }
}
