//! The tasks as a user runs them, in a scratch checkout whose only data set lives on a loopback server.

#[cfg(unix)]
mod bench;
mod checkout;
mod fetch;
// The stand-in for the `multiverse` binary is a shell script.
#[cfg(unix)]
mod reproduce;
#[cfg(unix)]
mod reproduce_knn;
#[cfg(unix)]
mod reproduce_lfw;
mod server;
