//! How much a URL asks of TLS, in libpq's terms, and what each driver needs to give that.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Mode {
    /// Takes PostgreSQL's spellings and MySQL's.
    pub fn parse(name: &str) -> Result<Mode> {
        Ok(match name.to_ascii_lowercase().replace('_', "-").as_str() {
            "disable" | "disabled" => Mode::Disable,
            "allow" | "prefer" | "preferred" => Mode::Prefer,
            "require" | "required" => Mode::Require,
            "verify-ca" => Mode::VerifyCa,
            "verify-full" | "verify-identity" => Mode::VerifyFull,
            _ => bail!("the TLS mode must be disable, prefer, require, verify-ca or verify-full"),
        })
    }
}

pub struct Tls {
    pub mode: Mode,
    /// A PEM file of the authorities to trust. Without it, the public ones are.
    pub authorities: Option<PathBuf>,
}

impl Tls {
    /// As with both engines' own clients, naming an authority makes `require` check against it.
    fn checks_chain(&self) -> bool {
        self.mode >= Mode::VerifyCa || (self.mode == Mode::Require && self.authorities.is_some())
    }

    pub fn for_mysql(&self) -> mysql::SslOpts {
        mysql::SslOpts::default()
            .with_root_cert_path(self.authorities.clone())
            .with_danger_accept_invalid_certs(!self.checks_chain())
            .with_danger_skip_domain_validation(self.mode < Mode::VerifyFull)
    }

    pub fn for_postgres(&self) -> Result<MakeRustlsConnect> {
        let mut roots = RootCertStore::empty();
        match self.authorities.as_ref().filter(|_| self.checks_chain()) {
            Some(path) => {
                let unreadable = || format!("cannot read the certificates in {}", path.display());
                for certificate in CertificateDer::pem_file_iter(path).with_context(unreadable)? {
                    roots.add(certificate.with_context(unreadable)?).with_context(unreadable)?;
                }
            }
            None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
        }
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds in seconds")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier {
            strict: WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build()?,
            checks_chain: self.checks_chain(),
            checks_name: self.mode == Mode::VerifyFull,
        };
        let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let config = config.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        Ok(MakeRustlsConnect::new(config.with_no_client_auth()))
    }
}

/// rustls has only `verify-full`. This leaves out the checks that a lower mode does not ask for.
#[derive(Debug)]
struct Verifier {
    strict: Arc<WebPkiServerVerifier>,
    checks_chain: bool,
    checks_name: bool,
}

impl Verifier {
    /// A signature by a certificate that nobody vouches for proves nothing, and self-made ones often do not parse.
    fn signed(&self, checked: Result<HandshakeSignatureValid, Error>) -> Result<HandshakeSignatureValid, Error> {
        if self.checks_chain { checked } else { Ok(HandshakeSignatureValid::assertion()) }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        use CertificateError::{NotValidForName, NotValidForNameContext};
        match self.strict.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            Err(_) if !self.checks_chain => Ok(ServerCertVerified::assertion()),
            // The name is looked at last, so the chain is sound.
            Err(Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. })) if !self.checks_name => {
                Ok(ServerCertVerified::assertion())
            }
            checked => checked,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.signed(self.strict.verify_tls12_signature(message, certificate, signature))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.signed(self.strict.verify_tls13_signature(message, certificate, signature))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.strict.supported_verify_schemes()
    }
}
