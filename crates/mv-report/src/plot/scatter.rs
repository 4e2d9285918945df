//! Labelled points on a map whose axes mean nothing.

use maud::html;
use mv_linalg::Labels;

use super::Plot;
use super::axis::range;
use super::frame::{WIDTH, frame, markers};

const HEIGHT: u32 = 380;
const MARGIN: u32 = 22;

pub fn scatter(name: &str, title: &str, points: &[[f64; 2]], labels: &Labels) -> Plot {
    let [across, down] = [0, 1].map(|axis| range(points.iter().map(|point| point[axis])));
    let place = |value: f64, (low, high): (f64, f64), length: u32| {
        MARGIN + ((value - low) / (high - low) * f64::from(length - 2 * MARGIN)).round() as u32
    };
    let pixel = |&row: &usize| (place(points[row][0], across, WIDTH), place(points[row][1], down, HEIGHT));
    let body = html! {
        rect x="12.5" y="2.5" width=(WIDTH - 25) height=(HEIGHT - 10) fill="none" stroke="#d9dee4" {}
        @for (class, rows) in labels.rows_by_class().iter().enumerate() { (markers(class, rows.iter().map(pixel), 6)) }
    };
    let keys: Vec<_> = labels.class_names().iter().map(String::as_str).zip(0..).collect();
    frame(name, title, (body, HEIGHT), &keys)
}
