//! One NIN step against PyTorch's, which `fixtures/nin_step.py` recorded.

use candle_core::{Device, Tensor, Var};
use mv_loss::{Heads, MultiverseLoss, Orthogonality};
use mv_models::{Architecture, Form, Network, NetworkSettings, Pass};
use serde::Deserialize;

const TOLERANCE: f64 = 1e-4;

#[derive(Deserialize)]
struct Fixture {
    image_seeds: Vec<u64>,
    labels: Vec<u32>,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    orthogonality: Orthogonality,
    loss: f64,
    gradients: Vec<Gradient>,
}

#[derive(Deserialize)]
struct Gradient {
    norm: f64,
    stride: usize,
    sample: Vec<f64>,
}

fn noise(seed: u64, shape: &[usize], bound: f64) -> Tensor {
    let value = |index: usize| {
        let start = (index as u64 + seed * 1_000_003) % (1 << 31);
        let state = (0..3).fold(start, |state, _| (state ^ (state >> 15)) * 739_982_445 % (1 << 31));
        ((state as f64 / f64::from(1 << 30) - 1.0) * bound) as f32
    };
    Tensor::from_vec((0..shape.iter().product()).map(value).collect(), shape, &Device::Cpu).unwrap()
}

fn norm(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|value| value * value).sum::<f64>().sqrt()
}

#[test]
fn the_published_networks_have_their_number_of_parameters() {
    for (architecture, count) in [(Architecture::Nin, 994_456), (Architecture::Scratch, 1_855_488)] {
        let network = Network::new(&NetworkSettings::new(architecture), 0, &Device::Cpu).unwrap();
        assert_eq!(network.parameters().iter().map(|(_, parameter)| parameter.elem_count()).sum::<usize>(), count);
    }
}

#[test]
fn the_loss_and_gradients_match_pytorch_in_both_forms() {
    let fixture: Fixture = serde_json::from_slice(&std::fs::read(crate::fixture("nin_step.json")).unwrap()).unwrap();
    let images: Vec<_> = fixture.image_seeds.iter().map(|&seed| noise(seed, &[1, 32, 32, 3], 1.7)).collect();
    let images = Tensor::cat(&images, 0).unwrap();
    let mut settings = NetworkSettings::new(Architecture::Nin);
    settings.dropout = false;

    for form in [Form::Fastest, Form::Portable] {
        let network = Network::new(&settings, 0, &Device::Cpu).unwrap().with_form(form);
        let heads = Heads::new(5, 90, 100, 0, &Device::Cpu).unwrap();
        let mut parameters: Vec<(String, Var)> = network.parameters();
        parameters
            .extend([("heads.weight".into(), heads.weights().clone()), ("heads.bias".into(), heads.biases().clone())]);
        for (seed, (_, parameter)) in (0..).zip(&parameters) {
            let bound = if let [rows, columns, inputs, _] = parameter.dims() {
                (6.0 / (rows * columns * inputs) as f64).sqrt()
            } else {
                0.1
            };
            parameter.set(&noise(seed, parameter.dims(), bound)).unwrap();
        }

        for step in &fixture.steps {
            let mut loss = MultiverseLoss::default();
            loss.orthogonality = step.orthogonality;
            let embeddings = network.forward(&images, Pass::Train { seed: 0 }).unwrap();
            let total = loss.compute(&heads, &embeddings, &fixture.labels).unwrap().total;
            assert!((f64::from(total.to_scalar::<f32>().unwrap()) - step.loss).abs() < TOLERANCE, "{form:?}");

            let gradients = total.backward().unwrap();
            assert_eq!(parameters.len(), step.gradients.len());
            for ((name, parameter), theirs) in parameters.iter().zip(&step.gradients) {
                let ours = gradients.get(parameter).unwrap().flatten_all().unwrap().to_vec1::<f32>().unwrap();
                let ours = || ours.iter().copied().map(f64::from);
                let differences = ours().step_by(theirs.stride).zip(&theirs.sample).map(|(ours, theirs)| ours - theirs);
                let error = norm(differences) / norm(theirs.sample.iter().copied());
                assert!(error < TOLERANCE, "{name}, {form:?}, {}: {error:e}", step.orthogonality);
                assert!((norm(ours()) / theirs.norm - 1.0).abs() < TOLERANCE, "{name}, {form:?}");
            }
        }
    }
}
