//! What produced a report.

use maud::html;
use serde_json::Value;

use super::Section;

/// The command as it was typed, then the named values and the version.
pub fn settings(values: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> Section {
    let words = std::env::args_os().skip(1).map(|word| quoted(&word.to_string_lossy()));
    Section::new("Settings").with(html! {
        // The spans keep a line from ending within a flag.
        pre { "multiverse" @for word in words { " " span { (word) } } }
        dl {
            @for (name, value) in values { div { dt { (name.as_ref()) } dd { (value) } } }
            div { dt { "version" } dd { (env!("CARGO_PKG_VERSION")) } }
        }
    })
}

/// Every value within nested settings, by its own name.
pub fn flattened(settings: &Value) -> Vec<(String, String)> {
    let entry = |(name, value): (&String, &Value)| match value {
        Value::Object(_) => flattened(value),
        Value::Null => Vec::new(),
        Value::String(text) => vec![(name.replace('_', " "), text.clone())],
        _ => vec![(name.replace('_', " "), value.to_string())],
    };
    settings.as_object().into_iter().flatten().flat_map(entry).collect()
}

/// For a POSIX shell.
fn quoted(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|letter| letter.is_alphanumeric() || "-_.,/:=+".contains(letter));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
