//! Reads documents that are shaped like earlier ones, without parsing what lies between values.
//!
//! `{"a":{"b":1},"c":"x"}` is the gap `{"a":{"b":`, a value, the gap `},"c":`, a value, and the gap
//! `}`. The documents of a column mostly have the same gaps, so those that a full parser has passed
//! are kept as an automaton. Its states are the members, here `a.b` and `c`, and a gap leads from
//! one to the next with a single comparison. The elements of an array are states too. Since a state
//! says which objects and arrays are open, any way through the automaton is valid JSON, though no
//! document may have taken it before.

use std::ops::Range;

use skep_types::json::{Reader, Syntax};
use skep_types::lanes::{self, Lanes};
use skep_types::text::Padded;

/// A longer gap is a chain of several.
const GAP_BYTES: usize = 16;
const MOST_GAPS: usize = 4096;
/// From one state.
const MOST_ALTERNATIVES: usize = 16;

/// A place in the list of gaps. The first is never filled, and so stands for none.
type Link = u16;

/// What is known of a member that is wanted, in one document. Places are zero if there is none.
#[derive(Clone, Copy, Default)]
pub struct Note {
    /// Where it last began as an object or array that was entered.
    pub opened: u32,
    /// Its last value that was not entered.
    pub start: u32,
    pub end: u32,
    /// That value is its own text, but for its quotes.
    pub is_verbatim: bool,
}

impl Note {
    #[inline(always)]
    pub fn set_value(&mut self, value: Range<usize>, is_verbatim: bool) {
        (self.start, self.end, self.is_verbatim) =
            (value.start as u32, value.end as u32, is_verbatim);
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Then {
    #[default]
    MoreGap,
    Value,
    End,
}

/// What it means to have passed a gap. Notes are given by their number.
#[derive(Clone, Copy, Default)]
pub struct Arrival {
    pub then: Then,
    pub state: u16,
    /// The note of the outermost object or array that the gap opens, and that of the value after it.
    pub opened: u16,
    pub value: u16,
    /// How many objects and arrays are open.
    pub depth: u8,
}

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Gap {
    text: [u8; GAP_BYTES],
    length: u8,
    /// The gap to try if this one is not there.
    otherwise: Link,
    arrival: Arrival,
}

/// Each state has the number of its first gap, which is empty until one is added.
#[derive(Clone)]
pub struct Shapes {
    gaps: Vec<Gap>,
}

impl Shapes {
    pub const START: u16 = 1;

    pub fn new() -> Self {
        Self { gaps: vec![Gap::default(); 2] }
    }

    pub fn new_state(&mut self) -> Option<u16> {
        (self.gaps.len() < MOST_GAPS).then(|| {
            self.gaps.push(Gap::default());
            (self.gaps.len() - 1) as u16
        })
    }

    /// Gives nothing if there is no room.
    pub fn add(&mut self, mut state: u16, text: &[u8], arrival: Arrival) -> Option<()> {
        let mut parts = text.chunks(GAP_BYTES).peekable();
        while let Some(part) = parts.next() {
            let is_last = parts.peek().is_none();
            let place =
                self.place_for(state, part, if is_last { arrival.then } else { Then::MoreGap })?;
            if self.gaps[place].length == 0 {
                let arrival = match is_last {
                    true => arrival,
                    false => Arrival { state: self.new_state()?, ..Arrival::default() },
                };
                self.gaps[place] = Gap {
                    text: lanes::padded(part, 0),
                    length: part.len() as u8,
                    otherwise: 0,
                    arrival,
                };
            }
            state = self.gaps[place].arrival.state;
        }
        Some(())
    }

    /// Where this gap from a state is, or an empty place for it.
    fn place_for(&mut self, state: u16, text: &[u8], then: Then) -> Option<usize> {
        let mut place = usize::from(state);
        for _ in 0..MOST_ALTERNATIVES {
            let gap = self.gaps[place];
            if gap.length == 0 || (&gap.text[..gap.length.into()], gap.arrival.then) == (text, then)
            {
                return Some(place);
            }
            if gap.otherwise == 0 {
                self.gaps[place].otherwise = self.new_state()?;
            }
            place = self.gaps[place].otherwise.into();
        }
        None
    }

    /// Gives nothing if the document takes an unknown way, or is invalid.
    #[inline(always)]
    pub fn read(&self, text: Padded, notes: &mut [Note]) -> Option<()> {
        let (room, mut at, mut link) = (text.room(), 0, Self::START);
        loop {
            let bytes = Lanes::load(room.get(at..)?.first_chunk()?);
            let mut gap = &self.gaps[usize::from(link)];
            // An empty gap never passes, since its length less one is the largest.
            while (!bytes.same_as(Lanes::load(&gap.text)).mask()).trailing_zeros()
                <= u32::from(gap.length).wrapping_sub(1)
            {
                gap = self.gaps.get(usize::from(gap.otherwise)).filter(|_| gap.otherwise != 0)?;
            }
            let Arrival { then, state, opened, value, depth } = gap.arrival;
            (at, link) = (at + usize::from(gap.length), state);
            match then {
                Then::Value if at < text.len() => {
                    let (end, is_verbatim) =
                        match short_value(text, at).or_else(|| flat_array(text, at)) {
                            Some(value) => value,
                            None => {
                                let Range { start, end } = any_value(text, at, depth)?;
                                at = start;
                                (end, false)
                            }
                        };
                    notes[usize::from(opened)].opened = at as u32;
                    notes[usize::from(value)].set_value(at..end, is_verbatim);
                    at = end;
                }
                Then::MoreGap => {}
                _ => return (then == Then::End && at <= text.len()).then_some(()),
            }
        }
    }
}

/// Where a word, an ordinary number or a string without escapes ends, and whether it is verbatim.
/// That may be past the document's end, after which no gap is taken.
#[inline(always)]
fn short_value(text: Padded, at: usize) -> Option<(usize, bool)> {
    let bytes: &[u8; 16] = text.room().get(at..)?.first_chunk()?;
    match bytes[0] {
        b'"' => {
            let stops = |lanes: Lanes| lanes.equal(b'"') | lanes.equal(b'\\');
            let stop = text.position(at + 1, |chunk| chunk.test(stops))?;
            (text.get(stop)? == b'"').then_some((stop + 1, true))
        }
        first @ b'0'..=b'9' => {
            let others = !Lanes::load(bytes).between(b'0', b'9').mask();
            let whole = others.trailing_zeros() as usize;
            let next = *bytes.get(whole).filter(|_| first != b'0' || whole == 1)?;
            if next != b'.' {
                return (next | 0x20 != b'e').then_some((at + whole, true));
            }
            let end = (others & (others - 1)).trailing_zeros() as usize;
            (end > whole + 1 && *bytes.get(end)? | 0x20 != b'e').then_some((at + end, false))
        }
        _ => {
            let is_false = bytes.starts_with(b"false");
            let is_truth = is_false | bytes.starts_with(b"true");
            (is_truth | bytes.starts_with(b"null"))
                .then_some((at + 4 + usize::from(is_false), is_truth))
        }
    }
}

/// [`short_value`] for an array of such values, without blanks.
#[inline(always)]
fn flat_array(text: Padded, mut at: usize) -> Option<(usize, bool)> {
    let mut before = b'[';
    while text.get(at)? == before {
        (at, before) = (short_value(text, at + 1)?.0, b',');
    }
    (before == b',' && text.get(at)? == b']').then_some((at + 1, false))
}

#[inline(never)]
fn any_value(text: Padded, at: usize, depth: u8) -> Option<Range<usize>> {
    Reader::within(text.room(), at..text.len(), Syntax::Lenient).at_depth(depth.into()).value().ok()
}
