//! What each `sslmode` checks of the server's certificate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use crate::db::postgres::address::{Address, SslMode};
use crate::error::{Code, Error, Result};

pub fn session(address: &Address) -> Result<ClientConnection> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = Verifier {
        trusted: trusted(address)?,
        checks_name: address.ssl_mode == SslMode::VerifyFull,
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let config = match address.parameter("sslcert") {
        Some(certificate) => {
            let key = Path::new(address.parameter("sslkey").unwrap_or(certificate));
            let key = PrivateKeyDer::from_pem_file(key).map_err(|cause| unreadable(key, cause))?;
            let chain = read_certificates(Path::new(certificate))?;
            builder
                .with_client_auth_cert(chain, key)
                .map_err(unusable)?
        }
        None => builder.with_no_client_auth(),
    };
    let name = ServerName::try_from(address.host.clone()).map_err(unusable)?;
    ClientConnection::new(Arc::new(config), name).map_err(unusable)
}

/// `None` if any certificate will do. As in libpq, `require` checks it when there are roots.
fn trusted(address: &Address) -> Result<Option<Vec<CertificateDer<'static>>>> {
    let usual = std::env::home_dir()
        .unwrap_or_default()
        .join(".postgresql/root.crt");
    let file = match address.parameter("sslrootcert") {
        _ if address.ssl_mode < SslMode::Require => return Ok(None),
        Some("system") => return Ok(Some(rustls_native_certs::load_native_certs().certs)),
        Some(file) => PathBuf::from(file),
        None if address.ssl_mode == SslMode::Require && !usual.exists() => return Ok(None),
        None => usual,
    };
    let hint = "Name the file of the authority with sslrootcert=FILE, or use sslrootcert=system.";
    read_certificates(&file)
        .map(Some)
        .map_err(|error| error.with_hint(hint))
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    found.map_err(|cause| unreadable(path, cause))
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    unusable(format!("'{}' cannot be read ({cause})", path.display()))
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Unreachable, format!("TLS cannot be set up: {cause}."))
}

#[derive(Debug)]
struct Verifier {
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verdict<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let Some(trusted) = &self.trusted else {
            return Ok(ServerCertVerified::assertion());
        };
        let parsed = ParsedCertificate::try_from(certificate)?;
        // A certificate that signed itself is its own authority.
        if !trusted.contains(certificate) {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(trusted.iter().cloned());
            let all = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(&parsed, &roots, intermediates, now, all)?;
        }
        if self.checks_name {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        if self.trusted.is_none() {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        // With nothing to trust it proves nothing, and checking it would refuse old certificates.
        if self.trusted.is_none() {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
