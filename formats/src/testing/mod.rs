//! What the tests of every format share: random tables and predicates, and checks that use them.

mod predicates;
mod tables;

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::UNIX_EPOCH;

pub use fastrand::Rng;
use skep_dag::DataFile;
use skep_store::{OutputFile, Store};
use skep_types::{Field, Part, Result, Value};

pub use self::predicates::{among, random_request};
pub use self::tables::{Rows, Table, random_schema};
use crate::contract::{Format, Scanner};
use crate::{Morsel, ReadRequest};

/// Runs `test` with the seeds below `seeds`, or below `SKEP_TEST_SEEDS`, and a path named for each.
pub fn for_each_seed(seeds: u64, test: impl Fn(u64, &Path, &mut Rng)) {
    let directory = tempfile::tempdir().unwrap();
    for seed in 0..std::env::var("SKEP_TEST_SEEDS").map_or(seeds, |seeds| seeds.parse().unwrap()) {
        let path = directory.path().join(format!("seed{seed}"));
        test(seed, &path, &mut Rng::with_seed(seed));
        fs::remove_dir_all(&directory).and_then(|()| fs::create_dir(&directory)).unwrap();
    }
}

pub fn data_file(path: &Path) -> DataFile {
    let metadata = fs::metadata(path).unwrap();
    let modified = metadata.modified().unwrap().duration_since(UNIX_EPOCH).unwrap();
    DataFile {
        path: path.into(),
        bytes: metadata.len(),
        modified: modified.as_nanos() as i64,
        ..DataFile::default()
    }
}

pub fn output(path: &Path) -> OutputFile {
    OutputFile::create(&Store::default(), &path.into()).unwrap()
}

/// Asks for every row of every column.
pub fn whole(schema: &[Field]) -> ReadRequest {
    let output = (0..schema.len()).collect();
    ReadRequest {
        schema: schema.into(),
        output,
        predicates: Vec::new(),
        offsets: false,
        ..Default::default()
    }
}

/// Those of a file, in order. If the format divides files, it is read in so many parts.
pub fn morsels(
    format: &dyn Format,
    scanner: &dyn Scanner,
    path: &Path,
    parts: u64,
) -> Result<Vec<Box<dyn Morsel>>> {
    let (file, mut morsels) = (data_file(path), Vec::new());
    let of = if format.divides(&file) { parts } else { 1 };
    for part in (0..of).map(|start| Part { start, end: start + 1, of }) {
        let mut reader = scanner.open(&DataFile { part, ..file.clone() })?;
        while let Some(morsel) = reader.next_morsel()? {
            morsels.push(morsel);
        }
    }
    Ok(morsels)
}

/// The rows of a file, and what the scanner says that it pruned.
pub fn scan(
    format: &dyn Format,
    path: &Path,
    request: &ReadRequest,
) -> Result<(Rows, Vec<String>)> {
    let scanner = format.scanner(request.clone())?;
    let mut rows = Rows::new();
    for mut morsel in morsels(format, &*scanner, path, 3)? {
        while let Some(batch) = morsel.next_batch()? {
            let start = rows.len();
            rows.resize(start + batch.rows, Vec::new());
            for (array, &column) in batch.columns.iter().zip(&request.output) {
                let ty = &request.schema[column].ty;
                assert_eq!((array.data_type(), array.len()), (&ty.carrier_type(), batch.rows));
                array.to_data().validate_full().unwrap();
                let values = Value::all_from_array(array, ty);
                rows[start..].iter_mut().zip(values).for_each(|(row, value)| row.push(value));
            }
        }
    }
    Ok((rows, scanner.finish()))
}

/// Writes the table in batches of random sizes, with flushes in between, and some as parts.
pub fn write(format: &dyn Format, path: &Path, table: &Table, rng: &mut Rng) {
    let (mut writer, batch) = (format.create(output(path), &table.schema).unwrap(), table.batch());
    let mut start = 0;
    while start < batch.rows {
        let rows = rng.usize(..=batch.rows / 3 + 1).min(batch.rows - start);
        match writer.part().filter(|_| rng.usize(..4) == 0) {
            Some(mut part) => {
                part.write(&batch.slice(start, rows)).and_then(|()| part.seal()).unwrap();
                writer.append(part).unwrap();
            }
            None => writer.write(&batch.slice(start, rows)).unwrap(),
        }
        if rng.usize(..6) == 0 {
            writer.flush().unwrap();
        }
        start += rows;
    }
    writer.finish().unwrap().flush().unwrap();
}

/// Checks that the file holds `table`, by reading all of it and then by random requests.
pub fn check_reads(format: &dyn Format, path: &Path, table: &Table, rng: &mut Rng) {
    let mut requests = vec![(whole(&table.schema), table.rows())];
    requests.extend((0..3).map(|_| random_request(table, rng)));
    for (request, expected) in requests {
        let (rows, _) = scan(format, path, &request).unwrap();
        let place = format!("{} with {:?}", path.display(), table.schema);
        for (number, (row, expected)) in rows.iter().zip(&expected).enumerate() {
            assert_eq!(row, expected, "row {number} of {place}");
        }
        assert_eq!(rows.len(), expected.len(), "the number of rows of {place}");
    }
}

/// Reads truncated and altered copies of a file. Each must be read, or be refused by name. Gives
/// how many were refused.
pub fn check_damage(
    format: &dyn Format,
    path: &Path,
    table: &Table,
    copies: usize,
    rng: &mut Rng,
) -> usize {
    let intact = fs::read(path).unwrap();
    let refused = (0..copies).filter(|copy| {
        let mut bytes = intact.clone();
        let at = rng.usize(..bytes.len());
        match rng.usize(..8) {
            0 => bytes.truncate(at),
            1 => drop(bytes.remove(at)),
            2 => bytes[at..].iter_mut().take(rng.usize(1..9)).for_each(|byte| *byte = 255),
            3 | 4 => bytes[at] = rng.u8(..),
            _ => bytes[at] ^= 1 << rng.u8(..8),
        }
        let damaged =
            path.with_file_name(format!("damaged{copy}-{}", path.file_name().unwrap().display()));
        fs::write(&damaged, bytes).unwrap();
        let request = if rng.bool() { whole(&table.schema) } else { random_request(table, rng).0 };
        let _ = format.summary(&data_file(&damaged), &table.schema, &request.output);
        let error = scan(format, &damaged, &request).err();
        fs::remove_file(&damaged).unwrap();
        error.inspect(|e| assert!(e.message.contains(damaged.to_str().unwrap()), "{e}")).is_some()
    });
    refused.count()
}
