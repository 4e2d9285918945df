//! Choices that are shown and read by name.

/// Implements `Display` and `FromStr` for a type that has `ALL` and `name`. The text says what it is, for errors.
macro_rules! spell_by_name {
    ($choice:ty, $what:literal) => {
        impl std::fmt::Display for $choice {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.name())
            }
        }

        impl std::str::FromStr for $choice {
            type Err = $crate::Error;

            fn from_str(name: &str) -> $crate::Result<Self> {
                Self::ALL.into_iter().find(|choice| choice.name() == name).ok_or_else(|| {
                    let known = Self::ALL.map(Self::name).to_vec();
                    $crate::Error::UnknownName { what: $what, found: name.to_owned(), known }
                })
            }
        }
    };
}
pub(crate) use spell_by_name;
