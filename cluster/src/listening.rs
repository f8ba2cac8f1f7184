//! The addresses of the scheduler and the executors themselves.

use std::net::{IpAddr, SocketAddr, TcpListener};

use skep_types::{Error, Result};

pub fn bind(host: IpAddr, port: u16) -> Result<TcpListener> {
    let address = SocketAddr::new(host, port);
    TcpListener::bind(address)
        .map_err(|cause| Error::execution(format!("cannot listen on {address}: {cause}")))
}

/// As it stands before a port.
pub fn spelled(host: IpAddr) -> String {
    if host.is_ipv6() { format!("[{host}]") } else { host.to_string() }
}

/// The name that the other parts of the cluster are told to connect to.
pub fn advertised(bind: IpAddr, named: Option<String>) -> Result<String> {
    named.or_else(|| (!bind.is_unspecified()).then(|| spelled(bind))).ok_or_else(|| {
        Error::execution(format!("--bind {bind} needs --advertise, with this machine's name"))
    })
}
