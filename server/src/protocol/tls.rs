//! TLS for either end, from PEM files.

#![allow(deprecated, reason = "rustls prefers aws-lc, but ring is linked for S3 already")]

use std::path::Path;
use std::sync::Arc;

use skep_types::{Error, Result};
use tokio_rustls::rustls::crypto::ring::default_provider;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

pub fn acceptor(chain: &Path, key: &Path) -> Result<TlsAcceptor> {
    let chain = certificates(chain)?;
    let private = PrivateKeyDer::from_pem_file(key);
    let private = private.map_err(|cause| Error::file("read a PEM key from", key, cause))?;
    let config = ServerConfig::builder_with_provider(default_provider().into());
    let config = config.with_safe_default_protocol_versions().map_err(Error::internal)?;
    let config = config.with_no_client_auth().with_single_cert(chain, private);
    Ok(Arc::new(config.map_err(|cause| Error::file("use", key, cause))?).into())
}

/// It trusts the certificates in `trusted`, or else those that the machine does.
pub fn connector(trusted: Option<&Path>) -> Result<TlsConnector> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match trusted {
        Some(file) => certificates(file)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    let config = ClientConfig::builder_with_provider(default_provider().into());
    let config = config.with_safe_default_protocol_versions().map_err(Error::internal)?;
    Ok(Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into())
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found =
        CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let found = found.map_err(|cause| Error::file("read", file, cause))?;
    let none = "it holds no PEM certificate; `keytool -list -rfc` prints those of a Java store";
    if found.is_empty() { Err(Error::file("use", file, none)) } else { Ok(found) }
}
