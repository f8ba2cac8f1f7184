//! Takes URLs apart as `java.net.URL` does.

use std::net::Ipv6Addr;

use skep_types::function::{BoundScalar, Call};
use skep_types::simd::vectorized;
use skep_types::text::{Chars, Chunk, PaddedBuf};
use skep_types::{HiveType, Result};

use super::pattern::matcher::JavaRegex;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Compiled, collect_sharing};
use crate::typed_function;

pub const FUNCTIONS: &[Declaration] = &[scalar(
    &["parse_url"],
    "parse_url(url, part [, key])",
    "A URL's PROTOCOL, AUTHORITY, USERINFO, HOST, FILE, PATH, QUERY or REF, or the value of one \
     key of its QUERY. The key is a regular expression.",
    ("parse_url('https://example.org/a?q=bee', 'QUERY', 'q')", "bee"),
    parse_url,
)];

fn parse_url(call: &Call) -> Result<BoundScalar> {
    let mut keys = Compiled::new(call, 2, QueryKey::new)?;
    typed_function!(
        call,
        HiveType::String,
        |args, rows, urls: Chars, parts: &str, names: Option<&str>| {
            vectorized(
                #[inline(always)]
                || {
                    collect_sharing(
                        Some(urls.texts()),
                        args,
                        rows,
                        #[inline(always)]
                        |row| match (Url::parse(urls.chars(row)), &names) {
                            (Some(url), None) => Ok(url.part(parts.value(row))),
                            (Some(url), Some(names)) if parts.value(row) == "QUERY" => {
                                keys.of(names.value(row))?.value(&url)
                            }
                            _ => Ok(None),
                        },
                    )
                },
            )
        }
    )
}

/// Java refuses a URL with any other protocol.
const PROTOCOLS: [&str; 7] = ["http", "https", "ftp", "file", "jar", "mailto", "netdoc"];

pub struct Url<'a> {
    protocol: &'static str,
    authority: Option<Chars<'a>>,
    user_info: Option<Chars<'a>>,
    host: Chars<'a>,
    /// The path and the query.
    file: Chars<'a>,
    reference: Option<Chars<'a>>,
}

/// What comes before the first `byte`, and what comes after it if there is one.
#[inline(always)]
fn cut(text: Chars, byte: u8) -> (Chars, Option<Chars>) {
    match text.find_byte(0, byte) {
        Some(at) => (text.before(at), Some(text.after(at + 1))),
        None => (text, None),
    }
}

/// The protocol, and what follows its colon.
#[inline(always)]
fn take_protocol(text: Chars<'_>) -> Option<(&'static str, Chars<'_>)> {
    let bytes = text.bytes();
    let text = text.before(bytes.iter().rposition(|&byte| byte > b' ')? + 1);
    if let [b'h', b't', b't', b'p', fifth, sixth, ..] = *text.bytes() {
        let is_secure = fifth == b's';
        if [fifth, sixth][usize::from(is_secure)] == b':' {
            return Some((
                PROTOCOLS[usize::from(is_secure)],
                text.after(5 + usize::from(is_secure)),
            ));
        }
    }
    let (mut protocol, mut rest) =
        cut(text.after(bytes.iter().position(|&byte| byte > b' ')?), b':');
    if protocol.as_str().eq_ignore_ascii_case("url") {
        (protocol, rest) = cut(rest?, b':');
    }
    let known = PROTOCOLS.into_iter().find(|known| known.eq_ignore_ascii_case(protocol.as_str()));
    known.zip(rest)
}

impl<'a> Url<'a> {
    #[inline(always)]
    pub fn parse(text: Chars<'a>) -> Option<Self> {
        let (protocol, rest) = take_protocol(text)?;
        let (file, reference) = cut(rest, b'#');
        let host = file.before(0);
        let mut url = Self { protocol, authority: None, user_info: None, host, file, reference };
        match protocol {
            "mailto" => return (!file.is_empty()).then_some(Self { reference: None, ..url }),
            "jar" if !file.as_str().contains("!/") => return None,
            _ => {}
        }
        if file.as_str().starts_with("//") && !file.as_str().starts_with("////") {
            let end = file.position(2, |chunk| chunk.equal(b'/') | chunk.equal(b'?'));
            let authority = file.slice(2..end.unwrap_or(file.len()));
            (url.authority, url.file) = (Some(authority), file.after(2 + authority.len()));
            let is_special = |chunk: Chunk| {
                chunk.test(|l| l.equal(b'@') | l.equal(b':') | l.equal(b'[') | l.between(0, 0x1F))
            };
            (url.user_info, url.host) = match authority.position(0, is_special) {
                None => (None, authority),
                Some(_) => user_and_host(authority)?,
            };
        }
        Some(url)
    }

    #[inline(always)]
    pub fn part(&self, name: &str) -> Option<Chars<'a>> {
        match name {
            "PROTOCOL" => Some(Chars::new(self.protocol)),
            "AUTHORITY" => self.authority,
            "USERINFO" => self.user_info,
            "HOST" => Some(self.host),
            "FILE" => Some(self.file),
            "PATH" => Some(cut(self.file, b'?').0),
            "QUERY" => cut(self.file, b'?').1,
            "REF" => self.reference,
            _ => None,
        }
    }
}

/// Gives nothing if the host or the port is invalid.
fn user_and_host(authority: Chars) -> Option<(Option<Chars>, Chars)> {
    let (user_info, address) = match cut(authority, b'@') {
        (_, Some(address)) if address.as_str().contains('@') => (None, address.before(0)),
        (user_info, Some(address)) => (Some(user_info), address),
        (address, None) => (None, address),
    };
    let text = address.as_str();
    let host_end = match text.starts_with('[') {
        true => text.find(']').filter(|&end| is_ipv6(&text[1..end]))? + 1,
        false => cut(address, b':').0.len(),
    };
    if !matches!(&text[host_end..], "" | ":") {
        text[host_end..].strip_prefix(':')?.parse::<i32>().ok().filter(|&port| port >= -1)?;
    }
    let host = address.before(host_end);
    host.position(0, |chunk| chunk.between(0, 0x1F)).is_none().then_some((user_info, host))
}

fn is_ipv6(address: &str) -> bool {
    address.split_once('%').map_or(address, |(address, _zone)| address).parse::<Ipv6Addr>().is_ok()
}

/// Hive puts a key into a regular expression as it is, so `a.b` also finds `a_b`.
#[derive(Clone)]
pub enum QueryKey {
    /// A key in which no character has a meaning, between `&` and `=`.
    Word(PaddedBuf),
    Pattern(Box<JavaRegex>),
}

impl QueryKey {
    pub fn new(key: &str) -> Result<Self> {
        Ok(match key.chars().all(|c| c.is_alphanumeric() || "_-%".contains(c)) {
            true => Self::Word(PaddedBuf::new(format!("&{key}=").as_bytes())),
            false => Self::Pattern(JavaRegex::new(&format!("(&|^){key}=([^&]*)"))?.into()),
        })
    }

    /// The key's first value in a URL's query, not decoded.
    #[inline(always)]
    pub fn value<'a>(&mut self, url: &Url<'a>) -> Result<Option<Chars<'a>>> {
        let Some(query) = url.part("QUERY") else { return Ok(None) };
        Ok(match self {
            Self::Word(key) => {
                let key = key.get();
                let start = match query.has_at(0, key.after(1)) {
                    true => Some(key.len() - 1),
                    false => query.find(0, key).map(|at| at + key.len()),
                };
                start.map(|start| cut(query.after(start), b'&').0)
            }
            Self::Pattern(regex) => regex.extract(query, 2)?.flatten(),
        })
    }
}
