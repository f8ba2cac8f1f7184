//! Beeline's `xmlattr` and `xmlelements` formats.

use super::layout::{Columns, Layout};
use super::spelling::replace_bytes;
use crate::Batch;

#[derive(Clone)]
pub struct Xml {
    columns: Columns,
    /// What stands before and after a row.
    around_row: [&'static str; 2],
    /// The same for each column's value.
    around_values: Vec<[String; 2]>,
}

impl Xml {
    pub fn with_attributes(columns: Columns, out: &mut Vec<u8>) -> Self {
        Self::new(columns, ["  <result", "/>\n"], |name| [format!(" {name}=\""), "\"".into()], out)
    }

    pub fn with_elements(columns: Columns, out: &mut Vec<u8>) -> Self {
        let tags = |name: &str| [format!("    <{name}>"), format!("</{name}>\n")];
        Self::new(columns, ["  <result>\n", "  </result>\n"], tags, out)
    }

    fn new(
        columns: Columns,
        around_row: [&'static str; 2],
        around: fn(&str) -> [String; 2],
        out: &mut Vec<u8>,
    ) -> Self {
        out.extend_from_slice(b"<resultset>\n");
        let around_values = columns.fields.iter().map(|f| around(&xml_name(&f.name))).collect();
        Self { columns, around_row, around_values }
    }
}

/// With `_` for what a name cannot hold, or start with.
fn xml_name(name: &str) -> String {
    let start = if name.starts_with(|c: char| c.is_alphabetic() || c == '_') { "" } else { "_" };
    format!("{start}{}", name.replace(|c: char| !c.is_alphanumeric() && !".-".contains(c), "_"))
}

impl Layout for Xml {
    fn rows(&mut self, batch: &Batch, out: &mut Vec<u8>) {
        let printers = self.columns.printers(batch);
        for row in 0..batch.rows {
            out.extend_from_slice(self.around_row[0].as_bytes());
            for (print, [before, after]) in printers.iter().zip(&self.around_values) {
                out.extend_from_slice(before.as_bytes());
                let start = out.len();
                print(row, out);
                replace_bytes(out, start, |byte| match byte {
                    b'"' => Some("&quot;"),
                    b'<' => Some("&lt;"),
                    b'&' => Some("&amp;"),
                    _ => None,
                });
                out.extend_from_slice(after.as_bytes());
            }
            out.extend_from_slice(self.around_row[1].as_bytes());
        }
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"</resultset>\n");
    }

    fn fork(&self) -> Option<Box<dyn Layout>> {
        Some(Box::new(self.clone()))
    }
}
