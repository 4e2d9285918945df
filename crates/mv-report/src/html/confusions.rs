//! The classes that are most often taken for one another.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::mistakes::SHOWN;
use super::{Section, Table};
use crate::text::count;

/// Each decision is a row's own class, and the class that it was given.
pub fn confusions<'a>(decisions: impl Iterator<Item = (&'a str, &'a str)>, given: &str) -> Section {
    let (mut sizes, mut wrong) = (BTreeMap::<_, usize>::new(), BTreeMap::<_, usize>::new());
    for (own, given) in decisions {
        *sizes.entry(own).or_default() += 1;
        if own != given {
            *wrong.entry((own, given)).or_default() += 1;
        }
    }
    let section = Section::new("Most confused classes");
    if wrong.is_empty() {
        return section.text("No class was taken for another.");
    }
    let mut wrong: Vec<_> = wrong.into_iter().collect();
    wrong.sort_by_key(|&(_, times)| Reverse(times));
    let mut table = Table::of_words(["Class", given, "Rows"]);
    for &((own, given), times) in wrong.iter().take(SHOWN) {
        table.row(own, [given.to_owned(), format!("{} of {}", count(times), count(sizes[own]))]);
    }
    section.table(&table)
}
