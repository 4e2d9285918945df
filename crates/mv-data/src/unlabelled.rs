//! Labels that say that a sample has no class.

/// What samples are called that have no class.
pub const UNLABELLED: &str = "unlabelled";
/// In any letter case.
const WORDS: [&str; 8] =
    [UNLABELLED, "unlabeled", "unknown", "unidentified", "new_whale", "new_individual", "n/a", "#n/a"];
/// As pandas and NumPy write a missing value. `Nan` is a name.
const NOT_A_NUMBER: [&str; 2] = ["nan", "NaN"];
/// With fewer others, -1 is one end of a scale.
const OTHERS_BESIDE_MINUS_ONE: usize = 3;

/// Those of some class `names` that by custom mark samples without a class.
///
/// They are words such as `unknown` and `new_whale`; a `?` that is the only name of one sign; and a `-1` that is the only
/// negative number among at least four names.
pub fn unlabelled_names(names: &[String]) -> Vec<&str> {
    let only = |is_alike: fn(&str) -> bool| names.iter().filter(|name| is_alike(name)).count() == 1;
    let is_marker = |name: &&str| match *name {
        "?" => only(|name| name.len() == 1 && name.starts_with(|sign: char| sign.is_ascii_punctuation())),
        "-1" => {
            names.len() > OTHERS_BESIDE_MINUS_ONE && only(|name| name.parse().is_ok_and(|number: f64| number < 0.0))
        }
        _ => NOT_A_NUMBER.contains(name) || WORDS.iter().any(|word| name.eq_ignore_ascii_case(word)),
    };
    names.iter().map(String::as_str).filter(is_marker).collect()
}
