//! The most frequent runs of words.

use std::sync::Arc;

use arrow::array::{Array, AsArray};
use foldhash::HashMap;
use skep_types::function::{BoundAggregate, Call};
use skep_types::text::decoded;
use skep_types::{Error, Field, HiveType, Result, Value};

use super::groups::{Rows, Summary, bound, constant_count};
use crate::arguments::Arguments;

const MAX_WORDS: usize = 1000;

/// A word may be NULL.
type Words = Vec<Option<String>>;

pub fn ngrams(call: &Call) -> Result<BoundAggregate> {
    call.count(3..=4)?;
    match constant_count(call, 1, 1)? {
        length @ ..=MAX_WORDS => bind(call, vec![None; length]),
        _ => Err(call.invalid(format!("a run has at most {MAX_WORDS} words"))),
    }
}

pub fn context_ngrams(call: &Call) -> Result<BoundAggregate> {
    call.count(3..=4)?;
    call.require(
        1,
        "an array of words",
        |ty| matches!(ty, HiveType::Array(word) if !word.is_complex()),
    )?;
    match call.constant(1, &HiveType::array(HiveType::String))? {
        Value::Array(words) if words.contains(&Value::Null) => {
            bind(call, words.iter().map(|word| word.as_str().map(str::to_owned)).collect())
        }
        _ => Err(call.invalid("the context needs a NULL, for the word to be found")),
    }
}

fn bind(call: &Call, context: Words) -> Result<BoundAggregate> {
    let words = HiveType::array(HiveType::String);
    let is_words = |ty: &HiveType| matches!(ty, HiveType::Array(word) if word.is_text());
    let mut parameters = call.types();
    parameters[0] = match call.ty(0) {
        ty if is_words(ty) => words.clone(),
        HiveType::Array(sentence) if is_words(sentence) => HiveType::array(words.clone()),
        _ => return Err(call.wrong_type(0, "an array of words, or an array of such arrays")),
    };
    let wanted = constant_count(call, 2, 1)?;
    if call.args.len() == 4 {
        constant_count(call, 3, 1)?;
    }
    let entry = [Field::new("ngram", words), Field::new("estfrequency", HiveType::Double)];
    let empty = Counts { context: context.into(), wanted, counts: HashMap::default(), bytes: 0 };
    Ok(bound(parameters, HiveType::array(HiveType::Struct(entry.into())), empty))
}

#[derive(Clone)]
struct Counts {
    /// The words that a run must have. Those in the gaps are counted.
    context: Arc<[Option<String>]>,
    wanted: usize,
    counts: HashMap<Words, u64>,
    bytes: usize,
}

impl Counts {
    fn count(&mut self, words: Words, times: u64) {
        let word_bytes =
            |word: &Option<String>| size_of_val(word) + word.as_ref().map_or(0, String::len);
        *self.counts.entry(words).or_insert_with_key(|words| {
            self.bytes += words.iter().map(word_bytes).sum::<usize>();
            0
        }) += times;
    }

    /// Takes words, or sentences of them.
    fn read(&mut self, text: &dyn Array) {
        if let Some(sentences) = text.as_list_opt::<i32>() {
            return sentences.iter().flatten().for_each(|sentence| self.read(&sentence));
        }
        let (words, context) = (decoded(text), self.context.clone());
        let words: Vec<_> = words.iter().collect();
        for run in words.windows(context.len()) {
            let places = || run.iter().zip(context.iter().map(Option::as_deref));
            if places().all(|(word, wanted)| wanted.is_none() || *word == wanted) {
                let gaps = places().filter(|(_, wanted)| wanted.is_none());
                self.count(gaps.map(|(word, _)| word.map(str::to_owned)).collect(), 1);
            }
        }
    }
}

impl Summary for Counts {
    fn add(&mut self, rows: &Rows, row: usize) -> Result<()> {
        self.read(&rows.args[0].as_list::<i32>().value(row));
        Ok(())
    }

    fn save(self) -> Result<Vec<u8>> {
        serde_json::to_vec(&Vec::from_iter(self.counts)).map_err(Error::internal)
    }

    fn merge(&mut self, saved: &[u8]) -> Result<()> {
        let counts: Vec<(Words, u64)> = serde_json::from_slice(saved).map_err(Error::internal)?;
        counts.into_iter().for_each(|(words, times)| self.count(words, times));
        Ok(())
    }

    fn result(self) -> Value {
        let mut counts = Vec::from_iter(self.counts);
        counts.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        counts.truncate(self.wanted);
        let entry = |(words, times): (Words, u64)| {
            let words = words.into_iter().map(|word| word.map_or(Value::Null, Value::string));
            Value::Struct(vec![Value::Array(words.collect()), Value::double(times as f64)])
        };
        if counts.is_empty() {
            Value::Null
        } else {
            Value::Array(counts.into_iter().map(entry).collect())
        }
    }

    fn memory(&self) -> usize {
        self.bytes + size_of::<(Words, u64)>() * self.counts.capacity()
    }
}
