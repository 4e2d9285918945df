//! What can go wrong in a workflow.

use std::fmt::Display;
use std::path::PathBuf;

use mv_core::{Cancelled, Setting};

use crate::conflict::Conflict;
use crate::file_kind::FileKind;

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a workflow failed. Each message is complete without its sources, and names no flag: see [`Error::settings`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// The observer asked to stop. It is never within another variant.
    #[error("cancelled")]
    Cancelled(#[from] Cancelled),
    /// Another error, and the data or the run that it concerns. [`Error::root`] looks through it.
    #[error("{subject}: {cause}")]
    About { subject: String, cause: Box<Error> },
    /// Faults in several inputs, so that one run shows all that needs mending.
    #[error("{}", Vec::from_iter(.0.iter().map(Error::to_string)).join("\n"))]
    Several(Vec<Error>),
    /// A setting does not fit the data, or the other settings.
    #[error("`{setting}` {conflict}")]
    Conflict { setting: &'static str, conflict: Conflict },
    #[error("{name} cannot have this value: {problem}")]
    Keyword { name: String, problem: String },
    #[error("unexpected keyword argument '{name}'")]
    UnknownKeyword { name: String },

    #[error("{path} is an input of this command; write to another name")]
    OutputIsInput { path: PathBuf },
    #[error("{path} is a pretrained model, and could be an input; write to another name")]
    OutputIsBackbone { path: PathBuf },
    #[error("{path} is {found}, and would be replaced by {kind}; write to another name, or force it")]
    OutputIsOtherKind { path: PathBuf, found: FileKind, kind: FileKind },
    #[error("{path} already exists; give a new name")]
    OutputExists { path: PathBuf },

    #[error(
        "{data} has {found} features, but {other} has {expected}; give the same features, and name a table's other \
         columns"
    )]
    FeatureCount { data: String, found: usize, other: String, expected: usize },
    #[error("{data} has no labels; give them in a file of their own, or name their column")]
    Unlabelled { data: String, labels_setting: &'static str },
    #[error(
        "{data} has no classes; put the images of each class in a folder of their own, or find the class in their names"
    )]
    UnlabelledImages { data: String },
    #[error("{data}: the pattern finds no class in the file name `{name}`; correct it, or move that file out")]
    NoClassInName { data: String, name: String },
    #[error("{cause}")]
    AmbiguousClasses { cause: mv_data::Warning },
    #[error("{data} has no sample that can be used: each has no class, is all zeros, or is a poor face")]
    NoUsableRow { data: String },
    #[error(
        "the groups of {data} follow its classes: only {spread} of {classes} classes have samples in two groups, and \
         no other has a same pair. A group is a visit or a camera, which varies within a class; name those, or none"
    )]
    GroupsOfClasses { data: String, spread: usize, classes: usize },
    #[error(
        "every row of the class {class:?} in {data} is all zeros; say whether they are real, or are to be left out"
    )]
    BlankClass { data: String, class: String },
    #[error(
        "the scorer was fitted on every row of {data}, so testing it on them would flatter it; give other rows, or fit \
         a scorer within the test"
    )]
    OnlyFittedRows { data: String },
    #[error("the id {id:?} of {data} does not match the pattern of the groups; give one that matches every id")]
    NoGroup { data: String, id: String },
    #[error("{data} has no such column of groups; correct its name, or give the groups in another way")]
    NoGroupColumn { data: String },
    #[error("{data} has no groups, though the other side has; give them for both")]
    GroupsOfOneSide { data: String, setting: &'static str },
    #[error("{first} holds images and {other} vectors, or the other way round; give data of one kind")]
    MixedData { first: String, other: String },
    #[error("the embedding of {image} is all zeros, so it gets no score")]
    BlankEmbedding { image: String },
    #[error("{data} holds images, where vectors are needed; name the model that embeds them, or embed them first")]
    NeedsVectors { data: String },
    #[error("{data} holds vectors, where images are needed")]
    NeedsImages { data: String },
    #[error("{source_data} holds vectors, but {target} is no table or file of arrays")]
    TargetOfImages { source_data: String, target: String },
    #[error("{data} has several rows with the id {id:?}; give each item one row")]
    RepeatedId { data: String, id: String },
    #[error(
        "{data} lacks {missing} of the {wanted} ids of {other}, first {first:?}; give embeddings of the same items"
    )]
    MissingIds { data: String, missing: usize, wanted: usize, other: String, first: Vec<String> },
    #[error(
        "no id of the data names an image of {images}: theirs look like {id:?}, and the images' like {image_id:?}; \
         give the images that were embedded"
    )]
    NoPictures { images: String, id: String, image_id: String },
    #[error("{data} has {rows} row(s), and a cohort needs at least 2; give more")]
    SmallCohort { data: String, rows: usize },
    #[error("the file does not say which pairs are the same; add a third column of 1 and 0")]
    PairsWithoutAnswers,
    #[error("a pair is two images or two vectors, and not {found}")]
    NotAPair { found: usize },
    #[error("{path} is a folder; give two image files")]
    FolderForImage { path: PathBuf },
    #[error("cannot read {image}: {cause}")]
    UnreadableImage { image: String, cause: String },
    #[error(
        "no face was found in {} photo(s):{}\ncheck that each shows a face of a fair size, lower the threshold, or \
         leave it out",
        photos.len(),
        one_to_a_line(photos)
    )]
    NoFace { photos: Vec<String> },
    #[error("no face was found in any photo of {data}")]
    NoFaceAtAll { data: String },
    #[error("nothing is enrolled, as no face can be recognised: {first} is {poor}")]
    OnlyPoorFaces { first: String, poor: mv_core::Poor },
    #[error(
        "it is not clear which face is {name}. Give that face's id in place of its photo, as in '{}':{}",
        faces.first().map_or("photo.jpg#1", |face| &face.id),
        one_to_a_line(faces)
    )]
    SeveralFaces { name: String, faces: Vec<crate::ListedFace> },
    #[error("{path} is no folder; give the output folder of another transfer")]
    NothingToMerge { path: PathBuf },

    #[error("{cause}, or for a pretrained model the folder that holds it")]
    WeightsForFolder { cause: mv_core::Error },
    #[error("{cause}, or for a model of the Hugging Face hub write hf:{path}")]
    RepositoryWithoutPrefix { cause: Box<mv_core::Error>, path: PathBuf },
    #[error("{model} takes vectors, not images")]
    ModelForVectors { model: PathBuf },
    #[error("{scorer} is a scorer that was fitted to vectors; give the model that embeds the images")]
    ScorerWithoutModel { scorer: PathBuf },
    #[error(
        "{owner} is built on {model}: {cause}{}",
        if cause.is_lost_model() { "" } else { ". If that model is elsewhere now, say where" }
    )]
    LostModel { owner: PathBuf, model: String, cause: Box<Error> },
    #[error("{owner} needs the face detector that it was made with: {cause}. If that is elsewhere now, say where")]
    LostDetector { owner: PathBuf, cause: Box<Error> },
    #[error(
        "{owner} was made with flags that normalise the input of {model}, which does that itself. Its vectors are of \
         nearly black images, so make it again from the photos"
    )]
    NormalisedTwice { owner: PathBuf, model: PathBuf },
    #[error("{detector} {cause}")]
    Detector { detector: String, cause: mv_faces::Error },
    #[error("{cause}. The face models are also at {elsewhere}; name those files as the model and the detector")]
    NoFaceModel { cause: Box<mv_download::Error>, elsewhere: &'static str },
    #[error(
        "{model} has the SHA-256 {found}, and not the published {expected}, so it is not used; check HF_ENDPOINT, or \
         get it from {elsewhere} and name that file"
    )]
    NotAsPublished { model: String, expected: String, found: String, elsewhere: &'static str },
    #[error("{model} cannot be exported: {reason}")]
    NoExport { model: PathBuf, reason: &'static str },
    #[error("{path} is not that model: its files differ")]
    ChangedModel { path: PathBuf },
    #[error(
        "{owner} was fitted to the regions that {regions} finds, and only the program that has it can find them again"
    )]
    UnknownRegions { owner: String, regions: String },
    #[error(
        "{scorer} was fitted to the embeddings of {fitted_to}, and {model} is another model; give the one that it was \
         fitted to"
    )]
    OtherModel { scorer: String, fitted_to: String, model: String },
    #[error(
        "{data} has another crop, alignment, framing, scaling or mirroring than {gallery}, whose vectors must all be \
         made alike; enrol the photos themselves with the gallery's settings, or allow this"
    )]
    OtherView { data: String, gallery: String },
    #[error(
        "{data} was embedded by another model ({model}) than {other} is for ({wanted}), so the scores would mean \
         nothing; embed it with that one, or allow this"
    )]
    OtherEmbeddings { data: String, model: String, other: String, wanted: String },
    #[error("{scorer} takes {expected} dimensions, but {model} gives {found}; give the model that it was fitted for")]
    OtherDimensions { scorer: String, expected: usize, model: String, found: usize },
    #[error("{data} does not say whose its samples are; give them one name, or a folder or a label for each class")]
    NoClass { data: String },
    #[error(
        "{data} holds only the folder {folder}, which may be one class or not; say how many folders from the top name \
         one"
    )]
    LoneFolder { data: String, folder: String },
    #[error("{path} is empty; enrol something first")]
    EmptyGallery { path: PathBuf },
    #[error("{model} does not record its rank, so it cannot be cut to it")]
    NoRank { model: PathBuf },
    #[error("{cause}. The last good epoch is kept in {checkpoint}, but new settings need a new run")]
    Diverged { cause: Box<mv_train::Error>, checkpoint: PathBuf },
    #[error("this program was built without the cargo feature `{feature}`; build it with that")]
    NotBuilt { feature: &'static str },
    #[error("MPI could not start: {0}")]
    Cluster(&'static str),
    #[error("the processes do not see the same images; give all the same command and the same files")]
    SharesDiffer,
    #[error("no {device} device could be opened: {cause}; check its driver, or use the CPU")]
    DeviceUnavailable { device: &'static str, cause: Box<candle_core::Error> },

    /// A setting is out of its range.
    #[error(transparent)]
    Range(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    File(mv_core::Error),
    #[error(transparent)]
    Data(mv_data::Error),
    #[error(transparent)]
    Embeddings(mv_linalg::Error),
    #[error(transparent)]
    Scoring(mv_metric::Error),
    #[error(transparent)]
    Gallery(mv_gallery::Error),
    #[error(transparent)]
    Protocol(mv_eval::Error),
    #[error(transparent)]
    Training(Box<mv_train::Error>),
    #[error(transparent)]
    Backbone(Box<mv_pretrained::Error>),
    #[error(transparent)]
    Download(mv_download::Error),
    #[error(transparent)]
    Report(mv_report::Error),
    /// A failure of a model that was not made here.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

mv_core::wrap_errors!(Error {
    File(mv_core::Error),
    Data(mv_data::Error),
    Embeddings(mv_linalg::Error),
    Scoring(mv_metric::Error),
    Gallery(mv_gallery::Error),
    Protocol(mv_eval::Error),
    Training(mv_train::Error),
    Backbone(mv_pretrained::Error),
    Download(mv_download::Error),
    Report(mv_report::Error),
});

impl Error {
    /// The error itself, without what it is [about](Self::About).
    pub fn root(&self) -> &Self {
        if let Self::About { cause, .. } = self { cause.root() } else { self }
    }

    /// Whether the request was at fault, and not the data or the machine.
    pub fn is_usage(&self) -> bool {
        if let Self::Training(error) = self.root() {
            return matches!(**error, mv_train::Error::Setting { .. } | mv_train::Error::OutOfMemory { .. });
        }
        matches!(
            self.root(),
            Self::Conflict { .. }
                | Self::Keyword { .. }
                | Self::UnknownKeyword { .. }
                | Self::Range(_)
                | Self::OutputIsInput { .. }
                | Self::OutputIsBackbone { .. }
                | Self::OutputIsOtherKind { .. }
                | Self::Report(mv_report::Error::Foreign { .. })
        )
    }

    /// The settings that the remedy takes, for a front end to name in its own way.
    pub fn settings(&self) -> Vec<Setting> {
        let named = |names: &[&'static str]| names.iter().copied().map(Setting::named).collect();
        match self.root() {
            Self::Several(errors) => errors.first().map(Self::settings).unwrap_or_default(),
            Self::Conflict { conflict, .. } => conflict.settings(),
            Self::OutputIsOtherKind { .. } | Self::Report(mv_report::Error::Foreign { .. }) => named(&["force"]),
            Self::LoneFolder { .. } => ["1", "all"].map(|depth| Setting::with_value("class_depth", depth)).into(),
            Self::OutputExists { .. } => named(&["out"]),
            Self::FeatureCount { .. } => named(&["label_column", "id_column", "ignore_columns"]),
            Self::Unlabelled { labels_setting, .. } => named(&[labels_setting, "label_column"]),
            Self::AmbiguousClasses { cause } => mv_core::Warning::settings(cause),
            Self::NoUsableRow { .. } => vec![
                Setting::with_value("unlabelled", "none"),
                Setting::named("keep_zeros"),
                Setting::named("keep_poor"),
            ],
            Self::BlankClass { class, .. } => {
                vec![Setting::named("keep_zeros"), Setting::with_value("unlabelled", class)]
            }
            Self::OnlyFittedRows { .. } => named(&["fit"]),
            Self::NoGroup { .. } => named(&["group_pattern"]),
            Self::NoGroupColumn { .. } | Self::GroupsOfClasses { .. } => {
                named(&["group_column", "groups", "group_pattern"])
            }
            Self::GroupsOfOneSide { setting, .. } => named(&[setting]),
            Self::NoPictures { .. } => named(&["images"]),
            Self::NothingToMerge { .. } => named(&["merge"]),
            Self::LostModel { .. } => named(&["backbone"]),
            Self::LostDetector { .. } | Self::Detector { .. } | Self::NoFaceModel { .. } => named(&["detector"]),
            Self::NoFace { .. } => named(&["skip_faceless", "face_threshold"]),
            Self::OnlyPoorFaces { .. } => named(&["keep_poor"]),
            Self::Backbone(error) => error.settings(),
            Self::UnlabelledImages { .. } | Self::NoClassInName { .. } => named(&["class_pattern"]),
            Self::NeedsVectors { .. } => named(&["model"]),
            Self::OtherModel { .. } | Self::OtherView { .. } | Self::OtherEmbeddings { .. } => {
                named(&["allow_other_model"])
            }
            Self::NoRank { .. } => named(&["cut_rank"]),
            Self::Diverged { cause, .. } => [cause.settings(), named(&["restart"])].concat(),
            Self::NotBuilt { feature: "cuda" | "metal" } | Self::DeviceUnavailable { .. } => {
                vec![Setting::with_value("device", "cpu")]
            }
            Self::Data(error) => error.settings(),
            Self::Scoring(mv_metric::Error::NoTransform { .. }) => named(&["as"]),
            Self::NoClass { .. } => named(&["as", "label_column", "labels", "class_pattern"]),
            Self::Scoring(error) => error.settings(),
            Self::Protocol(error) => error.settings(),
            Self::Range(error) => range_settings(&**error),
            Self::Training(error) => error.settings(),
            _ => Vec::new(),
        }
    }

    /// Marks a lower crate's error as being about a setting, and so the fault of the request.
    pub(crate) fn range(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Range(error.into())
    }

    fn is_lost_model(&self) -> bool {
        matches!(self, Self::LostModel { .. })
    }

    /// Whether the message says already which file it concerns.
    fn names_its_file(&self) -> bool {
        match self {
            Self::Data(_) | Self::File(_) => true,
            Self::Gallery(error) => !matches!(error, mv_gallery::Error::Scoring(_) | mv_gallery::Error::Embeddings(_)),
            Self::Embeddings(error) => error.names_its_file(),
            Self::Scoring(error) => error.names_its_file(),
            Self::Protocol(error) => error.names_its_file(),
            _ => false,
        }
    }
}

/// The items, each on an indented line of its own.
fn one_to_a_line(items: &[impl Display]) -> String {
    items.iter().map(|item| format!("\n  {item}")).collect()
}

/// The settings that the error within an [`Error::Range`] names, if it is of a crate whose errors name any.
fn range_settings(error: &(dyn std::error::Error + 'static)) -> Vec<Setting> {
    let of_training = error.downcast_ref().map(mv_train::Error::settings);
    of_training.or(error.downcast_ref().map(mv_eval::Error::settings)).unwrap_or_default()
}

impl Conflict {
    /// The error that this conflict is for the named `setting`.
    pub(crate) fn of(self, setting: &'static str) -> Error {
        Error::Conflict { setting, conflict: self }
    }
}

/// Says what a failure concerns, unless it says so itself.
pub(crate) trait About<T> {
    fn about(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Into<Error>> About<T> for Result<T, E> {
    fn about(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| match error.into() {
            error if matches!(error, Error::Cancelled(_)) || error.names_its_file() => error,
            cause => Error::About { subject: subject.to_string(), cause: cause.into() },
        })
    }
}
