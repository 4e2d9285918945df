use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use image::GrayImage;
use image::imageops::{FilterType, resize};
use mv_data::{ImageSet, generate_glyphs};
use serde_json::json;

use crate::args::Context;

const SIDE: u32 = 32;
/// Cells along a side, whose ink makes a row of the table.
const CELLS: u32 = 5;

/// Write generated handwriting to try the other commands on, as folders of images and as tables
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse sample-data --out sample")]
pub struct SampleData {
    /// The folder to create
    #[arg(long, value_name = "DIR", default_value = "sample")]
    out: PathBuf,
}

impl SampleData {
    pub fn run(self, context: &Context) -> Result<()> {
        let out = self.out.display();
        let is_free = !self.out.exists() || self.out.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        ensure!(is_free, "{out} already exists; give --out a new name");
        let glyphs = |first, classes, each| generate_glyphs(first, classes, each, SIDE as usize, context.seed);
        let (unknown, measured) = (glyphs(260, 3, 2)?, glyphs(0, 20, 60)?);
        for (name, images) in [("training", &glyphs(0, 200, 15)?), ("held-out", &glyphs(200, 60, 15)?)] {
            self.write_images(images, |row| format!("{name}/{}.png", images.ids()[row]))?;
        }
        self.write_images(&unknown, |row| format!("unknown/{}{}.png", ["a", "b", "c"][row / 2], row % 2 + 1))?;
        self.write("pairs.csv", "a1,a2\na1,b1\nb1,b2\nb2,c1\nc1,c2\n")?;
        self.write("table.csv", &table(&measured, (0..measured.len()).filter(|row| row % 300 != 0))?)?;
        self.write("queries.csv", &table(&measured, (0..measured.len()).step_by(300))?)?;
        context.format.print(&json!({ "folder": self.out }), || format!("Wrote images, pairs and tables to {out}"))
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(mv_core::write_atomically(self.out.join(name), text.as_bytes())?)
    }

    fn write_images(&self, images: &ImageSet, name: impl Fn(usize) -> String) -> Result<()> {
        let save = |row, path: &Path| -> Result<()> {
            path.parent().map(std::fs::create_dir_all).transpose()?;
            Ok(picture(images, row)?.save(path)?)
        };
        (0..images.len()).try_for_each(|row| {
            let path = self.out.join(name(row));
            save(row, &path).with_context(|| format!("cannot write {}", path.display()))
        })
    }
}

fn picture(images: &ImageSet, row: usize) -> Result<GrayImage> {
    let mut picture = GrayImage::new(SIDE, SIDE);
    images.read(row, &mut picture)?;
    Ok(picture)
}

fn table(images: &ImageSet, rows: impl Iterator<Item = usize>) -> Result<String> {
    let mut text = String::from("id,label");
    (1..=CELLS * CELLS).try_for_each(|cell| write!(text, ",ink{cell}"))?;
    for row in rows {
        write!(text, "\nrow{row},{}", images.labels().name_of(row))?;
        let cells = resize(&picture(images, row)?, CELLS, CELLS, FilterType::Triangle);
        cells.iter().try_for_each(|grey| write!(text, ",{}", 255 - grey))?;
    }
    Ok(text + "\n")
}
