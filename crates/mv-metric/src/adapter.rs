//! The cosine after a small network.

use mv_core::ModelFile;
use mv_linalg::{Embeddings, Projection};

use crate::geometry::same_dimensions;
use crate::scorer::delegate_scorer;
use crate::tensors::{read_matrix, write_matrix};
use crate::{Cosine, Result};

const LAYERS: [&str; 2] = ["hidden", "output"];

/// The cosine after two dense layers with a rectifier between them: a trained `mlp`, in a form that needs no candle.
#[derive(Clone, Debug)]
pub struct Adapter {
    layers: [(Projection, Vec<f64>); 2],
    cosine: Cosine,
}

impl Adapter {
    /// Each layer is a map, and the bias that is added to its output.
    pub fn new(layers: [(Projection, Vec<f64>); 2]) -> Result<Self> {
        layers.iter().try_for_each(|(map, bias)| same_dimensions(map.basis().ncols(), bias.len()))?;
        same_dimensions(layers[1].0.mean().len(), layers[0].1.len())?;
        Ok(Self { layers, cosine: Cosine::default() })
    }

    /// The length of the embeddings that it scores.
    pub fn dimensions(&self) -> usize {
        self.layers[0].0.mean().len()
    }

    fn inner(&self) -> &Cosine {
        &self.cosine
    }

    fn adapted(&self, embeddings: &Embeddings) -> Result<Embeddings> {
        let apply = |(map, bias): &(Projection, Vec<f64>), input: &Embeddings, floor: f64| {
            let mapped = map.apply(input)?;
            let sums = mapped.values().iter().zip(bias.iter().cycle()).map(|(value, bias)| floor.max(value + bias));
            Embeddings::new(sums.collect(), bias.len())
        };
        Ok(apply(&self.layers[1], &apply(&self.layers[0], embeddings, 0.0)?, f64::NEG_INFINITY)?)
    }

    pub(crate) fn write(&self, file: &mut ModelFile) -> Result<()> {
        for (name, (map, bias)) in LAYERS.iter().zip(&self.layers) {
            file.insert_f64(&format!("{name}.mean"), &[map.mean().len()], map.mean())?;
            write_matrix(file, &format!("{name}.weight"), map.basis())?;
            file.insert_f64(&format!("{name}.bias"), &[bias.len()], bias)?;
        }
        Ok(())
    }

    pub(crate) fn read(file: &ModelFile) -> Result<Self> {
        let [hidden, output] = LAYERS.map(|name| -> Result<_> {
            let weights = read_matrix(file, &format!("{name}.weight"))?;
            let bias = file.f64(&format!("{name}.bias"), &[weights.ncols()])?;
            Ok((Projection::new(file.f64(&format!("{name}.mean"), &[weights.nrows()])?, weights)?, bias))
        });
        Self::new([hidden?, output?])
    }
}

delegate_scorer!(Adapter, adapted);
