//! The binary, used as a user would.

mod draw;
mod experiments;
mod failures;
mod fitting;
mod images;
mod inspect;
mod mlp;
mod report;
mod resume;
mod sandbox;
mod vectors;
mod verification;
mod walk_throughs;
