//! Users' text on its way to a screen.

use std::borrow::Cow;

/// `text` with each character that could steer a terminal or a browser spelt out, as in `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_steering) {
        return text.into();
    }
    let spelt = |letter: char| if is_steering(letter) { letter.escape_default().to_string() } else { letter.into() };
    text.chars().map(spelt).collect::<String>().into()
}

/// Control characters, those that reverse the text after them, and the two that XML bars.
pub fn is_steering(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Numbers between commas, if all are finite.
pub(crate) fn finite_numbers(text: &str) -> Option<Vec<f64>> {
    text.split(',').map(|number| number.trim().parse().ok().filter(|number: &f64| number.is_finite())).collect()
}

/// The last part of an absolute path, and any other source as it is.
pub(crate) fn without_folders(source: &str) -> String {
    let path = std::path::Path::new(source);
    path.file_name().filter(|_| path.is_absolute()).map_or(source.into(), |name| name.to_string_lossy().into())
}
