//! Galleries and clusters, against the plain way to work each out.

mod clusters;
mod contract;
mod rule;
mod search;
mod sharing;
mod support;
