//! The binary, used as a user would.

mod failures;
mod images;
mod sandbox;
