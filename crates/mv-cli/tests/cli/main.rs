//! The binary, used as a user would.

mod draw;
mod failures;
mod images;
mod sandbox;
mod vectors;
