//! Enrolling, identifying, and managing a gallery.

use std::path::PathBuf;

use multiverse::{Enrol, Gallery, Identify, Selection};
use pyo3::prelude::*;

use crate::call::{Shown, call, error, shown};
use crate::data::Source;
use crate::settings::Settings;
use crate::workflows::GivenScorer;

#[pyfunction]
pub fn enrol(
    py: Python<'_>,
    path: PathBuf,
    data: &Source,
    scorer: Option<GivenScorer<'_>>,
    mut settings: Settings,
) -> PyResult<Shown> {
    let enrol = Enrol { scorer: scorer.map(Into::into), name: settings.take("name")? };
    let data = data.read_with(settings.embedding()?);
    settings.finish()?;
    shown(&call(py, |observer| enrol.run(path, data, observer))?)
}

#[pyfunction]
pub fn identify(py: Python<'_>, path: PathBuf, data: &Source, mut settings: Settings) -> PyResult<Shown> {
    let (false_matches, k) = (settings.or_default("false_matches")?, settings.or_default("k")?);
    let identify = Identify { false_matches, k, all_faces: settings.or_default("all_faces")? };
    let data = data.read_with(settings.embedding()?);
    settings.finish()?;
    shown(&call(py, |observer| identify.run(path, data, observer))?)
}

/// Renames the selection if there is a keyword `to`, exports it to `out`, or `remove`s it. Otherwise it lists it.
#[pyfunction]
pub fn manage(
    py: Python<'_>,
    path: PathBuf,
    classes: Vec<String>,
    ids: Vec<String>,
    mut settings: Settings,
) -> PyResult<Shown> {
    let (selection, [out]) = (Selection { classes, ids }, settings.outputs(["out"])?);
    let (to, removes) = (settings.take::<String>("to")?, settings.or_default("remove")?);
    call(py, |observer| {
        let mut gallery = Gallery::open(path)?;
        let counts = match (to, out, removes) {
            (Some(to), ..) => gallery.rename(&selection, &to, observer)?,
            (_, Some(out), _) => gallery.export(&selection, out)?,
            (.., true) => gallery.remove(&selection, observer)?,
            _ => return Ok(shown(&gallery.list(&selection)?)),
        };
        let text = format!("{} samples of {} classes", counts.rows, counts.classes);
        Ok(serde_json::to_string(&counts).map(|json| (json, text)).map_err(error))
    })?
}
