//! Opens a client's session: the operator's settings and scripts, then the policy, then the client's.

use skep_session::{Engine, Options, Script, Session};
use skep_types::{Error, Host, Policy, Privilege, Properties, Result};

use crate::login::User;
use crate::login::accounts::Role;

/// JDBC sends it, and takes the value that it gets back.
pub const FETCH_SIZE: &str = "hive.server2.thrift.resultset.default.fetch.size";
const PROXY_USER: &str = "hive.server2.proxy.user";

pub struct Sessions {
    pub engine: Engine,
    pub host: Host,
    pub options: Options,
    pub init: Vec<Script>,
    /// Of a read-only user.
    pub policy: Policy,
}

impl Sessions {
    /// `requested` has `use:database`, `set:hiveconf:KEY`, `set:hivevar:NAME` and bare keys.
    pub fn open(&self, user: &User, requested: &Properties) -> Result<Session> {
        let mut session = self.open_unconfined(&user.name)?;
        session.confine(match user.role {
            Role::ReadOnly => self.policy.clone(),
            Role::ReadWrite | Role::Admin => self.policy.clone().granting(Privilege::Write),
        });
        for (key, value) in requested {
            let name = key.strip_prefix("set:").unwrap_or(key);
            match name.strip_prefix("hiveconf:").unwrap_or(name) {
                FETCH_SIZE => {}
                PROXY_USER if *value == user.name => {}
                PROXY_USER => return Err(Error::denied(format_args!("acting as {value}"))),
                _ if key.starts_with("use:") => {}
                _ => session.set(name, value)?,
            }
        }
        if let Some(database) = requested.get("use:database") {
            session.use_database(database)?;
        }
        Ok(session)
    }

    pub fn open_unconfined(&self, user: &str) -> Result<Session> {
        let host = Host { user: user.into(), ..self.host.clone() };
        let mut session =
            Session::open(&self.engine, host, Policy::unrestricted(), self.options.clone())?;
        for script in &self.init {
            session.query(&script.text).map_err(|error| error.of("run", script.name.as_str()))?;
        }
        Ok(session)
    }
}
