//! The kinds of scorer, and the flags that say how to fit one.

use std::num::NonZeroUsize;

use anyhow::Result;
use clap::ValueEnum;
use mv_core::Observer;
use mv_linalg::RowSource;
use mv_metric::{
    AnyScorer, Cosine, FitReport, Geometry, JointBayesianSettings, LearnedMetric, LmnnSettings, Optimiser,
    PreprocessingSettings, Start,
};

use super::usage;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    /// The angle between vectors
    Cosine,
    /// The distance between standardised features
    Euclidean,
    /// The likelihood ratio of same class to different classes, also called PLDA
    JointBayesian,
    /// A distance learned for nearest-neighbour classification
    Lmnn,
}

#[derive(Clone, Copy, ValueEnum)]
enum GeometryArg {
    Flat,
    Elliptic,
    Hyperbolic,
    Mixture,
}

#[derive(Clone, Copy, ValueEnum)]
enum OptimiserArg {
    Lbfgs,
    GradientDescent,
}

#[derive(Clone, Copy, ValueEnum)]
enum StartArg {
    Identity,
    Precision,
}

/// None has a default in clap's eyes, so that a flag given to the wrong kind can be told from one left out.
#[derive(clap::Args)]
#[command(next_help_heading = "Fitting")]
pub struct FitArgs {
    /// lmnn: the geometry of the metric [default: flat]
    #[arg(long, value_name = "G", value_enum)]
    geometry: Option<GeometryArg>,
    /// lmnn: rounds of fitting; each picks the targets again under the last one's metric [default: 1, or 2 with
    /// 50 rows for each entry of the transform]
    #[arg(long, value_name = "N")]
    passes: Option<NonZeroUsize>,
    /// lmnn: neighbours of its own class that each row is pulled towards [default: 3]
    #[arg(long, value_name = "K")]
    targets: Option<NonZeroUsize>,
    /// lmnn: how steps are chosen [default: lbfgs]
    #[arg(long, value_name = "O", value_enum)]
    optimiser: Option<OptimiserArg>,
    /// lmnn: the metric to start from [default: identity]
    #[arg(long, value_name = "S", value_enum)]
    start: Option<StartArg>,
    /// Flat lmnn: project to this many dimensions [default: all]
    #[arg(long, value_name = "D")]
    dimensions: Option<NonZeroUsize>,
    /// The most iterations [default: 100 a pass for lmnn, 500 for joint-bayesian]
    #[arg(long, value_name = "N")]
    iterations: Option<usize>,
    /// cosine, joint-bayesian: subtract the mean of the rows
    #[arg(long, alias = "center")]
    centre: bool,
    /// cosine, joint-bayesian: centre, and keep up to D principal components
    #[arg(long, value_name = "D")]
    pca: Option<NonZeroUsize>,
    /// cosine, joint-bayesian: centre, and keep up to D linear discriminants
    #[arg(long, value_name = "D")]
    lda: Option<NonZeroUsize>,
    /// cosine, joint-bayesian: whiten the variation within classes
    #[arg(long)]
    wccn: bool,
    /// joint-bayesian: do not scale the vectors to unit length
    #[arg(long)]
    no_length_norm: bool,
    /// joint-bayesian: from 0, which trusts the covariances, to 1, which is close to cosine [default: the best on
    /// held-out classes]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    shrinkage: Option<f64>,
    /// cosine, joint-bayesian: no preprocessing and no calibration, so that the scores are the model's own
    #[arg(long, conflicts_with_all = ["centre", "pca", "lda", "wccn"])]
    raw: bool,
}

pub fn false_accept_rate(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&rate| 0.0 < rate && rate < 1.0).ok_or("give a fraction between 0 and 1, such as 0.001")
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("give a number from 0 to 1")
}

/// A kind of scorer with its checked settings.
pub enum Recipe {
    /// Learns nothing from the rows.
    Cosine,
    PreprocessedCosine(PreprocessingSettings),
    Euclidean,
    JointBayesian(JointBayesianSettings),
    Lmnn(LmnnSettings),
}

impl FitArgs {
    pub fn recipe(&self, kind: Kind) -> Result<Recipe> {
        self.refuse_stray_flags(Some(kind))?;
        Ok(match kind {
            Kind::Cosine => match self.preprocessing() {
                none if none == PreprocessingSettings::default() => Recipe::Cosine,
                steps => Recipe::PreprocessedCosine(steps),
            },
            Kind::Euclidean => Recipe::Euclidean,
            Kind::JointBayesian => Recipe::JointBayesian(self.joint_bayesian()),
            Kind::Lmnn => Recipe::Lmnn(self.lmnn()?),
        })
    }

    pub fn is_raw(&self) -> bool {
        self.raw
    }

    /// Refuses a flag that would have no effect on `kind`, or any flag if nothing is fitted.
    pub fn refuse_stray_flags(&self, kind: Option<Kind>) -> Result<()> {
        let (lmnn, preprocessed) = (&[Kind::Lmnn][..], &[Kind::Cosine, Kind::JointBayesian][..]);
        for (flag, given, kinds) in [
            ("--geometry", self.geometry.is_some(), lmnn),
            ("--passes", self.passes.is_some(), lmnn),
            ("--targets", self.targets.is_some(), lmnn),
            ("--optimiser", self.optimiser.is_some(), lmnn),
            ("--start", self.start.is_some(), lmnn),
            ("--dimensions", self.dimensions.is_some(), lmnn),
            ("--iterations", self.iterations.is_some(), &[Kind::JointBayesian, Kind::Lmnn]),
            ("--centre", self.centre, preprocessed),
            ("--pca", self.pca.is_some(), preprocessed),
            ("--lda", self.lda.is_some(), preprocessed),
            ("--wccn", self.wccn, preprocessed),
            ("--no-length-norm", self.no_length_norm, &[Kind::JointBayesian]),
            ("--shrinkage", self.shrinkage.is_some(), &[Kind::JointBayesian]),
            ("--raw", self.raw, preprocessed),
        ] {
            if given && !kind.is_some_and(|kind| kinds.contains(&kind)) {
                let names = kinds.iter().filter_map(Kind::to_possible_value).map(|kind| kind.get_name().to_owned());
                let (names, choice) =
                    (names.collect::<Vec<_>>().join(" or "), if kind.is_some() { "choose" } else { "--fit" });
                return Err(usage(format!(
                    "{flag} applies only to fitting {names}; leave it out, or {choice} {names}"
                )));
            }
        }
        Ok(())
    }

    fn preprocessing(&self) -> PreprocessingSettings {
        let mut steps = PreprocessingSettings::default();
        (steps.centre, steps.wccn) = (self.centre, self.wccn);
        (steps.pca, steps.lda) = (self.pca.map(NonZeroUsize::get), self.lda.map(NonZeroUsize::get));
        steps
    }

    fn joint_bayesian(&self) -> JointBayesianSettings {
        let mut settings = if self.raw { JointBayesianSettings::raw() } else { JointBayesianSettings::default() };
        settings.max_iterations = self.iterations.unwrap_or(settings.max_iterations);
        settings.preprocessing = self.preprocessing();
        settings.preprocessing.normalise_length = !(self.raw || self.no_length_norm);
        if let Some(shrinkage) = self.shrinkage {
            (settings.shrinkage, settings.shrink_below, settings.choose_shrinkage) = (shrinkage, f64::INFINITY, false);
        }
        settings
    }

    fn lmnn(&self) -> Result<LmnnSettings> {
        let mut settings = LmnnSettings::default();
        settings.geometry = self.geometry.map_or(settings.geometry, |geometry| match geometry {
            GeometryArg::Flat => Geometry::Flat,
            GeometryArg::Elliptic => Geometry::Elliptic,
            GeometryArg::Hyperbolic => Geometry::Hyperbolic,
            GeometryArg::Mixture => Geometry::Mixture,
        });
        settings.optimiser = self.optimiser.map_or(settings.optimiser, |optimiser| match optimiser {
            OptimiserArg::Lbfgs => Optimiser::Lbfgs,
            OptimiserArg::GradientDescent => Optimiser::GradientDescent,
        });
        settings.start = self.start.map_or(settings.start, |start| match start {
            StartArg::Identity => Start::Identity,
            StartArg::Precision => Start::Precision,
        });
        settings.passes = self.passes.map(NonZeroUsize::get);
        settings.targets = self.targets.map_or(settings.targets, NonZeroUsize::get);
        settings.max_iterations = self.iterations.unwrap_or(settings.max_iterations);
        settings.output_dimensions = self.dimensions.map(NonZeroUsize::get);
        if self.dimensions.is_some() && settings.geometry != Geometry::Flat {
            return Err(usage("--dimensions applies only to the flat geometry; leave it out, or use --geometry flat"));
        }
        settings.check().map_err(usage)?;
        Ok(settings)
    }
}

impl Recipe {
    pub fn needs_labels(&self) -> bool {
        match self {
            Self::Cosine | Self::Euclidean => false,
            Self::PreprocessedCosine(steps) => steps.needs_labels(),
            Self::JointBayesian(_) | Self::Lmnn(_) => true,
        }
    }

    /// The scorer of all these rows, uncalibrated, and a report if fitting it was iterative.
    pub fn fit(
        &self,
        data: &dyn RowSource,
        observer: &dyn Observer,
    ) -> mv_metric::Result<(AnyScorer, Option<FitReport>)> {
        Ok(match self {
            Self::Cosine => (Cosine::default().into(), None),
            Self::PreprocessedCosine(steps) => (Cosine::fit(steps, data)?.into(), None),
            Self::Euclidean => (LearnedMetric::euclidean(&*data.to_embeddings()?)?.into(), None),
            Self::JointBayesian(settings) => {
                let (scorer, report) = settings.fit(data, observer)?;
                (scorer.into(), Some(report))
            }
            Self::Lmnn(settings) => {
                let (scorer, report) = settings.fit(&*data.to_embeddings()?, observer)?;
                (scorer.into(), Some(report))
            }
        })
    }
}
