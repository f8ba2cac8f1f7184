//! Cuts JSON text into blocks of whole records, and walks the records of a block.
//!
//! No string holds a raw line break, and inside any value a comma stands between two objects. So
//! `}`, a line break and `{` can only be the end of a record. An array has no such place, and there
//! the brackets outside strings are counted, 64 bytes at a time.

use skep_store::StoredFile;
use skep_types::Result;
use skep_types::json::{Invalid, Problem, Reader, Syntax};
use skep_types::lanes::{self, prefix_xor};

use crate::inferred::input::{Block, Blocks, Input};
use crate::inferred::table::Table;
use crate::inferred::values::Misfit;

pub const SYNTAX: Syntax = Syntax::NotFinite;

const MARKDOWN_FENCE: &[u8] = b"```";

/// Why a walk stopped.
pub enum Stop {
    Invalid(Invalid),
    Misfit(Misfit),
}

impl From<Invalid> for Stop {
    fn from(invalid: Invalid) -> Self {
        Self::Invalid(invalid)
    }
}

#[derive(Clone)]
pub struct Records {
    pub input: Input,
    /// Whether they are the elements of an array, whose first bracket has been read.
    is_array: bool,
}

pub fn open(file: &StoredFile, table: &Table) -> Result<(Records, Blocks)> {
    let mut blocks = Input::text(file, &table.options).blocks(&table.context)?;
    blocks.skip_lines(table.options.skip.unwrap_or(0))?;
    blocks.input.clone().check_is_text(blocks.head(4096)?)?;
    let first = loop {
        let head = blocks.head(4096)?;
        let (blanks, first) =
            (head.len() - head.trim_ascii_start().len(), head.trim_ascii_start().first().copied());
        blocks.skip(blanks);
        if first.is_some() || blanks == 0 {
            break first;
        }
    };
    if !matches!(first, None | Some(b'[' | b'{')) {
        let (offset, input) = (blocks.offset, blocks.input.clone());
        let head = blocks.head(4096)?;
        let start = head.windows(2).position(|pair| matches!(pair, [b'\n' | b'\r', b'[' | b'{']));
        let remedy = match start {
            // No option would skip the line that closes it.
            Some(at) if memchr::memmem::find(&head[..at], MARKDOWN_FENCE).is_some() => {
                "The rows are in a Markdown fence: remove the lines around them".into()
            }
            Some(at) => {
                let lines = input.line(offset + at as u64 + 1) - 1;
                format!("The option (skip={lines}) starts below it")
            }
            None => "The option (format='lines') reads any text".into(),
        };
        return Err(input.fault(offset, format_args!("starts no JSON object or array. {remedy}")));
    }
    let records = Records { input: blocks.input.clone(), is_array: first == Some(b'[') };
    blocks.skip(usize::from(records.is_array));
    if records.is_array && blocks.head(1)?.is_empty() {
        return Err(records.input.fault(blocks.offset, "opens an array, and the file ends there"));
    }
    Ok((records, blocks))
}

impl Records {
    pub fn next(&self, blocks: &mut Blocks) -> Result<Option<Block>> {
        blocks.next(&|text| {
            (!self.is_array)
                .then(|| end_between_lines(text))
                .flatten()
                .or_else(|| end_by_depth(text))
        })
    }

    /// `record` must read one value. It gives false to stop. With `is_paged`, more arrays may follow the first.
    #[inline(always)]
    pub fn walk(
        &self,
        block: &Block,
        is_paged: bool,
        mut record: impl FnMut(&mut Reader) -> Result<bool, Stop>,
    ) -> Result<()> {
        self.input.check_encoding(&block.bytes, block.offset)?;
        let (bytes, mut at, mut is_inside) = (&block.bytes[..], 0, self.is_array);
        let invalid = |at, problem| Stop::Invalid(Invalid { at, problem });
        let stop = loop {
            match bytes.get(at) {
                None if is_inside && block.is_last => {
                    break invalid(bytes.trim_ascii_end().len(), Problem::Ends);
                }
                None => return Ok(()),
                Some(b' ' | b'\t' | b'\r' | b'\n' | b',') => at += 1,
                Some(b']') if is_inside => (at, is_inside) = (at + 1, false),
                Some(b'[') if self.is_array && !is_inside && is_paged => {
                    (at, is_inside) = (at + 1, true)
                }
                Some(_) if self.is_array && !is_inside => {
                    let problem = "goes on after the array of rows has ended. The option (format='lines') reads any text".into();
                    break Stop::Misfit(Misfit { at, problem });
                }
                Some(_) => {
                    let mut reader = Reader::within(bytes, at..bytes.len(), SYNTAX);
                    match record(&mut reader) {
                        Ok(true) => at = reader.position(),
                        Ok(false) => return Ok(()),
                        Err(stop) => break stop,
                    }
                }
            }
        };
        Err(self.failure(block, stop))
    }

    pub fn failure(&self, block: &Block, stop: Stop) -> skep_types::Error {
        match stop {
            Stop::Misfit(Misfit { at, problem }) => self.input.fault(block.offset + at as u64, problem),
            Stop::Invalid(Invalid { at, problem }) => self.input.fault(
                block.offset + at.min(block.bytes.trim_ascii_end().len()) as u64,
                format_args!("is not valid JSON: {problem}. Mend the file, or read its text with the option (format='lines')"),
            ),
        }
    }
}

fn end_between_lines(text: &[u8]) -> Option<usize> {
    memchr::memrchr_iter(b'\n', text).find(|&at| {
        let before = text[..at].trim_ascii_end();
        text.get(at + 1) == Some(&b'{') && before.ends_with(b"}")
    })
}

/// After the last bracket that closes all that `text` has opened.
fn end_by_depth(text: &[u8]) -> Option<usize> {
    let (mut depth, mut was_inside, mut is_escaped) = (0i64, 0u64, false);
    let mut stretches = Vec::with_capacity(text.len() / 64 + 1);
    skep_types::simd::vectorized(
        #[inline(always)]
        || {
            for start in (0..text.len()).step_by(64) {
                let stretch = lanes::Block::at(text, start);
                let mut escaped = u64::from(is_escaped);
                let mut backslashes = stretch.equal(b'\\') & !escaped;
                is_escaped = false;
                while backslashes != 0 {
                    let first = backslashes & backslashes.wrapping_neg();
                    (escaped, is_escaped) = (escaped | first << 1, first >> 63 == 1);
                    backslashes &= !(first | first << 1);
                }
                let inside = prefix_xor(stretch.equal(b'"') & !escaped) ^ was_inside;
                let opens = stretch.test(|lanes| lanes.equal(b'{') | lanes.equal(b'[')) & !inside;
                let closes = stretch.test(|lanes| lanes.equal(b'}') | lanes.equal(b']')) & !inside;
                depth += i64::from(opens.count_ones()) - i64::from(closes.count_ones());
                was_inside = (inside as i64 >> 63) as u64;
                stretches.push((opens, closes));
            }
        },
    );
    for (index, (opens, closes)) in stretches.into_iter().enumerate().rev() {
        let mut brackets = opens | closes;
        while let Some(bit) = brackets.checked_ilog2() {
            let closes = closes >> bit & 1 == 1;
            if closes && depth == 0 {
                return Some(64 * index + bit as usize + 1);
            }
            (depth, brackets) = (depth + if closes { 1 } else { -1 }, brackets ^ 1 << bit);
        }
    }
    None
}
