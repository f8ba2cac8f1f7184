//! Where the scheduler is.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use skep_types::{Error, Result};

/// How long a scheduler may take to show that it is there.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Address {
    /// An IPv6 address keeps its brackets.
    pub host: String,
    pub port: u16,
}

impl Address {
    pub fn url(&self) -> String {
        format!("http://{self}")
    }

    /// Fails unless a scheduler answers. Tells whether it has an executor.
    pub async fn has_executor(&self) -> Result<bool> {
        let client = reqwest::Client::builder().no_proxy().timeout(CONNECT_TIMEOUT).build();
        let request = client.map_err(Error::internal)?.get(format!("{}/readyz", self.url()));
        let response = request.send().await.map_err(|cause| self.unreachable(&cause))?;
        match response.headers().get("server") {
            Some(name) if name.as_bytes().starts_with(b"ballista/") => {
                Ok(response.status().is_success())
            }
            _ => Err(Error::execution(format!("what answers at {self} is not a scheduler"))),
        }
    }

    pub fn unreachable(&self, cause: &(dyn std::error::Error + 'static)) -> Error {
        let root = std::iter::successors(Some(cause), |cause| cause.source()).last();
        Error::execution(format!("cannot reach the scheduler at {self}: {}", root.unwrap_or(cause)))
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let authority = text.parse::<tonic::codegen::http::uri::Authority>().ok();
        let address = authority.filter(|found| !found.host().is_empty() && !text.contains('@'));
        address
            .and_then(|found| Some(Self { host: found.host().into(), port: found.port_u16()? }))
            .ok_or("it needs a host, ':' and a port")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}
