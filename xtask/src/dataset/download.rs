//! One file over HTTP: streamed to `FILE.part`, resumed after a break, and renamed once its checksum is right.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use sha2::{Digest, Sha256};
use ureq::http::{Response, StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::progress::Progress;
use crate::console;

/// How long a host may stay silent. There is no limit on the whole transfer, since some hosts are very slow.
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const CHUNK_BYTES: usize = 1 << 16;

pub struct Downloader {
    agent: Agent,
    attempts: u32,
}

enum Failure {
    /// The network or a busy server: worth another try.
    Passing(anyhow::Error),
    /// A refusal, or a local disk error.
    Lasting(anyhow::Error),
}

impl Downloader {
    /// Trusts the system's certificate store. ureq reads the proxy variables itself.
    pub fn new(attempts: u32) -> Self {
        #[allow(deprecated, reason = "ring builds fast; public, checksummed files need no post-quantum key exchange")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider)
            .build();
        let config = Agent::config_builder()
            .tls_config(tls)
            .http_status_as_error(false)
            .timeout_resolve(Some(SILENCE_LIMIT))
            .timeout_connect(Some(SILENCE_LIMIT))
            .timeout_per_read(Some(SILENCE_LIMIT))
            .build();
        Self { agent: config.new_agent(), attempts }
    }

    pub fn download(&self, url: &str, sha256: &str, destination: &Path) -> Result<()> {
        console::note(format!("Downloading {url}"));
        let partial = destination.with_added_extension("part");
        loop {
            let had_earlier_bytes = size_of_file(&partial) > 0;
            self.transfer_with_retries(url, &partial)?;
            let found = sha256_of(&partial)?;
            if found == sha256 {
                return fs::rename(&partial, destination)
                    .with_context(|| format!("cannot create {}", destination.display()));
            }
            fs::remove_file(&partial).with_context(|| format!("cannot remove {}", partial.display()))?;
            if !had_earlier_bytes {
                bail!("wrong checksum: the file's sha256 is {found}, not {sha256}, so it was discarded");
            }
            console::note("  The bytes kept from an earlier download do not fit. Starting afresh.");
        }
    }

    fn transfer_with_retries(&self, url: &str, partial: &Path) -> Result<()> {
        let mut furthest = size_of_file(partial);
        let (mut fruitless_tries, mut pause) = (0, FIRST_PAUSE);
        loop {
            let cause = match self.transfer(url, partial) {
                Ok(()) => return Ok(()),
                Err(Failure::Lasting(cause)) => return Err(cause),
                Err(Failure::Passing(cause)) => cause,
            };
            // A line that keeps dropping but keeps delivering gets there in the end.
            let reached = size_of_file(partial);
            if reached > furthest {
                (furthest, fruitless_tries, pause) = (reached, 0, FIRST_PAUSE);
            } else {
                fruitless_tries += 1;
            }
            if fruitless_tries == self.attempts {
                return Err(cause);
            }
            console::note(format!("  {cause:#}. Trying again in {pause:?}."));
            thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// One request for whatever `partial` still lacks.
    fn transfer(&self, url: &str, partial: &Path) -> Result<(), Failure> {
        let kept = size_of_file(partial);
        let mut request = self.agent.get(url);
        if kept > 0 {
            request = request.header(header::RANGE, format!("bytes={kept}-"));
        }
        let response =
            request.call().context("the host cannot be reached or did not answer").map_err(Failure::Passing)?;

        let start = match response.status() {
            // A server that cannot resume sends the whole file.
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT if range_start(&response) == Some(kept) => kept,
            StatusCode::PARTIAL_CONTENT => {
                File::create(partial).map_err(|cause| write_failure(partial, cause))?;
                return Err(Failure::Passing(anyhow!("the server sent another range than was asked for")));
            }
            // Nothing lies past what we have. The checksum decides whether that is the file.
            StatusCode::RANGE_NOT_SATISFIABLE if kept > 0 => return Ok(()),
            status => {
                let busy = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
                let cause = anyhow!("the server answered {status}");
                return Err(if busy || status.is_server_error() {
                    Failure::Passing(cause)
                } else {
                    Failure::Lasting(cause)
                });
            }
        };
        save_body(response.into_body(), partial, start)
    }
}

fn save_body(body: Body, partial: &Path, start: u64) -> Result<(), Failure> {
    let cannot_write = |cause| write_failure(partial, cause);
    let opened = if start == 0 { File::create(partial) } else { File::options().append(true).open(partial) };
    let mut file = opened.map_err(cannot_write)?;
    let mut progress = Progress::new(start, body.content_length().map(|rest| start.saturating_add(rest)));
    let mut reader = body.into_reader();
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        let length = reader.read(&mut chunk).context("the connection broke").map_err(Failure::Passing)?;
        if length == 0 {
            return file.sync_all().map_err(cannot_write);
        }
        file.write_all(&chunk[..length]).map_err(cannot_write)?;
        progress.advance(length as u64);
    }
}

fn write_failure(file: &Path, cause: io::Error) -> Failure {
    Failure::Lasting(anyhow!("cannot write {}: {cause}", file.display()))
}

/// The first byte of `Content-Range: bytes FIRST-LAST/TOTAL`.
fn range_start(response: &Response<Body>) -> Option<u64> {
    let range = response.headers().get(header::CONTENT_RANGE)?.to_str().ok()?;
    range.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok()
}

fn size_of_file(file: &Path) -> u64 {
    fs::metadata(file).map_or(0, |metadata| metadata.len())
}

/// The file's SHA-256 in lower-case hexadecimal.
pub fn sha256_of(path: &Path) -> Result<String> {
    let cannot_read = || format!("cannot read {}", path.display());
    let mut file = File::open(path).with_context(cannot_read)?;
    let mut hasher = Sha256::new();
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        match file.read(&mut chunk).with_context(cannot_read)? {
            0 => return Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()),
            length => hasher.update(&chunk[..length]),
        }
    }
}
