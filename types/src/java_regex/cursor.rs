//! The state of a translation, and how it takes the characters of a pattern.

use std::iter::Peekable;
use std::str::Chars;

/// Of groups and classes.
const DEEPEST: usize = 50;

pub type Step<T = ()> = Result<T, std::borrow::Cow<'static, str>>;

pub struct Translator<'a> {
    pub rest: Peekable<Chars<'a>>,
    /// The letters of the flags in force.
    pub flags: String,
    pub depth: usize,
    /// The capturing groups opened so far, and those of the whole pattern.
    pub groups: u32,
    pub all_groups: u32,
    pub final_line_end: bool,
}

impl Translator<'_> {
    pub fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    /// The next character, after the blanks and comments that the flag `x` allows.
    pub fn peek(&mut self) -> Option<char> {
        while self.has('x')
            && let Some(c) = self.rest.next_if(|c| " \t\n\x0B\x0C\r#".contains(*c))
        {
            while self.rest.next_if(|next| c == '#' && !"\n\r".contains(*next)).is_some() {}
        }
        self.rest.peek().copied()
    }

    pub fn next_if(&mut self, accepts: impl Fn(char) -> bool) -> Option<char> {
        self.peek().filter(|&c| accepts(c)).and_then(|_| self.rest.next())
    }

    pub fn take(&mut self, expected: char) -> bool {
        self.next_if(|c| c == expected).is_some()
    }

    pub fn take_while(&mut self, limit: usize, accepts: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.next_if(&accepts)).take(limit).collect()
    }

    /// Takes what comes before `end`, and then `end`.
    pub fn until(&mut self, end: char) -> Step<String> {
        let text = self.take_while(usize::MAX, |c| c != end);
        if self.take(end) { Ok(text) } else { Err(format!("a {end} is missing").into()) }
    }

    pub fn nested<T>(&mut self, inner: fn(&mut Self) -> Step<T>) -> Step<T> {
        if self.depth == DEEPEST {
            return Err(format!("brackets nest more than {DEEPEST} deep").into());
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }
}
