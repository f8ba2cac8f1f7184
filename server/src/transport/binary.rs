//! Calls straight on a socket: after SASL PLAIN, or bare.

use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use skep_wire::{Message, MessageLimits};
use tokio::io::AsyncBufReadExt;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout, timeout_at};

use super::front::Front;
use crate::login::{REFUSAL, User};
use crate::protocol::fault::Fault;
use crate::protocol::fields::{call, open};
use crate::protocol::framing::{
    Framing, Stream, TooLarge, read_message, read_sasl_step, sasl, write_message, write_sasl_step,
};
use crate::service::caller::Caller;
use crate::service::reply::Reply;

pub struct Link<'a> {
    pub front: &'a Front,
    pub stream: Stream,
    pub framing: Framing,
    pub address: IpAddr,
    pub connection: u64,
}

impl Link<'_> {
    /// The sessions that it opens end with it.
    pub async fn serve(mut self, login_deadline: Instant) -> io::Result<()> {
        let Some((user, first)) = timeout_at(login_deadline, self.log_in()).await?? else {
            return Ok(());
        };
        let (address, connection) = (self.address, self.connection);
        let caller = Caller { user, address, connection: Some(connection), gone: Arc::default() };
        let ended = self.answer_all(first, &caller).await;
        let service = self.front.service.clone();
        spawn_blocking(move || service.registry.close_connection(connection)).await?;
        ended
    }

    /// Without SASL, the name and the password are in the first call, which is returned too.
    async fn log_in(&mut self) -> io::Result<Option<(User, Option<Message>)>> {
        if self.framing == Framing::Sasl {
            return Ok(self.shake_hands().await?.map(|user| (user, None)));
        }
        let first =
            read_message(&mut self.stream, self.framing, MessageLimits::OF_STRANGERS).await?;
        let is_opening = first.header.name == "OpenSession";
        let field = |id| if is_opening { first.body.record(call::REQUEST).bytes(id) } else { &[] };
        if let Some(user) =
            self.front.gate.admit(field(open::USER), field(open::PASSWORD), self.address).await
        {
            return Ok(Some((user, Some(first))));
        }
        let refusal = Reply::failure(&first.header.name, &Fault::new(REFUSAL, "28000"));
        write_message(&mut self.stream, self.framing, &refusal.encode(&first.header))
            .await
            .map(|()| None)
    }

    async fn shake_hands(&mut self) -> io::Result<Option<User>> {
        let (_, mechanism) = read_sasl_step(&mut self.stream).await?;
        let (step, response) = read_sasl_step(&mut self.stream).await?;
        let refusal = match response.splitn(3, |byte| *byte == 0).collect::<Vec<_>>()[..] {
            _ if mechanism != sasl::MECHANISM => "not supported: any SASL mechanism but PLAIN",
            // The first name is that of the user to act as.
            [other, name, password]
                if matches!(step, sasl::OK | sasl::COMPLETE)
                    && (other.is_empty() || other == name) =>
            {
                if let Some(user) = self.front.gate.admit(name, password, self.address).await {
                    return write_sasl_step(&mut self.stream, sasl::COMPLETE, &[])
                        .await
                        .map(|()| Some(user));
                }
                REFUSAL
            }
            _ => REFUSAL,
        };
        write_sasl_step(&mut self.stream, sasl::BAD, refusal.as_bytes()).await.map(|()| None)
    }

    async fn next_call(&mut self) -> io::Result<Message> {
        loop {
            let read =
                read_message(&mut self.stream, self.framing, self.front.service.limits.message)
                    .await;
            let cause =
                read.as_ref().err().and_then(|error| error.get_ref()?.downcast_ref::<TooLarge>());
            let Some(&excess) = cause.filter(|_| self.framing == Framing::Sasl) else {
                return read;
            };
            let header = excess.skip(&mut self.stream).await?;
            let refusal = Reply::failure(&header.name, &Fault::rejected(excess.to_string()));
            write_message(&mut self.stream, self.framing, &refusal.encode(&header)).await?;
        }
    }

    async fn answer_all(&mut self, mut first: Option<Message>, caller: &Caller) -> io::Result<()> {
        let limits = self.front.service.limits;
        loop {
            let message = match first.take() {
                Some(message) => message,
                None => timeout(limits.idle_session, self.next_call()).await??,
            };
            let mut answering = pin!(self.front.call(message, caller.clone()));
            let reply = tokio::select! {
                biased;
                reply = &mut answering => reply?,
                true = has_closed(&mut self.stream) => {
                    caller.gone.store(true, Ordering::Relaxed);
                    // The call may be waiting for its session, behind another statement.
                    let (service, connection) = (self.front.service.clone(), self.connection);
                    spawn_blocking(move || service.registry.close_connection(connection));
                    return answering.await.map_err(Into::into).and(Err(ErrorKind::UnexpectedEof.into()));
                }
            };
            timeout(limits.idle_session, write_message(&mut self.stream, self.framing, &reply))
                .await??;
        }
    }
}

async fn has_closed(stream: &mut Stream) -> bool {
    stream.fill_buf().await.map_or(true, <[u8]>::is_empty)
}
