use mv_core::Setting;

/// What may make a trained model less trustworthy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Warning {
    /// The penalty had too few steps, or too little weight, to act.
    #[error("the heads ended far from orthogonal, with a cosine of up to {cosine:.2}; train longer or raise lambda")]
    HeadsNotOrthogonal {
        /// The largest cosine between two heads.
        cosine: f64,
    },
    /// A share was to be held out, and no sample could be.
    #[error("nothing is validated, as no class can spare a sample, or a whole group, that is no copy of another")]
    NothingValidated,
}

impl mv_core::Warning for Warning {
    fn settings(&self) -> Vec<Setting> {
        match self {
            Self::HeadsNotOrthogonal { .. } => ["epochs", "lambda"].map(Setting::named).into(),
            Self::NothingValidated => Vec::new(),
        }
    }
}
