use mv_report::text::{facts, table};

use crate::support::{HOSTILE, assert_tame, transfer};

#[test]
fn control_characters_are_spelt_out_and_the_columns_still_line_up() {
    let expected = "| Na\\tme  |   N |\n| ------- | --: |\n| a\\u{1b} |   1 |\n| b       |     |\n";
    assert_eq!(table(&["Na\tme", "N"], [vec!["a\u{1b}".into(), "1".into()], vec!["b".into()]]), expected);
    assert_eq!(facts(&[("é\n", "\u{7}".into()), ("b", "2".into())]), "é\\n  \\u{7}\nb    2\n");

    let mut transfer = transfer();
    transfer.target.name = HOSTILE.into();
    assert_tame(&transfer.to_string());
}

#[test]
fn a_very_long_label_is_no_trouble() {
    let label = "x".repeat(70_000);
    assert_eq!(table(&["Label"], [vec![label.clone()]]).len(), 3 * 70_005);
    assert!(facts(&[(label, "1".into())]).ends_with("x  1\n"));
}
