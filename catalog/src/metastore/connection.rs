//! One socket to one Metastore: a call goes out, and its reply comes back.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TCompactInputProtocol, TCompactOutputProtocol,
    TInputProtocol, TMessageIdentifier, TMessageType, TOutputProtocol,
};

use skep_wire::{Record, arguments};

use super::fields::exception;
use super::options::MetastoreOptions;

/// For the connection, and again for the answer to the first call, which takes no work.
const GREETING_TIME: Duration = Duration::from_secs(4);

/// How often a waiting call looks whether it has been cancelled.
const TICK: Duration = Duration::from_millis(200);

/// Firewalls drop idle connections without a word, and a new one costs less than finding out.
const MAX_IDLE: Duration = Duration::from_secs(30);

const MAX_REPLY_BYTES: u64 = 1 << 30;

pub(super) struct Connection {
    pub address: String,
    socket: TcpStream,
    framed: bool,
    compact: bool,
    calls: i32,
    used: Instant,
}

pub(super) enum Reply {
    /// `reply::RESULT` is the result, and any other field an exception that the method declares.
    Returned(Record),
    /// Thrift's own exception.
    Failed(Record),
}

impl Connection {
    pub fn open(address: &str, options: &MetastoreOptions, user: &str) -> io::Result<Self> {
        let mut socket = Err(io::Error::other("the host has no address"));
        for address in address.to_socket_addrs()? {
            socket = socket.or_else(|_| TcpStream::connect_timeout(&address, GREETING_TIME));
        }
        let socket = socket?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(TICK))?;
        socket.set_write_timeout(options.timeout)?;
        let MetastoreOptions { framed, compact, .. } = *options;
        let (address, used) = (address.into(), Instant::now());
        let mut connection = Self { address, socket, framed, compact, calls: 0, used };
        let (method, arguments) = match options.set_ugi {
            true => ("set_ugi", arguments![user, &Vec::new()]),
            false => ("getStatus", arguments![]),
        };
        let limit = options.timeout.map_or(GREETING_TIME, |limit| limit.min(GREETING_TIME));
        match connection.call(method, &arguments, Some(limit), None) {
            Ok(Reply::Returned(_)) => Ok(connection),
            Ok(Reply::Failed(failure)) => Err(io::Error::other(format!(
                "it is another service ({})",
                failure.text(exception::MESSAGE)
            ))),
            Err(error) if error.kind() == ErrorKind::TimedOut => Err(error),
            Err(error) => Err(io::Error::other(format!(
                "{error}; it may be another service, or need Kerberos, SSL, or another Thrift \
                 transport or protocol"
            ))),
        }
    }

    /// False if the other end has closed it, or may have.
    pub fn is_fresh(&self) -> bool {
        let is_quiet = || {
            self.socket.set_nonblocking(true)?;
            let peeked = self.socket.peek(&mut [0]);
            self.socket.set_nonblocking(false)?;
            io::Result::Ok(peeked.is_err_and(|error| error.kind() == ErrorKind::WouldBlock))
        };
        self.used.elapsed() < MAX_IDLE && is_quiet().unwrap_or(false)
    }

    /// After an error the connection is of no more use.
    pub fn call(
        &mut self,
        method: &str,
        arguments: &Record,
        limit: Option<Duration>,
        cancelled: Option<&AtomicBool>,
    ) -> io::Result<Reply> {
        self.calls = self.calls.wrapping_add(1);
        let call = TMessageIdentifier::new(method, TMessageType::Call, self.calls);
        let message = encode(&call, arguments, self.framed, self.compact);
        self.socket.write_all(&message.map_err(io::Error::other)?)?;
        let (socket, start) = (&self.socket, Instant::now());
        let mut source = Patient { socket, start, limit, cancelled, failure: None };
        let input = BufReader::new((&mut source).take(MAX_REPLY_BYTES));
        let decoded = decode(input, self.framed, self.compact);
        self.used = Instant::now();
        let garbled = |cause: &str| {
            io::Error::new(
                ErrorKind::InvalidData,
                format!("its reply is not a Metastore's ({cause})"),
            )
        };
        match decoded {
            Ok((reply, _)) if reply.sequence_number != self.calls => Err(garbled("out of turn")),
            Ok((reply, body)) => match reply.message_type {
                TMessageType::Reply => Ok(Reply::Returned(body)),
                TMessageType::Exception => Ok(Reply::Failed(body)),
                _ => Err(garbled("it is a call")),
            },
            Err(error) => Err(source.failure.unwrap_or_else(|| garbled(&error.to_string()))),
        }
    }
}

pub(super) fn encode(
    header: &TMessageIdentifier,
    body: &Record,
    framed: bool,
    compact: bool,
) -> thrift::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut output: Box<dyn TOutputProtocol> = match compact {
        true => Box::new(TCompactOutputProtocol::new(&mut bytes)),
        false => Box::new(TBinaryOutputProtocol::new(&mut bytes, true)),
    };
    output.write_message_begin(header)?;
    body.write(&mut *output)?;
    output.write_message_end()?;
    drop(output);
    if framed {
        bytes.splice(..0, (bytes.len() as u32).to_be_bytes());
    }
    Ok(bytes)
}

pub(super) fn decode(
    mut source: impl Read,
    framed: bool,
    compact: bool,
) -> thrift::Result<(TMessageIdentifier, Record)> {
    if framed {
        // A frame holds one message, which shows its own end.
        source.read_exact(&mut [0; 4])?;
    }
    let mut input: Box<dyn TInputProtocol> = match compact {
        true => Box::new(TCompactInputProtocol::new(source)),
        false => Box::new(TBinaryInputProtocol::new(source, true)),
    };
    let header = input.read_message_begin()?;
    Ok((header, Record::read(&mut *input, 0)?))
}

/// Reads a socket until a time limit, and keeps the error that Thrift would blur.
struct Patient<'a> {
    socket: &'a TcpStream,
    start: Instant,
    limit: Option<Duration>,
    cancelled: Option<&'a AtomicBool>,
    failure: Option<io::Error>,
}

impl Read for Patient<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use ErrorKind::{Interrupted, TimedOut, UnexpectedEof, WouldBlock};
        let failure = loop {
            if let Some(limit) = self.limit.filter(|limit| self.start.elapsed() >= *limit) {
                break io::Error::new(TimedOut, format!("it has not answered in {limit:?}"));
            }
            match self.socket.read(buffer) {
                Ok(0) => break io::Error::new(UnexpectedEof, "it closed the connection"),
                Ok(count) => return Ok(count),
                Err(error) if !matches!(error.kind(), WouldBlock | Interrupted) => break error,
                Err(_) if self.cancelled.is_some_and(|flag| flag.load(Ordering::Relaxed)) => {
                    break Interrupted.into();
                }
                Err(_) => {}
            }
        };
        self.failure = Some(failure);
        Err(ErrorKind::Other.into())
    }
}
