//! Layouts and types that only other writers make.

use std::sync::Arc;

use jiff::tz::TimeZone;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, Int96};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use skep_store::Store;
use skep_types::text::print_value;
use skep_types::{Field, HiveType, time};
use tempfile::NamedTempFile;

use super::format_with;
use crate::parquet::table::Parquet;
use crate::testing::{scan, whole};

/// Writes a file whose only leaf has these values and levels. Bytes are a value's shortest form.
fn write(fields: &str, values: &[i64], levels: [&[i16]; 2], zone: Option<&str>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let pairs = zone.map(|zone| vec![KeyValue::new("writer.time.zone".into(), zone.to_owned())]);
    let properties = WriterProperties::builder().set_key_value_metadata(pairs).build();
    let mut writer = SerializedFileWriter::new(file.as_file(), schema, properties.into()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let [definitions, repetitions] = levels.map(|levels| Some(levels).filter(|l| !l.is_empty()));
    fn each<T>(values: &[i64], convert: fn(i64) -> T) -> Vec<T> {
        values.iter().copied().map(convert).collect()
    }
    let bytes =
        |v: i64| ByteArray::from(&v.to_be_bytes()[7 - v.unsigned_abs().ilog2() as usize / 7..]);
    let noon_of_day = |day: i64| Int96::from(vec![0x48A7_8000, 0x274A, 2_440_588 + day as u32]);
    match column.untyped() {
        ColumnWriter::Int32ColumnWriter(w) => {
            w.write_batch(&each(values, |v| v as i32), definitions, repetitions)
        }
        ColumnWriter::Int64ColumnWriter(w) => w.write_batch(values, definitions, repetitions),
        ColumnWriter::Int96ColumnWriter(w) => {
            w.write_batch(&each(values, noon_of_day), definitions, repetitions)
        }
        ColumnWriter::ByteArrayColumnWriter(w) => {
            w.write_batch(&each(values, bytes), definitions, repetitions)
        }
        _ => unreachable!(),
    }
    .unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.close().unwrap();
    file
}

/// Column `a` as the CLI prints it, or the error.
fn read(format: &Parquet, file: &NamedTempFile, ty: &HiveType) -> String {
    match scan(format, file.path(), &whole(&[Field::new("a", ty.clone())])) {
        Ok((rows, _)) => rows
            .iter()
            .map(|row| print_value(&row[0], ty, &TimeZone::UTC))
            .collect::<Vec<_>>()
            .join(" "),
        Err(error) => error.message,
    }
}

#[test]
fn reads_old_list_layouts() {
    let ints = ("array<int>", "[1,2] [] [3]");
    let structs = ("array<struct<x:int>>", r#"[{"x":1},{"x":2}] [] [{"x":3}]"#);
    for (fields, (ty, rows)) in [
        ("repeated int32 A;", ints),
        ("required group a (LIST) { repeated int32 array; }", ints),
        ("required group a (LIST) { repeated group bag { required int32 x; } }", ints),
        ("required group a (LIST) { repeated group array { required int32 X; } }", structs),
        ("required group a (LIST) { repeated group a_tuple { required int32 x; } }", structs),
        ("repeated group a { required int32 x; }", structs),
    ] {
        let file = write(fields, &[1, 2, 3], [&[1, 1, 0, 1], &[0, 1, 0, 0]], None);
        let stored = Store::default().file(&crate::testing::data_file(file.path()));
        let columns = crate::infer(&[stored], &[], &Default::default()).unwrap().0;
        assert_eq!((&columns[0].name[..], &columns[0].ty.to_string()[..]), ("a", ty));
        assert_eq!(read(&format_with(&[]), &file, &columns[0].ty), rows, "{fields}");
    }
}

#[test]
fn keeps_the_nulls_of_a_struct_none_of_whose_members_is_in_the_file() {
    let file = write("optional group a { optional int32 old; }", &[1], [&[2, 0, 1], &[]], None);
    let ty = HiveType::Struct([Field::new("new", HiveType::String)].into());
    assert_eq!(read(&format_with(&[]), &file, &ty), r#"{"new":null} NULL {"new":null}"#);
}

#[test]
fn converts_stored_types() {
    for (field, ty, rows) in [
        ("int32 a (DECIMAL(5,2))", HiveType::decimal(3, 1), "12.5 -0.1 NULL"),
        ("int64 a (DECIMAL(15,2))", HiveType::decimal(30, 3), "12.450 -0.050 300.000"),
        ("binary a (DECIMAL(9,2))", HiveType::Double, "12.45 -0.05 300.0"),
        ("int32 a (UINT_32)", HiveType::BigInt, "1245 NULL 30000"),
        ("int64 a", HiveType::TinyInt, "NULL -5 NULL"),
        ("int32 a (DATE)", HiveType::String, "1973-05-30 1969-12-27 2052-02-20"),
        ("binary a (UTF8)", HiveType::Varchar(1), "\u{4} \u{fffd} \0"),
    ] {
        let file = write(&format!("required {field};"), &[1245, -5, 30000], [&[]; 2], None);
        assert_eq!(read(&format_with(&[]), &file, &ty), rows, "{field}");
    }
    let file = write("required int64 a;", &[1], [&[]; 2], None);
    let refusal = read(&format_with(&[]), &file, &HiveType::Timestamp);
    assert!(
        refusal.ends_with("column a holds bigint in the file, but the table declares timestamp")
    );
}

#[test]
fn shifts_timestamps_as_hive_does() {
    let skip = [("hive.parquet.timestamp.skip.conversion", "true")];
    for (field, zone, settings, row) in [
        ("int96 a", None, &[][..], "1970-01-02 21:00:00"),
        ("int96 a", None, &skip, "1970-01-02 12:00:00"),
        ("int96 a", Some("GMT-02:00"), &[], "1970-01-02 10:00:00"),
        ("int64 a (TIMESTAMP_MILLIS)", None, &[], "1970-01-01 09:00:00.001"),
        ("int64 a (TIMESTAMP(MICROS,false))", None, &[], "1970-01-01 00:00:00.000001"),
        ("int64 a (TIMESTAMP(NANOS,true))", None, &[], "1970-01-01 09:00:00.000000001"),
    ] {
        let mut format = format_with(settings);
        format.context.time_zone = time::zone("+09:00").unwrap();
        let file = write(&format!("required {field};"), &[1], [&[]; 2], zone);
        assert_eq!(read(&format, &file, &HiveType::Timestamp), row, "{field} {zone:?}");
    }
}

#[test]
fn gives_a_reused_name_only_its_own_data() {
    let file = write("required int32 a;", &[7], [&[]; 2], None);
    let format = format_with(&[("skep.column.former.names.c", "b,a")]);
    let schema = ["a", "c"].map(|name| Field::new(name, HiveType::Int));
    let (rows, _) = scan(&format, file.path(), &whole(&schema)).unwrap();
    assert_eq!(rows, [[skep_types::Value::Null, skep_types::Value::Int(7)]]);
}
