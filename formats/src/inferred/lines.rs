//! Plain text: each line is a row of the one column `line`.

use std::sync::Arc;

use skep_store::StoredFile;
use skep_types::{Field, HiveType, Result, Storage};

use super::input::{Input, last_line_end};
use super::scan::{self, Scan};
use super::table::Table;
use super::values::{Spelling, Verdict};
use crate::read::FileReader;
use crate::serdes::strings::strings;
use crate::serdes::{Cells, Misfits};
use crate::text::Terminator;

pub fn infer(mut table: Table) -> Result<(Vec<Field>, Storage)> {
    table.options.check_apply(&["skip", "encoding"], "a file that is read as lines")?;
    table.names = vec!["line".into()];
    table.finish(vec![Verdict {
        ty: HiveType::String,
        spelling: Spelling::default(),
        caveat: None,
        is_open: false,
    }])
}

pub fn open(scan: Arc<Scan>, file: &StoredFile) -> Result<Box<dyn FileReader>> {
    let table = &scan.table;
    let mut blocks = Input::text(file, &table.options).blocks(&table.context)?;
    blocks.skip_lines(table.options.skip.unwrap_or(0))?;
    let input = blocks.input.clone();
    Ok(scan::reader(
        move || blocks.next(&last_line_end),
        move |block| {
            let lines = Terminator::Newline.lines(&block.bytes);
            scan.batch(lines.len(), &mut |_, selection| {
                let cells = Cells::new(&block.bytes, selection.indices().map(|row| lines[row]).collect());
                let mut misfits = Misfits::default();
                let array = strings(&cells, &HiveType::String, Some(&mut misfits));
                if !misfits.garbled.is_empty() {
                    scan.table.context.warnings.add(format!(
                        "some lines of {} are not UTF-8; an option such as (encoding='windows-1252') decodes them",
                        input.file.path
                    ));
                }
                Ok(array)
            })
        },
    ))
}
