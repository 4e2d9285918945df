//! Flags whose values are a list that the library keeps.

use clap::builder::{PossibleValuesParser, TypedValueParser};

/// Takes the `name` of any of `all`, and lists those in help and completions. Of values that share one, the first counts.
pub fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let mut names = all.map(name).to_vec();
    names.dedup();
    PossibleValuesParser::new(names).try_map(move |text| all.into_iter().find(|&it| name(it) == text).ok_or("unknown"))
}
