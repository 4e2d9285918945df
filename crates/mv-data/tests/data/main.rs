//! The crate as its users see it. `fixtures/make.py` shows how each fixture was made.

mod cifar;
mod damage;
mod embeddings;
mod folders;
mod glyphs;
mod label_files;
mod pixels;
mod support;
mod tables;
