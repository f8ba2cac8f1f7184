//! The backtracker against the library, on drawn patterns and texts.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use skep_types::java_regex::{Backtracker, Outcome, Scratch, translate};
use skep_types::text::Padded;

const ATOMS: &[&str] = &[
    "a", "b", "ab", "é", "1", "/", ".", r"\d", r"\w", r"\S", "[ab]", "[^a]", "[a€]", "[^é]",
    "(?i:A)", "^", "$", r"\b", r"\B",
];
const REPEATS: &[&str] =
    &["*", "+", "?", "*?", "+?", "??", "{2}", "{2,}", "{1,3}", "{0,2}?", "{2,}?"];

fn pattern() -> impl Strategy<Value = String> {
    let repeated = |inner: BoxedStrategy<String>| {
        (inner, prop::sample::select(REPEATS)).prop_map(|(inner, how)| format!("(?:{inner}){how}"))
    };
    let atom = prop::sample::select(ATOMS).prop_map(String::from).boxed();
    prop_oneof![atom.clone(), repeated(atom)].prop_recursive(3, 12, 4, move |inner| {
        let parts = |most| prop::collection::vec(inner.clone(), 1..=most);
        prop_oneof![
            3 => parts(4).prop_map(|parts| parts.concat()),
            3 => parts(3).prop_map(|parts| format!("({})", parts.join("|"))),
            1 => repeated(inner.clone()),
        ]
    })
}

#[test]
fn finds_the_groups_that_the_library_finds() {
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() };
    let texts = prop::collection::vec("[aaabb1 /é€\u{2028}]{0,12}|[ab1]{30,70}", 30);
    let found = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&(pattern(), texts), |(pattern, texts)| {
        let translated = translate(&pattern, false).unwrap();
        let Some(backtracker) = Backtracker::new(&translated) else { return Ok(()) };
        let (library, mut scratch) = (regex::Regex::new(&translated).unwrap(), Scratch::default());
        for (number, text) in texts.iter().enumerate() {
            let buffer = text.repeat(1 + number % 4);
            let from = text.char_indices().nth(number % 3).map_or(0, |(at, _)| at);
            let padded = Padded::within(buffer.as_bytes(), 0..text.len());
            let groups = match backtracker.search(padded, from, &mut scratch) {
                Outcome::Found => {
                    Some((0..library.captures_len()).map(|n| scratch.group(n)).collect())
                }
                Outcome::Missed => None,
                Outcome::GaveUp => continue,
            };
            found.set(found.get() + usize::from(groups.is_some()));
            let expected = library.captures_at(text, from);
            let expected = expected.map(|all| Vec::from_iter(all.iter().map(|g| Some(g?.range()))));
            prop_assert_eq!(groups, expected, "{:?} from {}", text, from);
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(found.get() > 1000);
}

#[test]
fn gives_up_before_it_takes_exponential_time() {
    let backtracker = Backtracker::new(&translate("^(a+)+$", false).unwrap()).unwrap();
    let text = "a".repeat(200) + "b";
    let outcome = backtracker.search(Padded::new(text.as_bytes()), 0, &mut Scratch::default());
    assert_eq!(outcome, Outcome::GaveUp);
}
