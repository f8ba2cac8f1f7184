//! What matches one character: literals, escapes and classes.

use super::cursor::{Step, Translator};
use super::members::{
    AFTER_SURROGATES, FIRST_LOW_SURROGATE, FIRST_SURROGATE, LINE_ENDS, NOTHING, escaped, range,
};
use super::names;

enum Item {
    Character(u32),
    /// Several characters, as a class in brackets.
    Class(String),
}

impl Translator<'_> {
    /// Java ignores the case of ASCII letters only, unless told otherwise.
    fn ignoring_unicode_case(&self, class: String) -> String {
        if self.has('i') && (self.has('u') || self.has('U')) {
            format!("(?i:{class})")
        } else {
            class
        }
    }

    /// A range, with the other case of its ASCII letters if case is ignored.
    fn cased_range(&self, first: u32, last: u32) -> String {
        const CASE_BIT: u32 = 0x20;
        let mut members = range(first, last);
        for (a, z) in [('a', 'z'), ('A', 'Z')] {
            let (first, last) = (first.max(a.into()), last.min(z.into()));
            if self.has('i') && first <= last {
                members += &range(first ^ CASE_BIT, last ^ CASE_BIT);
            }
        }
        members
    }

    pub(super) fn literal(&self, code: u32) -> String {
        match char::from_u32(code) {
            None => format!("[{NOTHING}]"),
            Some(_) if self.has('i') => {
                self.ignoring_unicode_case(format!("[{}]", self.cased_range(code, code)))
            }
            Some(c) if c.is_ascii_alphanumeric() => c.into(),
            Some(_) => escaped(code),
        }
    }

    /// What follows a backslash outside a class.
    pub(super) fn escaped_atom(&mut self) -> Step<String> {
        Ok(match self.escape()? {
            Item::Character(code) => self.literal(code),
            Item::Class(class) => class,
        })
    }

    fn escape(&mut self) -> Step<Item> {
        let letter = self.rest.next().ok_or("it ends with a backslash")?;
        let members = match letter.to_ascii_lowercase() {
            'd' | 's' | 'w' if self.has('U') => format!(r"\{}", letter.to_ascii_lowercase()),
            'd' => "0-9".into(),
            's' => r"\x20\t-\r".into(),
            'w' => "a-zA-Z0-9_".into(),
            'h' => r"\t\x{180E}\p{Zs}".into(),
            'v' => format!(r"\x0B\f{LINE_ENDS}"),
            'p' => {
                let name =
                    if self.take('{') { self.until('}')? } else { self.take_while(1, |_| true) };
                let members = names::members(&name, self.has('U'));
                members.ok_or_else(|| format!("no class of characters is named {name:.40}"))?
            }
            _ => return self.escaped_character(letter).map(Item::Character),
        };
        let negation = if letter.is_uppercase() { "^" } else { "" };
        Ok(Item::Class(format!("[{negation}{members}]")))
    }

    fn escaped_character(&mut self, letter: char) -> Step<u32> {
        Ok(match letter {
            't' => 9,
            'n' => 10,
            'f' => 12,
            'r' => 13,
            'a' => 7,
            'e' => 27,
            'c' => u32::from(self.rest.next().ok_or("it ends with \\c")?) ^ 64,
            '0' => {
                let length = if self.peek().is_some_and(|c| c <= '3') { 3 } else { 2 };
                code(&self.take_while(length, |c| c.is_digit(8)), 8, 1)?
            }
            'x' if self.take('{') => code(&self.until('}')?, 16, 1)?,
            'x' => code(&self.take_while(2, |_| true), 16, 2)?,
            'u' => {
                let unit = code(&self.take_while(4, |_| true), 16, 4)?;
                let next: String = self.rest.clone().take(6).collect();
                match (unit, next.strip_prefix("\\u").map(|low| code(low, 16, 4))) {
                    (
                        FIRST_SURROGATE..FIRST_LOW_SURROGATE,
                        Some(Ok(low @ FIRST_LOW_SURROGATE..AFTER_SURROGATES)),
                    ) => {
                        self.rest.nth(5);
                        0x10000 + ((unit - FIRST_SURROGATE) << 10) + (low - FIRST_LOW_SURROGATE)
                    }
                    _ => unit,
                }
            }
            c if c.is_ascii_alphanumeric() => return Err(format!("\\{c} is no escape").into()),
            c => c.into(),
        })
    }

    /// What follows a `[` outside a class.
    pub(super) fn whole_class(&mut self) -> Step<String> {
        let class = self.nested(Self::class)?;
        Ok(self.ignoring_unicode_case(class))
    }

    fn class(&mut self) -> Step<String> {
        let negation = if self.rest.next_if_eq(&'^').is_some() { "^" } else { "" };
        // What `&&` intersects. Java skips an empty side.
        let (mut sides, mut members) = (Vec::new(), String::new());
        loop {
            match self.next_if(|_| true).ok_or("a [ is not closed")? {
                ']' if !(members.is_empty() && sides.is_empty()) => break,
                '[' => members += &self.nested(Self::class)?,
                '&' if self.take('&') => {
                    sides.extend(Some(std::mem::take(&mut members)).filter(|side| !side.is_empty()))
                }
                c => match self.class_item(c)? {
                    Item::Class(class) => members += &class,
                    Item::Character(first) => members += &self.range_from(first)?,
                },
            }
        }
        sides.extend(Some(members).filter(|side| !side.is_empty()));
        Ok(format!("[{negation}{}]", sides.join("&&")))
    }

    fn class_item(&mut self, c: char) -> Step<Item> {
        if c == '\\' { self.escape() } else { Ok(Item::Character(c.into())) }
    }

    /// A character of a class, and the end of its range if it starts one.
    fn range_from(&mut self, first: u32) -> Step<String> {
        let mut last = first;
        if self.peek() == Some('-')
            && let Some(c) = self.rest.clone().nth(1).filter(|c| !"[]".contains(*c))
        {
            self.rest.nth(1);
            last = match self.class_item(c)? {
                Item::Character(last) if last >= first => last,
                _ => return Err("a range must end at a later character".into()),
            };
        }
        Ok(self.cased_range(first, last))
    }
}

fn code(digits: &str, radix: u32, fewest_digits: usize) -> Step<u32> {
    let code = u32::from_str_radix(digits, radix).ok();
    let code = code.filter(|&code| digits.len() >= fewest_digits && code <= char::MAX.into());
    Ok(code.ok_or("an escape's digits name no character")?)
}
