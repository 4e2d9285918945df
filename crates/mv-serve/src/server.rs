//! A server's life: it opens, listens, and stops in good order.

use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

use multiverse::{Event, Observer};

use crate::access::Tokens;
use crate::service::Service;
use crate::{Error, Result, Settings, connections, routes};

/// How often the observer is asked whether to stop.
const POLLING: Duration = Duration::from_millis(25);
/// The lines of the log that may wait for the observer. Further ones are dropped, so that no request waits for it.
const WAITING_LINES: usize = 4096;

/// A gallery that is open, and a port on which callers can already connect.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    service: Arc<Service>,
    made_token: Option<String>,
    log: Receiver<String>,
}

impl Server {
    /// Takes the port, and opens the gallery in a file or at a `postgres://` address, with its model.
    ///
    /// # Errors
    ///
    /// It fails if the port cannot be had, if a token is unfit, if there is no gallery and the settings describe none,
    /// or if the gallery or its model cannot be opened.
    pub fn open(gallery: impl AsRef<Path>, settings: Settings, observer: &dyn Observer) -> Result<Self> {
        let cannot_listen = |cause| Error::Listen { host: settings.host.clone(), port: settings.port, cause };
        let listener = TcpListener::bind((settings.host.as_str(), settings.port)).map_err(cannot_listen)?;
        listener.set_nonblocking(true).map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;

        let is_public = !address.ip().is_loopback();
        let token = settings.token.clone().unwrap_or_else(Tokens::random);
        let tokens = Tokens::new(&token, settings.ask_token.as_deref(), is_public)?;
        let made_token = settings.token.is_none().then_some(token);
        if is_public {
            observer.note("Other machines can reach this server, and it has no TLS; put a proxy with TLS in front.");
        }
        let (lines, log) = sync_channel(WAITING_LINES);
        let service = Service::open(gallery.as_ref(), settings, tokens, lines, observer)?.into();
        Ok(Self { listener, address, service, made_token, log })
    }

    /// The address and the port on which it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The token that it made, if its settings had none.
    pub fn made_token(&self) -> Option<&str> {
        self.made_token.as_deref()
    }

    /// Answers requests until the observer cancels, and then finishes those that are under way.
    ///
    /// The observer gets a note for each request, with its route and its status. No note holds an image, a name or a
    /// token. This blocks, and so must not be called from an asynchronous task.
    ///
    /// # Errors
    ///
    /// It fails if its threads cannot be started.
    pub fn run(self, observer: &dyn Observer) -> Result<()> {
        let Self { listener, service, log, .. } = self;
        observer.on_event(Event::Resumable(true));
        std::thread::scope(|scope| {
            // It ends when the service is dropped.
            scope.spawn(move || log.iter().for_each(|line| observer.note(&line)));
            serve(listener, service, observer).map_err(Error::Threads)
        })
    }
}

fn serve(listener: TcpListener, service: Arc<Service>, observer: &dyn Observer) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let cancelled = async {
        while !observer.is_cancelled() {
            tokio::time::sleep(POLLING).await;
        }
    };
    let router = routes::router(&service);
    let outcome = runtime.block_on(connections::serve(listener, router, service.limits.timeout, cancelled));
    // This waits for the work of callers who have hung up. The service must outlive it, since a connection to
    // PostgreSQL cannot be closed from within a runtime.
    drop(runtime);
    drop(service);
    outcome
}
