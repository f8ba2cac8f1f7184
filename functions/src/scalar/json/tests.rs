//! Several paths in one pass find what each finds alone.

use std::sync::Arc;

use arrow::array::{AsArray, BinaryViewArray};
use fastrand::Rng;
use skep_types::Datum;

use super::Extractor;
use super::path::{extract, parse_path};

fn value(random: &mut Rng, depth: usize) -> String {
    let (kind, count) = (random.usize(..if depth == 0 { 1 } else { 4 }), random.usize(..4));
    let between = if random.usize(..8) == 0 { " , " } else { "," };
    let mut items = |name: fn(&mut Rng) -> &'static str| {
        let item = |_| format!("{}{}", name(random), value(random, depth - 1));
        Vec::from_iter((0..count).map(item)).join(between)
    };
    match kind {
        0 => random.choice(["1", "-2.50", "null", "true", "\"x\"", "\"a\\\"]\""]).unwrap().into(),
        1 => format!("[{}]", items(|_| "")),
        _ => format!("{{{}}}", items(|random| random.choice(["\"a\":", "\"b\":"]).unwrap())),
    }
}

fn document(random: &mut Rng) -> String {
    let mut text = format!(
        "{{\"a\":{},\"{}\":{}}}",
        value(random, 3),
        random.char('a'..='c'),
        value(random, 2)
    );
    if random.usize(..10) == 0 {
        text.remove(random.usize(..text.len()));
    }
    text
}

#[test]
fn a_selection_agrees_with_each_path() {
    let steps = [".a", ".b", ".a", "[0]", "[1]", "[2]", "[*]"];
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let path = |_| {
            let rest = (0..random.usize(..4)).map(|_| random.choice(steps).unwrap());
            format!("$.a{}", String::from_iter(rest))
        };
        let paths = Vec::from_iter((0..1 + seed % 3).map(path));
        let documents = Vec::from_iter((0..400).map(|_| document(random)));
        let column = Datum::Array(Arc::new(BinaryViewArray::from_iter_values(&documents)));
        let mut extractor = Extractor::of_paths(&Vec::from_iter(paths.iter().map(String::as_str)));
        for (path, found) in paths.iter().zip(extractor.extract(&column, documents.len()).unwrap())
        {
            for (document, found) in documents.iter().zip(found.as_binary_view()) {
                let expected = extract(document, &parse_path(path).unwrap());
                assert_eq!(
                    found,
                    expected.as_deref().map(str::as_bytes),
                    "{path} of {paths:?} in {document}"
                );
            }
        }
    }
}
