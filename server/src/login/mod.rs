//! Who is on a connection.

pub mod accounts;
mod throttle;

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use ring::hmac::{self, HMAC_SHA256, Key, Tag};
use skep_types::Result;
use tokio::sync::Semaphore;
use tokio::time::{sleep, sleep_until};

use self::accounts::{Account, Role, is_user_name, kept_password, read_users};
use self::throttle::{FIRST_PAUSE, Source, Throttle};
use crate::journal::Journal;
use crate::protocol::random::random;

/// All that a client is told. They are Hive's words.
pub const REFUSAL: &str = "Error validating the login";

pub const NAMELESS: &str = "anonymous";

#[derive(Clone)]
pub enum Authentication {
    /// Any name, with the password in this file.
    Password(PathBuf),
    /// The users in this file.
    Users(PathBuf),
    None,
}

impl Authentication {
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Password(file) | Self::Users(file) => Some(file),
            Self::None => None,
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct User {
    pub name: String,
    pub role: Role,
}

enum Proof {
    Password(Tag),
    Users(PathBuf),
    None,
}

pub struct Gate {
    proof: Proof,
    /// Signs passwords, so that they are compared in constant time and not kept.
    key: Key,
    /// Each user's password, once it has passed the slow hash. HTTP sends it with every call.
    known: Mutex<HashMap<String, (Account, Tag)>>,
    /// Guessing can keep one core busy, and no more.
    hashing: Semaphore,
    throttle: Throttle,
    journal: Arc<Journal>,
}

impl Gate {
    pub fn new(authentication: &Authentication, journal: Arc<Journal>) -> Result<Self> {
        let key = Key::new(HMAC_SHA256, &random::<32>());
        let proof = match authentication {
            Authentication::Password(file) => {
                Proof::Password(hmac::sign(&key, kept_password(file)?.as_bytes()))
            }
            Authentication::Users(file) => read_users(file).map(|_| Proof::Users(file.clone()))?,
            Authentication::None => Proof::None,
        };
        let (known, throttle) = Default::default();
        Ok(Self { proof, key, known, hashing: Semaphore::new(1), throttle, journal })
    }

    /// Who a client is that gives no name, if such a one is let in.
    pub fn guest(&self) -> Option<User> {
        matches!(self.proof, Proof::None)
            .then(|| User { name: NAMELESS.into(), role: Role::ReadWrite })
    }

    pub async fn admit(&self, name: &[u8], password: &[u8], from: IpAddr) -> Option<User> {
        let name = if name.is_empty() { NAMELESS.into() } else { String::from_utf8_lossy(name) };
        let role = match &self.proof {
            _ if !is_user_name(&name) => None,
            Proof::None => Some(Role::ReadWrite),
            Proof::Password(tag) => {
                let check = async { self.signs(password, tag).then_some(Role::Admin) };
                self.in_turn((from, String::new()), check).await
            }
            // The file is read each time, so that a change takes effect at the next login.
            Proof::Users(file) => {
                let users = read_users(file).inspect_err(|error| self.journal.note(error));
                let account = users.ok().and_then(|mut users| users.remove(&*name));
                let source = (from, account.as_ref().map(|_| name.to_string()).unwrap_or_default());
                let account = account.unwrap_or_else(Account::nobody);
                self.in_turn(source, self.check_account(&name, account, password)).await
            }
        };
        if role.is_none() {
            // A password typed in place of the name must not reach the log.
            self.journal.failed_login(format_args!("from={from}"));
            sleep(FIRST_PAUSE).await;
        }
        role.map(|role| User { name: name.into(), role })
    }

    async fn in_turn(
        &self,
        source: Source,
        check: impl Future<Output = Option<Role>>,
    ) -> Option<Role> {
        let turn = self.throttle.take_turn(&source)?;
        if turn > std::time::Instant::now() {
            sleep_until(turn.into()).await;
        }
        let role = check.await;
        match role {
            Some(_) => self.throttle.forgive(&source),
            None => self.throttle.fail(source),
        }
        role
    }

    async fn check_account(&self, name: &str, account: Account, password: &[u8]) -> Option<Role> {
        let known = || self.known.lock().get(name).filter(|(own, _)| *own == account).map(|k| k.1);
        // While this waited, another connection may have proved the same password.
        let _alone = if known().is_none() { self.hashing.acquire().await.ok() } else { None };
        if let Some(tag) = known() {
            return self.signs(password, &tag).then_some(account.role);
        }
        let (hashed, copy) = (account.clone(), password.to_vec());
        tokio::task::spawn_blocking(move || hashed.takes(&copy))
            .await
            .ok()
            .filter(|takes| *takes)?;
        let role = account.role;
        self.known.lock().insert(name.into(), (account, hmac::sign(&self.key, password)));
        Some(role)
    }

    fn signs(&self, password: &[u8], tag: &Tag) -> bool {
        hmac::verify(&self.key, password, tag.as_ref()).is_ok()
    }
}
