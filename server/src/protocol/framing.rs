//! How a message crosses a socket: bare, or in a frame after SASL's handshake.

use std::fmt;
use std::io::{self, ErrorKind, Read};

use skep_wire::Record;
use thrift::TConfiguration;
use thrift::protocol::{TBinaryInputProtocol, TInputProtocol, TMessageIdentifier};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufStream};

pub trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

pub type Stream = BufStream<Box<dyn Socket>>;

pub const CONTENT_TYPE: &str = "application/x-thrift";

/// The first byte of each step of SASL's handshake.
pub mod sasl {
    pub const START: u8 = 1;
    pub const OK: u8 = 2;
    pub const BAD: u8 = 3;
    pub const COMPLETE: u8 = 5;
    pub const MECHANISM: &[u8] = b"PLAIN";
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Sasl,
    Bare,
}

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

    fn check(self, bytes: usize) -> io::Result<()> {
        let too_large =
            || io::Error::new(ErrorKind::InvalidData, TooLarge { bytes, most: self.bytes });
        if bytes <= self.bytes { Ok(()) } else { Err(too_large()) }
    }
}

/// In a frame, none of the message has been read.
#[derive(Clone, Copy, Debug)]
pub struct TooLarge {
    bytes: usize,
    most: usize,
}

impl TooLarge {
    /// Reads the frame without keeping it, so that its sender can be answered.
    pub async fn skip(self, stream: &mut Stream) -> io::Result<TMessageIdentifier> {
        const HEADER_BYTES: u64 = 256;
        let (mut frame, mut start) = (stream.take(self.bytes as u64), Vec::new());
        (&mut frame).take(HEADER_BYTES).read_to_end(&mut start).await?;
        tokio::io::copy_buf(&mut frame, &mut tokio::io::sink()).await?;
        let header = TBinaryInputProtocol::new(&start[..], true).read_message_begin();
        header.map_err(|_| garbled(self.to_string()))
    }
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a message may have {} bytes at most", self.most)
    }
}

impl std::error::Error for TooLarge {}

/// Decodes a whole message.
pub fn decode(bytes: &[u8], limits: MessageLimits) -> io::Result<Message> {
    Metered::new(bytes, limits).decode()
}

pub async fn read_message(
    stream: &mut Stream,
    framing: Framing,
    limits: MessageLimits,
) -> io::Result<Message> {
    if framing == Framing::Sasl {
        return decode(&read_frame(stream, limits).await?, limits);
    }
    // Only decoding shows where a bare message ends, or how many bytes it lacks at least.
    let (mut bytes, mut needed) = (Vec::new(), 0);
    loop {
        let (before, arrived) = (bytes.len(), stream.fill_buf().await?);
        if arrived.is_empty() {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        bytes.extend_from_slice(arrived);
        if bytes.len() >= needed {
            let mut source = Metered::new(&bytes, limits);
            match source.decode() {
                Err(_) if source.position > bytes.len() => needed = source.position,
                decoded => {
                    stream.consume(source.position.saturating_sub(before));
                    return decoded;
                }
            }
            limits.check(needed)?;
        }
        stream.consume(bytes.len() - before);
    }
}

pub async fn write_message(stream: &mut Stream, framing: Framing, bytes: &[u8]) -> io::Result<()> {
    if framing == Framing::Sasl {
        stream.write_i32(bytes.len().try_into().map_err(io::Error::other)?).await?;
    }
    stream.write_all(bytes).await?;
    stream.flush().await
}

pub async fn read_sasl_step(stream: &mut Stream) -> io::Result<(u8, Vec<u8>)> {
    Ok((stream.read_u8().await?, read_frame(stream, MessageLimits::OF_STRANGERS).await?))
}

pub async fn write_sasl_step(stream: &mut Stream, step: u8, payload: &[u8]) -> io::Result<()> {
    stream.write_u8(step).await?;
    write_message(stream, Framing::Sasl, payload).await
}

/// Memory grows with what arrives, not with what is announced.
async fn read_frame(stream: &mut Stream, limits: MessageLimits) -> io::Result<Vec<u8>> {
    let length = stream.read_u32().await? as usize;
    limits.check(length)?;
    let mut frame = Vec::with_capacity(length.min(MessageLimits::OF_STRANGERS.bytes));
    let read = stream.take(length as u64).read_to_end(&mut frame).await?;
    if read == length { Ok(frame) } else { Err(ErrorKind::UnexpectedEof.into()) }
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
