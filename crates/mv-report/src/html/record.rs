//! A page's own list of the plots that were written beside it.
//!
//! The names lack the prefix of their files, so that a renamed copy of a page lays no claim to the original's plots.

use maud::{Markup, html};
use sha2::{Digest, Sha256};

use crate::plot::Plot;

const ENTRY: &str = "<meta name=\"multiverse-plot\" content=\"";

pub fn of<'a>(plots: impl Iterator<Item = &'a Plot>) -> Markup {
    html! { @for plot in plots { meta name="multiverse-plot" content={ (checksum(plot.svg.as_bytes())) " " (plot.name) }; } }
}

/// Each plot's checksum and name. Users' text cannot pass for an entry, since it is escaped.
pub fn read(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let head = page.split_once("<title>").map_or("", |(head, _)| head);
    let entries = head.split(ENTRY).skip(1).filter_map(|entry| entry.split_once('"')?.0.split_once(' '));
    entries.filter(|(_, name)| is_plain_name(name))
}

pub fn checksum(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Whether a name stays within its folder, and reads back from a record as it was.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|letter| mv_core::is_steering(letter) || "/\\:\"<>&".contains(letter))
}
