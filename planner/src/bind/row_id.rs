//! What tells a table's rows apart: `ROW__ID`, and the columns by which a statement deletes a row.

use skep_dag::{Column, Expr, ScanColumn, ScanSource};
use skep_types::{HiveType, Result};

use super::binder::Binder;
use super::literal::text;
use crate::plan::Scan;

pub(super) const ROW_ID: &str = "row__id";

impl Binder<'_> {
    /// The value of `ROW__ID`, if the scan's table has one.
    pub(super) fn row_id(&mut self, scan: &mut Scan) -> Result<Option<Expr>> {
        let parts = self.row_id_parts(scan)?;
        let Some((_, first)) = parts.first() else { return Ok(None) };
        let members = parts.iter().flat_map(|(name, column)| [text(name), column.expr()]);
        let id = self.scalar("named_struct", members.collect())?;
        // Where an outer join has found no row, it is NULL as a whole.
        self.choice(ROW_ID, vec![first.expr().null_test().negated()], vec![id]).map(Some)
    }

    /// The columns in which no two of the table's rows agree. None is ever NULL.
    pub(super) fn identity(&mut self, scan: &mut Scan) -> Result<Vec<Column>> {
        let mut identity = Vec::from_iter(self.row_id_parts(scan)?.into_iter().map(|part| part.1));
        if scan.table.is_partitioned() {
            identity.push(self.scanned(scan, "partition", &HiveType::String, ScanSource::RowPlace));
        }
        Ok(identity)
    }

    fn row_id_parts(&mut self, scan: &mut Scan) -> Result<Vec<(String, Column)>> {
        let mut parts = Vec::new();
        for (index, part) in self.env.tables.row_id(&scan.table)?.into_iter().enumerate() {
            let column = self.scanned(scan, &part.name, &part.ty, ScanSource::RowId(index));
            parts.push((part.name, column));
        }
        Ok(parts)
    }

    /// The scan's column from `source`, which is added if it has none yet.
    fn scanned(
        &mut self,
        scan: &mut Scan,
        name: &str,
        ty: &HiveType,
        source: ScanSource,
    ) -> Column {
        if let Some(known) = scan.columns.iter().find(|scanned| scanned.source == source) {
            return known.column.clone();
        }
        let column = self.fresh(name, ty);
        scan.columns.push(ScanColumn { column: column.clone(), source });
        column
    }
}
