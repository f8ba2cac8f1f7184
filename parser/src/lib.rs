//! HiveQL scripts, tokens and syntax trees.
//!
//! [`split_script`] cuts a script into statements. Once its variables are substituted, each is
//! either a command of the CLI ([`parse_command`]) or SQL ([`parse_statement`]).

pub mod ast;
mod beeline;
mod command;
mod error;
mod grammar;
mod highlight;
mod keywords;
mod lexer;
pub mod limits;
mod scan;
mod script;

pub use beeline::{BeelineScript, split_beeline};
pub use command::{Command, CommandKind, parse_command};
pub use error::{ParseError, Result};
pub use highlight::{TokenClass, classify};
pub use keywords::{is_reserved, keywords};
pub use script::{ScriptStatement, ends_inside_statement, split_script};

use grammar::Parser;

/// Parses one statement, which may end in `;`.
pub fn parse_statement(text: &str) -> Result<ast::Statement> {
    Parser::run(text, Parser::statement)
}

/// As [`parse_statement`]. With `parameters`, each `?` stands for the next of them.
pub fn parse_bound(text: &str, parameters: Option<&[ast::Parameter]>) -> Result<ast::Statement> {
    Parser::run_bound(text, parameters, Parser::statement)
}

pub fn parse_query(text: &str) -> Result<ast::Query> {
    Parser::run(text, Parser::query)
}

pub fn parse_expr(text: &str) -> Result<ast::Expr> {
    Parser::run(text, Parser::expr)
}

/// Parses a type as metadata spells it: `void` and the interval types are taken, and the fields of
/// a struct may be reserved words.
pub fn parse_type(text: &str) -> Result<ast::TypeName> {
    Parser::run(text, Parser::stored_type)
}
