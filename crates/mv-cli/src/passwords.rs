//! Keeping a database's password out of all that the command prints, even where its address was given in a wrong place.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::sync::OnceLock;

use multiverse::Location;

/// An address on the command line.
struct Address {
    typed: String,
    shown: String,
}

static ADDRESSES: OnceLock<Vec<Address>> = OnceLock::new();

/// Notes the addresses among the arguments, for [`without_passwords`] to look for.
pub fn note_addresses(arguments: &[OsString]) {
    let mut addresses = Vec::new();
    for argument in arguments {
        let argument = argument.to_string_lossy();
        let typed = match argument.split_once('=') {
            Some((flag, value)) if flag.starts_with("--") => value,
            _ => &argument,
        };
        let location = Location::new(typed);
        if location.is_address() {
            addresses.push(Address { typed: typed.into(), shown: location.name().display().to_string() });
        }
    }
    // One may be the start of another.
    addresses.sort_by_key(|address| Reverse(address.typed.len()));
    ADDRESSES.get_or_init(|| addresses);
}

pub fn has_addresses() -> bool {
    ADDRESSES.get().is_some_and(|addresses| !addresses.is_empty())
}

/// The text with each address of the command line as messages may show it.
pub fn without_passwords(text: &str) -> String {
    let mut text = text.to_owned();
    for Address { typed, shown } in ADDRESSES.get().into_iter().flatten() {
        text = text.replace(typed, shown);
    }
    text
}
