//! A compiled regular expression that searches, splits and replaces as Java does.

use std::ops::Range;
use std::sync::OnceLock;

use fancy_regex::{Captures, Regex, RegexBuilder};
use skep_types::{Error, Result, java_regex};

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

#[derive(Clone)]
pub struct JavaRegex {
    pattern: String,
    may_use_previous_match: bool,
    /// One for each `Variant`, compiled when it is first needed.
    compiled: [OnceLock<Result<Regex>>; 8],
}

impl JavaRegex {
    pub fn new(pattern: &str) -> Result<Self> {
        let regex = Self {
            pattern: pattern.into(),
            may_use_previous_match: pattern.contains(r"\G"),
            compiled: Default::default(),
        };
        regex.variant(Variant::default())?;
        Ok(regex)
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

    fn for_text(&self, text: &str, skips_start: bool) -> Result<&Regex> {
        let final_line_end = java_regex::has_final_line_end(text);
        self.variant(Variant { final_line_end, skips_start, is_long: text.len() > LONG_TEXT_BYTES })
    }

    fn failure(&self, problem: impl std::fmt::Display) -> Error {
        Error::execution(format!("regular expression '{:.80}': {problem}", self.pattern))
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.for_text(text, false)?.is_match(text).map_err(|error| self.failure(error))
    }

    /// If there is a match, what a group of the first one took, if it took part.
    pub fn extract<'a>(&self, text: &'a str, group: i32) -> Result<Option<Option<&'a str>>> {
        let found = self.for_text(text, false)?.captures(text);
        let Some(groups) = found.map_err(|error| self.failure(error))? else { return Ok(None) };
        match usize::try_from(group) {
            Ok(index) if index < groups.len() => Ok(Some(groups.get(index).map(|g| g.as_str()))),
            _ => Err(self.failure(format!("there is no group {group}"))),
        }
    }

    /// Each match, with whatever else `search` finds out about it. Unlike Rust, Java also finds an
    /// empty match right after another match.
    fn matches<T>(
        &self,
        text: &str,
        search: impl Fn(&Regex, usize) -> fancy_regex::Result<Option<(Range<usize>, T)>>,
    ) -> impl Iterator<Item = Result<(Range<usize>, T)>> {
        let mut from = Some((0, false));
        let mut next = move || {
            let Some((start, skips_start)) = from.take() else { return Ok(None) };
            let found = search(self.for_text(text, skips_start)?, start);
            let found = found.map_err(|error| self.failure(error))?;
            from = found.as_ref().and_then(|(place, _)| match place.is_empty() {
                false => Some((place.end, false)),
                // To the library `\G` is where a search starts, so that must stay at the match's end.
                true if self.may_use_previous_match => Some((place.end, true)),
                true => text[place.end..].chars().next().map(|c| (place.end + c.len_utf8(), false)),
            });
            Ok(found)
        };
        std::iter::from_fn(move || next().transpose())
    }

    fn places(&self, text: &str) -> impl Iterator<Item = Result<Range<usize>>> {
        let search = move |regex: &Regex, start| {
            Ok(regex.find_from_pos(text, start)?.map(|found| (found.range(), ())))
        };
        self.matches(text, search).map(|found| found.map(|(place, ())| place))
    }

    pub fn split<'a>(&self, text: &'a str, most_pieces: usize) -> Result<Vec<&'a str>> {
        let (mut pieces, mut start) = (Vec::new(), 0);
        // An empty match at the start makes no piece.
        let delimiters = self.places(text).filter(|found| *found != Ok(0..0));
        for found in delimiters.take(most_pieces - 1) {
            let found = found?;
            pieces.push(&text[start..found.start]);
            start = found.end;
        }
        pieces.push(&text[start..]);
        Ok(pieces)
    }

    pub fn replace(&self, text: &str, replacement: &str) -> Result<String> {
        let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
        let mut copy_up_to = |place: Range<usize>, out: &mut String| {
            out.push_str(&text[copied..place.start]);
            copied = place.end;
        };
        if replacement.contains(['$', '\\']) {
            let search = |regex: &Regex, start| {
                let groups = regex.captures_from_pos(text, start)?;
                Ok(groups.and_then(|groups| Some((groups.get(0)?.range(), groups))))
            };
            for found in self.matches(text, search) {
                let (place, groups) = found?;
                copy_up_to(place, &mut out);
                self.expand(&groups, replacement, &mut out)?;
            }
        } else {
            for place in self.places(text) {
                copy_up_to(place?, &mut out);
                out.push_str(replacement);
            }
        }
        Ok(out + &text[copied..])
    }

    /// Appends the replacement of one match.
    fn expand(&self, groups: &Captures<str>, replacement: &str, out: &mut String) -> Result<()> {
        let invalid = || {
            let rule = "$ must name one of its groups, and \\ must precede a character";
            self.failure(format!("in the replacement '{replacement:.80}', {rule}"))
        };
        let mut chars = replacement.chars().peekable();
        while let Some(c) = chars.next() {
            let group = match (c, if matches!(c, '$' | '\\') { chars.next() } else { Some(c) }) {
                ('$', Some('{')) => {
                    let name: String =
                        std::iter::from_fn(|| chars.next_if(|&c| c != '}')).collect();
                    let mut names = self.variant(Variant::default())?.capture_names();
                    chars.next().and(names.position(|known| known == Some(&name)))
                }
                ('$', Some(digit)) => digit.to_digit(10).map(|digit| {
                    // Further digits count while they still name a group.
                    let mut group = digit as usize;
                    while let Some(digit) = chars.peek().and_then(|c| c.to_digit(10))
                        && group * 10 + (digit as usize) < groups.len()
                    {
                        group = group * 10 + digit as usize;
                        chars.next();
                    }
                    group
                }),
                (_, literal) => {
                    out.push(literal.ok_or_else(invalid)?);
                    continue;
                }
            };
            let group = group.filter(|&group| group < groups.len()).ok_or_else(invalid)?;
            out.extend(groups.get(group).map(|found| found.as_str()));
        }
        Ok(())
    }
}
