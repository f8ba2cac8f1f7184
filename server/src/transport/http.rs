//! Calls as HTTP posts, each with its name and password. Also the health check and the metrics.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue, ORIGIN, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::time::{Instant, sleep_until, timeout};

use super::front::Front;
use crate::login::{REFUSAL, User};
use crate::protocol::framing::{self, Stream};
use crate::service::caller::Caller;

type Page = Response<Full<Bytes>>;

pub async fn serve(
    front: &Front,
    stream: Stream,
    address: IpAddr,
    login_deadline: Instant,
) -> io::Result<()> {
    let has_logged_in = &AtomicBool::new(false);
    let answer = |request| async move {
        Ok::<_, Infallible>(answer(front, request, address, has_logged_in).await)
    };
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(front.service.limits.idle_session)
        .max_buf_size(64 << 10);
    let is_late = async {
        sleep_until(login_deadline).await;
        !has_logged_in.load(Ordering::Relaxed)
    };
    tokio::select! {
        served = http.serve_connection(TokioIo::new(stream), service_fn(answer)) => served.map_err(io::Error::other),
        true = is_late => Ok(()),
    }
}

async fn answer(
    front: &Front,
    request: Request<Incoming>,
    address: IpAddr,
    has_logged_in: &AtomicBool,
) -> Page {
    let is_stopping = front.service.is_stopping.load(Ordering::Relaxed);
    match (request.method(), request.uri().path().trim_matches('/')) {
        // A web page must not reach a server on its reader's machine.
        _ if request.headers().contains_key(ORIGIN) => {
            text(StatusCode::FORBIDDEN, "not for browsers")
        }
        (&Method::GET, "health") if is_stopping => {
            text(StatusCode::SERVICE_UNAVAILABLE, "stopping")
        }
        (&Method::GET, "health") => text(StatusCode::OK, "ok"),
        (&Method::GET, "metrics") => text(StatusCode::OK, front.metrics().trim_end()),
        (&Method::POST, path) if path == front.http_path => {
            let Some(user) = log_in(front, request.headers().get(AUTHORIZATION), address).await
            else {
                let mut page = text(StatusCode::UNAUTHORIZED, REFUSAL);
                page.headers_mut()
                    .insert(WWW_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"skep\""));
                return page;
            };
            has_logged_in.store(true, Ordering::Relaxed);
            let caller = Caller { user, address, connection: None, gone: Arc::default() };
            let called = call(front, request.into_body(), caller).await;
            called.unwrap_or_else(|error| text(StatusCode::BAD_REQUEST, &error.to_string()))
        }
        _ => text(StatusCode::NOT_FOUND, &format!("calls are posted to /{}", front.http_path)),
    }
}

async fn log_in(front: &Front, header: Option<&HeaderValue>, address: IpAddr) -> Option<User> {
    let basic = header.and_then(|header| header.to_str().ok()?.split_once(' '));
    let basic = basic.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"));
    let Some(pair) = basic.and_then(|(_, pair)| BASE64_STANDARD.decode(pair.trim()).ok()) else {
        // Some clients send their password only when they are asked for it.
        return front.gate.guest();
    };
    let mut parts = pair.splitn(2, |byte| *byte == b':');
    front.gate.admit(parts.next()?, parts.next().unwrap_or_default(), address).await
}

async fn call(front: &Front, body: Incoming, caller: Caller) -> io::Result<Page> {
    /// hyper drops the call if its connection closes.
    struct Listening(Arc<AtomicBool>);
    impl Drop for Listening {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let limits = front.service.limits;
    let body =
        timeout(limits.idle_session, Limited::new(body, limits.message.bytes).collect()).await?;
    let message = skep_wire::decode(&body.map_err(io::Error::other)?.to_bytes(), limits.message)?;
    let _listening = Listening(caller.gone.clone());
    Ok(page(StatusCode::OK, framing::CONTENT_TYPE, front.call(message, caller).await?))
}

fn text(status: StatusCode, line: &str) -> Page {
    page(status, "text/plain; charset=utf-8", format!("{line}\n").into())
}

fn page(status: StatusCode, content_type: &'static str, body: Vec<u8>) -> Page {
    let mut page = Response::new(Full::new(body.into()));
    *page.status_mut() = status;
    page.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    page
}
