use std::path::Path;

use anyhow::Result;
use mv_linalg::Spectra;
use plotters::prelude::*;

use super::{FONT, SIZE, colour};

/// Eigenvalues further than this below the largest are rounding noise, and are left out.
const RANGE: f64 = 1e-10;

/// Writes `kernel-spectrum.svg` and `fisher-spectrum.svg` to `folder`, with a line for each named set of spectra.
pub fn write_spectra(folder: &Path, spectra: &[(String, &Spectra)]) -> Result<()> {
    let lines = |pick: fn(&Spectra) -> &[f64]| {
        spectra.iter().map(|(name, both)| (name.as_str(), pick(both))).collect::<Vec<_>>()
    };
    for (file, title, axis, lines) in [
        ("kernel-spectrum.svg", "Kernel spectrum", "eigenvalue", lines(|both| &both.kernel)),
        (
            "fisher-spectrum.svg",
            "Fisher spectrum",
            "between-class over within-class variance",
            lines(|both| &both.fisher),
        ),
    ] {
        crate::output::prepare_file(&folder.join(file))?;
        mv_core::write_atomically(folder.join(file), draw(title, axis, &lines)?.as_bytes())?;
    }
    Ok(())
}

fn draw(title: &str, axis: &str, lines: &[(&str, &[f64])]) -> Result<String> {
    let values = || lines.iter().flat_map(|(_, values)| values.iter().copied());
    let largest = values().filter(|&value| value > 0.0).reduce(f64::max).unwrap_or(1.0);
    let is_shown = |value: &f64| *value > largest * RANGE;
    let smallest = values().filter(is_shown).fold(largest, f64::min);
    let count = lines.iter().map(|(_, values)| values.iter().copied().take_while(is_shown).count()).max().unwrap_or(0);

    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .caption(title, (FONT, 22))
            .margin(16)
            .x_label_area_size(44)
            .y_label_area_size(68)
            .build_cartesian_2d(1..count.max(2), (smallest / 2.0..largest * 2.0).log_scale())?;
        chart
            .configure_mesh()
            .x_desc("direction, strongest first")
            .y_desc(axis)
            .y_label_formatter(&|value| {
                if (1e-3..1e4).contains(value) { format!("{}", *value as f32) } else { format!("{value:.0e}") }
            })
            .label_style((FONT, 16))
            // Asking for no light lines at all sends plotters into an endless loop.
            .max_light_lines(1)
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.1))
            .draw()?;
        for (index, (name, values)) in lines.iter().enumerate() {
            let style = colour(index).stroke_width(2);
            let line = LineSeries::new((1..).zip(values.iter().copied().take_while(is_shown)), style);
            chart.draw_series(line)?.label(*name).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        let mut legend = chart.configure_series_labels();
        legend
            .position(SeriesLabelPosition::UpperRight)
            .label_font((FONT, 16))
            .background_style(WHITE.mix(0.85))
            .draw()?;
        area.present()?;
    }
    Ok(svg)
}
