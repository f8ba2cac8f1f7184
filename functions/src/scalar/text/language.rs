//! Functions of natural language.

use skep_types::HiveType;
use skep_types::shortcuts::Shortcut;
use skep_types::text::Chars;

use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Input, Output, collect_sharing, null_aware};
use crate::{row_function, writing_function};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["levenshtein"],
        "levenshtein(a, b)",
        "How many characters must be inserted, removed or replaced to make b of a.",
        ("levenshtein('comb', 'tombs')", "2"),
        |call| {
            let mut places = [0; 128];
            row_function!(call, |a: Chars, b: Chars| -> i32 {
                levenshtein(a, b, &mut places) as i32
            })
        },
    ),
    scalar(
        &["soundex"],
        "soundex(text)",
        "The American Soundex code, or NULL if a letter is not an English one.",
        ("soundex('Robert')", "R163"),
        |call| {
            writing_function!(call, String, |out, text: Chars| -> Option<()> { soundex(text, out) })
        },
    ),
    scalar(
        &["sentences"],
        "sentences(text [, language [, country]])",
        "The words of each sentence. The rules are the same for every language.",
        ("sentences('Bees hum. Do ants?')", r#"[["Bees","hum"],["Do","ants"]]"#),
        |call| {
            let parameters = call.takes(&[const { HiveType::String }; 3], 1)?;
            null_aware(parameters, <Vec<Vec<&str>>>::ty(), |args, rows| {
                let texts = <&str>::column(args.first());
                collect_sharing(Some(texts.texts()), &args[..1], rows, |row| {
                    sentences(texts.value(row)).into_iter().map(words).collect::<Vec<_>>()
                })
            })
        },
    ),
];

/// Myers's method. Neighbours in a column of the table of distances differ by at most one, so the
/// column is two words: a bit for each step up, and one for each step down. The next column takes a
/// few operations on those. `places` is all zeros, and is left so.
fn levenshtein(a: Chars, b: Chars, places: &mut [u64; 128]) -> usize {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let fits = (1..=64).contains(&short.len()) && short.is_ascii() && long.is_ascii();
    if !fits || !Shortcut::TextAsBytes.is_on() {
        return strsim::levenshtein(a.as_str(), b.as_str());
    }
    let slot = |byte: &u8| usize::from(byte & 0x7F);
    short.bytes().iter().enumerate().for_each(|(at, byte)| places[slot(byte)] |= 1 << at);
    let (mut up, mut down) = (u64::MAX, 0u64);
    for byte in long.bytes() {
        let matches = places[slot(byte)] | down;
        let level = ((matches & up).wrapping_add(up) ^ up) | matches;
        let (grows, shrinks) = ((down | !(level | up)) << 1 | 1, (level & up) << 1);
        (up, down) = (shrinks | !(level | grows), level & grows);
    }
    short.bytes().iter().for_each(|byte| places[slot(byte)] = 0);
    let count = |steps: u64| (steps << (64 - short.len())).count_ones() as usize;
    long.len() + count(up) - count(down)
}

fn soundex(text: Chars, out: &mut Vec<u8>) -> Option<()> {
    /// The group of each letter. A vowel has none.
    const DIGITS: &[u8; 26] = b"01230120022455012623010202";
    let upper = (!text.is_ascii()).then(|| text.as_str().to_uppercase());
    let letters = upper.as_deref().unwrap_or(text.as_str()).chars().filter(|c| c.is_alphabetic());
    let (mut code, mut length, mut previous) = ([b'0'; 4], 0, b'0');
    for letter in letters {
        let letter = u8::try_from(letter).ok().filter(u8::is_ascii)?.to_ascii_uppercase();
        let digit = DIGITS[usize::from(letter - b'A')];
        match letter {
            _ if length == 0 => (code[0], length) = (letter, 1),
            // Unlike vowels, these do not part two letters of one group.
            b'H' | b'W' => continue,
            _ if digit == b'0' || digit == previous => {}
            _ => (code[length], length) = (digit, length + 1),
        }
        previous = digit;
        if length == code.len() {
            break;
        }
    }
    out.extend_from_slice(if length == 0 { &[] } else { &code });
    Some(())
}

/// Splits about where Java's `BreakIterator` does.
fn sentences(mut text: &str) -> Vec<&str> {
    let is_period = |c: char| matches!(c, '.' | '．');
    let is_stop =
        |c: char| is_period(c) || matches!(c, '!' | '?' | '。' | '！' | '？' | '\u{2029}');
    let (mut all, mut searched) = (Vec::new(), 0);
    while let Some(stop) = text[searched..].find(is_stop).map(|at| searched + at) {
        let closed = text[stop..].trim_start_matches(|c| is_stop(c) || "\"')]}”’»」".contains(c));
        let rest = closed.trim_start();
        searched = text.len() - rest.len();
        let only_periods = text[stop..searched].chars().all(|c| is_period(c) || !is_stop(c));
        let next_word = closed.trim_start_matches(|c: char| !c.is_alphanumeric());
        let goes_on = next_word.len() == closed.len()
            || !next_word.starts_with(|c: char| c.is_alphabetic() && !c.is_lowercase());
        if !(only_periods && goes_on) {
            all.push(&text[..searched]);
            (text, searched) = (rest, 0);
        }
    }
    all.extend((!text.is_empty()).then_some(text));
    all
}

fn words(sentence: &str) -> Vec<&str> {
    let is_letter = |c: char| c.is_alphabetic() || ('\u{300}'..='\u{36f}').contains(&c);
    let char_at = |at: usize| sentence[at..].chars().next().unwrap_or(' ');
    // Punctuation belongs to a word only between two letters or two digits.
    let continues = |before: char, c: char, next: usize| {
        c.is_ascii_alphanumeric()
            || c != ' '
                && (is_letter(c)
                    || c.is_numeric()
                    || is_letter(before)
                        && is_letter(char_at(next))
                        && "-_'\".‐–—\u{ad}".contains(c)
                    || before.is_numeric() && char_at(next).is_numeric() && "'\",.".contains(c))
    };
    let (mut words, mut at) = (Vec::with_capacity(16), 0);
    while at < sentence.len() {
        let (start, first) = (at, char_at(at));
        at += first.len_utf8();
        // An amount such as $5 is one token, which is no word.
        if first.is_alphanumeric()
            || matches!(first, '$' | '£' | '€' | '¥' | '#' | '.') && char_at(at).is_numeric()
        {
            let mut last = first;
            while let c = char_at(at)
                && continues(last, c, at + c.len_utf8())
            {
                (last, at) = (c, at + c.len_utf8());
                let plain = sentence.as_bytes()[at..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_alphanumeric());
                (last, at) = plain.fold((last, at), |(_, at), &byte| (byte.into(), at + 1));
            }
            if last.is_numeric() && matches!(char_at(at), '%' | '&' | '¢' | '‰') {
                at += char_at(at).len_utf8();
            }
            words.extend(first.is_alphanumeric().then(|| &sentence[start..at]));
        }
    }
    words
}
