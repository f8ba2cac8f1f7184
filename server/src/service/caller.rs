//! Who makes a call.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::login::User;

#[derive(Clone)]
pub struct Caller {
    pub user: User,
    pub address: IpAddr,
    /// The connection that the caller's sessions end with. Over HTTP they outlast it.
    pub connection: Option<u64>,
    /// Set when nobody is left to hear the answer.
    pub gone: Arc<AtomicBool>,
}

impl Caller {
    pub fn is_gone(&self) -> bool {
        self.gone.load(Ordering::Relaxed)
    }
}
