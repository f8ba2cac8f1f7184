//! Seeded comparisons of what works on many bytes at once with plain code.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray};
use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use skep_types::cast::cast;
use skep_types::decimal::Divisor;
use skep_types::shortcuts::Shortcuts;
use skep_types::text::{ByteSet, Chunk, Digits, Padded, Strings, TextBuilder, Texts};
use skep_types::time::Shift;
use skep_types::{Datum, HiveType, QueryContext};

fn plainly<T>(work: impl FnOnce() -> T) -> T {
    let _plain = Shortcuts::without("all").unwrap().enter();
    work()
}

fn column(text: impl Strategy<Value = Vec<u8>>) -> impl Strategy<Value = Vec<Option<Vec<u8>>>> {
    prop::collection::vec(prop::option::weighted(0.9, text), 1..12)
}

fn bytes(pattern: &str) -> impl Strategy<Value = Vec<u8>> + use<> {
    prop::string::bytes_regex(pattern).unwrap()
}

fn array(rows: &[Option<Vec<u8>>]) -> ArrayRef {
    Arc::new(BinaryViewArray::from_iter(rows))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn what_follows_a_string_does_not_count(
        (text, after, part) in ("[aab€é😀]{0,70}", "[ab]{0,40}", "[ab]{0,4}"),
        count in 0..50usize,
    ) {
        let buffer = [text.as_bytes(), after.as_bytes()].concat();
        let (padded, wanted) = (Padded::within(&buffer, 0..text.len()), Padded::new(part.as_bytes()));
        let offset = text.char_indices().nth(count).map_or(text.len(), |(at, _)| at);
        prop_assert_eq!(padded.char_offset(count), offset);
        prop_assert_eq!(padded.char_count(), text.chars().count());
        prop_assert_eq!(padded.is_ascii(), text.is_ascii());
        prop_assert_eq!(padded.find(offset, wanted), text[offset..].find(&part).map(|at| offset + at));
        prop_assert_eq!(padded.has_at(offset, wanted), text[offset..].starts_with(&part));
        prop_assert!(text.char_indices().all(|(at, c)| padded.char_at(at) == c));
        let mut out = Vec::new();
        padded.append_to(&mut out);
        padded.append_converted(&mut out, |byte| byte.to_ascii_uppercase());
        prop_assert_eq!(out, [text.clone(), text.to_ascii_uppercase()].concat().into_bytes());
    }

    #[test]
    fn a_set_finds_its_members(members: Vec<u8>, chunk: [u8; 32]) {
        let found = |set: ByteSet| set.members(Chunk(chunk));
        let expected = (0..32).map(|at| u32::from(members.contains(&chunk[at])) << at).sum::<u32>();
        prop_assert_eq!(found(ByteSet::new(members.clone())), expected);
        prop_assert_eq!(plainly(|| found(ByteSet::new(members))), expected);
    }

    #[test]
    fn built_strings_are_valid_views(rows in column(bytes("[a-z]{0,30}")), cut in 0..9usize) {
        let source = array(&rows);
        let texts = Texts::of(source.as_binary_view());
        let (mut builder, mut expected) = (TextBuilder::sharing(&texts, 0), Vec::new());
        for (row, text) in rows.iter().enumerate() {
            let Some(text) = text else {
                builder.push_null();
                expected.push(None);
                continue;
            };
            let start = cut.min(text.len());
            builder.push_part(row, start..text.len());
            builder.push(text).unwrap();
            builder.repeat_last();
            expected.extend([&text[start..], text, text].map(|text| Some(text.to_vec())));
        }
        let built = builder.finish();
        built.to_data().validate_full().unwrap();
        prop_assert_eq!(&built, &array(&expected));
    }

    #[test]
    fn strings_are_decoded_as_one_by_one(
        rows in column(bytes(r"([a-z]{0,9}|é|€|(?-u:\xC3)?){0,4}")),
    ) {
        let strings = Strings::new(&Datum::Array(array(&rows)));
        for (row, text) in rows.iter().enumerate() {
            let expected = text.as_deref().map(String::from_utf8_lossy);
            prop_assert_eq!(strings.get(row), expected.as_deref());
            prop_assert!(!strings.are_ascii() || strings.value(row).is_ascii());
        }
    }

    #[test]
    fn texts_are_cast_as_without_shortcuts(
        numbers in column(bytes(r" ?[-+]?[0-9]{0,11}(\.[0-9]{0,9})?(e1| )?")),
        times in column(bytes(
            r"[0-9]{4}-[019][0-9]-[0-3][0-9]([ Tx][0-2][0-9]:[0-6][0-9]:[0-6][0-9:](\.[0-9]{0,10})?)?[ Z1]?"
        )),
    ) {
        use HiveType::*;
        let context = QueryContext::default();
        for to in [TinyInt, Int, BigInt, Double, HiveType::decimal(9, 2), Date, Timestamp] {
            let texts = array(if to.is_temporal() { &times } else { &numbers });
            let read = || cast(&texts, &String, &to, &context).unwrap();
            prop_assert_eq!(&read(), &plainly(read), "{:?}", texts);
        }
    }

    #[test]
    fn a_reciprocal_divides_exactly(bits: (u64, u64), shifts in (0..64u32, 0..64u32)) {
        let divisor = (bits.1 >> shifts.1).max(1);
        let multiple = bits.0 / divisor * divisor;
        for n in [bits.0 >> shifts.0, u64::MAX, multiple, multiple.wrapping_sub(1)] {
            prop_assert_eq!(Divisor::new(divisor).divide(n), (n / divisor, n % divisor));
        }
    }

    #[test]
    fn short_doubles_have_their_digits(digits: i64, shift in 0..64u32, places in 0..9i32) {
        let value = (digits >> shift) as f64 / 10f64.powi(places);
        prop_assert_eq!(Digits::of_double(value), plainly(|| Digits::of_double(value)));
    }

    #[test]
    fn many_times_are_shifted_as_each_is(
        zone in prop::sample::select(vec!["America/New_York", "Australia/Lord_Howe", "Pacific/Apia"]),
        year in -80..90i128,
    ) {
        const HALF_HOUR: i128 = 1_800_000_000_000;
        let zone = TimeZone::get(zone).unwrap();
        let times = Vec::from_iter((0..600).map(|step| (year * 17_532 + step * 29) * HALF_HOUR));
        for shift in [Shift::ToLocal, Shift::ToUtc] {
            let expected = Vec::from_iter(times.iter().map(|&time| shift.one(time, &zone)));
            prop_assert_eq!(shift.each(&times, &zone), expected);
        }
    }
}
