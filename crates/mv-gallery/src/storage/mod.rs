//! Where a gallery is kept. Nothing here knows any mathematics: vectors, templates and settings go in and come out as
//! they are.

mod address;
mod encoding;
mod location;
#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;

use std::fmt::Debug;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::location::Location;
pub use self::sqlite::SqliteStorage;
use crate::Result;

/// A database that holds one gallery.
pub trait Storage: Debug + Send {
    /// The path by which messages call the database.
    fn path(&self) -> &Path;

    /// Whether another process still keeps it from this kind of access after a moment's wait. A caller who can tell the
    /// user so, or be cancelled, asks this until it is false.
    fn is_busy(&mut self, access: Access) -> Result<bool>;

    /// Starts to read. Until the snapshot is dropped, it shows the gallery as it was between two changes.
    fn read(&mut self) -> Result<Box<dyn Snapshot + '_>>;

    /// Starts a change, once every other has ended. Dropping it uncommitted undoes it.
    fn write(&mut self) -> Result<Box<dyn Transaction + '_>>;

    /// Erases whatever the database still holds of rows that were removed.
    fn scrub(&mut self) -> Result<()>;

    /// Whether the database was, or may have been, deleted or replaced since it was opened.
    fn is_replaced(&self) -> bool;
}

/// What is to be done with a [`Storage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Taking a snapshot.
    Read,
    /// Starting a change.
    Write,
}

/// A gallery as it was at one time.
pub trait Snapshot {
    /// Its revision and its size, or `None` before its first change.
    fn state(&self) -> Result<Option<State>>;

    /// The bytes of one of its documents, if it has that one.
    fn document(&self, document: Document) -> Result<Option<Vec<u8>>>;

    /// The number of the class with this name.
    fn class_number(&self, name: &str) -> Result<Option<usize>>;

    /// The names of the classes that equal this name but for the case of its ASCII letters, itself included.
    fn names_in_any_case(&self, name: &str) -> Result<Vec<String>>;

    /// The name of the class with this number.
    fn class_name(&self, class: usize) -> Result<String>;

    /// Every class, in the order of the numbers.
    fn classes(&self) -> Result<Vec<Class>>;

    /// The name of each class and the number of its samples, in the order of the names.
    fn class_sizes(&self) -> Result<Vec<(String, usize)>>;

    /// The classes in a range of numbers, in their order, with templates of `width` values each.
    fn templates(&self, classes: Range<usize>, width: usize) -> Result<ClassTemplates>;

    /// The classes whose template was set in a revision after this one.
    fn classes_changed_after(&self, revision: i64) -> Result<Vec<usize>>;

    /// Shows the samples that `filter` picks to `visit`, in the order in which they came.
    fn samples(&self, filter: Filter<'_>, dimensions: usize, visit: &mut dyn FnMut(i64, Sample<'_>)) -> Result<()>;
}

/// A change that takes effect whole, or not at all. It sees what it has done so far.
pub trait Transaction: Snapshot {
    /// Replaces the revision and the size.
    fn set_state(&mut self, state: &State) -> Result<()>;

    /// Replaces a document, or with `None` removes it.
    fn set_document(&mut self, document: Document, bytes: Option<&[u8]>) -> Result<()>;

    /// Adds a class, which has no template yet.
    fn add_class(&mut self, class: usize, name: &str) -> Result<()>;

    /// Gives a class its template, as of this revision.
    fn set_template(&mut self, class: usize, template: &[f64], revision: i64) -> Result<()>;

    /// Removes a class that has no samples left.
    fn remove_class(&mut self, class: usize) -> Result<()>;

    /// Adds a sample. If its id is taken, it adds nothing and gives `false`.
    fn add_sample(&mut self, sample: &Sample<'_>) -> Result<bool>;

    /// Moves the sample of this number to a class, with its [`first_class`](Sample::first_class).
    fn move_sample(&mut self, sample: i64, class: usize, first_class: Option<u64>) -> Result<()>;

    /// Removes the sample of this number.
    fn remove_sample(&mut self, sample: i64) -> Result<()>;

    /// Makes the change lasting.
    fn commit(self: Box<Self>) -> Result<()>;
}

/// A gallery's revisions and counts. Every change renews them, so they tell a reader whether its copies are out of
/// date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct State {
    /// Rises with each change.
    pub revision: i64,
    /// The last revision that changed a document.
    pub documents_revision: i64,
    /// The last revision that removed or moved samples, or changed every template.
    pub layout_revision: i64,
    /// The number of enrolled samples.
    pub rows: usize,
    /// The number of enrolled classes.
    pub classes: usize,
    /// The number of samples that are kept as strangers.
    pub strangers: usize,
    /// How many samples were ever enrolled.
    pub additions: usize,
    /// How many transactions have removed or moved samples, or changed the strangers.
    pub edits: usize,
    /// The highest number that a class ever had. No number is used twice.
    pub last_class: usize,
    /// Whether the gallery chooses its own scorer.
    pub chooses_scorer: bool,
    /// Whether every name is [normal](mv_core::normal_name). Earlier releases kept names as they were spelt.
    #[serde(default)]
    pub has_normal_names: bool,
    /// The last revision that removed samples, for as long as the storage has not been [scrubbed](Storage::scrub)
    /// since.
    #[serde(default)]
    pub unscrubbed: Option<i64>,
}

/// What a gallery keeps beside its rows, each as opaque bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Document {
    /// The scorer that it was made with, which also describes its vectors.
    Scorer,
    /// A scorer that the gallery has fitted for itself, and uses in place of the one that it was made with.
    Fit,
    /// Its rule for "unknown".
    Rule,
}

/// An enrolled class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Class {
    /// The class's number, from 1.
    pub number: usize,
    /// The class's name.
    pub name: String,
}

/// Some classes with their templates.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClassTemplates {
    /// The classes.
    pub classes: Vec<Class>,
    /// One template after another.
    pub values: Vec<f64>,
}

/// A vector that a gallery holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample<'a> {
    /// An id that no other sample has.
    pub id: &'a str,
    /// Whose it is.
    pub owner: Owner<'a>,
    /// A checksum of the vector.
    pub digest: u64,
    /// A checksum of the image that it was made from.
    pub source: Option<u64>,
    /// If it was renamed, a checksum of the name that it came with.
    pub first_class: Option<u64>,
    /// Its values.
    pub vector: &'a [f64],
}

/// Whose a sample is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner<'a> {
    /// The enrolled class with this number.
    Class(usize),
    /// A stranger with this name, which is empty if nobody knows it.
    Stranger(&'a str),
}

impl Owner<'_> {
    /// The number of its class, unless it is a stranger.
    pub fn class(self) -> Option<usize> {
        match self {
            Self::Class(class) => Some(class),
            Self::Stranger(_) => None,
        }
    }
}

/// Some of a gallery's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter<'a> {
    /// The samples of all enrolled classes.
    Enrolled,
    /// The samples that are kept as strangers.
    Strangers,
    /// The samples of the class with this number.
    Class(usize),
    /// The sample with this id.
    Id(&'a str),
    /// The samples with this [`digest`](Sample::digest).
    Digest(u64),
    /// The samples with this [`source`](Sample::source).
    Source(u64),
}
