//! What `DESCRIBE FUNCTION` prints, and the reference page.

use crate::declaration::Declaration;
use crate::index::groups;

impl Declaration {
    /// The example as a statement.
    pub fn example_query(&self) -> String {
        let (text, _) = self.example;
        if text.starts_with("SELECT ") { text.into() } else { format!("SELECT {text}") }
    }

    /// The lines of `DESCRIBE FUNCTION [EXTENDED]`.
    pub fn describe(&self, extended: bool) -> Vec<String> {
        let mut lines = vec![format!("{} - {}", self.signature, self.description)];
        if extended {
            if self.names.len() > 1 {
                lines.push(format!("Synonyms: {}", self.names.join(", ")));
            }
            lines.extend(["Example:".into(), format!("  > {};", self.example_query())]);
            lines.extend(self.example.1.lines().map(|row| format!("  {row}")));
        }
        lines
    }

    fn table_row(&self) -> String {
        let code = |text: &str| format!("`{}`", text.replace('\t', "` `"));
        let aliases: Vec<_> = self.names[1..].iter().map(|name| code(name)).collect();
        let description = match aliases.is_empty() {
            true => self.description.into(),
            false => format!("{} Also {}.", self.description, aliases.join(", ")),
        };
        let result: Vec<_> = self.example.1.lines().map(code).collect();
        let cells = [code(self.signature), description, code(self.example.0), result.join("<br>")];
        format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
    }
}

const INTRODUCTION: &str = "\
# Functions

Every built-in function and operator. `SHOW FUNCTIONS` lists them, and
`DESCRIBE FUNCTION EXTENDED name` prints one. Unless its description says otherwise, a scalar
function gives NULL when an argument is NULL. Positions in text count from 1.

This page is generated from the declarations in `functions/src`, and a test runs every example.
";

/// The text of `docs/functions.md`.
pub fn reference_page() -> String {
    let mut page = String::from(INTRODUCTION);
    let mut heading = "";
    for (title, declarations) in groups() {
        if std::mem::replace(&mut heading, title) != *title {
            page += &format!("\n## {title}\n\n");
            page += "| Function | Description | Example | Result |\n|---|---|---|---|\n";
        }
        page.extend(declarations.iter().map(Declaration::table_row));
    }
    page
}
