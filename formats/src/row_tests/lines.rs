//! Lines that cross the blocks of a stream and the byte ranges of a plain file.

use skep_types::{Field, HiveType, Value};

use super::format_with;
use crate::codec::{BLOCK_BYTES, Codec};
use crate::testing::{Rng, Table, among, for_each_seed, morsels, scan, whole};

/// Lines of dots, with ends at and around the multiples of the block size.
fn random_text(rng: &mut Rng) -> (Vec<u8>, Vec<(usize, usize)>) {
    let (mut text, mut lines) = (Vec::new(), Vec::new());
    while text.len() < 5 * BLOCK_BYTES {
        let to_edge = lines.first().map_or(0, |_| BLOCK_BYTES - text.len() % BLOCK_BYTES);
        let length = match rng.usize(..40) {
            0 => rng.usize(..3 * BLOCK_BYTES),
            1..4 => to_edge.saturating_sub(rng.usize(..4)),
            _ => rng.usize(..3),
        };
        // A CR and an LF are one line end.
        let length = length.max(text.ends_with(b"\r").into());
        lines.push((text.len(), length));
        text.resize(text.len() + length, b'.');
        text.extend(["\n", "\r\n", "\r"][rng.usize(..3)].as_bytes());
    }
    if rng.bool() {
        lines.push((text.len(), 1));
        text.push(b'.');
    }
    (text, lines)
}

#[test]
fn every_line_is_read_once_and_knows_its_offset() {
    for_each_seed(24, |seed, path, rng| {
        let (text, lines) = random_text(rng);
        let (header, footer) = (rng.usize(..3), if seed % 3 == 2 { rng.usize(1..3) } else { 0 });
        let (header_lines, footer_lines) = (header.to_string(), footer.to_string());
        let properties = [
            ("skip.header.line.count", &*header_lines),
            ("skip.footer.line.count", &*footer_lines),
        ];
        let format = format_with("textfile", "LazySimpleSerDe", &properties);
        let (first, second) = text.split_at(rng.usize(..text.len()));
        let (path, stored) = match seed % 4 {
            0 => (
                path.with_extension("gz"),
                [first, &[], second].map(|part| Codec::Gzip.compress(part).unwrap()).concat(),
            ),
            _ => (path.with_extension("txt"), text.clone()),
        };
        std::fs::write(&path, stored).unwrap();

        let mut request = whole(&[Field::new("line", HiveType::String)]);
        request.offsets = true;
        let scanner = format.scanner(request.clone()).unwrap();
        let mut read = Vec::new();
        for mut morsel in
            morsels(&*format, &*scanner, &path, [1, 2, 5, 23][rng.usize(..4)]).unwrap()
        {
            while let Some(batch) = morsel.next_batch().unwrap() {
                let offsets = Value::all_from_array(&batch.columns[1], &HiveType::BigInt);
                let texts = Value::all_from_array(&batch.columns[0], &HiveType::String);
                let line = |(offset, text): (&Value, &Value)| {
                    (offset.as_int().unwrap() as usize, text.as_str().unwrap().len())
                };
                read.extend(offsets.iter().zip(&texts).map(line));
            }
        }
        let expected = lines.get(header..lines.len().saturating_sub(footer)).unwrap_or_default();
        assert_eq!(read, expected, "seed {seed}");
        (request.output, request.offsets) = (Vec::new(), false);
        assert_eq!(scan(&*format, &path, &request).unwrap().0.len(), expected.len(), "seed {seed}");
    });
}

#[test]
fn a_search_for_the_values_text_finds_every_row_that_has_the_value() {
    for_each_seed(2, |_, path, rng| {
        let spellings = ["4711", "+004711.9", "-4711", "47110", "x4711", "90210"];
        let (mut text, mut expected) = (String::new(), Vec::new());
        for row in 0..80_000 {
            let id = spellings.get(rng.usize(..4000)).unwrap_or(&"1");
            text += &format!("{id}\x01{row}{}", ["\n", "\r\n", "\r"][rng.usize(..3)]);
            if [0, 1, 5].iter().any(|&index| spellings[index] == *id) {
                expected.push(vec![Value::Int(row)]);
            }
        }
        std::fs::write(path, text).unwrap();
        let mut request = whole(&["id", "row"].map(|name| Field::new(name, HiveType::Int)));
        request.output = vec![1];
        let table = Table { schema: request.schema.to_vec(), columns: Vec::new() };
        request.predicates = vec![among(&table, 0, vec![Value::Int(4711), Value::Int(90210)])];
        let format = format_with("textfile", "LazySimpleSerDe", &[]);
        assert_eq!(scan(&*format, path, &request).unwrap().0, expected);
    });
}
