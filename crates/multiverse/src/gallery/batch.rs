//! Reading one set of an enrolment: which of its items are new, and their rows.

use std::path::Path;

use mv_data::{ClassDepth, ImageSource};
use mv_gallery::{Holder, Store};
use mv_linalg::{Embeddings, Labels};
use mv_metric::ScorerKind;

use super::enrolled::{EnrolledItem, ItemOutcome};
use super::groups::named_groups;
use super::items::{BadImages, Embedded, Failure, ItemReader};
use super::{lone_folder, whose_face};
use crate::data::{Features, Labelled, RowFilter, barred_as, only};
use crate::embedding::{digests, with_trained_classes};
use crate::faces::{Taken, faces_by_photo, without_shared_labels};
use crate::{Conflict, Data, Error, Reading, Result};

/// The class of images that lie beside the folders of classes.
const LOOSE_IMAGES: &str = ".";

/// Whose the samples of a set are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role<'a> {
    /// Each is of the class that its label names.
    Labelled,
    /// All are of this class.
    Named(&'a str),
    /// None is of an enrolled class.
    Strangers,
}

/// One set, as far as it is known before the gallery is changed.
pub(super) struct Batch {
    /// Every item of the set. One that has a row gets its outcome when that is added.
    pub items: Vec<EnrolledItem>,
    /// The rows that may be new, unless there are none.
    pub rows: Option<Embeddings>,
    /// For each row, its item.
    pub item_of_row: Vec<usize>,
}

impl Batch {
    /// Reads or embeds `data`, and settles the outcome of each item that will give the `store` no row. The
    /// gallery has, or will have, this kind of `scorer`.
    pub fn read(
        data: &Data,
        role: Role<'_>,
        store: Option<&Store>,
        scorer: ScorerKind,
        reader: &mut ItemReader<'_>,
    ) -> Result<Self> {
        let mut batch = match (data.has_images_to_embed(), data.reading.all_faces) {
            (true, true) => Self::of_all_faces(data, role, store, reader)?,
            (true, false) => Self::of_images(data, role, store, reader)?,
            (false, _) => Self::of_vectors(data, role, store, reader)?,
        };
        let Some(rows) = batch.rows.take().filter(|rows| rows.rows() > 0) else { return Ok(batch) };
        // Another view is an error here: a warning would be seen once, and the rows would stay.
        if let Some(expected) = reader.features.as_ref().and_then(Features::expected_pipeline)
            && rows.pipeline().is_some_and(|found| !expected.is_met_by(found))
            && !reader.vector_reader.model().options.allow_other_model
        {
            return Err(Error::OtherView { data: data.to_string(), gallery: expected.owner.into() });
        }
        let kept = batch.usable_rows(&rows, data, role, scorer, reader)?;
        batch.item_of_row = kept.iter().map(|&row| batch.item_of_row[row]).collect();
        let pipeline = rows.pipeline().map(|pipeline| with_trained_classes(pipeline, data.path()));
        batch.rows = (!kept.is_empty()).then(|| only(rows, &kept).with_pipeline(pipeline));
        Ok(batch)
    }

    fn of_vectors(data: &Data, role: Role<'_>, store: Option<&Store>, reader: &mut ItemReader<'_>) -> Result<Self> {
        let labelled = match role {
            Role::Labelled => Labelled::Always,
            Role::Named(_) => Labelled::IfNamed,
            Role::Strangers => Labelled::Maybe,
        };
        Self::of_rows(reader.vectors(data, labelled)?, data, role, store, reader)
    }

    /// Each face is an item. Its photo is embedded again even if it is there, since only that tells which faces it has.
    fn of_all_faces(data: &Data, role: Role<'_>, store: Option<&Store>, reader: &mut ItemReader<'_>) -> Result<Self> {
        // A file of labels names the faces, and not the photos.
        let photos = data.clone().with(Reading { labels: None, label_column: None, ..data.reading.clone() });
        let images = match (role, &data.reading.labels) {
            (Role::Labelled, None) => labelled_images(&photos, reader)?,
            _ => photos.images()?.with_class_depth(ClassDepth::All),
        };
        let Embedded { rows, images: image_of_row, failures, .. } = reader.images(&photos, &images, Taken::All)?;
        let rows = match &data.reading.labels {
            Some(file) => mv_data::with_labels_from(file, Path::new(&data.to_string()), rows)?,
            None => without_shared_labels(rows, &image_of_row)?,
        };
        let mut batch = Self::of_rows(rows, data, role, store, reader)?;
        batch.items.extend(failures.into_iter().map(|(image, failure)| EnrolledItem {
            id: images.ids()[image].clone(),
            label: String::new(),
            outcome: ItemOutcome::Failed(failure),
        }));
        Ok(batch)
    }

    fn of_rows(
        rows: Embeddings,
        data: &Data,
        role: Role<'_>,
        store: Option<&Store>,
        reader: &ItemReader<'_>,
    ) -> Result<Self> {
        let mut labels = role.labels(rows.labels(), rows.rows(), data)?;
        match role {
            Role::Labelled => labels = named_groups(labels, data, store, reader.observer)?,
            Role::Named(name) => {
                let sharing_photos = faces_by_photo(&rows).concat();
                if !sharing_photos.is_empty() {
                    return Err(whose_face::refusal(name, &rows, &sharing_photos, data));
                }
            }
            Role::Strangers => {}
        }
        let items = items_of(rows.ids().unwrap_or_default(), &labels);
        Ok(Self { item_of_row: (0..items.len()).collect(), items, rows: Some(rows.with_labels(labels)?) })
    }

    /// An image that the gallery has already is not embedded again.
    fn of_images(data: &Data, role: Role<'_>, store: Option<&Store>, reader: &mut ItemReader<'_>) -> Result<Self> {
        if data.reading.labels.is_some() {
            return Err(Conflict::LabelsOfPhotos { data: data.to_string() }.of("labels"));
        }
        let images = match role {
            Role::Labelled => labelled_images(data, reader)?,
            Role::Named(_) => data.images()?.with_class_depth(ClassDepth::All),
            Role::Strangers => data.images()?,
        };
        let labels = role.labels(images.labels(), images.len(), data)?;
        let mut items = items_of(images.ids(), &labels);
        let sources = photo_digests(&images, store, reader);
        let holders = match store {
            Some(store) => store.holders_of_sources(&sources)?,
            None => vec![None; images.len()],
        };
        let filter = RowFilter::new(images.len(), None, data, &data.reading, reader.observer);
        let filter = filter.labelled(Some(&labels).filter(|_| role == Role::Labelled))?;
        let mut new = Vec::new();
        for (image, holder) in holders.into_iter().enumerate().filter(|&(image, _)| filter.keeps(image)) {
            match holder.filter(|held| role == Role::Strangers || held.holder != Holder::Strangers) {
                Some(held) => items[image].outcome = ItemOutcome::Skipped(held),
                None => new.push(image),
            }
        }
        if new.is_empty() {
            return Ok(Self { items, rows: None, item_of_row: Vec::new() });
        }
        let photos = images.with_labels(labels.clone())?.select(&new);
        let embedded = embed_subjects(data, &photos, role, reader)?;
        for &image in &new {
            items[image].outcome = ItemOutcome::LeftOut;
        }
        for (image, failure) in embedded.failures {
            items[new[image]].outcome = ItemOutcome::Failed(failure);
        }
        let item_of_row = Vec::from_iter(embedded.images.iter().map(|&image| new[image]));
        // A photo's subject is known by the photo alone, so that it need not be searched again.
        let digest = |(row, &image): (usize, &usize)| sources[image].or(embedded.rows.image_digest(row)).unwrap_or(0);
        let digests = item_of_row.iter().enumerate().map(digest).collect();
        let rows = embedded.rows.with_image_digests(Some(digests))?;
        Ok(Self { items, rows: Some(rows), item_of_row })
    }

    /// The rows that have a class, if they need one, and that are neither blank nor poor.
    fn usable_rows(
        &mut self,
        rows: &Embeddings,
        data: &Data,
        role: Role<'_>,
        scorer: ScorerKind,
        reader: &ItemReader<'_>,
    ) -> Result<Vec<usize>> {
        let filter = data.row_filter(rows, reader.observer);
        let filter = filter.labelled(rows.labels().filter(|_| role == Role::Labelled))?;
        let with_class = filter.kept();
        let filter = filter.not_blank(rows, Some(scorer)).unless_empty()?.not_poor(rows.faces());
        // That a face is poor is also why `cluster` and `identify` gave it no class.
        let poor = (0..rows.rows()).filter(|&row| barred_as(rows.face(row), &data.reading).is_some());
        for row in with_class.into_iter().filter(|&row| !filter.keeps(row)).chain(poor) {
            self.items[self.item_of_row[row]].outcome = ItemOutcome::Failed(Failure::of_row(rows, row, data));
        }
        Ok(filter.kept())
    }
}

impl Role<'_> {
    /// The labels that so many samples get, given their `own`. A stranger without a name gets an empty one.
    fn labels(self, own: Option<&Labels>, count: usize, data: &Data) -> Result<Labels> {
        let all = |name: &str| Labels::from_names(std::iter::repeat_n(name, count));
        Ok(match (self, own) {
            (Self::Named(name), _) => all(name),
            (Self::Labelled, own) => own.ok_or(mv_linalg::Error::Unlabelled)?.clone(),
            (Self::Strangers, None) => all(""),
            (Self::Strangers, Some(own)) => {
                let nameless = data.reading.unlabelled_names(own);
                let names = (0..count).map(|row| own.name_of(row));
                Labels::from_names(
                    names.map(|name| if name == LOOSE_IMAGES || nameless.contains(&name) { "" } else { name }),
                )
            }
        })
    }
}

/// Embeds the subject of each photo. Where all are given one name, a photo with several faces of like size fails.
fn embed_subjects(data: &Data, photos: &ImageSource, role: Role<'_>, reader: &mut ItemReader<'_>) -> Result<Embedded> {
    // Whoever says which face to take has settled the matter.
    let (Role::Named(name), None) = (role, reader.asked_face()) else {
        return reader.images(data, photos, Taken::Subject);
    };
    let mut embedded = reader.images(data, photos, Taken::SubjectQuietly)?;
    let crowded = embedded.fail_crowded();
    if reader.bad_images == BadImages::Refused && !crowded.is_empty() {
        return Err(whose_face::refusal_of_photos(name, data, &photos.select(&crowded), reader)?);
    }
    Ok(embedded)
}

/// An item for each id. Until anything else is known, each is taken to have no class.
fn items_of(ids: &[String], labels: &Labels) -> Vec<EnrolledItem> {
    let item = |(row, id): (usize, &String)| EnrolledItem {
        id: id.clone(),
        label: labels.name_of(row).into(),
        outcome: ItemOutcome::Failed(Failure::NoClass),
    };
    ids.iter().enumerate().map(item).collect()
}

/// Lists the images with their classes, among which may be those that mark samples without any.
fn labelled_images(data: &Data, reader: &ItemReader<'_>) -> Result<ImageSource> {
    if let Some(images) = lone_folder::as_one_class(data)? {
        return Ok(images);
    }
    match data.with_every_label().labelled_images(reader.observer) {
        Ok((images, _)) => Ok(images),
        Err(Error::UnlabelledImages { data }) => Err(Error::NoClass { data }),
        Err(error) => Err(error),
    }
}

/// What each image is known again by before it is searched. Which face a number stands for is known only afterwards.
fn photo_digests(images: &ImageSource, store: Option<&Store>, reader: &ItemReader<'_>) -> Vec<Option<u64>> {
    let scoring = store.map(Store::scoring);
    let usual = scoring.as_ref().and_then(|scoring| Some(scoring.scorer().pipeline.as_ref()?.faces.as_ref()?.which));
    let asked = reader.asked_face();
    // Another face of a photo is another sample.
    let salt = u64::from(usual.zip(asked).is_some_and(|(usual, asked)| usual != asked));
    let salted = |(image, digest): (usize, Option<u64>)| match images.region_number(image) {
        Some(_) => None,
        None => Some(digest? ^ salt),
    };
    digests::of_images(images).into_iter().enumerate().map(salted).collect()
}
