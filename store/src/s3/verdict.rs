//! Whether an answer with the status 200 means success.
//!
//! S3 sends the status of a long request before it has done the work. The body then says how it
//! went: it may be an `<Error>`, or may stop short.

use object_store::client::HttpRequest;

/// The codes of errors after which the same request may succeed.
const PASSING: [&str; 4] = ["InternalError", "RequestTimeout", "ServiceUnavailable", "SlowDown"];

/// What the body of a successful answer must be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Expected {
    /// An object's content.
    Anything,
    NoError,
    Document,
    /// A document with the ETag of what was made.
    Tag,
}

impl Expected {
    pub fn of(request: &HttpRequest) -> Self {
        let query = request.uri().query().unwrap_or_default();
        let has = |name: &str| query.split('&').any(|pair| pair.split('=').next() == Some(name));
        match request.method().as_str() {
            "PUT" if request.headers().contains_key("x-amz-copy-source") => Self::Tag,
            "POST" if has("uploadId") => Self::Tag,
            "POST" => Self::Document,
            "GET" if has("list-type") => Self::Document,
            "GET" | "HEAD" => Self::Anything,
            _ => Self::NoError,
        }
    }

    /// The status and the body that a failure would have had, if it had come at once.
    pub fn failure(self, body: &[u8]) -> Option<(u16, String)> {
        if self == Self::Anything {
            return None;
        }
        let body = String::from_utf8_lossy(body);
        let root = root(&body);
        if let (Some("Error"), Some(code)) = (root, element(&body, "Code")) {
            let status = match code {
                "NoSuchUpload" => 404,
                code if PASSING.contains(&code) => 500,
                _ => 400,
            };
            return Some((status, body.into()));
        }
        let is_whole = root.is_some_and(|root| root != "Error" && is_closed(&body, root));
        let lack = match self {
            Self::NoError if root != Some("Error") => return None,
            _ if !is_whole => "its answer was cut short",
            Self::Tag if element(&body, "ETag").is_none_or(str::is_empty) => {
                "its answer has no ETag"
            }
            _ => return None,
        };
        Some((500, lack.into()))
    }
}

/// The name of a document's first element.
fn root(xml: &str) -> Option<&str> {
    let tag = xml.split('<').skip(1).find(|tag| !tag.starts_with(['?', '!']))?;
    tag.split(|c: char| c.is_whitespace() || c == '>' || c == '/').next()
}

fn is_closed(xml: &str, root: &str) -> bool {
    let last = xml.trim_end().rsplit('<').next().unwrap_or_default();
    last == format!("/{root}>")
        || (self::root(&format!("<{last}")) == Some(root) && last.ends_with("/>"))
}

/// The text of the first element of this name.
pub(super) fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}
