//! As much of S3 as skep uses, in memory and on loopback. Its one bucket is `b`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

/// Few, so that most listings have several pages.
const PAGE: usize = 5;

pub struct Bucket {
    pub endpoint: String,
    state: Arc<Mutex<State>>,
}

/// A status, headers and a body.
pub type Reply = (u16, String, Vec<u8>);

/// Sees each request first, and may answer in the bucket's place.
type Hook = Box<dyn FnMut(&Request, &mut Objects) -> Option<Reply> + Send>;
type Objects = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub struct State {
    pub objects: Objects,
    /// The parts of unfinished uploads, by the names of their objects.
    pub uploads: BTreeMap<String, BTreeMap<u32, Vec<u8>>>,
    /// The method of each request, and the size of its answer.
    pub log: Vec<(String, usize)>,
    pub hook: Option<Hook>,
}

pub struct Request {
    pub method: String,
    path: String,
    /// The query's parameters, and the headers.
    pub values: BTreeMap<String, String>,
    body: Vec<u8>,
}

impl Bucket {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                thread::spawn(move || serve(stream, &state));
            }
        });
        Self { endpoint, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The names of the objects under a prefix, without it.
    pub fn names(&self, prefix: &str) -> Vec<String> {
        self.state()
            .objects
            .keys()
            .filter_map(|key| key.strip_prefix(prefix))
            .map(Into::into)
            .collect()
    }
}

pub fn refusal(status: u16, code: &str) -> Reply {
    (status, String::new(), format!("<Error><Code>{code}</Code></Error>").into())
}

fn serve(stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    loop {
        let request = read_request(&mut reader)?;
        let mut state = state.lock().unwrap();
        // A killed client's last requests must not land in the middle of what a test does next.
        stream.set_nonblocking(true).ok()?;
        stream.peek(&mut [0]).err().filter(|error| error.kind() == ErrorKind::WouldBlock)?;
        stream.set_nonblocking(false).ok()?;
        let State { hook, objects, .. } = &mut *state;
        let hooked = hook.as_mut().and_then(|hook| hook(&request, objects));
        let (status, headers, body) = hooked.unwrap_or_else(|| state.answer(&request));
        let head = format!("HTTP/1.1 {status} \r\n{headers}content-length: {}\r\n\r\n", body.len());
        let body = if request.method == "HEAD" { Vec::new() } else { body };
        state.log.push((request.method, body.len()));
        drop(state);
        (&stream).write_all(&[head.into_bytes(), body].concat()).ok()?;
    }
}

fn read_request(reader: &mut impl BufRead) -> Option<Request> {
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let [method, target, _] = lines.first()?.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let query = query.replace('+', " ");
    let parameters = query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let headers = lines[1..].iter().filter_map(|line| line.split_once(": "));
    let values: BTreeMap<_, _> =
        parameters.chain(headers).map(|(k, v)| (k.into(), decode(v))).collect();
    let mut body = vec![0; values.get("content-length").map_or(0, |n| n.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    Some(Request { method: method.into(), path: decode(path), values, body })
}

fn decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap());
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    String::from_utf8(bytes).unwrap()
}

fn tag(object: &[u8]) -> String {
    let sample =
        object.iter().take(64).fold(0u64, |sum, &byte| sum.wrapping_mul(31) ^ u64::from(byte));
    format!("\"{}-{sample}\"", object.len())
}

/// What `bytes=FIRST-LAST` asks for.
fn span(range: Option<&str>, object: &[u8]) -> std::ops::Range<usize> {
    let bounds = range.and_then(|range| range.strip_prefix("bytes=")?.split_once('-'));
    bounds.map_or(0..object.len(), |(a, b)| a.parse().unwrap()..b.parse::<usize>().unwrap() + 1)
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let value = |name: &str| request.values.get(name).map(String::as_str);
        let xml = |inner: &str| (200, "etag: \"0\"\r\n".into(), format!("<R>{inner}</R>").into());
        let Some(key) =
            format!("{}/", request.path).starts_with("/b/").then(|| request.path.get(3..))
        else {
            return refusal(404, "NoSuchBucket");
        };
        let key = key.unwrap_or_default().to_owned();
        match (&*request.method, value("uploadId")) {
            ("GET", _) if key.is_empty() => {
                let (prefix, after) = (value("prefix").unwrap_or(""), value("continuation-token"));
                xml(&self.list(prefix, value("delimiter").is_some(), after.unwrap_or("")))
            }
            ("GET" | "HEAD", _) => {
                let Some(object) = self.objects.get(&key) else { return refusal(404, "NoSuchKey") };
                let (span, length) = (span(value("range"), object), object.len());
                if value("if-match").is_some_and(|wanted| wanted != tag(object)) {
                    return refusal(412, "PreconditionFailed");
                }
                let headers = format!(
                    "etag: {}\r\nlast-modified: Wed, 31 Jan 2024 12:00:00 GMT\r\n\
                     content-range: bytes {}-{}/{length}\r\n",
                    tag(object),
                    span.start,
                    span.end.saturating_sub(1)
                );
                (if value("range").is_some() { 206 } else { 200 }, headers, object[span].into())
            }
            ("PUT", upload) => {
                let bytes =
                    match value("x-amz-copy-source").map(|from| self.objects.get(&from[2..])) {
                        None => request.body.clone(),
                        Some(None) => return refusal(404, "NoSuchKey"),
                        Some(Some(object)) => {
                            object[span(value("x-amz-copy-source-range"), object)].into()
                        }
                    };
                match upload.and(self.uploads.get_mut(&key)) {
                    Some(parts) => {
                        parts.insert(value("partNumber").unwrap().parse().unwrap(), bytes)
                    }
                    None if upload.is_some() => return refusal(404, "NoSuchUpload"),
                    None => self.objects.insert(key, bytes),
                };
                xml("<ETag>&quot;0&quot;</ETag>")
            }
            ("POST", None) if key.is_empty() => {
                for name in String::from_utf8_lossy(&request.body).split("<Key>").skip(1) {
                    self.objects.remove(&name.split_once('<').unwrap().0.replace("&amp;", "&"));
                }
                xml("<Deleted><Key>some</Key></Deleted>")
            }
            ("POST", None) => {
                self.uploads.insert(key, BTreeMap::new());
                xml("<UploadId>a/b+c</UploadId>")
            }
            ("POST", Some(_)) => {
                let parts: Vec<_> = self.uploads.remove(&key).unwrap().into_values().collect();
                self.objects.insert(key, parts.concat());
                xml("<ETag>0</ETag>")
            }
            (_, upload) => {
                if upload.is_some() {
                    _ = self.uploads.remove(&key)
                } else {
                    _ = self.objects.remove(&key)
                }
                (204, String::new(), Vec::new())
            }
        }
    }

    fn list(&self, prefix: &str, is_shallow: bool, after: &str) -> String {
        let mut items = BTreeMap::new();
        for (key, object) in self.objects.iter().filter(|(key, _)| key.starts_with(prefix)) {
            let slash = key[prefix.len()..].find('/').filter(|_| is_shallow);
            let name = &key[..slash.map_or(key.len(), |slash| prefix.len() + slash + 1)];
            let item = match slash {
                Some(_) => format!("<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>"),
                None => format!(
                    "<Contents><Key>{name}</Key><Size>{}</Size><ETag>{}</ETag>\
                     <LastModified>2024-01-31T12:00:00.123Z</LastModified></Contents>",
                    object.len(),
                    tag(object)
                ),
            };
            items.extend((name > after).then_some((name, item)));
        }
        let last = items.keys().nth(PAGE - 1).filter(|_| items.len() > PAGE);
        let token =
            last.map(|name| format!("<NextContinuationToken>{name}</NextContinuationToken>"));
        let mut page: Vec<_> = items.into_values().take(PAGE).chain(token).collect();
        page.sort();
        page.concat().replace('&', "&amp;")
    }
}
