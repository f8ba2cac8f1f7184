//! Searches short texts for ordinary patterns, several times as fast as the library's automata.
//!
//! An automaton takes a step for each byte, and needs further passes to find where the match starts
//! and what its groups took. This matcher finds the places where the pattern's first few bytes
//! stand, and there tries its [`Program`], which takes a literal or a run of a class 32 bytes at a
//! time. For `/(\d+)\?` in `http://a/b/12?c` that is one try, of four steps.
//!
//! Backtracking can take exponential time, so a search has steps in proportion to its text. When
//! they are used up it gives up, and the caller asks the library.

use std::ops::Range;

use regex_syntax::hir::Look;

use super::program::{Greed, Next, Program, Run, Step};
use crate::shortcuts::Shortcut;
use crate::simd::vectorized;
use crate::text::{ByteSet, Chunk, Padded, PaddedBuf};

const STEPS_FOR_ANY_TEXT: usize = 200;
const STEPS_FOR_EACH_BYTE: usize = 4;
/// A run of so many bytes counts as one more step.
const BYTES_IN_A_STEP: usize = 16;

/// The most bytes that must fit before a place is tried.
const TESTED_BYTES: usize = 4;

/// In place of the ends of a group that took no part.
const UNSET: usize = usize::MAX;

#[derive(Clone)]
pub struct Backtracker {
    program: Program,
    first: Next,
    /// The bytes that can come in each place after the first.
    later_bytes: Vec<ByteSet>,
    /// The first step that is not the start of a group.
    leading: usize,
    slots: usize,
    has_optional_groups: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The [`Scratch`] has the groups.
    Found,
    Missed,
    GaveUp,
}

/// A pattern whose matches can be found without a matcher.
#[derive(Clone)]
pub enum Simple {
    /// One ASCII character of a set.
    Byte(ByteSet),
    /// As many bytes of a set as there are, and at least one. It cuts no character.
    Bytes(ByteSet),
    /// It is not empty.
    Literal(PaddedBuf),
}

/// What a search works in, and leaves its groups in. It is kept from one search to the next.
#[derive(Clone, Default)]
pub struct Scratch {
    choices: Vec<Choice>,
    slots: Vec<usize>,
    steps_left: usize,
}

impl Scratch {
    /// What a group of the last match took, if it took part. Group 0 is the whole match.
    #[inline(always)]
    pub fn group(&self, number: usize) -> Option<Range<usize>> {
        let (start, end) = (self.slots[2 * number], self.slots[2 * number + 1]);
        (start != UNSET).then_some(start..end)
    }

    /// Takes the groups that another matcher found.
    #[inline]
    pub fn set_groups(&mut self, groups: impl Iterator<Item = Option<Range<usize>>>) {
        self.slots.clear();
        for Range { start, end } in groups.map(|group| group.unwrap_or(UNSET..UNSET)) {
            self.slots.extend([start, end]);
        }
    }

    #[inline(always)]
    fn spend(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }
}

/// What to do when the way that was taken fails.
#[derive(Clone, Copy)]
enum Choice {
    Resume {
        step: usize,
        at: usize,
    },
    /// The greedy run at `step` ended at `at`, and may end as early as `earliest`.
    Shorten {
        step: usize,
        at: usize,
        earliest: usize,
    },
    /// The lazy run at `step` ended at `at`.
    Lengthen {
        step: usize,
        at: usize,
    },
    Restore {
        slot: usize,
        at: usize,
    },
}

impl Backtracker {
    /// Takes what [`super::translate`] gives. Gives nothing for a pattern that is large, or that
    /// looks around, refers back or works by lines.
    pub fn new(translated: &str) -> Option<Self> {
        // This parser would misread a possessive repetition, and drop the groups of `{0}`.
        let is_misread = translated.contains("}+") || translated.contains("{0,0}");
        if is_misread || !Shortcut::SimplePatterns.is_on() {
            return None;
        }
        let pattern = regex_syntax::parse(translated).ok()?;
        let program = Program::new(&pattern)?;
        let is_optional = |step: &Step| matches!(step, Step::Save { is_optional: true, .. });
        let mut backtracker = Self {
            first: program.next_at(0),
            later_bytes: later_bytes(&program),
            leading: program.steps.iter().position(|step| !matches!(step, Step::Save { .. }))?,
            slots: 2 * (1 + pattern.properties().explicit_captures_len()),
            has_optional_groups: program.steps.iter().any(is_optional),
            program,
        };
        // Where the pattern starts with a literal, there are few places to try anyway.
        if let Step::Literal(_) | Step::Look(Look::Start) = backtracker.leading_step() {
            backtracker.program.required = None;
        }
        Some(backtracker)
    }

    /// How many groups there are, with the whole match.
    pub fn groups(&self) -> usize {
        self.slots / 2
    }

    pub fn simple(&self) -> Option<Simple> {
        let [only, Step::Match] = &self.program.steps[..] else { return None };
        match only {
            Step::Literal(text) if text.get().len() == 1 => Some(Simple::Byte(self.first.bytes)),
            Step::Literal(text) => Some(Simple::Literal(text.clone())),
            Step::One(class) if class.is_ascii() => Some(Simple::Byte(class.first_bytes)),
            Step::Run(run) if (run.least, run.most, run.greed) == (1, None, Greed::Greedy) => {
                run.class.is_decided_by_bytes.then_some(Simple::Bytes(run.class.sure_bytes))
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn leading_step(&self) -> &Step {
        &self.program.steps[self.leading]
    }

    /// Looks for the first match that starts at `from` or later. The text must be UTF-8.
    pub fn search(&self, text: Padded, from: usize, scratch: &mut Scratch) -> Outcome {
        if scratch.slots.len() < self.slots || self.has_optional_groups {
            scratch.slots.clear();
            scratch.slots.resize(self.slots, UNSET);
        }
        scratch.choices.clear();
        scratch.steps_left = STEPS_FOR_ANY_TEXT + STEPS_FOR_EACH_BYTE * (text.len() - from);
        vectorized(
            #[inline(always)]
            || self.try_each_start(text, from, scratch),
        )
    }

    #[inline(always)]
    fn try_each_start(&self, text: Padded, mut from: usize, scratch: &mut Scratch) -> Outcome {
        if let Some(literal) = &self.program.required
            && text.find(from, literal.get()).is_none()
        {
            return Outcome::Missed;
        }
        while let Some(start) = self.next_start(text, from) {
            if let Some(end) = self.try_at(text, start, scratch) {
                (scratch.slots[0], scratch.slots[1]) = (start, end);
                return Outcome::Found;
            }
            if scratch.steps_left == 0 {
                return Outcome::GaveUp;
            }
            if start == text.len() {
                break;
            }
            from = start + text.char_width(start);
            // From within a leading run, the same ends would be tried again.
            if let Step::Run(run) = self.leading_step()
                && run.most.is_none()
            {
                from = from.max(run.class.take_until(text, start, |_| 0));
            }
        }
        Outcome::Missed
    }

    #[inline(always)]
    fn next_start(&self, text: Padded, mut at: usize) -> Option<usize> {
        if let Step::Look(Look::Start) = self.leading_step() {
            return (at == 0).then_some(0);
        }
        if self.first.anywhere {
            return Some(at);
        }
        while at < text.len() {
            let mut starts = self.first.bytes.members(text.chunk(at));
            for (bytes, place) in self.later_bytes.iter().zip(at + 1..) {
                starts &= bytes.members(text.chunk(place));
            }
            starts &= Chunk::first(text.len() - at);
            if starts != 0 {
                return Some(at + starts.trailing_zeros() as usize);
            }
            at += Chunk::LEN;
        }
        self.first.at_end.then_some(text.len())
    }

    /// Where a match that starts at `at` ends. Gives nothing too if the steps are used up.
    #[inline(always)]
    fn try_at(&self, text: Padded, mut at: usize, scratch: &mut Scratch) -> Option<usize> {
        let mut step = 0;
        loop {
            scratch.steps_left = scratch.steps_left.checked_sub(1)?;
            let mut following = step + 1;
            let reached = match &self.program.steps[step] {
                Step::Literal(literal) => {
                    text.has_at(at, literal.get()).then_some(at + literal.get().len())
                }
                Step::One(class) => class.take_one(text, at),
                Step::Run(run) => take_run(run, step, text, at, scratch),
                Step::Fork { next, other } => {
                    match next.admits(text, at) {
                        true => scratch.choices.push(Choice::Resume { step: *other, at }),
                        false => following = *other,
                    }
                    Some(at)
                }
                Step::Jump(target) => {
                    following = *target;
                    Some(at)
                }
                &Step::Save { slot, is_optional } => {
                    if is_optional {
                        scratch.choices.push(Choice::Restore { slot, at: scratch.slots[slot] });
                    }
                    scratch.slots[slot] = at;
                    Some(at)
                }
                Step::Look(Look::Start) => (at == 0).then_some(at),
                Step::Look(Look::End) => (at == text.len()).then_some(at),
                Step::Look(look) => {
                    (is_word_boundary(text, at) == (*look == Look::WordUnicode)).then_some(at)
                }
                Step::Match => return Some(at),
            };
            (step, at) = match reached {
                Some(at) => (following, at),
                None => self.backtrack(text, scratch)?,
            };
        }
    }

    /// The step and the place with which the latest choice goes on.
    #[inline(always)]
    fn backtrack(&self, text: Padded, scratch: &mut Scratch) -> Option<(usize, usize)> {
        let run_at = |step: usize| match &self.program.steps[step] {
            Step::Run(run) => run,
            _ => unreachable!("only a run has a length"),
        };
        loop {
            match scratch.choices.pop()? {
                Choice::Resume { step, at } => return Some((step, at)),
                Choice::Restore { slot, at } => scratch.slots[slot] = at,
                Choice::Shorten { step, at, earliest } => {
                    let (next, bytes) = (&run_at(step).next, &text.bytes()[earliest..at]);
                    let found = bytes.iter().rposition(|&byte| match next.anywhere {
                        true => byte & 0xC0 != 0x80,
                        false => next.bytes.contains(byte),
                    });
                    scratch.spend((bytes.len() - found.unwrap_or(0)) / 2);
                    if let Some(at) = found.map(|found| earliest + found) {
                        scratch.choices.push(Choice::Shorten { step, at, earliest });
                        return Some((step + 1, at));
                    }
                }
                Choice::Lengthen { step, at } => {
                    let run = run_at(step);
                    if let Some(at) = run.class.take_one(text, at) {
                        return Some((step + 1, take_lazily(run, step, text, at, scratch)));
                    }
                }
            }
        }
    }
}

/// The sets after the first, until few places would pass in a text of some 64 different bytes.
fn later_bytes(program: &Program) -> Vec<ByteSet> {
    let mut chance = 1.0;
    let is_needed = |set: &ByteSet| {
        let before = chance;
        chance *= f64::from(set.count().min(64)) / 64.0;
        before > 0.001
    };
    program.leading_bytes(TESTED_BYTES).into_iter().take_while(is_needed).skip(1).collect()
}

#[inline(always)]
fn take_run(
    run: &Run,
    step: usize,
    text: Padded,
    at: usize,
    scratch: &mut Scratch,
) -> Option<usize> {
    let class = &run.class;
    let earliest = match run.least {
        0 => at,
        1 => class.take_one(text, at)?,
        least => Some(class.take_counted(text, at, least)).filter(|taken| taken.1 == least)?.0,
    };
    let end = match run.most {
        _ if run.greed == Greed::Lazy => {
            return Some(take_lazily(run, step, text, earliest, scratch));
        }
        None => class.take_until(text, earliest, |_| 0),
        Some(most) => class.take_counted(text, earliest, most - run.least).0,
    };
    scratch.spend((end - at) / BYTES_IN_A_STEP);
    if run.greed == Greed::Greedy {
        scratch.choices.push(Choice::Shorten { step, at: end, earliest });
    }
    Some(end)
}

/// Takes members up to the first place where what follows may match.
#[inline(always)]
fn take_lazily(run: &Run, step: usize, text: Padded, at: usize, scratch: &mut Scratch) -> usize {
    let end = match run.next.anywhere {
        true => at,
        false => run.class.take_until(
            text,
            at,
            #[inline(always)]
            |chunk| run.next.bytes.members(chunk),
        ),
    };
    scratch.spend((end - at) / BYTES_IN_A_STEP);
    scratch.choices.push(Choice::Lengthen { step, at: end });
    end
}

fn is_word_boundary(text: Padded, at: usize) -> bool {
    let is_word = |at: usize| match text.char_at(at) {
        c if c.is_ascii() => regex_syntax::is_word_byte(c as u8),
        c => regex_syntax::is_word_character(c),
    };
    text.char_before(at).is_some_and(is_word) != (at < text.len() && is_word(at))
}
