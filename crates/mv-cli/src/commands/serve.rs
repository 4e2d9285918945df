use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use multiverse::{GalleryOptions, ModelChoice};
use mv_serve::{Limits, MEBIBYTE, Server, Settings};
use serde_json::json;

use crate::args::ModelArgs;
use crate::context::Context;

/// Serve a gallery over HTTP, with a page to look at it
///
/// Callers need the token in MULTIVERSE_TOKEN; without one, it makes one and prints it. A second token, in
/// MULTIVERSE_ASK_TOKEN, may only ask. With --faces, --model, --scorer or --vectors it starts a gallery if there is none.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  multiverse serve people.gallery --photos people
  multiverse serve new.gallery --faces
  multiverse serve postgres://app@db.example.org/app --host 0.0.0.0")]
pub struct Serve {
    /// A gallery's file, or its postgres:// address
    gallery: PathBuf,
    /// The port to listen on; 0 takes any that is free
    #[arg(long, value_name = "N", default_value_t = Settings::default().port)]
    port: u16,
    /// The address to listen on; put TLS in front of any but loopback
    #[arg(long, value_name = "H", default_value_t = Settings::default().host)]
    host: String,
    /// The folder of the enrolled photos, for the page to show them
    #[arg(long, value_name = "DIR")]
    photos: Option<PathBuf>,
    /// Take vectors only, and open no model
    #[arg(long, conflicts_with_all = ["photos", "model", "faces"])]
    vectors: bool,
    /// A new gallery's scorer: a file from `fit` or `compare`, or cosine [default: that of a --model from `compare`,
    /// else the gallery chooses for itself]
    #[arg(long, value_name = "FILE|cosine")]
    scorer: Option<PathBuf>,
    /// What embeds images: hf:OWNER/NAME, a pretrained model's folder, an .onnx file, or a file from `train` or
    /// `compare` [default: the model that the gallery remembers; else SFace with --faces]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    #[command(flatten)]
    running: ModelArgs,
    /// The largest body of a request, in MiB [default: 32]
    #[arg(long, value_name = "MIB", help_heading = "Limits", value_parser = clap::value_parser!(u16).range(1..=256))]
    max_body: Option<u16>,
    /// The most requests of one kind that may be running or waiting [default: 64]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    queue: Option<NonZeroU16>,
    /// The seconds that a request may take to arrive, and may then wait for its turn [default: 30]
    #[arg(long, value_name = "SECONDS", help_heading = "Limits")]
    timeout: Option<NonZeroU16>,
}

impl Serve {
    pub fn run(self, context: &Context) -> Result<()> {
        let limits = self.limits();
        let model = ModelChoice { source: self.model, options: self.running.into() };
        let settings = Settings {
            host: self.host,
            port: self.port,
            token: variable("MULTIVERSE_TOKEN"),
            ask_token: variable("MULTIVERSE_ASK_TOKEN"),
            gallery: GalleryOptions { scorer: self.scorer.map(Into::into), model },
            vectors: self.vectors,
            photos: self.photos,
            limits,
        };
        // The library's own errors come with the flags that mend them.
        let server = Server::open(self.gallery, settings, &context.progress).map_err(|error| match error {
            mv_serve::Error::Gallery(error) => anyhow::Error::from(error),
            error => error.into(),
        })?;
        announce(&server, context)?;
        Ok(server.run(&context.progress)?)
    }

    fn limits(&self) -> Limits {
        let usual = Limits::default();
        Limits {
            body_bytes: self.max_body.map_or(usual.body_bytes, |size| usize::from(size) * MEBIBYTE),
            queue: self.queue.map_or(usual.queue, |places| NonZeroUsize::from(places).get()),
            timeout: self.timeout.map_or(usual.timeout, |seconds| Duration::from_secs(seconds.get().into())),
        }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// Prints where the server listens, and its token if nobody else knows that.
fn announce(server: &Server, context: &Context) -> Result<()> {
    let url = format!("http://{}", server.address());
    let text = match server.made_token() {
        Some(token) => format!("Listening on {url}\nToken: {token}\nPage: {url}/#token={token}"),
        None => format!("Listening on {url}"),
    };
    context.print_either(&json!({ "url": url, "token": server.made_token() }), text)
}
