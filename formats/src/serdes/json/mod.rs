//! JsonSerDe: an object on each line. A line that is not one fails the statement, as in Hive.
//! The OpenX SerDe of the same name is this one, with the differences of [`openx`].

mod decode;
mod encode;
mod lenient;
pub(crate) mod members;
pub mod openx;

use std::fmt::Display;

use arrow::array::ArrayRef;
use skep_types::{Batch, Error, HiveType, Result, Wanted};

use self::members::FieldFinder;
use self::openx::OpenX;
use super::contract::{Fields, Malformed, Misfits, RowWriter, SerDe};
use super::grid::Grid;
use super::scalars::Scalars;
use super::table::Table;
use super::{Cells, Guard, Span};

pub struct Json {
    table: Table,
    scalars: Scalars,
    openx: Option<OpenX>,
}

impl Json {
    pub fn new(table: &Table) -> Result<Self> {
        if table.schema.iter().any(|field| holds_union(&field.ty)) {
            return Err(Error::unsupported("UNIONTYPE in JsonSerDe"));
        }
        // Hive 4 has these, and gives other rows by them.
        for (key, value) in [("json.binary.format", "base64"), ("text.null.empty.line", "true")] {
            if table.property(key).is_some_and(|given| given.eq_ignore_ascii_case(value)) {
                return Err(Error::unsupported(format_args!("{key}={value} in JsonSerDe")));
            }
        }
        let openx = (table.storage.serde == openx::CLASS).then(|| OpenX::new(table));
        Ok(Self { table: table.clone(), scalars: Scalars::new(table)?, openx })
    }
}

fn holds_union(ty: &HiveType) -> bool {
    match ty {
        HiveType::Array(member) | HiveType::Map(_, member) => holds_union(member),
        HiveType::Struct(fields) => fields.iter().any(|field| holds_union(&field.ty)),
        ty => matches!(ty, HiveType::Union(_)),
    }
}

impl SerDe for Json {
    fn split<'a>(&self, rows: Cells<'a>) -> Result<Box<dyn Fields + 'a>, Malformed> {
        if let Some(openx) = &self.openx {
            let (rows, fields) = openx.split(rows, &self.table.schema)?;
            return Ok(Box::new(Grid::within(rows, fields, self.table.schema.len())));
        }
        let (bytes, schema) = (&*rows.bytes, &self.table.schema);
        let mut fields = vec![Span::NULL; rows.spans.len() * schema.len()];
        let (mut finder, is_utf8) =
            (FieldFinder::new(bytes, schema, None), simdutf8::basic::from_utf8(bytes).is_ok());
        for (row, &line) in rows.spans.iter().enumerate() {
            let malformed = |problem: &dyn Display| Malformed {
                at: row,
                problem: format!("{problem}; JsonSerDe needs one whole object on each line"),
            };
            let bad = |at: usize, problem: &dyn Display| {
                malformed(&format_args!("bad JSON at byte {}: {problem}", at + 1))
            };
            let end = finder.find(line, &mut fields[row * schema.len()..]);
            let end = end.map_err(|found| bad(found.at - line.start as usize, &found.problem))?;
            if !is_utf8
                && let Err(error) = simdutf8::compat::from_utf8(&bytes[line.start as usize..end])
            {
                return Err(bad(error.valid_up_to(), &"it is not UTF-8"));
            }
            // Hive ignores what follows the object: a comma, but also further rows.
            if end < line.end as usize && bytes[end..line.end as usize].contains(&b'{') {
                return Err(malformed(&"a second object follows the first"));
            }
        }
        Ok(Box::new(Grid::within(rows, fields, schema.len())))
    }

    fn decode(
        &self,
        cells: Cells,
        ty: &HiveType,
        misfits: &mut Misfits,
    ) -> Result<ArrayRef, Malformed> {
        self.decode_wanted(cells, (ty, &Wanted::All), misfits)
    }

    fn decode_wanted(
        &self,
        cells: Cells,
        target: (&HiveType, &Wanted),
        misfits: &mut Misfits,
    ) -> Result<ArrayRef, Malformed> {
        self.values(&cells.bytes, cells.spans, target, misfits)
    }

    fn writer<'a>(&'a self, batch: &'a Batch, guard: &'a Guard) -> Result<RowWriter<'a>> {
        Ok(self.row_writer(batch, guard))
    }

    fn checks_rows(&self) -> bool {
        true
    }

    fn skips_blank_lines(&self) -> bool {
        self.openx.is_none()
    }
}
