//! Functions of natural language.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::buffer::NullBuffer;
use skep_types::java_regex::Simple;
use skep_types::shortcuts::Shortcut;
use skep_types::text::{ByteSet, Chars, Chunk, Padded, Strings, TextBuilder};
use skep_types::{HiveType, Result};

use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{list_array, null_aware, nulls};
use crate::scalar::pattern::matcher::find_simple;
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
            let ty = HiveType::array(HiveType::array(HiveType::String));
            null_aware(parameters, ty, |args, rows| {
                words_of_sentences(&Strings::new(&args[0]), rows, nulls(&args[..1], rows))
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

fn words_of_sentences(texts: &Strings, rows: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let letters = Simple::Bytes(ByteSet::new((0..128).filter(u8::is_ascii_alphanumeric)));
    let (mut all, mut places) = (TextBuilder::sharing(texts.texts(), 8 * rows), Vec::new());
    let (mut sentence_counts, mut word_counts) = (vec![0; rows], Vec::with_capacity(rows));
    let by_bytes = Shortcut::TextAsBytes.is_on();
    for row in (0..rows).filter(|&row| !texts.texts().is_null(row)) {
        let (text, mut start) = (texts.chars(row), 0);
        while start < text.len() {
            let rest = text.after(start);
            let sentence = rest.before(sentence_length(rest));
            places.clear();
            if by_bytes && has_only_plain_words(*sentence) {
                find_simple(&letters, *sentence, usize::MAX, &mut places);
            } else {
                find_words(sentence.as_str(), &mut places);
            }
            all.push_parts(
                row,
                places.iter().map(|word| Some(start + word.start..start + word.end)),
            );
            word_counts.push(places.len());
            sentence_counts[row] += 1;
            start += sentence.len();
        }
    }
    Ok(list_array(list_array(all.finish(), word_counts, None), sentence_counts, nulls))
}

/// Whether its words are just its runs of ASCII letters and digits.
fn has_only_plain_words(sentence: Padded) -> bool {
    // Most signs can only join a word if one follows at once.
    let signs = |chunk: Chunk| chunk.test(|lanes| lanes.between(b'"', b'.') | lanes.equal(b'_'));
    let mut from = 0;
    while let Some(at) = sentence.position(from, |chunk| signs(chunk) | chunk.beyond_ascii()) {
        let is_before_word = sentence.get(at + 1).is_some_and(|next| next.is_ascii_alphanumeric());
        if is_before_word || matches!(sentence.bytes()[at], b'%' | b'&' | 0x80..) {
            return false;
        }
        from = at + 1;
    }
    true
}

/// Of the first sentence, which ends about where Java's `BreakIterator` says.
fn sentence_length(chars: Chars) -> usize {
    let may_stop = |chunk: Chunk| {
        chunk.test(|l| l.equal(b'.') | l.equal(b'!') | l.equal(b'?')) | chunk.beyond_ascii()
    };
    let is_period = |c: char| matches!(c, '.' | '．');
    let is_stop =
        |c: char| is_period(c) || matches!(c, '!' | '?' | '。' | '！' | '？' | '\u{2029}');
    let (text, mut searched) = (chars.as_str(), chars.position(0, may_stop).unwrap_or(chars.len()));
    while let Some(stop) = text[searched..].find(is_stop).map(|at| searched + at) {
        let closed = text[stop..].trim_start_matches(|c| is_stop(c) || "\"')]}”’»」".contains(c));
        let rest = closed.trim_start();
        searched = text.len() - rest.len();
        let only_periods = text[stop..searched].chars().all(|c| is_period(c) || !is_stop(c));
        let next_word = closed.trim_start_matches(|c: char| !c.is_alphanumeric());
        let goes_on = next_word.len() == closed.len()
            || !next_word.starts_with(|c: char| c.is_alphabetic() && !c.is_lowercase());
        if !(only_periods && goes_on) {
            return searched;
        }
    }
    text.len()
}

fn find_words(sentence: &str, words: &mut Vec<Range<usize>>) {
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
    let mut at = 0;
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
            words.extend(first.is_alphanumeric().then_some(start..at));
        }
    }
}
