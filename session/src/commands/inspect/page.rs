//! The three padded columns that DESCRIBE prints.

use skep_catalog::TableColumn;
use skep_types::Properties;

use super::escaped;
use crate::rows::NO_CELL;

const WIDTH: usize = 20;

pub(super) fn padded(text: &str) -> String {
    format!("{text:<WIDTH$}")
}

pub(super) struct Page {
    pub rows: Vec<[String; 3]>,
    /// HiveServer2 pads the details of a table too, but not its columns.
    pub pads_columns: bool,
}

impl Page {
    pub fn line(&mut self, cells: &[&str]) {
        self.rows
            .push(std::array::from_fn(|index| cells.get(index).unwrap_or(&NO_CELL).to_string()));
    }

    pub fn heading(&mut self, title: &str) {
        self.line(&[""]);
        self.line(&[title]);
    }

    /// Padded cells. Each further line of the last stands under it.
    pub fn row(&mut self, cells: &[&str]) {
        let Some((last, first)) = cells.split_last() else { return };
        let mut row: Vec<_> = first.iter().map(|cell| padded(cell)).collect();
        for line in last.trim_end_matches(['\n', '\r']).split(['\n', '\r']) {
            let line = padded(line);
            self.line(&row.iter().chain([&line]).map(String::as_str).collect::<Vec<_>>());
            row.iter_mut().for_each(|cell| *cell = " ".repeat(cell.chars().count()));
        }
    }

    pub fn field(&mut self, name: &str, value: impl ToString) {
        self.row(&[name, &value.to_string()]);
    }

    pub fn column_heading(&mut self) {
        if !self.pads_columns {
            return self.line(&["# col_name", "data_type", "comment"]);
        }
        self.line(&[
            &format!("# {}", padded("col_name")),
            &padded("data_type"),
            &padded("comment"),
        ]);
    }

    /// `instead` takes the place of every comment.
    pub fn columns(&mut self, columns: &[TableColumn], instead: Option<&str>) {
        for column in columns {
            let comment = instead.or(column.comment.as_deref()).unwrap_or("");
            let (name, ty) = (&column.name, column.spelled_type().to_string());
            match self.pads_columns {
                true => self.row(&[name, &ty, comment]),
                false => self.line(&[name, &ty, &escaped(comment, '"')]),
            }
        }
    }

    pub fn parameters(&mut self, title: &str, parameters: &Properties) {
        if !parameters.is_empty() {
            self.line(&[title]);
        }
        for (key, value) in parameters {
            self.line(&["", &padded(key), &padded(&escaped(value, '"'))]);
        }
    }
}
