//! UPDATE STATISTICS, by which a user states what ANALYZE would count.

use skep_catalog::Table;
use skep_parser::ast::{Ident, Properties};
use skep_types::{Error, Result};

use crate::commands::{Command, columns};

impl Command<'_> {
    pub(super) fn set_statistics(
        &self,
        table: &mut Table,
        column: Option<&Ident>,
        properties: &Properties,
    ) -> Result<()> {
        let bytes = self.contents(table, &table.location)?.bytes();
        let position = column.map(|name| columns::position(&table.columns, name)).transpose()?;
        let statistics = table.statistics.get_or_insert_default();
        let (mut low, mut high) = (None, None);
        for (key, text) in properties {
            let invalid =
                |what: &str| Error::semantic(format!("{key} must be {what}, not '{text}'"));
            let count = || {
                text.trim()
                    .parse::<i64>()
                    .map(|n| n.max(0) as u64)
                    .map_err(|_| invalid("a whole number"))
            };
            let Some(column) = position.map(|position| &table.columns[position]) else {
                match key.as_str() {
                    "numRows" => {
                        statistics.rows = count()?;
                        statistics.bytes = bytes;
                    }
                    "rawDataSize" => _ = count()?,
                    _ => {
                        return Err(Error::semantic(
                            "a table's statistics are numRows and rawDataSize",
                        ));
                    }
                }
                continue;
            };
            let bound = || match self.site.key_value(text, &column.ty)? {
                value if value.is_null() => Err(invalid(&format!("of type {}", column.ty))),
                value => Ok(Some(value)),
            };
            let of_column = statistics.columns.entry(column.name.clone()).or_default();
            match key.as_str() {
                "numNulls" => of_column.nulls = count()?,
                "numDVs" => of_column.distinct = count()?,
                "numTrues" => of_column.trues = Some(count()?),
                "numFalses" => _ = count()?,
                "maxColLen" => of_column.max_length = Some(count()?),
                "avgColLen" => {
                    let length = text.parse().ok().filter(|length: &f64| length.is_finite());
                    of_column.average_length = Some(length.ok_or_else(|| invalid("a number"))?);
                }
                "lowValue" => low = bound()?,
                "highValue" => high = bound()?,
                _ => return Err(Error::semantic(format!("'{key}' is not a column statistic"))),
            }
            let (old_low, old_high) = of_column.range.take().unzip();
            of_column.range = low.clone().or(old_low).zip(high.clone().or(old_high));
        }
        Ok(())
    }
}
