//! A Java regular expression in the hands of the fancy-regex crate, which takes every pattern.

use std::sync::OnceLock;

use fancy_regex::{Regex, RegexBuilder};
use skep_types::java_regex::{self, Scratch};
use skep_types::{Error, Result};

/// How often one search may backtrack. It cannot be cancelled, so a short text gets a limit that
/// takes under a second. In a long one, merely trying each place counts as many steps.
const MOST_STEPS: usize = 5_000_000;
const MOST_STEPS_IN_LONG_TEXT: usize = 100_000_000;
const LONG_TEXT_BYTES: usize = 1000;

/// What a search needs beyond the usual translation of its pattern.
#[derive(Clone, Copy, Default)]
struct Variant {
    final_line_end: bool,
    /// No match may start where the search does.
    skips_start: bool,
    is_long: bool,
}

impl Variant {
    fn number(self) -> usize {
        usize::from(self.final_line_end)
            | usize::from(self.skips_start) << 1
            | usize::from(self.is_long) << 2
    }
}

/// What a search must find out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Whether,
    Place,
    Groups,
}

#[derive(Clone)]
pub struct Library {
    pattern: String,
    /// One for each `Variant`, compiled when it is first needed.
    compiled: Box<[OnceLock<Result<Regex>>; 8]>,
}

impl Library {
    pub fn new(pattern: &str) -> Self {
        Self { pattern: pattern.into(), compiled: Default::default() }
    }

    pub fn usual(&self) -> Result<&Regex> {
        self.variant(Variant::default())
    }

    fn variant(&self, variant: Variant) -> Result<&Regex> {
        let slot = &self.compiled[variant.number()];
        slot.get_or_init(|| self.compile(variant)).as_ref().map_err(Error::clone)
    }

    fn compile(&self, variant: Variant) -> Result<Regex> {
        let mut translated = java_regex::translate(&self.pattern, variant.final_line_end)?;
        if variant.skips_start {
            translated = format!(r"(?!\G)(?:{translated})");
        }
        let steps = if variant.is_long { MOST_STEPS_IN_LONG_TEXT } else { MOST_STEPS };
        let built = RegexBuilder::new(&translated).backtrack_limit(steps).build();
        built.map_err(|error| match error {
            // The position would be one in the translation.
            fancy_regex::Error::ParseError(_, problem) => {
                java_regex::invalid(&self.pattern, problem)
            }
            error => java_regex::invalid(&self.pattern, error),
        })
    }

    pub fn failure(&self, problem: impl std::fmt::Display) -> Error {
        Error::execution(format!("regular expression '{:.80}': {problem}", self.pattern))
    }

    /// Whether there is a match from `from` on. What else is wanted is left in `scratch`.
    pub fn search(
        &self,
        text: &str,
        from: usize,
        skips_start: bool,
        wanted: Wanted,
        scratch: &mut Scratch,
    ) -> Result<bool> {
        let (final_line_end, is_long) =
            (java_regex::has_final_line_end(text), text.len() > LONG_TEXT_BYTES);
        let regex = self.variant(Variant { final_line_end, skips_start, is_long })?;
        let is_found = match wanted {
            Wanted::Whether if from == 0 => regex.is_match(text),
            Wanted::Whether | Wanted::Place => regex.find_from_pos(text, from).map(|found| {
                found.map(|place| scratch.set_groups([Some(place.range())].into_iter())).is_some()
            }),
            Wanted::Groups => regex.captures_from_pos(text, from).map(|found| {
                let groups = found.iter().flat_map(|groups| groups.iter());
                scratch.set_groups(groups.map(|group| Some(group?.range())));
                found.is_some()
            }),
        };
        is_found.map_err(|error| self.failure(error))
    }
}
