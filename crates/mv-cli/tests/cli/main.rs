//! The binary, used as a user would.

mod compare;
mod draw;
mod experiments;
mod failures;
mod fitting;
mod images;
mod inspect;
mod mlp;
mod outputs;
mod pretrained;
mod released;
mod report;
mod resume;
mod sandbox;
mod untidy;
mod vectors;
mod verification;
mod walk_throughs;
