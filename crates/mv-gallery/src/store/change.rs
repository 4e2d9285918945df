//! One change to a gallery, which keeps its counts, its templates and its rule true.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use mv_core::Observer;
use mv_linalg::Embeddings;
use mv_metric::{AnyScorer, SavedScorer};

use super::selection::first_sample;
use super::settings::{Settings, scorer_bytes};
use super::wait::wait;
use super::{Database, Scoring, Store, lock};
use crate::classes::{BLOCK, ClassSum};
use crate::storage::{Access, Document, Filter, Sample, State, Transaction};
use crate::{Error, Result, Rule};

/// Once a gallery has grown by this share, its rule is not used even until a new one is ready.
pub(super) const MOST_DRIFT: f64 = 0.2;

/// A transaction under way.
pub(super) struct Change<'a> {
    pub transaction: Box<dyn Transaction + 'a>,
    /// The gallery's state when the change began.
    pub before: State,
    pub state: State,
    pub settings: Settings,
    path: &'a Path,
    /// The classes whose templates are out of date.
    touched: BTreeSet<usize>,
}

/// A change that has taken effect.
pub(super) struct Committed<T> {
    /// What its work gave.
    pub outcome: T,
    /// The gallery's state afterwards.
    pub state: State,
}

impl Store {
    /// Runs `work` in one transaction. The caller must be [on its own threads](super::on_own_threads).
    pub(super) fn change<T>(
        &self,
        observer: &dyn Observer,
        work: impl FnOnce(&mut Change<'_>) -> Result<T>,
    ) -> Result<Committed<T>> {
        let mut database = lock(&self.database);
        let Database { storage, cache } = &mut *database;
        wait(&mut **storage, Access::Write, observer)?;
        let transaction = storage.write()?;
        let (mut change, informed) = Change::begin(transaction, &self.scoring(), &mut cache.settings, &self.path)?;
        let outcome = work(&mut change)?;
        let Committed { outcome: settings, state } = change.commit(observer)?;
        cache.settings = Some(Arc::new(settings));
        let mut scoring = lock(&self.scoring);
        *scoring = informed.informed_by(&scoring);
        Ok(Committed { outcome, state })
    }
}

impl<'a> Change<'a> {
    /// Starts the next revision, and saves whatever the store knows of its scorer that the storage does not.
    ///
    /// It also gives the scoring that has both what was `known` and what was stored.
    fn begin(
        transaction: Box<dyn Transaction + 'a>,
        known: &Scoring,
        cache: &mut Option<Arc<Settings>>,
        path: &'a Path,
    ) -> Result<(Self, Scoring)> {
        let stored = transaction.state()?;
        let before = stored.unwrap_or(State { chooses_scorer: known.chooses(), ..State::default() });
        let settings = match &stored {
            Some(state) => Settings::read(&*transaction, state, cache, path)?.as_ref().clone(),
            None => Settings { revision: 0, scoring: known.clone(), fit: None, rule: None },
        };
        if !settings.scoring.fits(known) {
            return Err(Error::OtherScorer { path: path.into() });
        }
        let informed = settings.scoring.informed_by(known);
        let must_save_scorer = stored.is_none() || !informed.is(&settings.scoring);
        let state = State { revision: before.revision.max(0) + 1, chooses_scorer: informed.chooses(), ..before };
        let mut change = Self { transaction, before, state, settings, path, touched: BTreeSet::new() };
        if must_save_scorer {
            let bytes = scorer_bytes(informed.scorer(), path)?;
            change.set_document(Document::Scorer, Some(&bytes))?;
            change.settings.scoring = informed.clone();
            change.forget_rule()?;
        }
        if !change.state.has_normal_names {
            change.normalise_names()?;
        }
        Ok((change, informed))
    }

    /// The number of the class with this name, which is made if there is none.
    pub fn class_named(&mut self, name: &str) -> Result<usize> {
        if let Some(class) = self.transaction.class_number(name)? {
            return Ok(class);
        }
        self.state.last_class += 1;
        self.state.classes += 1;
        self.transaction.add_class(self.state.last_class, name)?;
        Ok(self.state.last_class)
    }

    /// Adds a sample, with `~2`, `~3` and so on after its id if that is taken. Gives the id that it has.
    pub fn add(&mut self, sample: Sample<'_>) -> Result<String> {
        let mut id = sample.id.to_owned();
        if !self.transaction.add_sample(&sample)? {
            id = self.free_id(sample.id)?;
            if !self.transaction.add_sample(&Sample { id: &id, ..sample })? {
                return Err(Error::damaged(self.path, "an id is both free and taken"));
            }
        }
        self.count_in(sample.owner.class());
        self.state.additions += usize::from(sample.owner.class().is_some());
        Ok(id)
    }

    /// The id `taken` with a number at its end that is free, and whose predecessor is not.
    ///
    /// It is found by bisection, since an application may give every one of its photos the same name.
    fn free_id(&self, taken: &str) -> Result<String> {
        let numbered = |number: usize| format!("{taken}~{number}");
        let is_taken = |number| -> Result<bool> {
            Ok(first_sample(&*self.transaction, Filter::Id(&numbered(number)), self.settings.dimensions())?.is_some())
        };
        let mut last_taken = 1;
        let mut free = 2;
        while is_taken(free)? {
            last_taken = free;
            free *= 2;
        }
        while free - last_taken > 1 {
            let middle = last_taken.midpoint(free);
            if is_taken(middle)? { last_taken = middle } else { free = middle }
        }
        Ok(numbered(free))
    }

    /// Removes a sample of this class, or of none if it is a stranger.
    pub fn remove(&mut self, sample: i64, class: Option<usize>) -> Result<()> {
        self.transaction.remove_sample(sample)?;
        self.count_out(class);
        Ok(())
    }

    /// Moves a sample from one class, or from the strangers, to another.
    pub fn move_to(&mut self, sample: i64, from: Option<usize>, to: usize, first_class: Option<u64>) -> Result<()> {
        self.transaction.move_sample(sample, to, first_class)?;
        self.count_out(from);
        self.count_in(Some(to));
        Ok(())
    }

    /// Drops the rule, and with it any scorer that the gallery has fitted for itself.
    pub fn forget_rule(&mut self) -> Result<()> {
        if self.settings.rule.take().is_some() {
            self.set_document(Document::Rule, None)?;
        }
        self.set_fit(None)
    }

    pub fn set_rule(&mut self, rule: Rule, fit: Option<AnyScorer>) -> Result<()> {
        let json = serde_json::to_vec(&rule).map_err(|cause| Error::file(self.path, cause))?;
        self.set_document(Document::Rule, Some(&json))?;
        self.settings.rule = Some(rule.into());
        self.set_fit(fit)
    }

    /// Replaces the scorer that the gallery has fitted for itself, which puts every template out of date.
    fn set_fit(&mut self, fit: Option<AnyScorer>) -> Result<()> {
        if fit.is_none() && self.settings.fit.is_none() {
            return Ok(());
        }
        let bytes = match &fit {
            Some(fit) => Some(scorer_bytes(&SavedScorer::new(fit.clone(), self.settings.dimensions()), self.path)?),
            None => None,
        };
        self.set_document(Document::Fit, bytes.as_deref())?;
        self.settings.fit = fit.map(Arc::new);
        self.state.layout_revision = self.state.revision;
        self.touched.extend(self.transaction.classes()?.into_iter().map(|class| class.number));
        Ok(())
    }

    fn set_document(&mut self, document: Document, bytes: Option<&[u8]>) -> Result<()> {
        self.state.documents_revision = self.state.revision;
        self.settings.revision = self.state.revision;
        self.transaction.set_document(document, bytes)
    }

    fn count_in(&mut self, class: Option<usize>) {
        match class {
            Some(_) => self.state.rows += 1,
            None => self.state.strangers += 1,
        }
        self.touch(class);
    }

    fn count_out(&mut self, class: Option<usize>) {
        match class {
            Some(_) => self.state.rows = self.state.rows.saturating_sub(1),
            None => self.state.strangers = self.state.strangers.saturating_sub(1),
        }
        self.state.edits = self.before.edits + 1;
        self.state.layout_revision = self.state.revision;
        self.touch(class);
    }

    /// Notes that a class has gained or lost a sample, or with `None` that the strangers have.
    fn touch(&mut self, class: Option<usize>) {
        match class {
            Some(class) => {
                self.touched.insert(class);
            }
            // A few strangers may set the threshold, so any one of them can matter.
            None => self.state.edits = self.before.edits + 1,
        }
    }

    /// Renews the templates that are out of date, and commits. The outcome is the gallery's new settings.
    fn commit(mut self, observer: &dyn Observer) -> Result<Committed<Settings>> {
        if self.settings.rule.as_ref().is_some_and(|rule| rule.drift(&self.state) > MOST_DRIFT) {
            self.forget_rule()?;
        }
        let touched = Vec::from_iter(std::mem::take(&mut self.touched));
        for classes in touched.chunks(BLOCK) {
            observer.check()?;
            self.renew_templates(classes)?;
        }
        self.transaction.set_state(&self.state)?;
        self.transaction.commit()?;
        Ok(Committed { outcome: self.settings, state: self.state })
    }

    /// Works out the templates of these classes from their samples. A class that has no samples left is removed.
    fn renew_templates(&mut self, classes: &[usize]) -> Result<()> {
        let dimensions = self.settings.dimensions();
        let mut values = Vec::new();
        let mut sizes = Vec::new();
        for &class in classes {
            let start = values.len();
            self.transaction
                .samples(Filter::Class(class), dimensions, &mut |_, sample| values.extend(sample.vector))?;
            sizes.push((values.len() - start) / dimensions);
        }
        let templates = self.settings.templates();
        let sums = ClassSum::of_each(templates, &Embeddings::new(values, dimensions)?, &sizes)?;
        for ((&class, size), sum) in classes.iter().zip(sizes).zip(sums) {
            if size == 0 {
                self.transaction.remove_class(class)?;
                self.state.classes = self.state.classes.saturating_sub(1);
                continue;
            }
            let template = sum.template(templates);
            if !template.iter().all(|value| value.is_finite()) {
                return Err(mv_linalg::Error::Overflow.into());
            }
            self.transaction.set_template(class, &template, self.state.revision)?;
        }
        Ok(())
    }
}
