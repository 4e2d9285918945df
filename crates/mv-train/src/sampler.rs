//! Which rows are held out, and the order in which the others are trained on.

use mv_linalg::Labels;
use rand::seq::SliceRandom;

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
    pub fn new(labels: &Labels, share: f64, seed: u64) -> Self {
        let mut stream = mv_core::stream(seed, "validation", 0);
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
pub(crate) fn epoch_order(rows: &[usize], seed: u64, epoch: usize) -> Vec<usize> {
    let mut order = rows.to_vec();
    order.shuffle(&mut mv_core::stream(seed, "order", epoch as u64));
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held_per_class(classes: usize, per_class: usize) -> Vec<usize> {
        let labels = Labels::from_names((0..classes * per_class).map(|row| (row % classes).to_string()));
        let split = Split::new(&labels, 0.1, 1);
        let mut all = [split.training, split.validation.clone()].concat();
        all.sort_unstable();
        assert!(all.into_iter().eq(0..labels.len()));
        (0..classes).map(|class| split.validation.iter().filter(|&&row| row % classes == class).count()).collect()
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
