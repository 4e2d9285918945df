//! The walk-throughs in the documentation work as they are typed.

use crate::sandbox::Sandbox;

/// Runs a page's commands, and returns what each printed.
fn follow(page: &str) -> Vec<String> {
    let page =
        std::fs::read_to_string(format!("{}/../../docs/getting-started/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let sandbox = Sandbox::new();
    page.lines().filter_map(|line| line.strip_prefix("multiverse ")).map(|command| sandbox.text(command).0).collect()
}

#[test]
fn images_lead_to_decisions_that_rank_the_same_above_the_different() {
    let answers = follow("walk-through-images.md").pop().unwrap();
    let mut sums = [0.0; 2];
    for row in answers.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>()) {
        let is_same = row[0][..1] == row[1][..1];
        sums[usize::from(is_same)] += row[3].parse::<f64>().unwrap();
    }
    assert!(sums[1] / 3.0 > sums[0] / 2.0 + 0.3, "{answers}");
}

#[test]
fn a_table_leads_to_a_metric_that_helps() {
    let printed = follow("walk-through-tables.md");
    let accuracy = |text: &str| text.lines().next().unwrap().rsplit(' ').next().unwrap().parse::<f64>().unwrap();
    assert!(accuracy(&printed[3]) > accuracy(&printed[2]), "{printed:?}");
    assert_eq!(printed[5].lines().count(), 1 + 4 * 3);
}
