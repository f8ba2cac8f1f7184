//! What a check has found, and the three ways of reporting it.

use std::collections::HashSet;
use std::io::{self, Write};

use serde_json::{Value, json};

use crate::arguments::CheckFormat;
use crate::screen::{counted, note, show_failure, warn};
use crate::signals::Signals;
use crate::status::PIPE_CLOSED;
use crate::{
    Batch, Client, Error, ErrorKind, Failure, Field, QueryContext, Report, Result, RowSink,
};

struct Finding {
    script: String,
    line: usize,
    message: String,
    /// `None` for a warning.
    failure: Option<Failure>,
}

pub struct Findings {
    all: Vec<Finding>,
    /// An init file or a sourced script is checked many times, but reported once.
    seen: HashSet<(String, usize, Option<usize>, String)>,
    signals: Signals,
}

impl Findings {
    pub fn new(signals: Signals) -> Self {
        Self { all: Vec::new(), seen: HashSet::new(), signals }
    }

    pub fn add_all(&mut self, other: Self) {
        other.all.into_iter().for_each(|finding| self.add(finding));
    }

    fn add(&mut self, finding: Finding) {
        let Finding { script, line, message, .. } = &finding;
        if self.seen.insert((script.clone(), *line, finding.column(), message.clone())) {
            self.all.push(finding);
        }
    }

    /// Returns the exit status, which is that of the last error.
    pub fn report(&self, format: CheckFormat, scripts: usize) -> u8 {
        let failures = || self.all.iter().filter_map(|finding| finding.failure.as_ref());
        let errors = failures().count();
        let text = match format {
            CheckFormat::Text => {
                self.all.iter().for_each(Finding::show);
                String::new()
            }
            CheckFormat::Github => self.all.iter().map(Finding::annotation).collect(),
            CheckFormat::Json => {
                let findings: Vec<_> = self.all.iter().map(Finding::json).collect();
                let warnings = findings.len() - errors;
                let document = json!({
                    "scripts": scripts, "errors": errors, "warnings": warnings, "findings": findings
                });
                format!("{document:#}\n")
            }
        };
        if io::stdout().write_all(text.as_bytes()).is_err() {
            return PIPE_CLOSED;
        }
        match (format, errors, scripts) {
            (CheckFormat::Json, ..) | (_, 0, 1) => {}
            (_, _, 1) => note(format_args!("{} found", counted(errors, "error"))),
            _ => note(format_args!("{} found in {scripts} scripts", counted(errors, "error"))),
        }
        failures().next_back().map_or(0, Failure::status)
    }
}

impl Finding {
    fn column(&self) -> Option<usize> {
        self.failure.as_ref().map(|failure| failure.column)
    }

    fn severity(&self) -> &'static str {
        if self.failure.is_some() { "error" } else { "warning" }
    }

    fn show(&self) {
        match &self.failure {
            Some(failure) => show_failure(failure),
            None => warn(&format!("{}:{}: {}", self.script, self.line, self.message)),
        }
    }

    fn json(&self) -> Value {
        let kind = self.failure.as_ref().map(|failure| match failure.error.kind {
            ErrorKind::Parse => "syntax",
            ErrorKind::Semantic => "semantic",
            ErrorKind::Unsupported => "unsupported",
            _ => "execution",
        });
        json!({
            "file": self.script,
            "line": self.line,
            "column": self.column(),
            "severity": self.severity(),
            "kind": kind,
            "code": self.failure.as_ref().map(Failure::code),
            "message": self.message,
        })
    }

    /// A workflow command of GitHub Actions. Neither a name nor a message can end it early.
    fn annotation(&self) -> String {
        let escaped =
            |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let file = escaped(self.script.trim_start_matches("./"));
        let file = file.replace(':', "%3A").replace(',', "%2C");
        let column = self.column().map(|column| format!(",col={column}")).unwrap_or_default();
        let (severity, line, message) = (self.severity(), self.line, escaped(&self.message));
        format!("::{severity} file={file},line={line}{column}::{message}\n")
    }
}

impl RowSink for Findings {
    fn start(&mut self, _: &[Field], _: &QueryContext) -> Result<()> {
        Ok(())
    }

    fn rows(&mut self, _: Batch) -> Result<()> {
        Ok(())
    }
}

impl Client for Findings {
    fn finished(&mut self, report: &Report) -> Result<()> {
        for message in report.warnings.iter().cloned() {
            let (script, line) = report.place.clone().unwrap_or_default();
            self.add(Finding { script, line, message, failure: None });
        }
        if let Some(failure) = report.failure.clone() {
            let (script, message) = (failure.script.clone(), failure.error.message.clone());
            self.add(Finding { script, line: failure.line, message, failure: Some(failure) });
        }
        if self.signals.is_raised() { Err(Error::cancelled()) } else { Ok(()) }
    }
}
