//! How to reach a gallery's database server safely.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use postgres::config::{Host, SslMode};
use postgres::{Client, Config, NoTls};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::described;
use crate::storage::address::Address;
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long the other machine may stay silent before its connection counts as lost.
const MOST_SILENCE: Duration = Duration::from_secs(15);

/// A database server, and the schema there that has the gallery.
pub(super) struct Server {
    /// What messages call the gallery.
    pub name: PathBuf,
    pub schema: String,
    config: Config,
}

impl Server {
    /// The server at an address. Unless that says otherwise, a server on another machine must have TLS.
    pub fn at(address: &Address) -> Result<Self> {
        let name = PathBuf::from(&address.name);
        // The driver's own message may quote a part of the password.
        let problem = "it has an option that is not known, or a value that its option does not take";
        let mut config: Config = address.url.parse().map_err(|_| Error::Address { path: name.clone(), problem })?;
        if config.get_password().is_none_or(<[u8]>::is_empty)
            && let Ok(password) = std::env::var("PGPASSWORD")
        {
            config.password(password);
        }
        // To prefer TLS is to do without it whenever someone on the way says so.
        if config.get_ssl_mode() == SslMode::Prefer {
            let is_local =
                config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
            config.ssl_mode(if is_local { SslMode::Disable } else { SslMode::Require });
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        if config.get_application_name().is_none() {
            config.application_name("multiverse");
        }
        config.tcp_user_timeout(MOST_SILENCE).keepalives_idle(MOST_SILENCE / 3).keepalives_interval(MOST_SILENCE / 3);
        Ok(Self { name, schema: address.schema.clone(), config })
    }

    pub fn connect(&self) -> Result<Client> {
        let unreachable = |cause| Error::Unreachable { path: self.name.clone(), cause };
        if self.config.get_ssl_mode() == SslMode::Disable {
            return self.config.connect(NoTls).map_err(|error| unreachable(described(&error)));
        }
        let tls = checking_certificates().map_err(|error| unreachable(error.to_string()))?;
        self.config.connect(tls).map_err(|error| {
            let mut cause = described(&error);
            if cause.contains("TLS") {
                cause += ". It needs a certificate that this system trusts or that SSL_CERT_FILE holds; on a network \
                          that you trust, add sslmode=disable to the address";
            }
            unreachable(cause)
        })
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

/// TLS that checks the server's name and certificate against the system's store.
fn checking_certificates() -> Result<MakeRustlsConnect, rustls::Error> {
    #[allow(deprecated, reason = "ring builds fast, and needs no more than a C compiler")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(MakeRustlsConnect::new(builder.with_platform_verifier()?.with_no_client_auth()))
}
