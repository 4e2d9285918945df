//! The images or vectors that a network is trained on or applied to.

use std::path::Path;

use anyhow::Result;
use mv_data::{ImageSet, ImageSource, ImageSpec, holds_images};
use mv_linalg::Labels;
use mv_train::Samples;

use crate::args::{Context, TableArgs, usage};

#[derive(clap::Args)]
pub struct InputArgs {
    /// Leave out images that do not decode, with a warning for each
    #[arg(long, help_heading = "Images")]
    skip_unreadable: bool,
    #[command(flatten)]
    table: TableArgs,
}

/// Labelled samples. Images are only listed, since the network decides how they are decoded.
#[derive(Clone)]
pub enum Source {
    Images(ImageSource),
    Vectors(Samples),
}

impl InputArgs {
    pub fn open(&self, path: &Path, context: &Context) -> Result<Source> {
        if holds_images(path) {
            return self.open_images(path).map(Source::Images);
        }
        let vectors = self.for_vectors(path)?.read(path, context)?;
        Ok(Source::Vectors(Samples::from_vectors(vectors.embeddings, vectors.feature_names)?))
    }

    pub fn for_vectors(&self, path: &Path) -> Result<&TableArgs> {
        if self.skip_unreadable {
            return Err(usage(format!("--skip-unreadable applies to images, but {} holds vectors", path.display())));
        }
        Ok(&self.table)
    }

    /// Refuses an `out` that is one of `inputs` or the file of labels.
    pub fn refuse_to_overwrite(&self, out: &Path, inputs: &[&Path]) -> Result<()> {
        crate::output::refuse_to_overwrite(out, &[inputs, self.table.labels_file().as_slice()].concat())
    }

    pub fn open_images(&self, path: &Path) -> Result<ImageSource> {
        if self.table.names_columns() || self.table.labels_file().is_some() {
            return Err(usage(format!(
                "{} holds images, whose classes are their folders; leave out --labels and the column flags",
                path.display()
            )));
        }
        Ok(ImageSource::open(path)?)
    }

    pub fn load(&self, source: Source, spec: &ImageSpec, context: &Context) -> Result<Samples> {
        match source {
            Source::Images(images) => Ok(self.load_images(&images, spec, context)?.into()),
            Source::Vectors(samples) => Ok(samples),
        }
    }

    pub fn load_images(&self, source: &ImageSource, spec: &ImageSpec, context: &Context) -> Result<ImageSet> {
        if !self.skip_unreadable {
            return source.load(spec, &context.progress).map_err(|error| match error {
                mv_data::Error::UnreadableImages { .. } => {
                    anyhow::anyhow!("{error}\nTo go on without them, add --skip-unreadable")
                }
                _ => error.into(),
            });
        }
        let (images, skipped) = source.load_skipping_unreadable(spec, &context.progress)?;
        skipped.iter().for_each(|image| context.progress.warn(&format!("skipped {}: {}", image.id, image.cause)));
        Ok(images)
    }
}

impl Source {
    pub fn labels(&self) -> &Labels {
        match self {
            Self::Images(images) => images.labels(),
            Self::Vectors(samples) => samples.labels(),
        }
    }

    /// The samples of the chosen classes.
    pub fn only(&self, is_chosen: impl Fn(usize) -> bool) -> Self {
        let classes = self.labels().indices();
        let rows: Vec<_> = (0..classes.len()).filter(|&row| is_chosen(classes[row] as usize)).collect();
        match self {
            Self::Images(images) => Self::Images(images.select(&rows)),
            Self::Vectors(samples) => Self::Vectors(samples.select(&rows)),
        }
    }
}
