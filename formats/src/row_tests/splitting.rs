//! Lines of drawn pieces, most of them odd, read the same with and without the shortcuts.

use std::path::Path;

use skep_types::json::{Reader, Syntax, unescape};
use skep_types::shortcuts::Shortcuts;
use skep_types::{Field, Value};

use super::storage_with;
use crate::testing::{Rng, for_each_seed, scan, whole};

const LONG: &str = "a text of more than thirty-two bytes";

fn drawn(pieces: &[&str], most: usize, rng: &mut Rng) -> String {
    (0..rng.usize(..=most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

/// Gives how many values were not NULL.
fn compare(serde: &str, pairs: &[(&str, &str)], types: &[&str], text: &[u8], path: &Path) -> usize {
    std::fs::write(path, text).unwrap();
    let field = |(name, ty): (char, &&str)| Field::new(name.to_string(), ty.parse().unwrap());
    let schema = Vec::from_iter(('a'..).zip(types).map(field));
    let [fast, plain] = ["", "all"].map(|off| {
        let _entered = Shortcuts::without(off).unwrap().enter();
        let (storage, context) = storage_with("textfile", serde, pairs);
        let format = crate::format(&storage, &context).unwrap();
        let rows = scan(&*format, path, &whole(&schema)).map_err(|error| error.message);
        (rows.map(|(rows, _)| rows), context.warnings.take())
    });
    assert_eq!(fast, plain, "{}", text.escape_ascii());
    fast.0.iter().flatten().flatten().filter(|value| **value != Value::Null).count()
}

/// A section sign stands for a byte that is not UTF-8.
fn lines(pieces: &[&str], rng: &mut Rng) -> Vec<u8> {
    let text: String = (0..200).map(|_| drawn(pieces, 9, rng) + "\n").collect();
    let spoils = rng.bool();
    text.bytes().filter(|&byte| !(spoils && byte == "§".as_bytes()[0])).collect()
}

#[test]
fn quoted_fields() {
    for_each_seed(20, |_, path, rng| {
        let pieces = [",", ",", "\"", "\"", "\",\"", "\"\"", "\\", " ", "x", "é", "§", LONG];
        assert!(compare("OpenCSVSerde", &[], &["string"; 3], &lines(&pieces, rng), path) > 100);
    });
}

#[test]
fn escaped_fields() {
    for_each_seed(20, |_, path, rng| {
        let pairs = [("field.delim", ","), ("escape.delim", "\\"), ("collection.delim", ";")];
        let text = lines(&[",", ",", "\\", "\\N", ";", "n", "é", "§", LONG], rng);
        let types = ["string", "array<string>", "varchar(3)"];
        assert!(compare("LazySimpleSerDe", &pairs, &types, &text, path) > 100);
    });
}

#[test]
fn groups_of_a_pattern() {
    let patterns = [r"(\S*) (.*?)(?: (\d+))?", r#"(-|"[^"]*"|[^ ]+)?(.*) (true)?\d*"#];
    for_each_seed(20, |seed, path, rng| {
        let text = lines(&[" ", " ", "\"", "-", "12", "true", "é", "§", LONG], rng);
        let pairs = [("input.regex", patterns[seed as usize % 2])];
        assert!(compare("RegexSerDe", &pairs, &["string", "string", "boolean"], &text, path) > 20);
    });
}

#[test]
fn members_in_any_order() {
    let members = [
        r#""a":1"#,
        r#""A" : "2""#,
        r#""a":1e2"#,
        r#""b":"x""#,
        r#""\u0062":"\ud83d\ude00\n""#,
        r#""bb":[1,{"b":2}]"#,
        r#""c":{"y":1,"x":"z"}"#,
        r#""c":{"x":null}"#,
        r#""":0"#,
        r#""a name of more than thirty-two bytes":true"#,
    ];
    for_each_seed(20, |_, path, rng| {
        let mut text = String::new();
        for _ in 0..50 {
            let chosen = (0..rng.usize(..5)).map(|_| members[rng.usize(..members.len())]);
            text += &format!("{{{}}}\n", Vec::from_iter(chosen).join(", "));
        }
        let types = ["int", "string", "struct<x:string,y:int>"];
        assert!(compare("JsonSerDe", &[], &types, text.as_bytes(), path) > 20);
    });
}

#[test]
fn the_json_reader_takes_what_serde_json_takes() {
    let pieces = [
        "{", "}", "[", "]", ",", ":", "\"", "\"k\":", "\"v\"", "0", "12", "-", ".5", "e", "E+1",
        "true", "null", "nul", " ", "\t", "\\", "\\n", "\\u00e9", "\\u12", "é", LONG,
    ];
    let (mut rng, mut valid) = (Rng::with_seed(1), 0);
    for round in 0..60_000 {
        let (open, close) = [("", ""), ("\"", "\""), ("[", "]"), ("{\"k\":", "}")][round % 4];
        let text = format!("{open}{}{close}", drawn(&pieces, 4, &mut rng));
        let buffer = text.clone() + &drawn(&pieces, 9, &mut rng);
        let mut reader = Reader::within(buffer.as_bytes(), 0..text.len(), Syntax::Strict);
        let is_valid = reader.value().is_ok() && reader.peek().is_none();
        assert_eq!(
            is_valid,
            serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok(),
            "{text}"
        );
        if let Ok(expected) = serde_json::from_str::<String>(&text) {
            let (quoted, mut found) = (text.trim().as_bytes(), Vec::new());
            unescape(&quoted[1..quoted.len() - 1], &mut found);
            assert_eq!(found, expected.as_bytes());
        }
        valid += usize::from(is_valid);
    }
    assert!(valid > 10_000);
}
