//! Which rows are held out, and the order in which the others are trained on.

use mv_linalg::Labels;
use mv_loss::Orthogonality;
use rand::seq::SliceRandom;

use crate::TrainSettings;

/// Classmates that travel together, where they do.
pub(crate) const GROUP: usize = 4;

/// Row numbers, each list ascending.
pub(crate) struct Split {
    pub training: Vec<usize>,
    pub validation: Vec<usize>,
}

impl Split {
    /// Holds out about `share` of each class, and never more than half of it.
    ///
    /// A class gives two rows or none, since a scorer fitted on the validation set learns nothing about a
    /// class's spread from one. Small classes therefore take turns.
    ///
    /// The run's seed has no say, so that all runs on one data set are judged, and combined, on the same rows.
    pub fn new(labels: &Labels, share: f64) -> Self {
        let mut stream = mv_core::stream(0, "validation", 0);
        let mut classes = labels.rows_by_class();
        classes.shuffle(&mut stream);
        let (mut training, mut validation) = (Vec::new(), Vec::new());
        for mut rows in classes {
            let seen = training.len() + validation.len() + rows.len();
            let owed = ((share * seen as f64).round() as usize).saturating_sub(validation.len());
            let held = Some(owed.min(rows.len() / 2)).filter(|&held| held >= 2).unwrap_or(0);
            rows.shuffle(&mut stream);
            validation.extend_from_slice(&rows[..held]);
            training.extend_from_slice(&rows[held..]);
        }
        training.sort_unstable();
        validation.sort_unstable();
        Self { training, validation }
    }
}

/// The rows in the order of one epoch.
///
/// A row that is alone of its class in a batch says nothing about the within-class covariance, and with many
/// classes most would be. So when the loss needs that covariance, classmates travel in small groups.
pub(crate) fn epoch_order(rows: &[usize], labels: &Labels, settings: &TrainSettings, epoch: usize) -> Vec<usize> {
    let mut stream = mv_core::stream(settings.seed, "order", epoch as u64);
    let mut order = rows.to_vec();
    order.shuffle(&mut stream);
    if settings.loss.orthogonality != Orthogonality::Within || settings.heads == 1 {
        return order;
    }
    let class = |row: &usize| labels.indices()[*row];
    order.sort_by_key(class);
    let mut groups: Vec<_> = order.chunk_by(|a, b| class(a) == class(b)).flat_map(|rows| rows.chunks(GROUP)).collect();
    groups.shuffle(&mut stream);
    groups.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held_per_class(classes: usize, per_class: usize) -> Vec<usize> {
        let labels = Labels::from_names((0..classes * per_class).map(|row| (row % classes).to_string()));
        let split = Split::new(&labels, 0.1);
        let mut all = [split.training, split.validation.clone()].concat();
        all.sort_unstable();
        assert!(all.into_iter().eq(0..labels.len()));
        (0..classes).map(|class| split.validation.iter().filter(|&&row| row % classes == class).count()).collect()
    }

    #[test]
    fn within_class_orthogonality_gets_classmates_in_every_batch() {
        let labels = Labels::from_names((0..8000).map(|row| (row % 1000).to_string()));
        let mut settings = TrainSettings::new(mv_models::Architecture::Compact);
        settings.loss.orthogonality = Orthogonality::Within;
        let rows: Vec<_> = (0..8000).collect();
        let mut order = epoch_order(&rows, &labels, &settings, 0);
        assert_ne!(order, epoch_order(&rows, &labels, &settings, 1));
        for batch in order.chunks(64) {
            assert!(batch.iter().all(|row| batch.iter().filter(|&other| other % 1000 == row % 1000).count() >= 4));
        }
        order.sort_unstable();
        assert_eq!(order, rows);
    }

    #[test]
    fn every_class_gives_its_share_or_small_ones_take_turns() {
        assert_eq!(held_per_class(9, 500), [50; 9]);
        assert_eq!(held_per_class(30, 20), [2; 30]);
        let small = held_per_class(100, 5);
        assert!(small.iter().all(|held| [0, 2].contains(held)));
        assert_eq!(small.iter().sum::<usize>(), 50);
        assert_eq!(held_per_class(50, 3), [0; 50]);
    }
}
