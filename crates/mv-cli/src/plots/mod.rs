//! Plots, as SVG text.

mod axis;
mod canvas;
mod chart;
mod curves;
mod frame;
mod geometry;
mod histogram;
mod intervals;
mod scatter;
mod spectrum;
mod training;

use std::path::{Path, PathBuf};

use anyhow::Result;
use plotters::style::RGBColor;

pub use self::curves::curves;
pub use self::geometry::write_geometry;
pub use self::histogram::histogram;
pub use self::intervals::intervals;
pub use self::scatter::scatter;
pub use self::spectrum::{spectra, write_spectra};
pub use self::training::training;

const FONT: &str = "sans-serif";
/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const PALETTE: [u32; 7] = [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000];
/// The most lines that a plot can tell apart.
pub const COLOURS: usize = PALETTE.len();

pub struct Plot {
    /// Its file's name, without the extension.
    pub name: String,
    pub svg: String,
}

impl Plot {
    /// Gives the second and later plots of one kind their own files.
    pub fn numbered(self, index: usize) -> Self {
        if index == 0 { self } else { Self { name: format!("{}-{}", self.name, index + 1), ..self } }
    }

    pub fn file(&self, folder: &Path, prefix: &str) -> PathBuf {
        folder.join(format!("{prefix}{}.svg", self.name))
    }
}

pub fn write(plots: &[Plot], folder: &Path, prefix: &str) -> Result<()> {
    plots.iter().try_for_each(|plot| crate::output::prepare_file(&plot.file(folder, prefix)))?;
    plots.iter().try_for_each(|plot| Ok(mv_core::write_atomically(plot.file(folder, prefix), plot.svg.as_bytes())?))
}

/// Removes the plots that only the `earlier` report had. A file is known as ours by standing in that report word for word.
pub fn remove_outdated(earlier: &str, plots: &[Plot], folder: &Path, prefix: &str) {
    for name in Path::new(".").join(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()) {
        let file = folder.join(&name);
        if name.to_str().is_some_and(|name| name.starts_with(prefix) && name.ends_with(".svg"))
            && plots.iter().all(|plot| plot.file(folder, prefix) != file)
            && std::fs::read_to_string(&file).is_ok_and(|svg| svg.starts_with("<svg") && earlier.contains(&svg))
        {
            // The new report is whole either way.
            let _ = std::fs::remove_file(file);
        }
    }
}

fn colour(series: usize) -> RGBColor {
    let [_, red, green, blue] = PALETTE[series % COLOURS].to_be_bytes();
    RGBColor(red, green, blue)
}
