//! What produced a report.

use maud::html;
use mv_eval::DetectionCost;
use serde_json::Value;

use super::Section;
use crate::text::quoted;

/// Any command's arguments, then the named values and the version.
pub fn settings(command: Option<&[String]>, values: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> Section {
    Section::new("Settings").with(html! {
        @if let Some(words) = command {
            // The spans keep a line from ending within a flag.
            pre { "multiverse" @for word in words { " " span { (quoted(word)) } } }
        }
        dl {
            @for (name, value) in values { div { dt { (name.as_ref()) } dd { (value) } } }
            div { dt { "version" } dd { (env!("CARGO_PKG_VERSION")) } }
        }
    })
}

/// What decides minDCF.
pub fn cost_settings(cost: &DetectionCost) -> [(&'static str, String); 3] {
    [
        ("prior of a same pair", cost.p_target),
        ("cost of a miss", cost.miss),
        ("cost of a false accept", cost.false_accept),
    ]
    .map(|(name, value)| (name, value.to_string()))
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
