//! Finds the columns of some files, and their types.

use skep_store::StoredFile;
use skep_types::{Error, Field, Result, Storage};

use super::file;
use super::sniff::Head;
use super::split::Split;
use crate::file_options::Mark;
use crate::inferred::kind::Kind;
use crate::inferred::sample;
use crate::inferred::sheet::UNCALCULATED;
use crate::inferred::table::{Table, is_numbered};
use crate::inferred::values::{Class, Customs, Source, Tally, Verdict};

const SHARED_OPTIONS: [&str; 11] = [
    "header",
    "skip",
    "footer",
    "date_format",
    "decimal",
    "null",
    "trim",
    "ragged",
    "types",
    "sample",
    "union",
];

pub fn infer(files: &[StoredFile], mut table: Table) -> Result<(Vec<Field>, Storage)> {
    let is_sheet = table.kind == Kind::Sheet;
    let (what, own): (_, &[_]) = if is_sheet {
        ("a sheet", &["sheet"])
    } else {
        ("CSV", &["delimiter", "quote", "escape", "encoding"])
    };
    table.options.check_apply(&[own, &SHARED_OPTIONS].concat(), what)?;
    let (place, mut tallies) = (sample::described(files), Vec::<Tally>::new());
    let (mut bytes, mut rows, mut filled) = (0, 0, 0..0);
    let open_columns = |table: &Table, tallies: &[Tally]| {
        Vec::from_iter(verdicts(table, tallies, &place).iter().map(|verdict| verdict.is_open))
    };
    for (file, mut share) in sample::shares(files, &table.options) {
        if share.is_spent()
            && !table.names.is_empty()
            && !open_columns(&table, &tallies).contains(&true)
        {
            break;
        }
        let (layout, mut body) = file::open(file, &table)?;
        if table.names.is_empty() && !layout.names.is_empty() {
            (table.delimiter, filled) = (layout.dialect.delimiter, layout.filled.clone());
            table.drops_repeats = layout.repeated.is_some();
            if !layout.has_header {
                table.options.header = Some(0);
                table.options.given.push(("header".into(), "0".into()));
            }
        } else {
            layout.positions(&table.names, table.options.union)?;
        }
        let known = foldhash::HashSet::from_iter(table.names.iter().cloned());
        table.names.extend(layout.names.iter().filter(|name| !known.contains(*name)).cloned());
        tallies.resize_with(table.names.len(), Tally::default);
        let positions = layout.positions(&table.names, true)?;
        loop {
            table.context.check_cancelled()?;
            // Past the sample, only what is still ambiguous is examined.
            let is_sample = !share.is_spent();
            let wanted =
                if is_sample { vec![true; tallies.len()] } else { open_columns(&table, &tallies) };
            let Some(block) = wanted.contains(&true).then(|| body.next()).transpose()?.flatten()
            else {
                break;
            };
            let split = layout.data(&block, &table)?;
            let taken = &split.rows
                [..split.rows.len().min(if is_sample { share.rows } else { usize::MAX })];
            for ((tally, position), _) in
                tallies.iter_mut().zip(&positions).zip(&wanted).filter(|(_, wanted)| **wanted)
            {
                let Some(position) = *position else { continue };
                for cell in split.column(taken.iter().copied(), position, layout.source).cells() {
                    if cell.is_native() && cell.text == UNCALCULATED.as_bytes() {
                        tally.fault = Some("it has formulas that were never calculated. Open the workbook in a spreadsheet, and save it".into());
                    }
                    tally.add(cell, &table.options, &table.calendar);
                }
                tally.is_padded |= layout.is_padded;
            }
            share.spend(block.bytes.len(), taken.len());
            (bytes, rows) = (bytes + block.bytes.len(), rows + split.rows.len());
        }
    }
    if table.names.is_empty() {
        return Err(Error::file("read", &files[0], "it has no header row"));
    }
    // A delimiter at the end of every line makes no column, nor does a sheet's margin.
    let is_idle = |index: usize| {
        !filled.contains(&index) && is_numbered(&table.names[index]) && tallies[index].is_empty()
    };
    let end = (0..tallies.len()).rfind(|index| !is_idle(*index)).map_or(1, |last| last + 1);
    let start = (0..end - 1).take_while(|index| is_sheet && is_idle(*index)).count();
    (table.names, tallies) = (table.names[start..end].into(), tallies.drain(start..end).collect());
    table.options.check_typed_columns(&table.names)?;
    table.row_bytes = (bytes / rows.max(1)) as u64;
    let verdicts = verdicts(&table, &tallies, &place);
    if let Some(verdict) = verdicts.iter().find(|verdict| verdict.ty.is_complex()) {
        return Err(Error::unsupported(format_args!(
            "the type {} in {what}; read it as a STRING, and use from_json",
            verdict.ty
        )));
    }
    table.finish(verdicts)
}

fn verdicts(table: &Table, tallies: &[Tally], place: &str) -> Vec<Verdict> {
    let shown = Tally::common_mark(tallies.iter());
    // Semicolons are what spreadsheets write where the comma is the decimal mark.
    let suggested = (table.delimiter != b';').then_some(Mark::Point);
    let customs = Customs {
        options: &table.options,
        mark: shown.or(suggested),
        is_mark_shown: shown.is_some(),
        order: table.calendar.order,
        place,
    };
    let verdict = |(name, tally): (&String, &Tally)| {
        tally.verdict(name, name, table.options.type_of(name), &customs)
    };
    table.names.iter().zip(tallies).map(verdict).collect()
}

/// For text whose name says nothing: whether its lines are a table's rows, and not prose or a log.
pub fn looks_like_a_table(file: &StoredFile, table: &Table) -> Result<bool> {
    const LONGEST_NAME: usize = 64;
    const LEAST_EVENNESS: f64 = 0.6;
    if table.options.given.iter().any(|(key, _)| !["skip", "encoding"].contains(&key.as_str())) {
        return Ok(true);
    }
    let (mut blocks, announced) = file::start(file, table)?;
    let head = Head::of(&mut blocks)?;
    let Some(fit) = head.best_fit(table.delimiter, &table.options).filter(|_| announced.is_none())
    else {
        return Ok(announced.is_some());
    };
    let Ok(split) = Split::new(head.rows(fit.dialect), fit.dialect) else { return Ok(false) };
    let is_name = |cell: crate::inferred::values::Cell| {
        let is_clock =
            cell.text.windows(3).any(|three| matches!(three, [b'0'..=b'9', b':', b'0'..=b'9']));
        let is_typed = Class::of(cell, &table.options, &table.calendar).is_typed();
        is_typed || cell.text.len() <= LONGEST_NAME && !is_clock && !cell.text.ends_with(b".")
    };
    let first = split.rows.iter().find(|row| row.fields as usize == fit.width);
    let has_names = first.is_some_and(|row| split.fields(*row, Source::Csv).cells().all(is_name));
    Ok(fit.evenness >= LEAST_EVENNESS && (has_names || fit.dialect.delimiter < b' '))
}
