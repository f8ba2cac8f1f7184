//! Beeline's `json`, one document, and `jsonfile`, an object on each line.

use std::io::Write;

use serde_json::Value;

use super::layout::{Columns, Layout};
use crate::{Batch, HiveType};

pub struct Json {
    columns: Columns,
    one_document: bool,
    has_rows: bool,
}

impl Json {
    pub(super) fn new(columns: Columns, one_document: bool, out: &mut Vec<u8>) -> Self {
        if one_document {
            out.extend(br#"{"resultset":["#);
        }
        Self { columns, one_document, has_rows: false }
    }
}

impl Layout for Json {
    fn rows(&mut self, batch: &Batch, out: &mut Vec<u8>) {
        let fields = &self.columns.fields;
        let names: Vec<_> = fields.iter().map(|f| Value::from(&*f.name).to_string()).collect();
        for row in self.columns.texts(batch) {
            if std::mem::replace(&mut self.has_rows, true) && self.one_document {
                out.push(b',');
            }
            for (column, cell) in row.into_iter().enumerate() {
                _ = write!(out, "{}{}:", if column == 0 { '{' } else { ',' }, names[column]);
                match cell {
                    Some(text) if is_literal(&text, &fields[column].ty) => out.extend(text.bytes()),
                    cell => _ = serde_json::to_writer(&mut *out, &cell),
                }
            }
            out.extend(if self.one_document { &b"}"[..] } else { b"}\n" });
        }
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        if self.one_document {
            out.extend(b"]}\n");
        }
    }
}

/// JSON has no NaN or Infinity, so they go as strings.
fn is_literal(text: &str, ty: &HiveType) -> bool {
    *ty == HiveType::Boolean || (ty.is_numeric() && text.ends_with(|c: char| c.is_ascii_digit()))
}
