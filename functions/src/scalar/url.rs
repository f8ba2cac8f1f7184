//! Takes URLs apart as `java.net.URL` does.

use std::net::Ipv6Addr;

use arrow::array::ArrayRef;
use skep_types::function::{BoundScalar, Call};
use skep_types::simd::vectorized;
use skep_types::text::{Chars, Chunk, PaddedBuf, Strings, TextBuilder};
use skep_types::{Datum, HiveType, Result};

use super::pattern::matcher::JavaRegex;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Compiled, collect_sharing, nulls};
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
    let part =
        call.args.get(1).and_then(|part| part.constant.as_ref()?.as_str()).and_then(Part::named);
    typed_function!(
        call,
        HiveType::String,
        |args, rows, urls: Chars, parts: &str, names: Option<&str>| {
            match (part, keys.constant()) {
                (Some(part), _) if names.is_none() => {
                    return of_each(
                        &urls,
                        args,
                        rows,
                        #[inline(always)]
                        |url| Ok(url.get(part)),
                    );
                }
                (Some(Part::Query), Some(key @ QueryKey::Word(_))) => {
                    return of_each(
                        &urls,
                        args,
                        rows,
                        #[inline(always)]
                        |url| key.value(url),
                    );
                }
                _ => {}
            }
            collect_sharing(Some(urls.texts()), args, rows, |row| {
                match (Url::parse(urls.chars(row)), &names) {
                    (Some(url), None) => Ok(url.part(parts.value(row))),
                    (Some(url), Some(names)) if parts.value(row) == "QUERY" => {
                        keys.of(names.value(row))?.value(&url)
                    }
                    _ => Ok(None),
                }
            })
        }
    )
}

/// The same part of each URL.
fn of_each(
    urls: &Strings,
    args: &[Datum],
    rows: usize,
    mut part: impl for<'a> FnMut(&Url<'a>) -> Result<Option<Chars<'a>>>,
) -> Result<ArrayRef> {
    let mut parts = TextBuilder::sharing(urls.texts(), rows);
    vectorized(
        #[inline(always)]
        || {
            for row in 0..rows {
                let found = match Url::parse(urls.chars(row)) {
                    Some(url) => part(&url)?,
                    None => None,
                };
                match found {
                    Some(found) => parts.push_from(row, found.bytes())?,
                    None => parts.push_null(),
                }
            }
            Ok(parts.finish_with(nulls(args, rows)))
        },
    )
}

#[derive(Clone, Copy)]
enum Part {
    Protocol,
    Authority,
    UserInfo,
    Host,
    File,
    Path,
    Query,
    Reference,
}

impl Part {
    #[inline(always)]
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "PROTOCOL" => Self::Protocol,
            "AUTHORITY" => Self::Authority,
            "USERINFO" => Self::UserInfo,
            "HOST" => Self::Host,
            "FILE" => Self::File,
            "PATH" => Self::Path,
            "QUERY" => Self::Query,
            "REF" => Self::Reference,
            _ => return None,
        })
    }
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
            let protocol = if is_secure { "https" } else { "http" };
            return Some((protocol, text.after(protocol.len() + 1)));
        }
    }
    take_any_protocol(text)
}

#[inline(never)]
fn take_any_protocol(text: Chars<'_>) -> Option<(&'static str, Chars<'_>)> {
    let (mut protocol, mut rest) =
        cut(text.after(text.bytes().iter().position(|&byte| byte > b' ')?), b':');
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
        self.get(Part::named(name)?)
    }

    #[inline(always)]
    fn get(&self, part: Part) -> Option<Chars<'a>> {
        match part {
            Part::Protocol => Some(Chars::new(self.protocol)),
            Part::Authority => self.authority,
            Part::UserInfo => self.user_info,
            Part::Host => Some(self.host),
            Part::File => Some(self.file),
            Part::Path => Some(cut(self.file, b'?').0),
            Part::Query => cut(self.file, b'?').1,
            Part::Reference => self.reference,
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
        let Some(query) = url.get(Part::Query) else { return Ok(None) };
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
