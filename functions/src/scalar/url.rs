//! Takes URLs apart as `java.net.URL` does.

use std::net::Ipv6Addr;

use skep_types::Result;

use super::pattern::matcher::JavaRegex;
use crate::declaration::{Declaration, scalar};
use crate::kernel::Compiled;
use crate::row_function;

pub const FUNCTIONS: &[Declaration] = &[scalar(
    &["parse_url"],
    "parse_url(url, part [, key])",
    "A URL's PROTOCOL, AUTHORITY, USERINFO, HOST, FILE, PATH, QUERY or REF, or the value of one \
     key of its QUERY. The key is a regular expression.",
    ("parse_url('https://example.org/a?q=bee', 'QUERY', 'q')", "bee"),
    |call| {
        let mut keys = Compiled::new(call, 2, QueryKey::new)?;
        row_function!(call, |url: &str, part: &str, key: Option<&str>| -> Result<Option<&str>> {
            match (Url::parse(url), key) {
                (Some(url), None) => Ok(url.part(part)),
                (Some(url), Some(key)) if part == "QUERY" => {
                    keys.with(key, |key| key.value(&url))?
                }
                _ => Ok(None),
            }
        })
    },
)];

/// Java refuses a URL with any other protocol.
const PROTOCOLS: [&str; 7] = ["http", "https", "ftp", "file", "jar", "mailto", "netdoc"];

pub struct Url<'a> {
    protocol: &'static str,
    authority: Option<&'a str>,
    user_info: Option<&'a str>,
    host: &'a str,
    /// The path and the query.
    file: &'a str,
    reference: Option<&'a str>,
}

impl<'a> Url<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (mut protocol, mut rest) = text.trim_matches(|c| c <= ' ').split_once(':')?;
        if protocol.eq_ignore_ascii_case("url") {
            (protocol, rest) = rest.split_once(':')?;
        }
        let protocol = PROTOCOLS.into_iter().find(|known| known.eq_ignore_ascii_case(protocol))?;
        let (rest, reference) = rest.split_once('#').map_or((rest, None), |(a, b)| (a, Some(b)));
        let mut url =
            Self { protocol, authority: None, user_info: None, host: "", file: rest, reference };
        match protocol {
            "mailto" => return (!rest.is_empty()).then_some(Self { reference: None, ..url }),
            "jar" if !rest.contains("!/") => return None,
            _ => {}
        }
        if let Some(rest) = rest.strip_prefix("//").filter(|rest| !rest.starts_with("//")) {
            let (authority, file) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
            (url.authority, url.file) = (Some(authority), file);
            let address;
            (url.user_info, address) = match authority.split_once('@') {
                Some((_, address)) if address.contains('@') => (None, ""),
                Some((user_info, address)) => (Some(user_info), address),
                None => (None, authority),
            };
            let host_end = match address.starts_with('[') {
                true => address.find(']').filter(|&end| is_ipv6(&address[1..end]))? + 1,
                false => address.find(':').unwrap_or(address.len()),
            };
            url.host =
                Some(&address[..host_end]).filter(|host| !host.bytes().any(|byte| byte < b' '))?;
            if !matches!(&address[host_end..], "" | ":") {
                address[host_end..]
                    .strip_prefix(':')?
                    .parse::<i32>()
                    .ok()
                    .filter(|&port| port >= -1)?;
            }
        }
        Some(url)
    }

    pub fn part(&self, name: &str) -> Option<&'a str> {
        match name {
            "PROTOCOL" => Some(self.protocol),
            "AUTHORITY" => self.authority,
            "USERINFO" => self.user_info,
            "HOST" => Some(self.host),
            "FILE" => Some(self.file),
            "PATH" => self.file.split('?').next(),
            "QUERY" => self.file.split_once('?').map(|(_, query)| query),
            "REF" => self.reference,
            _ => None,
        }
    }
}

fn is_ipv6(address: &str) -> bool {
    address.split_once('%').map_or(address, |(address, _zone)| address).parse::<Ipv6Addr>().is_ok()
}

/// Hive puts a key into a regular expression as it is, so `a.b` also finds `a_b`.
#[derive(Clone)]
pub enum QueryKey {
    /// A key in which no character has a meaning.
    Word(String),
    Pattern(Box<JavaRegex>),
}

impl QueryKey {
    pub fn new(key: &str) -> Result<Self> {
        Ok(match key.chars().all(|c| c.is_alphanumeric() || "_-%".contains(c)) {
            true => Self::Word(key.into()),
            false => Self::Pattern(JavaRegex::new(&format!("(&|^){key}=([^&]*)"))?.into()),
        })
    }

    /// The key's first value in a URL's query, not decoded.
    pub fn value<'a>(&self, url: &Url<'a>) -> Result<Option<&'a str>> {
        let Some(query) = url.part("QUERY") else { return Ok(None) };
        Ok(match self {
            Self::Word(key) => {
                query.split('&').find_map(|pair| pair.strip_prefix(key.as_str())?.strip_prefix('='))
            }
            Self::Pattern(regex) => regex.extract(query, 2)?.flatten(),
        })
    }
}
