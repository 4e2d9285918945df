//! Plots, as SVG text.

mod canvas;
mod curves;
mod geometry;
mod spectrum;

use plotters::style::RGBColor;

pub use self::curves::write_curves;
pub use self::geometry::write_geometry;
pub use self::spectrum::write_spectra;

const SIZE: (u32, u32) = (720, 440);
const FONT: &str = "sans-serif";

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
fn colour(series: usize) -> RGBColor {
    const COLOURS: [u32; 7] = [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000];
    let [_, red, green, blue] = COLOURS[series % COLOURS.len()].to_be_bytes();
    RGBColor(red, green, blue)
}
