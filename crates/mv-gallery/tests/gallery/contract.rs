//! What every storage must do, run on a file and on PostgreSQL.
//!
//! The second needs a server that may be thrown away: `pg_virtualenv -t cargo test postgres -- --ignored`.

use std::path::PathBuf;

use mv_gallery::storage::{Access, Class, Document, Filter, Location, Owner, Sample, Snapshot, State, Storage};
use mv_gallery::{Error, Outcome, Selection, Store};
use mv_metric::{Embeddings, Labels, Silent};

use crate::support::*;

/// A place that has no gallery yet.
struct Place {
    path: PathBuf,
    folder: tempfile::TempDir,
}

impl Place {
    fn file() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("gallery"), folder }
    }

    fn in_postgres() -> Self {
        let variable = |name| std::env::var(name).expect("these tests run within pg_virtualenv");
        let [user, port, database] = ["PGUSER", "PGPORT", "PGDATABASE"].map(variable);
        let address = format!("postgres://{user}@localhost:{port}/{database}?gallery=test_{}", rand::random::<u64>());
        Self { path: address.into(), ..Self::file() }
    }

    fn storage(&self) -> Box<dyn Storage> {
        Location::new(&self.path).create().unwrap()
    }

    fn store_of(&self, rows: &Embeddings) -> Store {
        let store = Store::create(&self.path, chosen(rows)).unwrap();
        store.add(&[(rows, &[])], &Silent).unwrap();
        store
    }
}

macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $test() {
                super::$test(&super::Place::file());
            })*
        }
        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL"]
            fn $test() {
                super::$test(&super::Place::in_postgres());
            })*
        }
    };
}

on_both!(
    a_change_is_unseen_until_it_is_committed_and_undone_if_it_is_dropped,
    samples_come_back_as_they_went_in,
    names_may_be_any_text,
    writers_take_turns,
    a_snapshot_never_shows_half_a_change,
    searches_agree_with_scoring_each_class_and_follow_another_connection,
    taken_ids_are_numbered_in_order,
    a_copy_in_either_direction_gives_the_same_answers,
);

fn sample<'a>(id: &'a str, owner: Owner<'a>, vector: &'a [f64]) -> Sample<'a> {
    Sample { id, owner, digest: 1, source: None, first_class: None, vector }
}

/// Each sample that the filter picks, as its debug text.
fn picked(snapshot: &dyn Snapshot, filter: Filter<'_>) -> Vec<String> {
    let mut samples = Vec::new();
    snapshot.samples(filter, 2, &mut |_, sample| samples.push(format!("{sample:?}"))).unwrap();
    samples
}

fn a_change_is_unseen_until_it_is_committed_and_undone_if_it_is_dropped(place: &Place) {
    let mut writer = place.storage();
    let mut reader = place.storage();
    let state = State { revision: 7, ..State::default() };
    for is_committed in [false, true] {
        let mut change = writer.write().unwrap();
        change.set_state(&state).unwrap();
        change.set_document(Document::Rule, Some(b"\0rule")).unwrap();
        assert_eq!(change.state().unwrap(), Some(state));
        assert_eq!(reader.read().unwrap().state().unwrap(), None);
        if is_committed {
            change.commit().unwrap();
        }
    }
    assert_eq!(reader.read().unwrap().document(Document::Rule).unwrap().unwrap(), b"\0rule");

    let mut change = writer.write().unwrap();
    change.set_document(Document::Rule, None).unwrap();
    change.commit().unwrap();
    let snapshot = reader.read().unwrap();
    assert_eq!((snapshot.state().unwrap(), snapshot.document(Document::Rule).unwrap()), (Some(state), None));
}

fn samples_come_back_as_they_went_in(place: &Place) {
    let extreme = Sample { digest: u64::MAX, source: Some(1 << 63), ..sample("z", Owner::Class(2), &[0.1, -1e300]) };
    let plain = sample("a", Owner::Class(1), &[0.5, 2.0]);
    let stranger = sample("s", Owner::Stranger(""), &[1.0, 0.0]);
    let [extreme_text, plain_text, stranger_text] = [extreme, plain, stranger].map(|sample| format!("{sample:?}"));
    let mut storage = place.storage();
    let mut change = storage.write().unwrap();
    for (class, name) in [(2, "ann"), (1, "bob")] {
        change.add_class(class, name).unwrap();
        change.set_template(class, &[class as f64, 0.1], class as i64).unwrap();
    }
    assert!([extreme, plain, stranger].iter().all(|sample| change.add_sample(sample).unwrap()));
    assert!(!change.add_sample(&sample("a", Owner::Class(2), &[9.0, 9.0])).unwrap());

    assert_eq!(picked(&*change, Filter::Enrolled), [&*extreme_text, &plain_text]);
    assert_eq!(picked(&*change, Filter::Digest(1)), [&*plain_text, &stranger_text]);
    assert_eq!(picked(&*change, Filter::Strangers), [stranger_text]);
    for filter in [Filter::Class(2), Filter::Id("z"), Filter::Digest(u64::MAX), Filter::Source(1 << 63)] {
        assert_eq!(picked(&*change, filter), [&*extreme_text]);
    }
    assert_eq!(change.templates(0..9, 2).unwrap().values, [1.0, 0.1, 2.0, 0.1]);
    assert_eq!(change.templates(2..3, 2).unwrap().classes, [Class { number: 2, name: "ann".into() }]);
    assert_eq!(change.classes_changed_after(1).unwrap(), [2]);
    assert!(matches!(change.templates(0..9, 3), Err(Error::Damaged { .. })));

    let mut numbers = Vec::new();
    change.samples(Filter::Digest(1), 2, &mut |number, _| numbers.push(number)).unwrap();
    change.remove_sample(numbers[0]).unwrap();
    change.remove_class(1).unwrap();
    change.move_sample(numbers[1], 2, Some(u64::MAX)).unwrap();
    let moved = Sample { owner: Owner::Class(2), first_class: Some(u64::MAX), ..stranger };
    assert_eq!(picked(&*change, Filter::Enrolled), [extreme_text, format!("{moved:?}")]);
    assert_eq!(change.class_sizes().unwrap(), [("ann".into(), 2)]);
}

fn names_may_be_any_text(place: &Place) {
    let long = String::from_iter((0..4000).map(|_| rand::random::<char>()));
    let mut names = vec!["ann", "ANN", "Émile", "émile", "nul\0", "'); DROP TABLE samples; --", "\\x00", &long];
    let mut storage = place.storage();
    let mut change = storage.write().unwrap();
    for (class, name) in (1..).zip(&names) {
        change.add_class(class, name).unwrap();
        assert!(change.add_sample(&sample(name, Owner::Class(class), &[1.0, 2.0])).unwrap());
    }
    for (class, name) in (1..).zip(&names) {
        assert_eq!((change.class_number(name).unwrap(), &*change.class_name(class).unwrap()), (Some(class), *name));
        assert_eq!(picked(&*change, Filter::Id(name)).len(), 1);
    }
    assert_eq!(change.class_number("Ann").unwrap(), None);
    assert_eq!(change.names_in_any_case("Ann").unwrap().len(), 2);
    assert_eq!(change.names_in_any_case("ÉMILE").unwrap(), ["Émile"]);
    names.sort_unstable();
    assert_eq!(Vec::from_iter(change.class_sizes().unwrap().into_iter().map(|(name, _)| name)), names);
}

fn writers_take_turns(place: &Place) {
    let mut first = place.storage();
    let mut second = place.storage();
    let change = first.write().unwrap();
    assert!(second.is_busy(Access::Write).unwrap() && !second.is_busy(Access::Read).unwrap());
    drop(change);
    assert!(!second.is_busy(Access::Write).unwrap());

    // They also race to make the gallery.
    let all = classes(0, 12, |_| 3);
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let all = &all;
            scope.spawn(move || {
                let store = Store::create(&place.path, chosen(all)).unwrap();
                for row in (writer..all.rows()).step_by(4) {
                    store.add(&[(&all.select(&[row]), &[])], &Silent).unwrap();
                }
            });
        }
    });
    let sizes = Store::open(&place.path).unwrap().classes().unwrap();
    assert_eq!(Vec::from_iter(sizes.into_iter().map(|(_, rows)| rows)), [3; 12]);
}

fn a_snapshot_never_shows_half_a_change(place: &Place) {
    let all = classes(0, 30, |_| 1);
    let store = place.store_of(&all.select(&[0]));
    let mut reader = place.storage();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for row in 1..all.rows() {
                store.add(&[(&all.select(&[row]), &[])], &Silent).unwrap();
            }
        });
        while !writer.is_finished() {
            let snapshot = reader.read().unwrap();
            let counted = snapshot.state().unwrap().unwrap().classes;
            std::thread::sleep(std::time::Duration::from_millis(2));
            assert_eq!(snapshot.classes().unwrap().len(), counted);
        }
    });
}

fn searches_agree_with_scoring_each_class_and_follow_another_connection(place: &Place) {
    let all = classes(0, 20, |class| 1 + class % 3);
    let query = classes(1, 1, |_| 1);
    let writer = Store::create(&place.path, cosine(&all)).unwrap();
    writer.add(&[(&rows_where(&all, |row| row < 9), &[])], &Silent).unwrap();
    let reader = Store::open(&place.path).unwrap();
    let agrees = || {
        let expected = ranked(&cosine(&all), &writer.samples(&Selection::default()).unwrap(), &query);
        let found = reader.search(&query, 100, &Silent).unwrap().1.remove(0);
        assert_eq!(found.len(), expected.len());
        for (found, (label, score)) in found.iter().zip(expected) {
            assert!(found.label == label && (found.score - score).abs() < 1e-6, "{found:?}, {label}, {score}");
        }
        found.len()
    };
    assert_eq!(agrees(), 5);
    writer.add(&[(&all, &[])], &Silent).unwrap();
    assert_eq!(agrees(), 20);
    writer.rename(&named([3]), "c4", &Silent).unwrap();
    assert_eq!(agrees(), 19);
    writer.remove(&named([0, 4]), &Silent).unwrap();
    assert_eq!(agrees(), 17);
}

fn taken_ids_are_numbered_in_order(place: &Place) {
    let rows = classes(0, 1, |_| 21);
    let store = Store::create(&place.path, cosine(&rows)).unwrap();
    for row in 0..rows.rows() {
        let sample = rows.select(&[row]).with_ids(vec!["image.jpg".into()]).unwrap();
        let expected = if row == 0 { "image.jpg".into() } else { format!("image.jpg~{}", row + 1) };
        assert_eq!(store.add(&[(&sample, &[])], &Silent).unwrap().outcomes, [Outcome::Added(expected)]);
    }
}

fn a_copy_in_either_direction_gives_the_same_answers(place: &Place) {
    let noise = [0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 6.0, 6.0, 6.0];
    let all = classes_with(0, 40, |_| 5, &noise);
    let queries = classes_with(1, 9, |_| 1, &noise);
    let strangers =
        classes_with(2, 6, |_| 1, &noise).with_labels(Labels::from_names(["", "", "x", "x", "y", "z"])).unwrap();
    let (_folder, original) = gallery(chosen(&all), &all);
    original.add_with_strangers(&[], &[(&strangers, &[])], &Silent).unwrap();
    original.rename(&named([7]), "renamed", &Silent).unwrap();
    assert_eq!(original.scorer_kind().unwrap(), mv_metric::ScorerKind::JointBayesian);

    original.copy_to(&mut *place.storage(), None, &Silent).unwrap();
    let there = Store::open(&place.path).unwrap();
    let back_path = place.folder.path().join("back");
    there.copy_to(&mut *Location::new(&back_path).create().unwrap(), None, &Silent).unwrap();
    assert!(matches!(original.copy_to(&mut *place.storage(), None, &Silent), Err(Error::Occupied { .. })));

    let stores = [original, there, Store::open(back_path).unwrap()];
    let contents = |store: &Store| {
        let strangers = store.samples(&Selection { strangers: true, ..Selection::default() }).unwrap();
        let answers = store.search(&queries, 3, &Silent).unwrap().1;
        (store.samples(&Selection::default()).unwrap(), strangers, answers, threshold(store, 0.1))
    };
    for _ in 0..2 {
        assert!(stores.iter().all(|store| contents(store) == contents(&stores[0])));
        for store in &stores {
            store.add(&[(&queries, &[])], &Silent).unwrap();
        }
    }
}
