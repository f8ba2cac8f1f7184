//! `jdbc:hive2://host:port/database;session=values?hive=settings#hive=variables`.

use std::fmt;

use percent_encoding::percent_decode_str;

use crate::{Error, Result};

pub const EMBEDDED: &str = "jdbc:hive2://";
const DEFAULT_PORT: u16 = 10000;

/// It displays only as far as its database, since any later part may hold a password.
#[derive(Clone, Debug)]
pub struct Url {
    shown: String,
    /// In lower case. None in the embedded URL, and several for ZooKeeper.
    hosts: Vec<(String, Option<u16>)>,
    pub database: Option<String>,
    /// The server is told of these: `user`, `principal`, `transportMode` and so on.
    pub session: Vec<(String, String)>,
    pub settings: Vec<(String, String)>,
    pub variables: Vec<(String, String)>,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self> {
        let Some(rest) = text.strip_prefix(EMBEDDED) else {
            let is_name = |part: &&str| part.chars().all(|c| c.is_alphanumeric() || c == '_');
            let start: Vec<_> = text.split(':').take(2).take_while(is_name).collect();
            let start = if start.first() == Some(&"jdbc") {
                &start[..]
            } else {
                &start[..start.len().min(1)]
            };
            return Err(Error::semantic(format!(
                "No known driver to handle \"{}\"; a URL starts with {EMBEDDED}",
                start.join(":")
            )));
        };
        let (rest, variables) = rest.split_once('#').unwrap_or((rest, ""));
        let (rest, settings) = rest.split_once('?').unwrap_or((rest, ""));
        let (place, session) = rest.split_once(';').unwrap_or((rest, ""));
        let (hosts, database) = place.split_once('/').unwrap_or((place, ""));
        let hosts = hosts.split(',').filter(|_| !hosts.is_empty()).map(host).collect::<Option<_>>();
        let hosts = hosts.filter(|_| !database.contains(['@', '=', ':'])).ok_or_else(|| {
            Error::semantic(format!("Bad URL format; it must start {EMBEDDED}HOST:PORT/DATABASE"))
        })?;
        Ok(Self {
            shown: format!("{EMBEDDED}{place}"),
            hosts,
            database: Some(decoded(database)).filter(|name| !name.is_empty()),
            session: pairs(session),
            settings: pairs(settings),
            variables: pairs(variables),
        })
    }

    pub fn is_embedded(&self) -> bool {
        self.hosts.is_empty()
    }

    /// The URL of its first host alone.
    pub fn server(&self) -> String {
        let server = |(name, port): &(String, Option<u16>)| {
            format!("{EMBEDDED}{name}:{}", port.unwrap_or(DEFAULT_PORT))
        };
        self.hosts.first().map_or(EMBEDDED.into(), server)
    }

    /// If this is a mount's prefix that covers `url`: how many of a port and a database it names.
    pub fn covers(&self, url: &Self) -> Option<usize> {
        let (name, port) = self.hosts.first()?;
        let has_host = url.hosts.iter().any(|(other, own)| {
            other == name && port.is_none_or(|port| port == own.unwrap_or(DEFAULT_PORT))
        });
        let database = url.database.as_deref().unwrap_or("default");
        let has_database = self.database.as_ref().is_none_or(|d| d.eq_ignore_ascii_case(database));
        let named = usize::from(port.is_some()) + usize::from(self.database.is_some());
        (has_host && has_database).then_some(named)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.session.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// An IPv6 address is without its brackets.
    pub fn only_host(&self) -> Option<(&str, u16)> {
        let [(name, port)] = &self.hosts[..] else { return None };
        Some((name.trim_matches(['[', ']']), port.unwrap_or(DEFAULT_PORT)))
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

fn host(text: &str) -> Option<(String, Option<u16>)> {
    let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((name, port)) => (name, Some(port.parse().ok()?)),
        None => (text, None),
    };
    let others = if name.starts_with('[') { "[:.]" } else { ".-_" };
    let is_valid =
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || others.contains(c));
    is_valid.then(|| (name.to_lowercase(), port))
}

fn pairs(list: &str) -> Vec<(String, String)> {
    let pairs = list.split(';').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (decoded(name), decoded(value))).collect()
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}
