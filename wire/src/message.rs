//! Whole messages in the binary protocol, read within limits.

use std::io::{self, ErrorKind, Read};

use thrift::TConfiguration;
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TInputProtocol, TMessageIdentifier,
    TOutputProtocol,
};

use crate::record::Record;

pub struct Message {
    pub header: TMessageIdentifier,
    pub body: Record,
}

#[derive(Clone, Copy)]
pub struct MessageLimits {
    pub bytes: usize,
    /// Values, lengths and tags. A decoded value takes far more memory than its bytes.
    pub parts: usize,
}

impl MessageLimits {
    /// What is read of someone who has not logged in.
    pub const OF_STRANGERS: Self = Self { bytes: 64 << 10, parts: 4096 };
    pub const OF_REPLIES: Self = Self { bytes: i32::MAX as usize, parts: usize::MAX };

    pub fn of_requests(bytes: usize) -> Self {
        Self { bytes, parts: 64 << 10 }
    }
}

/// What the bytes that have arrived hold.
pub enum Start {
    /// A message of so many bytes.
    Whole(Message, usize),
    /// A part of one that has at least so many.
    Part(usize),
}

/// A whole message, in the binary protocol.
pub fn encode(header: &TMessageIdentifier, body: &Record) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut output = TBinaryOutputProtocol::new(&mut bytes, true);
    let written = output.write_message_begin(header).and_then(|()| body.write(&mut output));
    written.expect("memory takes any bytes");
    bytes
}

pub fn decode(bytes: &[u8], limits: MessageLimits) -> io::Result<Message> {
    Metered::new(bytes, limits).decode()
}

/// Only decoding shows where a message without a frame ends.
pub fn decode_start(bytes: &[u8], limits: MessageLimits) -> io::Result<Start> {
    let mut source = Metered::new(bytes, limits);
    match source.decode() {
        Err(_) if source.position > bytes.len() => Ok(Start::Part(source.position)),
        decoded => Ok(Start::Whole(decoded?, source.position)),
    }
}

fn garbled(reason: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, reason)
}

struct Metered<'a> {
    bytes: &'a [u8],
    /// Past the end, once a read has asked for more than there is.
    position: usize,
    limits: MessageLimits,
    parts: usize,
}

impl<'a> Metered<'a> {
    fn new(bytes: &'a [u8], limits: MessageLimits) -> Self {
        Self { bytes, position: 0, limits, parts: 0 }
    }

    fn decode(&mut self) -> io::Result<Message> {
        let limits = self.limits;
        let mut read = || {
            let configuration = TConfiguration::builder().max_message_size(None);
            let configuration = configuration.max_string_size(Some(limits.bytes)).build()?;
            let mut input = TBinaryInputProtocol::with_config(&mut *self, true, configuration);
            Ok(Message { header: input.read_message_begin()?, body: Record::read(&mut input, 0)? })
        };
        read().map_err(|error| match error {
            _ if self.parts > limits.parts => {
                garbled(format!("a message may have {} parts at most", limits.parts))
            }
            thrift::Error::Protocol(error) => garbled(error.message),
            _ => garbled("a message is cut short".into()),
        })
    }
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.parts += 1;
        if self.parts > self.limits.parts {
            return Err(ErrorKind::InvalidData.into());
        }
        let start = self.position;
        self.position += buffer.len();
        let part = self.bytes.get(start..self.position).ok_or(ErrorKind::UnexpectedEof)?;
        buffer.copy_from_slice(part);
        Ok(part.len())
    }
}
