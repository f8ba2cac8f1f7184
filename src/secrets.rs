//! Keeps credentials out of what is printed or saved, which ends up in logs.

use std::env;
use std::sync::LazyLock;

use regex::Regex;
use skep_types::settings::Settings;

/// What the names of credentials contain.
const WORDS: &[&str] = &[
    "password",
    "passwd",
    "secret",
    "token",
    "credential",
    "access.key",
    "account.key",
    "encryption.key",
];

/// A shorter value could be part of any text.
const SHORTEST_KNOWN: usize = 8;

/// A credential's assignment, or the password of `s3a://key:password@bucket`.
static WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
    let (part, words) = ("[a-z0-9_.:-]*", WORDS.join("|"));
    let assigned = format!(r#"(?:set\s+|fs\.|aws_){part}(?:{words}){part}['"]?\s*=\s*([^;\n]+)"#);
    Regex::new(&format!(r#"(?i)(?-u:\b)(?:{assigned}|s3[an]?://[^:/\s'"]+:([^@\s'"]+)@)"#))
        .expect("the pattern is valid")
});

pub(crate) fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    !name.starts_with("hivevar:") && WORDS.iter().chain(&["_key"]).any(|word| name.contains(word))
}

/// `text` with a `*` for each byte of the credentials that it spells out, so that offsets hold.
pub fn masked(text: &str) -> String {
    let mut masked = text.to_owned();
    for value in WRITTEN.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2))) {
        masked.replace_range(value.range(), &"*".repeat(value.len()));
    }
    masked
}

/// Also masks the stores' secrets themselves, which a variable can carry into any text.
pub(crate) fn scrubbed(text: &str, settings: &Settings) -> String {
    let is_secret = |key: &str| {
        key.starts_with("fs.") && ["secret", "session.token"].iter().any(|word| key.contains(word))
    };
    let set = settings.0.iter().filter(|(key, _)| is_secret(&key.to_ascii_lowercase()));
    let inherited = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].into_iter().flat_map(env::var);
    set.map(|(_, value)| value.clone())
        .chain(inherited)
        .filter(|secret| secret.len() >= SHORTEST_KNOWN)
        .fold(masked(text), |text, secret| text.replace(&secret, "***"))
}
