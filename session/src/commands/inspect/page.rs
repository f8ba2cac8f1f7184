//! The three padded columns that DESCRIBE prints.

use skep_catalog::TableColumn;
use skep_types::Properties;

use super::escaped;

const WIDTH: usize = 20;

pub(super) fn padded(text: &str) -> String {
    format!("{text:<WIDTH$}")
}

#[derive(Default)]
pub(super) struct Page(pub Vec<[String; 3]>);

impl Page {
    /// Hive prints a blank for each cell that a line lacks.
    pub fn line(&mut self, cells: &[&str]) {
        self.0.push(std::array::from_fn(|index| cells.get(index).unwrap_or(&" ").to_string()));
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
            self.row(&[&column.name, &column.spelled_type().to_string(), comment]);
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
