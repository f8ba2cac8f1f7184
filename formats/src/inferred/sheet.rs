//! A worksheet as CSV, with one line for each of its rows, so that titles, headers and types are
//! found as in any other table. Only text cells have quotes.

use std::io::{self, BufReader, Cursor, Read, Write};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use calamine::{
    CellErrorType, DataRef, Dimensions, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx,
    XlsxError,
};
use skep_store::{StoredFile, Stream};
use skep_types::text::write_integer;
use skep_types::{Error, Place, Result, Warnings};

use crate::file_options::literal;

/// Stands for a formula whose value the workbook lacks.
pub const UNCALCULATED: &str = "#UNCALCULATED!";
const CHUNK_BYTES: usize = 64 << 10;
const MOST_ROWS: u32 = 1 << 20;
const MOST_COLUMNS: u32 = 1 << 14;

type Workbook = Xlsx<BufReader<Stream>>;

/// `wanted` is a sheet's name, or its number from 1.
pub fn as_csv(
    file: &StoredFile,
    wanted: Option<&str>,
    warnings: &Warnings,
) -> Result<impl Read + Send + use<>> {
    let stream = file.stream().map_err(|cause| Error::file("read", file, cause))?;
    let opened = Workbook::new(BufReader::with_capacity(CHUNK_BYTES, stream));
    let mut workbook = opened.map_err(|cause| {
        Error::file("read", file, format_args!("it is no .xlsx workbook, or is damaged: {cause}"))
    })?;
    let name = choose(&mut workbook, file, wanted, warnings)?;
    // The library's reader borrows its workbook, so the two live on a thread's stack.
    let (sender, chunks) = sync_channel(2);
    let writer = thread::Builder::new().spawn(move || write_rows(&mut workbook, &name, &sender));
    let writer =
        Some(writer.map_err(|cause| Error::execution(format!("cannot start a thread: {cause}")))?);
    Ok(SheetText { chunks, chunk: Cursor::default(), writer })
}

/// Whether its first cells have two rows of several values, as a cover sheet does not.
fn has_table(workbook: &mut Workbook, name: &str) -> bool {
    const CELLS: usize = 2000;
    let Ok(mut cells) = workbook.worksheet_cells_reader(name) else { return false };
    let cells = std::iter::from_fn(|| cells.next_cell().ok()?).take(CELLS);
    let rows = Vec::from_iter(
        cells.filter(|cell| *cell.get_value() != DataRef::Empty).map(|cell| cell.get_position().0),
    );
    rows.len() > CELLS / 2 || rows.chunk_by(|a, b| a == b).filter(|row| row.len() > 1).count() > 1
}

fn choose(
    workbook: &mut Workbook,
    file: &StoredFile,
    wanted: Option<&str>,
    warnings: &Warnings,
) -> Result<String> {
    let all = workbook.sheets_metadata().to_vec();
    let sheets = Vec::from_iter(all.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet));
    let listed = |sheets: &[&calamine::Sheet]| {
        Vec::from_iter(sheets.iter().map(|sheet| literal(&sheet.name))).join(", ")
    };
    let Some(wanted) = wanted else {
        let visible = Vec::from_iter(
            sheets.iter().copied().filter(|sheet| sheet.visible == SheetVisible::Visible),
        );
        let with_table =
            visible.iter().find(|sheet| visible.len() > 1 && has_table(workbook, &sheet.name));
        let first = with_table
            .or(visible.first())
            .or(sheets.first())
            .ok_or_else(|| Error::file("read", file, "it has no worksheet"))?;
        if let Some(other) = visible.iter().find(|sheet| sheet.name != first.name) {
            warnings.add(format!(
                "{} has the sheets {}, and {} is read; an option such as (sheet={}) picks one",
                file.shown(),
                listed(&visible),
                literal(&first.name),
                literal(&other.name)
            ));
        }
        return Ok(first.name.clone());
    };
    let named = sheets
        .iter()
        .find(|sheet| sheet.name.trim().to_lowercase() == wanted.trim().to_lowercase());
    let numbered = || sheets.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    named.or_else(numbered).map(|sheet| sheet.name.clone()).ok_or_else(|| {
        Error::file(
            "read",
            file,
            format_args!("it has no sheet {}, only {}", literal(wanted), listed(&sheets)),
        )
    })
}

struct SheetText {
    chunks: Receiver<Vec<u8>>,
    chunk: Cursor<Vec<u8>>,
    writer: Option<JoinHandle<Result<(), XlsxError>>>,
}

impl Read for SheetText {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.chunk.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let Ok(chunk) = self.chunks.recv() else { break };
            self.chunk = Cursor::new(chunk);
        }
        match self.writer.take().map(JoinHandle::join) {
            None | Some(Ok(Ok(()))) => Ok(0),
            Some(Ok(Err(cause))) => Err(io::Error::other(cause.to_string())),
            Some(Err(_)) => Err(io::Error::other("its sheet is malformed")),
        }
    }
}

/// It stops early if nobody listens any more.
fn write_rows(
    workbook: &mut Workbook,
    name: &str,
    chunks: &SyncSender<Vec<u8>>,
) -> Result<(), XlsxError> {
    let mut merged = workbook.merge_cells_by_sheet_name(name)?;
    merged.retain(|region| region.start.0 < region.end.0 && region.start.1 < MOST_COLUMNS);
    merged.sort_by_key(|region| std::cmp::Reverse(region.start));
    let mut rows = Rows { merged, ..Rows::default() };
    let mut cells = workbook.worksheet_cells_reader(name)?;
    while let Some(cell) = cells.next_cell_with_formula_metadata()? {
        let (row, column) = cell.pos;
        if row < rows.number || row >= MOST_ROWS || column >= MOST_COLUMNS {
            return Err(XlsxError::Unexpected("a cell is out of order, or outside the sheet"));
        }
        while rows.number < row {
            rows.end_row();
            if rows.text.len() >= CHUNK_BYTES
                && chunks.send(std::mem::take(&mut rows.text)).is_err()
            {
                return Ok(());
            }
        }
        let out = rows.cell(column);
        match (&cell.value, &cell.formula) {
            (DataRef::Empty, Some(_)) => out.extend(UNCALCULATED.bytes()),
            // A formula's way to leave its cell blank.
            (DataRef::String(text), Some(_)) if text.is_empty() => {}
            (value, _) => write_cell(value, out),
        }
    }
    rows.end_row();
    _ = chunks.send(rows.text);
    Ok(())
}

#[derive(Default)]
struct Rows {
    text: Vec<u8>,
    /// Of the row that `cells` hold, from 0.
    number: u32,
    cells: Vec<Vec<u8>>,
    /// The merged regions of several rows that are still to come, the next one last.
    merged: Vec<Dimensions>,
    /// Those that the row lies in, each with its value, which counts for all its rows.
    open: Vec<(Dimensions, Vec<u8>)>,
}

impl Rows {
    fn cell(&mut self, column: u32) -> &mut Vec<u8> {
        let column = column as usize;
        self.cells.resize(self.cells.len().max(column + 1), Vec::new());
        self.cells[column].clear();
        &mut self.cells[column]
    }

    fn end_row(&mut self) {
        let mut open = std::mem::take(&mut self.open);
        open.retain(|(region, _)| region.end.0 >= self.number);
        for (region, value) in &open {
            self.cell(region.start.1).extend(value);
        }
        while let Some(region) = self.merged.pop_if(|region| region.start.0 <= self.number) {
            open.push((
                region,
                self.cells.get(region.start.1 as usize).cloned().unwrap_or_default(),
            ));
        }
        let width = self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        self.cells.truncate(width);
        for (column, cell) in self.cells.iter_mut().enumerate() {
            self.text.extend((column > 0).then_some(b','));
            self.text.append(cell);
        }
        self.text.push(b'\n');
        (self.open, self.number) = (open, self.number + 1);
    }
}

fn write_cell(value: &DataRef, out: &mut Vec<u8>) {
    const EXACT_WHOLE_NUMBERS: f64 = (1u64 << 53) as f64;
    let mut quoted = |text: &str| _ = write!(out, "\"{}\"", text.replace('"', "\"\""));
    match value {
        DataRef::Empty => {}
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            quoted(text)
        }
        DataRef::SharedString(text) => quoted(text),
        DataRef::Int(number) => write_integer(*number, out),
        DataRef::Float(number) if number.fract() == 0.0 && number.abs() < EXACT_WHOLE_NUMBERS => {
            write_integer(*number as i64, out)
        }
        DataRef::Float(number) => _ = write!(out, "{number:?}"),
        DataRef::Bool(flag) => _ = write!(out, "{flag}"),
        DataRef::DateTime(moment) => write_moment(moment, out),
        DataRef::Error(CellErrorType::NA) => out.extend(b"\\N"),
        DataRef::Error(error) => {
            out.extend(error.to_string().replace([',', '"', '\r', '\n'], " ").bytes())
        }
    }
}

/// A time of day and a duration have no type, so they become text.
fn write_moment(moment: &ExcelDateTime, out: &mut Vec<u8>) {
    const MILLIS_PER_DAY: f64 = 86_400_000.0;
    /// The day after 9999-12-31.
    const END_OF_TIME: f64 = 2_958_466.0;
    let days = moment.as_f64();
    let millis = if moment.is_duration() || days < 1.0 {
        out.extend((days < 0.0).then_some(b'-'));
        (days.abs() * MILLIS_PER_DAY).round() as u64
    } else if days < END_OF_TIME {
        let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
        _ = write!(out, "{year:04}-{month:02}-{day:02}");
        match (u64::from(hour) * 3600 + u64::from(minute) * 60 + u64::from(second)) * 1000
            + u64::from(milli)
        {
            0 => return,
            millis => {
                out.push(b' ');
                millis
            }
        }
    } else {
        return out.extend(format!("{days:?}").bytes());
    };
    _ = write!(
        out,
        "{:02}:{:02}:{:02}",
        millis / 3_600_000,
        millis / 60_000 % 60,
        millis / 1000 % 60
    );
    if millis % 1000 > 0 {
        _ = write!(out, ".{:03}", millis % 1000);
    }
}
