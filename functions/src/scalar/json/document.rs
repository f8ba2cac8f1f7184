//! Reads JSON as Hive's parser does, without building a tree: strings may hold control characters
//! and escape anything, and text after the value is ignored.

use std::borrow::Cow;

use skep_types::json::{Reader, Syntax, unescape};
use skep_types::lanes::{self, Lanes};
use skep_types::text::{write_double, write_json_string};

/// The text of one valid value.
#[derive(Clone, Copy)]
pub struct Json<'a>(&'a str);

fn reader(text: &str) -> Reader<'_> {
    Reader::new(text.as_bytes(), Syntax::Lenient)
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        Some(Self(&text[reader(text).value().ok()?]))
    }

    /// A value that a reader has checked.
    #[inline(always)]
    pub fn checked(text: &'a str) -> Self {
        Self(text)
    }

    /// Reads an object, and gives each of its members to `visit`, also if a later one is invalid.
    pub fn parse_object(text: &'a str, mut visit: impl FnMut(Cow<'a, str>, Self)) -> Option<()> {
        let read = reader(text).object(|reader, key| {
            visit(Self(&text[key]).unescaped(), Self(&text[reader.value()?]));
            Ok(())
        });
        read.ok()
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    /// The last value of a key, if `text` is an object that has it.
    pub fn member_of(text: &'a str, wanted: &str) -> Option<Self> {
        let mut found = None;
        Self::parse_object(text, |key, value| {
            found = if key == wanted { Some(value) } else { found }
        })?;
        found
    }

    pub fn member(self, wanted: &str) -> Option<Self> {
        Self::member_of(self.0, wanted)
    }

    /// Each key of an object once, in its first place and with its last value.
    pub fn members(self) -> Vec<(Cow<'a, str>, Self)> {
        const FEW: usize = 16;
        let (mut members, mut places) = (Vec::new(), foldhash::HashMap::default());
        Self::parse_object(self.0, |key, value| {
            let known = match members.iter().take(FEW).position(|(known, _)| *known == key) {
                None if members.len() >= FEW => {
                    Some(*places.entry(key.clone()).or_insert(members.len()))
                }
                known => known,
            };
            match known.and_then(|place| members.get_mut(place)) {
                Some(member) => *member = (key, value),
                None => members.push((key, value)),
            }
        });
        members
    }

    /// The elements of an array. Other values have none.
    pub fn elements(self) -> Vec<Self> {
        let mut elements = Vec::new();
        self.each_element(|element| elements.push(element));
        elements
    }

    pub fn element(self, index: usize) -> Option<Self> {
        let (mut found, mut at) = (None, 0);
        self.each_element(|element| {
            (found, at) = (if at == index { Some(element) } else { found }, at + 1);
        });
        found
    }

    pub fn each_element(self, mut visit: impl FnMut(Self)) {
        let _is_array =
            reader(self.0).array(|reader| reader.value().map(|at| visit(Self(&self.0[at]))));
    }

    /// A string's characters, or any other value written anew. Nothing for `null`.
    #[inline]
    pub fn text(self) -> Option<Cow<'a, str>> {
        match self.0.as_bytes()[0] {
            b'n' => None,
            b'"' => Some(self.unescaped()),
            _ if self.is_written_so() => Some(self.0.into()),
            _ => Some(written(|out| self.write(false, out)).into()),
        }
    }

    pub fn raw(self) -> &'a str {
        self.0
    }

    /// [`Self::is_canonical`] for any value. An array or object is if it has nothing but canonical
    /// members and their commas, and few names, none of them twice.
    fn is_written_so(self) -> bool {
        const FEW: usize = 16;
        let is_plain = |text: &str| !lanes::any(text.as_bytes(), Lanes::special_in_json);
        let (mut bytes, mut holds) = (1, true);
        match self.0.as_bytes()[0] {
            b'"' => return is_plain(&self.0[1..self.0.len() - 1]),
            b'[' => self.each_element(|element| {
                holds = holds && element.is_written_so();
                bytes += element.0.len() + ",".len();
            }),
            b'{' => {
                let (mut names, mut count) = ([""; FEW], 0);
                Self::parse_object(self.0, |name, value| match (name, holds && count < FEW) {
                    (Cow::Borrowed(name), true) => {
                        holds = is_plain(name)
                            && !names[..count].contains(&name)
                            && value.is_written_so();
                        (names[count], count) = (name, count + 1);
                        bytes += name.len() + value.0.len() + r#""":,"#.len();
                    }
                    _ => holds = false,
                });
            }
            _ => return self.is_canonical(),
        }
        holds && bytes.max("[]".len()) == self.0.len()
    }

    /// Whether a word or number is written as it was read. So are words and whole numbers. A double is if it
    /// has few digits and no needless zero, and is of a size that Java prints without an exponent.
    #[inline]
    fn is_canonical(self) -> bool {
        let magnitude = self.0.as_bytes().strip_prefix(b"-").unwrap_or(self.0.as_bytes());
        if !lanes::any(magnitude, |lanes| !lanes.between(b'0', b'9')) {
            return self.0 != "-0";
        }
        let whole = magnitude.iter().take_while(|byte| byte.is_ascii_digit()).count();
        match &magnitude[whole..] {
            [b't' | b'f' | b'n', ..] => true,
            [b'.', fraction @ ..] => {
                (whole <= 7 && whole + fraction.len() <= 15)
                    && (fraction.len() == 1 || !fraction.ends_with(b"0"))
                    && !magnitude.starts_with(b"0.000")
                    && fraction.iter().all(u8::is_ascii_digit)
            }
            _ => false,
        }
    }

    /// JSON has no infinite number, so inside an array or an object one becomes a string.
    fn write(self, is_nested: bool, out: &mut Vec<u8>) {
        match self.0.as_bytes()[0] {
            b'"' => write_string(&self.unescaped(), out),
            b'[' => write_array(&self.elements(), out),
            b'{' => write_list(*b"{}", self.members(), out, |(key, value), out| {
                write_string(&key, out);
                out.push(b':');
                value.write(true, out);
            }),
            _ if self.is_canonical() => out.extend(self.0.as_bytes()),
            _ if self.0 == "-0" => out.push(b'0'),
            _ => {
                let number: f64 = self.0.parse().unwrap_or_default();
                let quote = (is_nested && number.is_infinite()).then_some(b'"');
                out.extend(quote);
                write_double(number, out);
                out.extend(quote);
            }
        }
    }

    /// The characters of a string.
    #[inline]
    pub fn unescaped(self) -> Cow<'a, str> {
        let inside = &self.0[1..self.0.len() - 1];
        match lanes::any(inside.as_bytes(), |lanes| lanes.equal(b'\\')) {
            true => written(|out| unescape(inside.as_bytes(), out)).into(),
            false => inside.into(),
        }
    }
}

pub fn array_text(elements: &[Json]) -> String {
    written(|out| write_array(elements, out))
}

fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    write(&mut out);
    String::from_utf8(out).unwrap_or_default()
}

/// Here Hive writes an escape's digits in upper case, unlike when it prints a struct.
fn write_string(text: &str, out: &mut Vec<u8>) {
    let mut at = out.len();
    write_json_string(text.as_bytes(), out);
    while let Some(backslash) = memchr::memchr(b'\\', &out[at..]) {
        at += backslash + 2;
        if out[at - 1] == b'u' {
            out[at..at + 4].make_ascii_uppercase();
        }
    }
}

fn write_array(elements: &[Json], out: &mut Vec<u8>) {
    write_list(*b"[]", elements, out, |element, out| element.write(true, out));
}

fn write_list<T>(
    [open, close]: [u8; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    out.push(open);
    for (at, item) in items.into_iter().enumerate() {
        out.extend((at > 0).then_some(b','));
        write(item, out);
    }
    out.push(close);
}
