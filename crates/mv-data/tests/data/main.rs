//! The crate as its users see it. `fixtures/make.py` shows how each fixture was made.

mod cifar;
mod damage;
mod embeddings;
mod faces;
mod folders;
mod glyphs;
mod label_files;
mod pairs;
mod pixels;
mod scores;
mod streaming;
mod support;
mod tables;
