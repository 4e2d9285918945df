use std::path::{Path, PathBuf};

use anyhow::Result;
use candle_core::Device;
use mv_core::ModelFile;
use mv_data::ImageSource;
use mv_linalg::Labels;
use mv_metric::SavedScorer;
use mv_pretrained::Backbone;
use mv_train::Model;
use serde_json::{Value, json};

use crate::args::{Context, TableArgs};
use crate::output;

/// Names that are shown as examples.
const EXAMPLES: usize = 5;

/// Show what a data or model file holds, and how it was read
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  multiverse inspect export.csv\n  multiverse inspect model.safetensors")]
pub struct Inspect {
    /// Images, vectors, a network, a scorer, a checkpoint, or a pretrained model
    file: PathBuf,
    #[command(flatten)]
    table: TableArgs,
}

/// JSON keys with their values, in the order in which people read them.
type Facts = Vec<(&'static str, Value)>;

impl Inspect {
    pub fn run(self, context: &Context) -> Result<()> {
        let path = self.file.as_path();
        let is_named = |extensions: &[&str]| {
            extensions.iter().any(|wanted| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(wanted)))
        };
        let facts = if Backbone::is_named_by(path)
            && (!path.is_dir() || path.join("model.safetensors").is_file() && path.join("config.json").is_file())
        {
            backbone(&Backbone::open(path, &Device::Cpu, &context.progress)?)
        } else if mv_data::holds_images(path) {
            images(path)?
        } else {
            match ModelFile::open(path) {
                Ok(file) => model(path, &file)?,
                // A safetensors file that is no model of ours may hold embeddings.
                Err(mv_core::Error::Foreign { .. }) => self.vectors(context)?,
                Err(error) if is_named(&["safetensors", "checkpoint"]) => return Err(error.into()),
                Err(_) => self.vectors(context)?,
            }
        };
        let object: serde_json::Map<_, _> =
            facts.iter().map(|(key, value)| ((*key).to_owned(), value.clone())).collect();
        context
            .format
            .print(&object, || output::facts(&Vec::from_iter(facts.iter().map(|(key, value)| (*key, plain(value))))))
    }

    fn vectors(&self, context: &Context) -> Result<Facts> {
        let vectors = self.table.read_with_any_labels(&self.file, context)?;
        let rows = &vectors.embeddings;
        let mut facts = data("vectors", rows.ids().unwrap_or_default(), Some(rows.dimensions()), rows.labels());
        facts.extend([("feature_names", json!(vectors.feature_names)), ("read_as", json!(vectors.notes))]);
        Ok(facts)
    }
}

fn backbone(backbone: &Backbone) -> Facts {
    vec![
        ("kind", json!("backbone")),
        ("model", json!(backbone.architecture())),
        ("dimensions", json!(backbone.dimensions())),
        ("input", json!(backbone.image_spec())),
        ("origin", json!(backbone.origin())),
    ]
}

fn images(path: &Path) -> Result<Facts> {
    let images = ImageSource::open(path)?;
    Ok(data("images", images.ids(), None, Some(images.labels())))
}

fn data(kind: &str, ids: &[String], dimensions: Option<usize>, labels: Option<&Labels>) -> Facts {
    let sizes: Vec<usize> = labels.iter().flat_map(|labels| labels.rows_by_class()).map(|rows| rows.len()).collect();
    let first = |names: &[String]| json!(names[..names.len().min(EXAMPLES)]);
    vec![
        ("kind", json!(kind)),
        ("rows", json!(ids.len())),
        ("dimensions", json!(dimensions)),
        ("classes", json!(labels.map(Labels::class_count))),
        ("smallest_class", json!(sizes.iter().min())),
        ("largest_class", json!(sizes.iter().max())),
        ("first_classes", json!(labels.map(|labels| first(labels.class_names())))),
        ("first_ids", first(ids)),
    ]
}

fn model(path: &Path, file: &ModelFile) -> Result<Facts> {
    let details = match file.kind() {
        "network" => {
            let model = Model::open(path, &Device::Cpu)?;
            let parameters: usize =
                model.network().parameters().iter().map(|(_, parameter)| parameter.elem_count()).sum();
            vec![
                ("model", json!(model.settings().network.architecture)),
                ("dimensions", json!(model.network().dimensions())),
                ("classes", json!(model.class_names().len())),
                ("feature_names", json!(model.feature_names())),
                ("heads", json!(model.heads().count())),
                ("parameters", json!(parameters)),
                ("origin", json!(model.origin())),
                ("settings", json!(model.settings())),
            ]
        }
        "scorer" => {
            let saved = SavedScorer::open(path)?;
            vec![
                ("scorer", json!(saved.scorer.name())),
                ("dimensions", json!(saved.dimensions)),
                ("feature_names", json!(saved.feature_names)),
                ("threshold", json!(saved.calibration.map(|calibration| calibration.threshold()))),
                ("origin", json!(saved.origin)),
            ]
        }
        _ => vec![("settings", file.settings()?)],
    };
    Ok([vec![("kind", json!(file.kind()))], details].concat())
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.replace(char::is_control, " "),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join("; "),
        _ => value.to_string(),
    }
}
