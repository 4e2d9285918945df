use std::path::{Path, PathBuf};

use anyhow::Result;
use multiverse::mv_report::text::counted;
use multiverse::{Counts, Selection};

use crate::context::Context;

/// List, remove, rename, export or copy what a gallery holds
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  multiverse gallery remove people.gallery --class Ann")]
pub enum Gallery {
    /// List its classes and say how it decides, or list the samples that are selected
    #[command(after_help = "Example:\n  multiverse gallery list people.gallery --class Ann")]
    List(Selected),
    /// Erase classes or samples
    #[command(after_help = "Example:\n  multiverse gallery remove people.gallery --id Ann/1.jpg")]
    Remove(Selected),
    /// Give classes or samples another name; one that is there already joins them to it
    #[command(after_help = "Example:\n  multiverse gallery rename people.gallery --class Anne --to Ann")]
    Rename {
        #[command(flatten)]
        selected: Selected,
        /// The new name
        #[arg(long, visible_alias = "as", value_name = "NAME")]
        to: String,
    },
    /// Write its vectors, or those that are selected, with their ids and labels
    #[command(after_help = "Example:\n  multiverse gallery export people.gallery --out people.npz")]
    Export {
        #[command(flatten)]
        selected: Selected,
        /// The .npz, .safetensors or .parquet file to write
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Copy the whole gallery to a new file, or into PostgreSQL
    #[command(after_help = "Example:\n  multiverse gallery copy people.gallery postgres://app@db.example.org/app")]
    Copy {
        /// A gallery's file, or its postgres:// address
        from: PathBuf,
        /// A file or an address that has no gallery yet
        to: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Selected {
    /// A gallery from `enrol`
    gallery: PathBuf,
    /// A class; may be repeated
    #[arg(long, value_name = "NAME")]
    class: Vec<String>,
    /// A sample; may be repeated. With --class or --strangers, only these samples of them are selected
    #[arg(long, value_name = "ID")]
    id: Vec<String>,
    /// All the samples that it keeps as strangers
    #[arg(long)]
    strangers: bool,
}

impl Gallery {
    pub fn run(self, context: &Context) -> Result<()> {
        let observer = &context.progress;
        let (counts, place) = match &self {
            Self::List(selected) => return context.print(&open(&selected.gallery, context)?.list(&selected.into())?),
            Self::Remove(selected) => {
                (open(&selected.gallery, context)?.remove(&selected.into(), observer)?, &selected.gallery)
            }
            Self::Rename { selected, to } => {
                (open(&selected.gallery, context)?.rename(&selected.into(), to, observer)?, &selected.gallery)
            }
            Self::Export { selected, out } => {
                (open(&selected.gallery, context)?.export(&selected.into(), context.output(out.clone()))?, out)
            }
            Self::Copy { from, to } => (open(from, context)?.copy(to, observer)?, to),
        };
        let Counts { rows, classes, .. } = counts;
        let size = format!("{} of {}", counted(rows, "sample"), counted(classes, "class"));
        context.print_either(&counts, format_args!("{} now holds {size}", place.display()))
    }
}

impl From<&Selected> for Selection {
    fn from(selected: &Selected) -> Self {
        Self { classes: selected.class.clone(), ids: selected.id.clone(), strangers: selected.strangers }
    }
}

fn open(path: &Path, context: &Context) -> Result<multiverse::Gallery> {
    multiverse::Gallery::wait_for(path, &context.progress)?;
    Ok(multiverse::Gallery::open(path)?)
}
