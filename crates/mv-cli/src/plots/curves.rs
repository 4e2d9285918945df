//! ROC and DET curves.

use std::path::Path;

use anyhow::Result;
use mv_eval::Roc;
use plotters::prelude::*;

use super::{FONT, colour};

const SIZE: (u32, u32) = (720, 600);
/// The length of an axis in the chart's coordinates, which are whole numbers as plotters takes listed ticks only so.
const STEPS: i32 = 1000;
/// Tied scores give a straight stretch, which these axes bend. It is drawn in this many pieces.
const PIECES: u32 = 64;

/// An axis of rates, from its first tick to its last.
struct Axis {
    name: &'static str,
    scale: fn(f64) -> f64,
    ticks: Vec<f64>,
}

struct Plot {
    title: &'static str,
    x: Axis,
    y: Axis,
    /// From the true-accept rate to the rate that is drawn.
    height: fn(f64) -> f64,
    legend: SeriesLabelPosition,
}

/// Writes `roc.svg` and `det.svg` to `folder`, with a line for each named curve.
pub fn write_curves(folder: &Path, curves: &[(&str, &Roc)]) -> Result<()> {
    let most = |count: fn(&Roc) -> u64| curves.iter().map(|(_, roc)| count(roc)).max().unwrap_or(1);
    let (false_accepts, false_rejects) = (decades(most(Roc::not_same_pairs)), decades(most(Roc::same_pairs)));
    let deviates = |name, decades: &[f64]| Axis { name, scale: probit, ticks: [decades, &[0.25, 0.5, 0.8]].concat() };
    let roc = Plot {
        title: "ROC curve",
        x: Axis { name: "false-accept rate", scale: f64::ln, ticks: [&false_accepts[..], &[1.0]].concat() },
        y: Axis {
            name: "true-accept rate",
            scale: |rate| rate,
            ticks: (0..=10).map(|i| f64::from(i) / 10.0).collect(),
        },
        height: |rate| rate,
        legend: SeriesLabelPosition::LowerRight,
    };
    let det = Plot {
        title: "DET curve",
        x: deviates("false-accept rate", &false_accepts),
        y: deviates("false-reject rate", &false_rejects),
        height: |rate| 1.0 - rate,
        legend: SeriesLabelPosition::UpperRight,
    };
    let files = [(folder.join("roc.svg"), roc.draw(curves)?), (folder.join("det.svg"), det.draw(curves)?)];
    files.iter().try_for_each(|(path, _)| crate::output::prepare_file(path))?;
    files.iter().try_for_each(|(path, svg)| Ok(mv_core::write_atomically(path, svg.as_bytes())?))
}

/// The powers of ten from about one error in this many pairs up to a tenth.
fn decades(pairs: u64) -> Vec<f64> {
    (1..=pairs.max(100).ilog10().min(6)).rev().map(|power| 1.0 / f64::from(10_u32.pow(power))).collect()
}

/// The normal deviate of a rate, to within 0.0005 (Abramowitz and Stegun, 26.2.23).
fn probit(rate: f64) -> f64 {
    let t = (-2.0 * rate.min(1.0 - rate).ln()).sqrt();
    let correction =
        (2.515517 + t * (0.802853 + t * 0.010328)) / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
    (t - correction).copysign(rate - 0.5)
}

impl Axis {
    fn ends(&self) -> (f64, f64) {
        (self.ticks[0], self.ticks[self.ticks.len() - 1])
    }

    fn shows(&self, rate: f64) -> bool {
        (self.ends().0..=self.ends().1).contains(&rate)
    }

    fn place(&self, rate: f64) -> i32 {
        let (first, last) = self.ends();
        let [first, last, here] = [first, last, rate.clamp(first, last)].map(self.scale);
        (f64::from(STEPS) * (here - first) / (last - first)).round() as i32
    }

    fn places(&self) -> Vec<i32> {
        self.ticks.iter().map(|&tick| self.place(tick)).collect()
    }

    fn label(&self, place: i32) -> String {
        let spell = |&tick: &f64| if tick > 0.0 && tick < 1e-3 { format!("{tick:e}") } else { tick.to_string() };
        self.ticks.iter().find(|&&tick| self.place(tick) == place).map(spell).unwrap_or_default()
    }
}

impl Plot {
    /// The visible part of a curve. Both rates are monotone, so it has a few thousand places at most.
    fn line(&self, roc: &Roc) -> Vec<(i32, i32)> {
        let rates = || roc.points().map(|point| (point.false_accept_rate, (self.height)(point.true_accept_rate)));
        let shows = |(x, y)| self.x.shows(x) && self.y.shows(y);
        let mut line = Vec::new();
        for (from, to) in rates().zip(rates().skip(1)) {
            let pieces = if (to.0 - from.0).abs().max((to.1 - from.1).abs()) > 1e-3 { PIECES } else { 1 };
            let at = |piece: u32| {
                let along = f64::from(piece) / f64::from(pieces);
                (from.0 + along * (to.0 - from.0), from.1 + along * (to.1 - from.1))
            };
            let visible = (0..pieces).map(|piece| [at(piece), at(piece + 1)]).filter(|&[a, b]| shows(a) || shows(b));
            for place in visible.flatten().map(|(x, y)| (self.x.place(x), self.y.place(y))) {
                if line.last() != Some(&place) {
                    line.push(place);
                }
            }
        }
        line
    }

    fn draw(&self, curves: &[(&str, &Roc)]) -> Result<String> {
        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
            area.fill(&WHITE)?;
            let [x, y] = [&self.x, &self.y].map(|axis| (0..STEPS).with_key_points(axis.places()));
            let mut chart = ChartBuilder::on(&area)
                .caption(self.title, (FONT, 22))
                .margin(20)
                .x_label_area_size(44)
                .y_label_area_size(68)
                .build_cartesian_2d(x, y)?;
            chart
                .configure_mesh()
                .x_desc(self.x.name)
                .y_desc(self.y.name)
                .x_label_formatter(&|&place| self.x.label(place))
                .y_label_formatter(&|&place| self.y.label(place))
                .label_style((FONT, 16))
                .light_line_style(TRANSPARENT)
                .bold_line_style(BLACK.mix(0.1))
                .draw()?;
            for (index, (name, roc)) in curves.iter().enumerate() {
                let style = colour(index).stroke_width(2);
                let series = chart.draw_series(LineSeries::new(self.line(roc), style))?;
                series.label(*name).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
            }
            let mut legend = chart.configure_series_labels();
            legend.position(self.legend.clone()).label_font((FONT, 16)).background_style(WHITE.mix(0.85)).draw()?;
            area.present()?;
        }
        Ok(svg)
    }
}
