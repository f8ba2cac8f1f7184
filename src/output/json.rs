//! Beeline's `json`, one document, and `jsonfile`, an object on each line.

use skep_types::json::object_encoder;

use super::layout::{Columns, Layout};
use crate::Batch;

#[derive(Clone)]
pub struct Json {
    columns: Columns,
    one_document: bool,
    has_rows: bool,
}

impl Json {
    pub fn new(columns: Columns, one_document: bool, out: &mut Vec<u8>) -> Self {
        if one_document {
            out.extend(br#"{"resultset":["#);
        }
        Self { columns, one_document, has_rows: false }
    }
}

impl Layout for Json {
    fn rows(&mut self, batch: &Batch, out: &mut Vec<u8>) {
        let encode = object_encoder(&batch.columns, &self.columns.fields, &self.columns.zone);
        for row in 0..batch.rows {
            if std::mem::replace(&mut self.has_rows, true) && self.one_document {
                out.push(b',');
            }
            encode(row, out);
            if !self.one_document {
                out.push(b'\n');
            }
        }
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        if self.one_document {
            out.extend(b"]}\n");
        }
    }

    fn fork(&self) -> Option<Box<dyn Layout>> {
        self.has_rows.then(|| Box::new(self.clone()) as _)
    }
}
