//! Each layer's gradient against finite differences, and each form against the other, on every device present.

use std::sync::Arc;

use candle_core::{Device, Tensor, Var};
use mv_kernels::Cpu;
use rand::seq::SliceRandom;

use super::*;

type Layers = Arc<[Box<dyn Layer>]>;
type Dims = (usize, usize, usize, usize);
const PASS: Pass = Pass::Train { seed: 3 };

/// Evenly spaced values in (-1, 1), shuffled: a nudge below half their spacing changes no maximum.
fn spaced(shape: impl Into<candle_core::Shape>, seed: u64, device: &Device) -> Tensor {
    let shape = shape.into();
    let count = shape.elem_count();
    let mut values: Vec<f32> = (0..count).map(|index| (2 * index + 1) as f32 / count as f32 - 1.0).collect();
    values.shuffle(&mut mv_core::stream(seed, "test", 0));
    Tensor::from_vec(values, shape, device).unwrap()
}

fn conv(size: usize, inputs: usize, outputs: usize, relu: bool, device: &Device) -> Box<dyn Layer> {
    let weights = (spaced((size, size, inputs, outputs), 1, device) / (size as f64 * (inputs as f64).sqrt())).unwrap();
    Box::new(Conv::new("conv".into(), Var::from_tensor(&weights).unwrap(), true, relu).unwrap())
}

/// Odd shapes for every layer, each with the step for its finite differences: long where the layer is linear,
/// short where it has kinks.
fn cases(device: &Device) -> Vec<(&'static str, Layers, Dims, f32)> {
    let norm = |channels, relu| Box::new(BatchNorm::new("norm".into(), channels, relu, device).unwrap());
    let cases: Vec<(_, Box<dyn Layer>, _, _)> = vec![
        ("linear", conv(1, 7, 5, false, device), (3, 1, 1, 7), 0.5),
        ("1x1 and rectifier", conv(1, 3, 5, true, device), (2, 3, 2, 3), 1e-3),
        ("3x3 and rectifier", conv(3, 2, 3, true, device), (2, 3, 5, 2), 1e-3),
        ("5x5", conv(5, 3, 9, false, device), (3, 4, 7, 3), 0.5),
        ("3x3 in tiles of four", conv(3, 17, 19, false, device), (2, 7, 8, 17), 0.5),
        ("3x3 in tiles of six", conv(3, 16, 21, false, device), (1, 11, 6, 16), 0.5),
        ("3x3 in tiles of five", conv(3, 16, 17, false, device), (2, 5, 9, 16), 0.5),
        ("5x5 in tiles of four", conv(5, 18, 17, false, device), (2, 7, 9, 18), 0.5),
        ("pool 2/2", Box::new(MaxPool { size: 2, stride: 2 }), (2, 5, 7, 3), 2e-3),
        ("pool 3/2", Box::new(MaxPool { size: 3, stride: 2 }), (1, 7, 6, 9), 1e-3),
        ("average", Box::new(GlobalAverage), (3, 5, 3, 11), 0.5),
        ("dropout", Box::new(Dropout { rate: 0.4, index: 0 }), (2, 3, 5, 7), 0.5),
        ("batch norm", norm(3, true), (3, 2, 3, 3), 2e-3),
        ("batch norm without a rectifier", norm(5, false), (7, 1, 1, 5), 5e-3),
        ("wide batch norm", norm(19, true), (2, 1, 3, 19), 1e-3),
    ];
    let with_offsets = |(name, layer, dims, step): (_, Box<dyn Layer>, _, _)| {
        for (_, vector) in layer.parameters().iter().filter(|(_, parameter)| parameter.rank() == 1) {
            vector.set(&(vector.as_tensor() + (spaced(vector.shape(), 2, device) * 0.3).unwrap()).unwrap()).unwrap();
        }
        (name, Layers::from([layer]), dims, step)
    };
    cases.into_iter().map(with_offsets).collect()
}

/// Each device, with whether the tuned form runs on it. The reference comes first.
fn forms() -> Vec<(Device, bool)> {
    let accelerators = [Device::new_cuda(0), Device::new_metal(0)].into_iter().flatten().map(|device| (device, false));
    [(Device::Cpu, false), (Device::Cpu, true)].into_iter().chain(accelerators).collect()
}

fn run(layers: &Layers, tuned: bool, input: &Tensor, pass: Pass) -> Tensor {
    if tuned { crate::tuned::apply(layers, &Cpu::detect(), input, pass) } else { layers[0].portable(input, pass) }
        .unwrap()
}

fn flat(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

/// The input and the parameters, each with the gradient of a fixed weighted sum of the outputs.
fn gradients(layers: &Layers, tuned: bool, input: &Tensor) -> (Tensor, Vec<(Var, Vec<f32>)>) {
    let input = Var::from_tensor(input).unwrap();
    let output = run(layers, tuned, &input, PASS);
    let store = (&output * spaced(output.shape(), 5, output.device())).unwrap().sum_all().unwrap().backward().unwrap();
    let variables = [input].into_iter().chain(layers[0].parameters().into_iter().map(|(_, parameter)| parameter));
    (output, variables.map(|variable| (variable.clone(), flat(store.get(&variable).unwrap()))).collect())
}

fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32, case: &str) {
    assert_eq!(actual.len(), expected.len(), "{case}");
    let error = actual.iter().zip(expected).map(|(a, e)| (a - e).powi(2)).sum::<f32>().sqrt();
    let norm = expected.iter().map(|e| e * e).sum::<f32>().sqrt();
    assert!(norm > 0.0 && error <= tolerance * norm, "{case}: error {error:e} against a norm of {norm:e}");
}

#[test]
fn gradients_match_finite_differences() {
    for (device, tuned) in forms() {
        for (name, layers, dims, step) in cases(&device) {
            let (output, variables) = gradients(&layers, tuned, &spaced(dims, 4, &device));
            let weights = flat(&spaced(output.shape(), 5, &device));
            let objective = || -> f64 {
                let output = flat(&run(&layers, tuned, &variables[0].0, PASS));
                output.iter().zip(&weights).map(|(&value, &weight)| f64::from(value) * f64::from(weight)).sum()
            };
            for (which, (variable, gradient)) in variables.iter().enumerate() {
                let original = flat(variable);
                let set = |values| variable.set(&Tensor::from_vec(values, variable.shape(), &device).unwrap()).unwrap();
                let nudged = |index: usize, step: f32| {
                    let mut values = original.clone();
                    values[index] += step;
                    set(values);
                    objective()
                };
                let indices = (0..original.len()).step_by((original.len() / 60) | 1);
                let slope = |index| ((nudged(index, step) - nudged(index, -step)) / f64::from(2.0 * step)) as f32;
                let (numeric, analytic): (Vec<_>, Vec<_>) =
                    indices.map(|index| (slope(index), gradient[index])).unzip();
                set(original);
                assert_close(&analytic, &numeric, 1e-3, &format!("{name}, variable {which}, tuned: {tuned}"));
            }
        }
    }
}

#[test]
fn the_forms_agree() {
    let results = |(device, tuned): (Device, bool)| {
        cases(&device).into_iter().map(move |(name, layers, dims, _)| {
            let input = spaced(dims, 6, &device);
            let (output, variables) = gradients(&layers, tuned, &input);
            let mut results = vec![flat(&output), flat(&run(&layers, tuned, &input, Pass::Infer))];
            results.extend(variables.into_iter().map(|(_, gradient)| gradient));
            results.extend(layers[0].statistics().iter().map(|(_, statistic)| flat(statistic)));
            (name, results)
        })
    };
    for form in forms().into_iter().skip(1) {
        for ((name, ours), (_, reference)) in results(form).zip(results((Device::Cpu, false))) {
            ours.iter().zip(&reference).for_each(|(ours, reference)| assert_close(ours, reference, 2e-5, name));
        }
    }
}

#[test]
fn a_pool_gives_the_whole_gradient_to_its_first_maximum() {
    for (device, tuned) in forms() {
        let layers = Layers::from([Box::new(MaxPool { size: 2, stride: 2 }) as Box<dyn Layer>]);
        for (window, expected) in [([1f32, 2., 3., 4.], [0., 0., 0., 1.]), ([1., 5., 5., 5.], [0., 1., 0., 0.])] {
            let input = Var::from_slice(&window, (1, 2, 2, 1), &device).unwrap();
            let store = run(&layers, tuned, &input, PASS).sum_all().unwrap().backward().unwrap();
            assert_eq!(flat(store.get(&input).unwrap()), expected);
        }
    }
}

#[test]
fn the_portable_rectifier_passes_no_gradient_at_zero() {
    let input = Var::new(&[-1f32, 0.0, 2.0], &Device::Cpu).unwrap();
    let store = relu(&input).unwrap().sum_all().unwrap().backward().unwrap();
    assert_eq!(flat(store.get(&input).unwrap()), [0.0, 0.0, 1.0]);
}
