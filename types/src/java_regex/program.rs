//! Compiles a pattern into the steps that the backtracker takes.
//!
//! `a(b|\d+)` becomes `Literal(a) Save(2) Fork Literal(b) Jump Run(\d) Save(3) Match`. Each step
//! that has a choice is told which bytes can come next, so most choices are made at once, and never
//! have to be taken back.

use regex_syntax::hir::{Class, Hir, HirKind, Look, Repetition};

use super::char_class::CharClass;
use crate::text::{ByteSet, Padded, PaddedBuf};

/// A larger pattern, such as a long list of words, is better left to an automaton.
const MOST_STEPS: usize = 160;

#[derive(Clone)]
pub enum Step {
    Literal(PaddedBuf),
    One(CharClass),
    Run(Box<Run>),
    /// Goes on with the next step if `next` admits the place, and on failure with `other`.
    Fork {
        next: Next,
        other: usize,
    },
    Jump(usize),
    /// Notes the place as an end of a group, which not every match may pass.
    Save {
        slot: usize,
        is_optional: bool,
    },
    Look(Look),
    Match,
}

/// A repeated class.
#[derive(Clone)]
pub struct Run {
    pub class: CharClass,
    pub least: usize,
    pub most: Option<usize>,
    pub greed: Greed,
    pub next: Next,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Greed {
    /// Giving back a character cannot help.
    Possessive,
    Greedy,
    /// Only for a run without a `most`.
    Lazy,
}

/// The places at which the steps from some step on may match.
#[derive(Clone, Copy)]
pub struct Next {
    pub bytes: ByteSet,
    pub at_end: bool,
    pub anywhere: bool,
}

impl Next {
    fn nowhere() -> Self {
        Self { bytes: ByteSet::new([]), at_end: false, anywhere: false }
    }

    /// Inside a character, the answer means nothing.
    #[inline(always)]
    pub fn admits(&self, text: Padded, at: usize) -> bool {
        self.anywhere || text.get(at).map_or(self.at_end, |byte| self.bytes.contains(byte))
    }
}

#[derive(Clone, Default)]
pub struct Program {
    pub steps: Vec<Step>,
    /// The longest literal that every match holds.
    pub required: Option<PaddedBuf>,
}

impl Program {
    pub fn new(pattern: &Hir) -> Option<Self> {
        let mut program = Self::default();
        program.add(pattern, false)?;
        program.steps.push(Step::Match);
        for at in 0..program.steps.len() - 1 {
            let following = program.next_at(at + 1);
            match &mut program.steps[at] {
                Step::Fork { next, .. } => *next = following,
                Step::Run(run) => {
                    run.next = following;
                    let is_parted =
                        !following.anywhere && !following.bytes.overlaps(&run.class.first_bytes);
                    if is_parted || run.most == Some(run.least) {
                        run.greed = Greed::Possessive;
                    }
                }
                _ => {}
            }
        }
        Some(program)
    }

    fn push(&mut self, step: Step) -> Option<usize> {
        self.steps.push(step);
        (self.steps.len() <= MOST_STEPS).then(|| self.steps.len() - 1)
    }

    fn push_fork(&mut self) -> Option<usize> {
        self.push(Step::Fork { next: Next::nowhere(), other: 0 })
    }

    /// Makes a fork or a jump lead to the step that is added next.
    fn lead_here(&mut self, from: usize) {
        let here = self.steps.len();
        if let Step::Fork { other: target, .. } | Step::Jump(target) = &mut self.steps[from] {
            *target = here;
        }
    }

    fn add(&mut self, pattern: &Hir, is_optional: bool) -> Option<()> {
        match pattern.kind() {
            HirKind::Empty => {}
            HirKind::Literal(literal) => {
                let text = PaddedBuf::new(&literal.0);
                let longest = self.required.as_ref().map_or(0, |known| known.get().len());
                if !is_optional && literal.0.len() > longest {
                    self.required = Some(text.clone());
                }
                self.push(Step::Literal(text))?;
            }
            HirKind::Class(Class::Unicode(class)) => {
                self.push(Step::One(CharClass::new(class)))?;
            }
            &HirKind::Look(
                look @ (Look::Start | Look::End | Look::WordUnicode | Look::WordUnicodeNegate),
            ) => {
                self.push(Step::Look(look))?;
            }
            HirKind::Class(_) | HirKind::Look(_) => return None,
            HirKind::Capture(group) => {
                let slot = 2 * group.index as usize;
                self.push(Step::Save { slot, is_optional })?;
                self.add(&group.sub, is_optional)?;
                self.push(Step::Save { slot: slot + 1, is_optional })?;
            }
            HirKind::Concat(parts) => {
                parts.iter().try_for_each(|part| self.add(part, is_optional))?
            }
            HirKind::Alternation(choices) => {
                let (last, others) = choices.split_last()?;
                let mut exits = Vec::new();
                for choice in others {
                    let fork = self.push_fork()?;
                    self.add(choice, true)?;
                    exits.push(self.push(Step::Jump(0))?);
                    self.lead_here(fork);
                }
                self.add(last, true)?;
                exits.into_iter().for_each(|exit| self.lead_here(exit));
            }
            HirKind::Repetition(repetition) => self.repeat(repetition, is_optional)?,
        }
        Some(())
    }

    fn repeat(&mut self, repetition: &Repetition, is_optional: bool) -> Option<()> {
        let Repetition { min, max, greedy, sub } = repetition;
        if let Some(class) = as_class(sub).filter(|_| *greedy || max.is_none()) {
            let (least, most) = (*min as usize, max.map(|most| most as usize));
            let greed = if *greedy { Greed::Greedy } else { Greed::Lazy };
            let run = Run { class, least, most, greed, next: Next::nowhere() };
            return self.push(Step::Run(run.into())).map(drop);
        }
        if sub.properties().minimum_len()? == 0 && *max != Some(1) {
            return None;
        }
        (0..*min).try_for_each(|_| self.add(sub, is_optional))?;
        let mut exits = Vec::new();
        for _ in 0..max.map_or(1, |most| most - min) {
            let fork = self.push_fork()?;
            exits.push(if *greedy { fork } else { self.push(Step::Jump(0))? });
            if !greedy {
                self.lead_here(fork);
            }
            self.add(sub, true)?;
            if max.is_none() {
                self.push(Step::Jump(fork))?;
            }
        }
        exits.into_iter().for_each(|exit| self.lead_here(exit));
        Some(())
    }

    /// The steps from `start` on that can be the first to take a character or to end the match.
    fn first_steps(&self, start: usize) -> Vec<usize> {
        let (mut pending, mut seen, mut first) = (vec![start], [false; MOST_STEPS + 1], Vec::new());
        while let Some(at) = pending.pop() {
            match &self.steps[at] {
                _ if std::mem::replace(&mut seen[at], true) => {}
                Step::Fork { other, .. } => pending.extend([at + 1, *other]),
                Step::Jump(target) => pending.push(*target),
                Step::Run(run) if run.least == 0 => {
                    first.push(at);
                    pending.push(at + 1);
                }
                Step::Look(Look::End) => first.push(at),
                Step::Save { .. } | Step::Look(_) => pending.push(at + 1),
                _ => first.push(at),
            }
        }
        first
    }

    pub fn next_at(&self, start: usize) -> Next {
        let mut next = Next::nowhere();
        for at in self.first_steps(start) {
            match &self.steps[at] {
                Step::Literal(text) => next.bytes.add(&ByteSet::new(text.get().get(0))),
                Step::One(class) => next.bytes.add(&class.first_bytes),
                Step::Run(run) => next.bytes.add(&run.class.first_bytes),
                Step::Look(_) => next.at_end = true,
                _ => next.anywhere = true,
            }
        }
        next
    }

    /// The bytes that a match can have in each of its first places, as far as every match has those.
    pub fn leading_bytes(&self, most: usize) -> Vec<ByteSet> {
        let begun = |start| self.first_steps(start).into_iter().map(|step| (step, 0));
        // The steps that can take the next byte, each with how many it has taken.
        let (mut sets, mut ways) = (Vec::new(), Vec::from_iter(begun(0)));
        while sets.len() < most && !ways.is_empty() {
            let (mut bytes, mut next, mut all_are_bytes) = (ByteSet::new([]), Vec::new(), true);
            for (at, taken) in ways {
                let (own, is_byte, least, most) = match &self.steps[at] {
                    Step::Literal(text) => {
                        let length = text.get().len();
                        (ByteSet::new(text.get().get(taken)), true, length, Some(length))
                    }
                    Step::One(class) => (class.first_bytes, class.is_ascii(), 1, Some(1)),
                    Step::Run(run) => {
                        (run.class.first_bytes, run.class.is_ascii(), run.least, run.most)
                    }
                    _ => return sets,
                };
                bytes.add(&own);
                all_are_bytes &= is_byte;
                next.extend(most.is_none_or(|most| taken + 1 < most).then_some((at, taken + 1)));
                next.extend(begun(at + 1).filter(|_| taken + 1 >= least));
            }
            sets.push(bytes);
            next.sort_unstable();
            next.dedup();
            ways = if all_are_bytes { next } else { Vec::new() };
        }
        sets
    }
}

/// The class of a pattern that is one character long.
fn as_class(pattern: &Hir) -> Option<CharClass> {
    use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};
    match pattern.kind() {
        HirKind::Class(Class::Unicode(class)) => Some(CharClass::new(class)),
        HirKind::Literal(literal) => {
            let only: char = str::from_utf8(&literal.0).ok()?.parse().ok()?;
            Some(CharClass::new(&ClassUnicode::new([ClassUnicodeRange::new(only, only)])))
        }
        _ => None,
    }
}
