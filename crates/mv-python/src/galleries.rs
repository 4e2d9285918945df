//! Enrolling, identifying, and managing a gallery.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use multiverse::{Enrolment, Failure, GalleryOptions, ModelChoice, Observer, Question, ScorerSource, Selection};
use pyo3::prelude::*;

use crate::call::{Shown, call, error, shown};
use crate::data::Source;
use crate::settings::Settings;
use crate::workflows::GivenScorer;

/// A gallery that stays open from one call to the next, for as long as they name the same model.
#[pyclass(frozen, module = "multiverse._native")]
pub struct Gallery {
    path: PathBuf,
    scorer: Option<ScorerSource>,
    opened: Mutex<Option<(ModelChoice, Arc<multiverse::Gallery>)>>,
}

#[pymethods]
impl Gallery {
    #[new]
    fn new(path: PathBuf, scorer: Option<GivenScorer<'_>>) -> Self {
        Self { path, scorer: scorer.map(Into::into), opened: Mutex::new(None) }
    }

    /// The gallery's path, or its address without the password.
    fn name(&self) -> String {
        multiverse::Location::new(&self.path).name().display().to_string()
    }

    fn enrol(
        &self,
        py: Python<'_>,
        known: Option<&Source>,
        strangers: Option<&Source>,
        mut settings: Settings,
    ) -> PyResult<Shown> {
        let name = settings.take("name")?;
        let model = settings.model()?;
        let reading: multiverse::Reading = settings.group()?;
        settings.finish()?;
        let [known, strangers] =
            [known, strangers].map(|data| Vec::from_iter(data.map(|data| data.read_with(reading.clone()))));
        let enrolment = Enrolment { known, name, strangers };
        let enrolled = call(py, |observer| self.open(Some(model), observer)?.enrol_with(&enrolment, observer))?;
        if enrolled.added + enrolled.skipped == 0 {
            refuse_first(enrolled.failures().map(|(item, failure)| (&item.id, failure)))?;
        }
        shown(&enrolled)
    }

    fn identify(&self, py: Python<'_>, data: &Source, mut settings: Settings) -> PyResult<Shown> {
        let question: Question = settings.group()?;
        let model = settings.model()?;
        let data = data.read_with(settings.group()?);
        settings.finish()?;
        let found = call(py, |observer| self.open(Some(model), observer)?.identify(data, &question, observer))?;
        if found.queries.iter().all(|query| {
            query.error.as_ref().is_some_and(|failure| !matches!(failure, Failure::Blank | Failure::Poor(_)))
        }) {
            refuse_first(found.queries.iter().filter_map(|query| Some((&query.query, query.error.as_ref()?))))?;
        }
        shown(&found)
    }

    /// Renames the selection if there is a keyword `to`, exports it to `out`, or `remove`s it. Otherwise it lists it.
    fn manage(
        &self,
        py: Python<'_>,
        classes: Vec<String>,
        ids: Vec<String>,
        mut settings: Settings,
    ) -> PyResult<Shown> {
        let selection = Selection { classes, ids, strangers: settings.or_default("strangers")? };
        let [out] = settings.outputs(["out"])?;
        let to = settings.take::<String>("to")?;
        let removes = settings.or_default("remove")?;
        call(py, |observer| {
            let gallery = self.open(None, observer)?;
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
}

impl Gallery {
    /// Without a `model`, any will do.
    fn open(
        &self,
        model: Option<ModelChoice>,
        observer: &dyn Observer,
    ) -> multiverse::Result<Arc<multiverse::Gallery>> {
        multiverse::Gallery::wait_for(&self.path, observer)?;
        let slot = || self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, gallery)) = slot().as_ref().filter(|(own, _)| model.as_ref().is_none_or(|model| model == own)) {
            return Ok(Arc::clone(gallery));
        }
        let model = model.unwrap_or_default();
        let options = GalleryOptions { scorer: self.scorer.clone(), model: model.clone() };
        let gallery = Arc::new(multiverse::Gallery::open_or_create(&self.path, options)?);
        *slot() = Some((model, Arc::clone(&gallery)));
        Ok(gallery)
    }
}

/// A call of which no item could be used raises, as a result would be too easy to overlook.
fn refuse_first<'a>(mut failures: impl Iterator<Item = (&'a String, &'a Failure)>) -> PyResult<()> {
    match failures.next() {
        Some((id, failure)) => Err(error(format!("cannot use {id}, as {failure}"))),
        None => Ok(()),
    }
}
