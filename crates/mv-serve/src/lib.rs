//! A [`Gallery`](multiverse::Gallery) over HTTP, with a page to look at it and correct it.
//!
//! ```no_run
//! use multiverse::Silent;
//! use mv_serve::{Server, Settings};
//!
//! let settings = Settings { token: std::env::var("MULTIVERSE_TOKEN").ok(), ..Settings::default() };
//! let server = Server::open("people.gallery", settings, &Silent)?;
//! println!("listening on {}", server.address());
//! server.run(&Silent)?;
//! # Ok::<(), mv_serve::Error>(())
//! ```
//!
//! One asynchronous thread reads requests and writes answers. Each request's work is an ordinary call of the gallery,
//! on a thread of its own, once a queue has given it a turn. The images of all requests meet on one more thread, which
//! embeds together whatever is waiting.
//!
//! On Linux, a program that serves for long should first call `mv_kernels::share_one_heap`, as the command does. Its
//! memory then stays flat.

mod access;
mod batching;
mod body;
mod connections;
mod description;
mod error;
mod metrics;
mod problem;
mod queue;
mod routes;
mod server;
mod service;
mod settings;
mod upload;
mod wire;

pub use error::{Error, Result};
pub use server::Server;
pub use settings::{Limits, MEBIBYTE, Settings};
