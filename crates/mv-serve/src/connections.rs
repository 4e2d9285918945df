//! Accepting connections, within limits on their number and on how slow they may be.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::header::CONNECTION;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio_io_timeout::TimeoutStream;

use crate::queue::busy;

/// The most connections that are served. With those that are refused, they fit the usual limit of 1,024 open files.
const MOST_CONNECTIONS: u32 = 512;
/// The most connections that are being told that the server is busy. Further ones wait to be accepted.
const MOST_REFUSED: u32 = 256;
/// The most bytes of a request's line and headers.
const MOST_HEAD_BYTES: usize = 64 << 10;
/// How long the rest of a refused body is read. Closing earlier would reset the connection, and lose the answer.
const LINGERING: Duration = Duration::from_secs(2);
/// The pause after a connection could not be accepted, as when no more files can be opened.
const PAUSE: Duration = Duration::from_millis(50);

/// Serves the `router` until `stop` is ready, and then finishes the requests that are under way.
pub(crate) async fn serve(
    listener: std::net::TcpListener,
    router: Router,
    timeout: Duration,
    stop: impl Future<Output = ()>,
) -> std::io::Result<()> {
    let listener = TcpListener::from_std(listener)?;
    let places = Arc::new(Semaphore::new((MOST_CONNECTIONS + MOST_REFUSED) as usize));
    let (stopping, is_stopping) = watch::channel(false);
    let refusal = Router::new().fallback(async || ([(CONNECTION, "close")], busy()));
    let accept = async {
        while let Ok(place) = Arc::clone(&places).acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(PAUSE).await;
                continue;
            };
            let is_crowded = places.available_permits() < MOST_REFUSED as usize;
            let router = if is_crowded { refusal.clone() } else { router.clone() };
            let is_stopping = is_stopping.clone();
            tokio::spawn(async move {
                converse(stream, router, timeout, is_stopping).await;
                drop(place);
            });
        }
    };
    tokio::select! {
        () = accept => {}
        () = stop => {}
    }
    drop(listener);
    stopping.send_replace(true);
    let _all_are_closed = places.acquire_many(MOST_CONNECTIONS + MOST_REFUSED).await;
    Ok(())
}

/// Answers the requests of one connection. Its errors are the caller's, and only end it.
async fn converse(mut stream: TcpStream, router: Router, timeout: Duration, mut is_stopping: watch::Receiver<bool>) {
    let _ = stream.set_nodelay(true);
    {
        let mut timed = TimeoutStream::new(&mut stream);
        timed.set_write_timeout(Some(timeout));
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(timeout).max_buf_size(MOST_HEAD_BYTES);
        let io = TokioIo::new(Box::pin(timed));
        let mut connection = pin!(builder.serve_connection(io, TowerToHyperService::new(router)));
        tokio::select! {
            // A request that has arrived is read first, and is then under way.
            biased;
            _ = connection.as_mut() => {}
            _ = is_stopping.changed() => {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        }
    }
    let _ = stream.shutdown().await;
    let _ = tokio::time::timeout(LINGERING, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
