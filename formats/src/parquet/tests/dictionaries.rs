//! When the writer keeps a dictionary.

use std::fs::File;

use parquet::file::reader::{FileReader, SerializedFileReader};
use skep_types::{Field, HiveType, Value};

use super::format_with;
use crate::testing::{self, Table, check_reads, for_each_seed};

#[test]
fn only_values_that_repeat_get_a_dictionary() {
    for_each_seed(6, |seed, path, rng| {
        let rows = [300, 3000, 30_000][seed as usize % 3];
        let texts =
            |kinds| (0..rows).map(move |row| Value::string(format!("text {}", row % kinds)));
        let types = [HiveType::BigInt, HiveType::String, HiveType::String];
        let schema = ["a", "b", "c"].into_iter().zip(types).map(|(name, ty)| Field::new(name, ty));
        let columns =
            vec![(0..rows).map(Value::Int).collect(), texts(rows).collect(), texts(10).collect()];
        let (table, format) = (Table { schema: schema.collect(), columns }, format_with(&[]));
        testing::write(&format, path, &table, rng);
        check_reads(&format, path, &table, rng);
        let reader = SerializedFileReader::new(File::open(path).unwrap()).unwrap();
        let chunks = reader.metadata().row_group(0).columns().iter();
        let coded = Vec::from_iter(chunks.map(|chunk| chunk.dictionary_page_offset().is_some()));
        assert_eq!(coded, [false, false, true], "seed {seed}");
    });
}
