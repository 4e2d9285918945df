//! Tables and lists for a terminal. Control characters in them are spelt out.

use mv_core::printable;

/// A table that lines up in a terminal and is Markdown too. The first column is set left and the others right.
pub fn table(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let cells = |row: Vec<String>| {
        let cell = |column| row.get(column).map_or("".into(), |cell: &String| printable(cell)).into_owned();
        Vec::from_iter((0..header.len()).map(cell))
    };
    let names = header.iter().map(|name| name.as_ref().to_owned()).collect();
    let mut rows = Vec::from_iter([names].into_iter().chain(rows).map(cells));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).max(3);
    let widths = Vec::from_iter((0..header.len()).map(width));
    let rule = |(column, &width): (usize, &usize)| "-".repeat(width - 1) + if column == 0 { "-" } else { ":" };
    rows.insert(1, widths.iter().enumerate().map(rule).collect());
    let line = |row: &Vec<String>| {
        let pad = |(column, (cell, &width)): (usize, (&String, &usize))| match column {
            0 => format!("{cell}{}", padding(cell, width)),
            _ => padding(cell, width) + cell,
        };
        format!("| {} |\n", Vec::from_iter(row.iter().zip(&widths).enumerate().map(pad)).join(" | "))
    };
    rows.iter().map(line).collect()
}

/// Named values, one to a line.
pub fn facts(facts: &[(impl AsRef<str>, String)]) -> String {
    let facts = Vec::from_iter(facts.iter().map(|(name, value)| (printable(name.as_ref()), printable(value))));
    let width = facts.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    facts.iter().map(|(name, value)| format!("{name}{}  {value}\n", padding(name, width))).collect()
}

/// A word as it would be typed in a POSIX shell.
pub fn quoted(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|letter| letter.is_alphanumeric() || "-_.,/:=+".contains(letter));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// `format!` panics on a width above 65,535, which a label can reach.
fn padding(text: &str, width: usize) -> String {
    " ".repeat(width - text.chars().count())
}
