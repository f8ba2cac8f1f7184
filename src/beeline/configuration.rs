//! Beeline's files: its saved options, and those that say where to connect.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::preferences::Preferences;
use super::url::EMBEDDED;
use crate::{Error, Result, site};

fn own_folder() -> PathBuf {
    dirs::home_dir().unwrap_or_default().join(".beeline")
}

pub fn preferences_file() -> PathBuf {
    own_folder().join("beeline.properties")
}

/// What cannot be used is passed over, as in Beeline.
pub fn saved_preferences() -> Preferences {
    let mut preferences = Preferences::default();
    for (key, value) in properties(&preferences_file()).unwrap_or_default() {
        _ = key.strip_prefix("beeline.").map(|name| preferences.set(name, &value));
    }
    preferences
}

pub fn save(preferences: &Preferences) -> Result<()> {
    let mut text = String::new();
    for (name, value) in preferences.all() {
        let value = value.replace('\\', r"\\").replace('\t', r"\t").replace(' ', r"\ ");
        _ = writeln!(text, "beeline.{name}={value}");
    }
    let saved = fs::create_dir_all(own_folder()).and_then(|()| fs::write(preferences_file(), text));
    saved.map_err(|cause| Error::file("write", &preferences_file(), cause))
}

/// A file of Java's `Properties`, with each on one line.
fn properties(path: &Path) -> Result<Vec<(String, String)>> {
    let bytes = fs::read(path).map_err(|cause| Error::file("read", path, cause))?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.lines().map(str::trim_start).filter(|line| !line.starts_with(['#', '!']));
    let pairs = lines.filter_map(|line| line.split_once(['=', ':']));
    Ok(pairs.map(|(key, value)| (key.trim().into(), unescaped(value.trim_start()))).collect())
}

fn unescaped(value: &str) -> String {
    let mut characters = value.chars();
    let next = || match characters.next()? {
        '\\' => characters.next().map(|c| if c == 't' { '\t' } else { c }),
        c => Some(c),
    };
    std::iter::from_fn(next).collect()
}

pub fn url_in(property_file: &Path) -> Result<String> {
    let all = properties(property_file)?;
    let find = |endings: [&str; 2]| {
        all.iter()
            .find(|(key, _)| endings.iter().any(|end| key.ends_with(end)))
            .map(|(_, text)| &**text)
    };
    let url = find(["url", "ConnectionURL"])
        .ok_or_else(|| Error::file("use", property_file, "it has no url"))?;
    let login = [("user", "ConnectionUserName"), ("password", "ConnectionPassword")];
    let login = login.into_iter().filter_map(|(name, other)| Some((name, find([name, other])?)));
    let (place, rest) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
    Ok(format!("{place}{}{rest}", session_values(login)))
}

/// As they stand in a URL.
fn session_values<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    pairs
        .map(|(name, value)| format!(";{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)))
        .collect()
}

/// A name such as `prod` stands for the URL in `$BEELINE_URL_PROD`.
pub fn aliased(url: &str) -> String {
    let alias = (!url.contains(':')).then(|| format!("BEELINE_URL_{}", url.to_uppercase()));
    alias.and_then(|variable| std::env::var(variable).ok()).unwrap_or_else(|| url.into())
}

/// The URL of `beeline-site.xml` that has this name or is the default, or else that of
/// `beeline-hs2-connection.xml`.
pub fn site_url(name: Option<&str>) -> Result<Option<String>> {
    const PREFIX: &str = "beeline.hs2.jdbc.url.";
    let site = site_file("beeline-site.xml")?;
    let named = |name: &str| value(&site, &format!("{PREFIX}{name}"));
    if let Some(name) = name.or_else(|| named("default")) {
        let missing = || Error::semantic(format!("no beeline-site.xml has {PREFIX}{name}"));
        return named(name).map(|url| Some(url.into())).ok_or_else(missing);
    }
    let file = site_file("beeline-hs2-connection.xml")?;
    let part = |name: &str| value(&file, &format!("beeline.hs2.connection.{name}"));
    let list = |name: &str| part(name).unwrap_or_default().replace(", ", ";").replace(',', ";");
    let (hosts, database) = (part("hosts").unwrap_or("localhost"), part("defaultDB"));
    let (database, settings) = (database.unwrap_or_default(), list("hiveconf"));
    // The others say how to log in: `user`, `ssl`, `transportMode` and so on.
    let others = file
        .iter()
        .filter_map(|(key, value)| Some((key.strip_prefix("beeline.hs2.connection.")?, &**value)));
    let session = session_values(
        others.filter(|(name, _)| !["hosts", "defaultDB", "hiveconf", "hivevar"].contains(name)),
    );
    let url = format!("{EMBEDDED}{hosts}/{database}{session}?{settings}#{}", list("hivevar"));
    Ok((!file.is_empty()).then_some(url))
}

fn value<'a>(properties: &'a [(String, String)], key: &str) -> Option<&'a str> {
    properties.iter().rfind(|(own, _)| own == key).map(|(_, value)| value.as_str())
}

fn site_file(name: &str) -> Result<Vec<(String, String)>> {
    let folders = [Some(own_folder()), site::configuration_folder(), Some("/etc/hive/conf".into())];
    let mut files = folders.into_iter().flatten().map(|folder| folder.join(name));
    files.find(|file| file.exists()).map_or(Ok(Vec::new()), |file| site::properties(file, true))
}
