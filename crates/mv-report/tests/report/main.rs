//! Results as text and JSON, their pages, and the writing of both.

mod files;
mod pages;
mod release;
mod support;
mod terminal;
