//! What all connections share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use skep_wire::Message;
use tokio::task::{JoinError, spawn_blocking};
use tokio_rustls::TlsAcceptor;

use crate::login::Gate;
use crate::service::Service;
use crate::service::caller::Caller;

pub struct Front {
    pub service: Arc<Service>,
    pub gate: Gate,
    pub tls: Option<TlsAcceptor>,
    /// Without slashes at its ends.
    pub http_path: String,
    pub connections: AtomicUsize,
}

impl Front {
    /// Has a thread answer it, unless that would take longer than the answer.
    pub async fn call(&self, message: Message, caller: Caller) -> Result<Vec<u8>, JoinError> {
        if self.service.has_answer_ready(&message, &caller) {
            return Ok(self.service.answer(&message, &caller));
        }
        let service = self.service.clone();
        spawn_blocking(move || service.answer(&message, &caller)).await
    }

    pub fn metrics(&self) -> String {
        let Service { registry, sessions, journal, .. } = &*self.service;
        let load = sessions.engine.load();
        journal.metrics(&[
            ("connections", self.connections.load(Ordering::Relaxed) as u64),
            ("sessions", registry.session_count() as u64),
            ("open_statements", registry.running().len() as u64),
            ("running_statements", load.running as u64),
            ("stalled_statements", load.stalled as u64),
            ("queued_statements", load.waiting as u64),
            ("statement_bytes", load.statement_bytes as u64),
            ("cached_bytes", load.cached_bytes as u64),
        ])
    }
}
