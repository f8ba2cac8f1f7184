//! Keeps secrets out of what is printed or saved, which ends up in logs. [`skep_types::secrets`] has
//! the rule. This applies it to scripts, and follows the session's secrets into any other text.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use skep_parser::{ScriptStatement, TokenClass, classify, parse_command, split_script};
use skep_types::secrets::{is_hidden, is_placeholder, secrets_in};
use skep_types::settings::Settings;
use skep_types::{Host, Properties};

use crate::configuration::Configuration;
use crate::variables::Substituted;

const HIDDEN: &str = "***";

/// The start of a SET, up to its value. The `=`, or else the word SET, may be missing or mistyped.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"['"`]?((?:(?:hivevar|hiveconf|metaconf|system|env):)?[\w.-]+)['"`]?"#;
    let pattern = format!(r"(?i-u)\bset\s+{name}(?:\s*[=:]\s*|\s+)|\A(?:[a-z]+\s+)?{name}\s*=\s*");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// The secrets that are known at one statement.
#[derive(Default)]
pub(crate) struct Secrets {
    /// In lower case, as names are in messages.
    values: Vec<String>,
    /// The bytes of the statement, after substitution, that are secrets.
    places: Vec<Range<usize>>,
    settings: Arc<Settings>,
}

impl Secrets {
    pub fn new(configuration: &Configuration, statement: &Substituted) -> Self {
        let mut secrets = Self { settings: configuration.settings.clone(), ..Self::default() };
        for (name, value) in configuration.everything() {
            let parts = secrets.parts_of(&name, &value).into_iter().map(|part| &value[part]);
            secrets.values.extend(parts.filter(|part| is_distinctive(part)).map(String::from));
        }
        let text = &statement.text;
        secrets.places = secrets.spelled(text);
        let taken_in = statement
            .values()
            .filter(|(name, value)| is_hidden(name, &text[value.clone()], &configuration.settings));
        secrets.places.extend(taken_in.map(|(_, value)| value));
        let own = secrets.places.iter().map(|place| &text[place.clone()]);
        secrets.values.extend(own.filter(|own| own.len() >= 4).map(String::from));
        secrets.values.iter_mut().for_each(|value| value.make_ascii_lowercase());
        secrets
    }

    /// An error may quote a mere piece of a secret, such as the word at which parsing stopped.
    pub fn note_quoted(&mut self, statement: &str, span: &Range<usize>) {
        if self.places.iter().any(|place| place.start <= span.start && span.end <= place.end) {
            let piece = statement.get(span.clone()).filter(|piece| piece.len() > 1);
            self.values.extend(piece.map(str::to_ascii_lowercase));
        }
    }

    /// A message or a value, without its secrets.
    pub fn scrub(&self, text: &str) -> String {
        replaced(text, [secrets_in(text), self.known_in(text)].concat(), |_| HIDDEN.into())
    }

    /// HiveQL, without its secrets.
    pub fn scrub_script(&self, script: &str) -> String {
        replaced(script, [self.spelled(script), self.known_in(script)].concat(), |_| HIDDEN.into())
    }

    /// HiveQL with a `*` for each byte of a secret but its line ends, so that places in it hold.
    pub fn mask_script(&self, script: &str) -> String {
        let stars =
            |secret: &str| secret.bytes().map(|b| if b == b'\n' { '\n' } else { '*' }).collect();
        replaced(script, [self.spelled(script), self.known_in(script)].concat(), stars)
    }

    pub fn scrub_properties(&self, properties: &mut Properties) {
        for (key, value) in properties {
            *value = if self.hides(key, value) { HIDDEN.into() } else { self.scrub(value) };
        }
    }

    /// Whether the whole value is a secret.
    pub fn hides(&self, name: &str, value: &str) -> bool {
        !value.is_empty() && is_hidden(name, value, &self.settings)
    }

    fn parts_of(&self, name: &str, value: &str) -> Vec<Range<usize>> {
        let whole = self.hides(name, value).then_some(0..value.len());
        secrets_in(value).into_iter().chain(whole).collect()
    }

    fn known_in(&self, text: &str) -> Vec<Range<usize>> {
        let text = text.to_ascii_lowercase();
        let is_letter = |c: char| c.is_ascii_alphabetic();
        let found = self.values.iter().flat_map(|value| text.match_indices(value));
        let found = found.map(|(start, value)| start..start + value.len());
        // The password `postgres` is not in the word `postgresql`.
        let is_part_of_word = |found: &Range<usize>| {
            found.len() < 12
                && text[found.clone()].chars().all(is_letter)
                && (text[..found.start].ends_with(is_letter)
                    || text[found.end..].starts_with(is_letter))
        };
        found.filter(|found| !is_part_of_word(found)).collect()
    }

    /// The secrets that a script spells out, in its comments too.
    fn spelled(&self, script: &str) -> Vec<Range<usize>> {
        let (mut found, mut done) = (Vec::new(), 0);
        for statement in split_script(script) {
            let follows_secret = || found.iter().any(|secret: &Range<usize>| secret.end == done);
            if is_cut_off(&statement, done) && follows_secret() {
                found.push(statement.span.clone());
            }
            found.extend(moved(self.in_sql(&script[done..statement.span.start]), done));
            let text = statement.text;
            // Quotes are not needed in a command, or in what was meant for one.
            let is_sql = parse_command(text).is_none() && starts_with_keyword(text);
            let bare = if is_sql { in_urls(text) } else { secrets_in(text) };
            let inside = bare.into_iter().chain(self.in_sql(text)).chain(self.assigned(text));
            found.extend(moved(inside, statement.span.start));
            done = statement.span.end;
        }
        found.extend(moved(self.in_sql(&script[done..]), done));
        found
    }

    /// The secrets that `text` sets. A SET inside it, where a `;` is missing, ends with its line.
    fn assigned(&self, text: &str) -> Vec<Range<usize>> {
        let secret = |found: regex::bytes::Captures| {
            let name = &text[found.get(1).or(found.get(2))?.range()];
            let Range { start, end } = found.get_match().range();
            let value = if start == 0 { &text[end..] } else { text[end..].lines().next()? };
            (self.hides(name, value) && !is_placeholder(value)).then_some(end..end + value.len())
        };
        ASSIGNMENT.captures_iter(text.as_bytes()).filter_map(secret).collect()
    }

    fn in_sql(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        // The two tokens before this one, and the depth in a cipher's call with whether its key began.
        let (mut before, mut cipher) = (["", ""], None::<(usize, bool)>);
        for (class, span) in classify(text) {
            let token = &text[span.clone()];
            match (class, token) {
                (TokenClass::Comment, _) => {
                    let inside = secrets_in(token).into_iter().chain(self.assigned(token));
                    found.extend(moved(inside, span.start));
                    continue;
                }
                (TokenClass::Plain, _) if token.trim().is_empty() => continue,
                (TokenClass::String, _) => {
                    let value = unquoted(token);
                    let is_key = matches!(cipher, Some((_, true))) || self.is_paired(before, value);
                    let whole = (is_key && !is_placeholder(value)).then_some(0..value.len());
                    found.extend(moved(secrets_in(value).into_iter().chain(whole), span.start + 1));
                }
                (_, "(") => {
                    let ciphers = ["aes_encrypt", "aes_decrypt"];
                    let starts = ciphers.iter().any(|name| before[1].eq_ignore_ascii_case(name));
                    cipher = cipher
                        .map(|(depth, key)| (depth + 1, key))
                        .or(starts.then_some((0, false)));
                }
                (_, ")") => {
                    cipher = cipher.and_then(|(depth, key)| Some((depth.checked_sub(1)?, key)))
                }
                (_, ",") => cipher = cipher.map(|(depth, key)| (depth, key || depth == 0)),
                _ => {}
            }
            before = [before[1], token];
        }
        found
    }

    /// Whether a string is a secret property's value, or is compared with a column of passwords.
    fn is_paired(&self, before: [&str; 2], value: &str) -> bool {
        match before {
            [name, "=" | ":"] | [_, name] if name.starts_with(['\'', '"']) => {
                self.hides(unquoted(name), value)
            }
            [name, "="] => name.to_ascii_lowercase().contains("passw") && self.hides(name, value),
            _ => false,
        }
    }
}

/// A message without the secrets that it, the host's variables or a command's arguments spell out.
pub fn scrubbed(message: &str, arguments: &[String], host: Host) -> String {
    let arguments = arguments.iter().map(|word| format!("SET {word};\n"));
    let arguments = Substituted::unchanged(&arguments.collect::<String>());
    let configuration = Configuration { host: host.into(), ..Configuration::default() };
    Secrets::new(&configuration, &arguments).scrub(message)
}

/// A script without the secrets that it spells out.
pub fn scrubbed_script(script: &str) -> String {
    Secrets::default().scrub_script(script)
}

/// Whether a script spells out a secret.
pub(crate) fn is_in(script: &str) -> bool {
    !Secrets::default().spelled(script).is_empty()
}

/// Whether `statement` is no statement, but the rest of a secret that has a `;` in it.
pub(crate) fn is_rest_of_secret(script: &str, statement: &ScriptStatement) -> bool {
    let ScriptStatement { span, .. } = statement;
    script[..span.start].ends_with(';')
        && is_cut_off(statement, span.start - 1)
        && Secrets::default().spelled(&script[..span.end]).contains(span)
}

/// Whether something that cannot run directly follows the `;` at `semicolon`.
fn is_cut_off(statement: &ScriptStatement, semicolon: usize) -> bool {
    let ScriptStatement { text, span, .. } = statement;
    span.start == semicolon + 1
        && !(starts_with_keyword(text)
            || text.starts_with(['(', '$'])
            || parse_command(text).is_some())
}

fn starts_with_keyword(text: &str) -> bool {
    classify(text).next().is_some_and(|(class, _)| class == TokenClass::Keyword)
}

fn in_urls(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    for word in text.split_inclusive(char::is_whitespace) {
        if word.contains("://") {
            found.extend(moved(secrets_in(word), start));
        }
        start += word.len();
    }
    found
}

/// Whether a value is unlike the words of other texts, from which it can then be taken out.
fn is_distinctive(value: &str) -> bool {
    let shortest = if value.chars().all(|c| c.is_ascii_alphabetic()) { 8 } else { 6 };
    value.len() >= shortest && !value.eq_ignore_ascii_case("password") && !is_placeholder(value)
}

/// A string's token without its quotes, of which the second may be missing.
fn unquoted(token: &str) -> &str {
    let (quote, rest) = token.split_at(1);
    rest.strip_suffix(quote).unwrap_or(rest)
}

fn moved(
    ranges: impl IntoIterator<Item = Range<usize>>,
    by: usize,
) -> impl Iterator<Item = Range<usize>> {
    ranges.into_iter().map(move |range| range.start + by..range.end + by)
}

fn replaced(text: &str, mut secrets: Vec<Range<usize>>, with: fn(&str) -> String) -> String {
    secrets.sort_by_key(|secret| secret.start);
    secrets.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        kept.end = if touches { kept.end.max(next.end) } else { kept.end };
        touches
    });
    let (mut result, mut copied) = (String::new(), 0);
    for secret in secrets {
        result += &text[copied..secret.start];
        copied = secret.end;
        result += &with(&text[secret]);
    }
    result + &text[copied..]
}
