//! How a file separates and quotes its fields, and where its rows end.
//!
//! A line break may be inside quotes, so a block cannot be cut at any. But a quote that follows a
//! delimiter and precedes an ordinary character, as in `7,"Ng`, can only open a field. So the
//! quotes are followed from the last such place, and not from the start. In a malformed file that may
//! be wrong, and then the thread that splits the block finds the fault.

use memchr::{memchr_iter, memchr2, memrchr_iter, memrchr2};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Dialect {
    pub delimiter: u8,
    pub quote: Option<u8>,
    /// What may stand before a quote inside quotes, besides another.
    pub escape: Option<u8>,
    /// Blanks may stand before an opening quote, as in `a, "b"`.
    pub is_padded: bool,
}

impl Dialect {
    #[inline]
    pub fn ends_field(self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r'
    }

    /// How many blanks `bytes` start with.
    pub fn blanks<'a>(self, bytes: impl Iterator<Item = &'a u8>) -> usize {
        bytes.take_while(|byte| **byte == b' ' && self.delimiter != b' ').count()
    }

    /// Whether a quote at `at`, which is outside quotes, opens a field.
    fn opens(self, text: &[u8], at: usize) -> bool {
        let blanks = if self.is_padded { self.blanks(text[..at].iter().rev()) } else { 0 };
        text[..at - blanks].last().is_none_or(|before| self.ends_field(*before))
    }

    /// The quote that closes the one at `open`.
    pub fn closing(self, text: &[u8], open: usize) -> Option<usize> {
        let (quote, mut at) = (text[open], open + 1);
        loop {
            at += memchr2(quote, self.escape.unwrap_or(quote), text.get(at..)?)?;
            if text[at] == quote && text.get(at + 1) != Some(&quote) {
                return Some(at);
            }
            at += 2;
        }
    }

    /// Where the last whole row of `text` ends. The text starts with a row.
    pub fn last_row_end(self, text: &[u8]) -> Option<usize> {
        let mut text = &text[..=memrchr2(b'\n', b'\r', text)?];
        let Some(quote) = self.quote else { return Some(text.len()) };
        let is_ordinary = |byte: &u8| !self.ends_field(*byte) && ![quote, b' '].contains(byte);
        loop {
            let surely_opens = |at: &usize| {
                text[..*at].last().is_some_and(|before| self.ends_field(*before))
                    && text.get(at + 1).is_some_and(is_ordinary)
            };
            let from = memrchr_iter(quote, text).find(surely_opens).unwrap_or(0);
            match self.last_end_after(text, from, quote) {
                None if from > 0 => text = &text[..from],
                end => return end,
            }
        }
    }

    /// `at` is outside quotes.
    fn last_end_after(self, text: &[u8], mut at: usize, quote: u8) -> Option<usize> {
        let mut last = None;
        loop {
            let open = memchr_iter(quote, &text[at..])
                .map(|found| at + found)
                .find(|open| self.opens(text, *open));
            let outside = &text[at..open.unwrap_or(text.len())];
            last = memrchr2(b'\n', b'\r', outside).map(|end| at + end + 1).or(last);
            let Some(close) = open.and_then(|open| self.closing(text, open)) else { return last };
            at = close + 1;
        }
    }
}
