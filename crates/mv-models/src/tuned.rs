//! Joins the tuned layers to candle's autograd.
//!
//! A whole stack is one node of the graph. A node for each layer would have candle allocate every activation
//! afresh, and add every gradient to a new tensor of zeros.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use candle_core::{CpuStorage, CustomOp2, DType, Device, Layout, Result, Tensor, bail};
use mv_kernels::{Buffer, Cpu, Shape};

use crate::Pass;
use crate::layers::{Backward, Call, Layer};

/// Applies `layers` to a channels-last batch on the CPU.
pub(crate) fn apply(layers: &Arc<[Box<dyn Layer>]>, cpu: &Cpu, input: &Tensor, pass: Pass) -> Result<Tensor> {
    let (stack, parameters) = prepare(layers, cpu, input, pass)?;
    match pass {
        Pass::Infer => input.contiguous()?.apply_op2_no_bwd(&parameters, &stack),
        Pass::Train { .. } => input.contiguous()?.apply_op2(&parameters, stack),
    }
}

/// As [`apply`], but outside the graph: the backward pass is for the caller to make.
pub(crate) fn record(layers: &Arc<[Box<dyn Layer>]>, cpu: &Cpu, input: &Tensor, pass: Pass) -> Result<(Tensor, Stack)> {
    let (stack, parameters) = prepare(layers, cpu, input, pass)?;
    Ok((input.contiguous()?.apply_op2_no_bwd(&parameters, &stack)?, stack))
}

/// The stack, and its parameters end to end.
fn prepare(layers: &Arc<[Box<dyn Layer>]>, cpu: &Cpu, input: &Tensor, pass: Pass) -> Result<(Stack, Tensor)> {
    let (batch, height, width, channels) = input.dims4()?;
    let mut shape = Shape { batch, height, width, channels };
    let (mut stages, mut flat, mut count) = (Vec::new(), Vec::new(), 0);
    for layer in layers.iter() {
        let first = count;
        for (_, parameter) in layer.parameters() {
            count += parameter.elem_count();
            flat.push(parameter.flatten_all()?);
        }
        stages.push(Stage { shape, parameters: first..count });
        shape = layer.output_shape(shape);
    }
    let parameters = if flat.is_empty() { Tensor::zeros(0, DType::F32, &Device::Cpu)? } else { Tensor::cat(&flat, 0)? };
    let stack =
        Stack { layers: Arc::clone(layers), stages, output: shape, cpu: cpu.clone(), pass, tape: Mutex::default() };
    Ok((stack, parameters))
}

pub(crate) struct Stack {
    layers: Arc<[Box<dyn Layer>]>,
    stages: Vec<Stage>,
    output: Shape,
    cpu: Cpu,
    pass: Pass,
    tape: Mutex<Option<Tape>>,
}

/// A layer's place in the stack.
struct Stage {
    shape: Shape,
    parameters: Range<usize>,
}

/// What the forward pass leaves for the backward pass, which frees it layer by layer.
struct Tape {
    parameters: Buffer,
    /// The input, then every layer's output, each with what its layer saved.
    activations: Vec<(Buffer, Option<Buffer>)>,
}

impl Stack {
    /// The gradient of the input, if it is wanted, and of the parameters end to end.
    pub fn backward(&self, gradient: &Tensor, wants_input_gradient: bool) -> Result<(Option<Buffer>, Tensor)> {
        let Some(Tape { parameters, mut activations }) =
            self.tape.lock().unwrap_or_else(PoisonError::into_inner).take()
        else {
            bail!(
                "a forward pass of the tuned layers allows one backward pass; add the losses up before calling backward"
            )
        };
        let mut parameter_gradient = vec![0.0; parameters.len()];
        let mut flowing = Some(self.cpu.copy_of(&gradient.flatten_all()?.to_vec1()?));
        for (index, (layer, stage)) in self.layers.iter().zip(&self.stages).enumerate().rev() {
            let (Some(mut gradient), Some((output, saved))) = (flowing.take(), activations.pop()) else { break };
            if layer.leaves_rectifier() && !self.layers.get(index + 1).is_some_and(|next| next.takes_rectifier()) {
                mv_kernels::undo_rectifier(&self.cpu, &output, &mut gradient);
            }
            let back = Backward {
                output: &output,
                saved: saved.as_deref().unwrap_or_default(),
                gradient,
                parameter_gradient: &mut parameter_gradient[stage.parameters.clone()],
                wants_input_gradient: index > 0 || wants_input_gradient,
                undoes_rectifier: index > 0 && self.layers[index - 1].leaves_rectifier(),
            };
            flowing = layer.backward(&self.call(stage, &activations[index].0, &parameters), back)?;
        }
        Ok((flowing, Tensor::from_vec(parameter_gradient, parameters.len(), &Device::Cpu)?))
    }

    fn call<'a>(&'a self, stage: &Stage, input: &'a [f32], parameters: &'a [f32]) -> Call<'a> {
        Call {
            cpu: &self.cpu,
            pass: self.pass,
            shape: stage.shape,
            input,
            parameters: &parameters[stage.parameters.clone()],
        }
    }
}

fn values<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let Some((start, end)) = layout.contiguous_offsets() else { bail!("the tuned layers need contiguous tensors") };
    Ok(&storage.as_slice()?[start..end])
}

impl CustomOp2 for Stack {
    fn name(&self) -> &'static str {
        "tuned-layers"
    }

    fn cpu_fwd(
        &self,
        s1: &CpuStorage,
        l1: &Layout,
        s2: &CpuStorage,
        l2: &Layout,
    ) -> Result<(CpuStorage, candle_core::Shape)> {
        let parameters = values(s2, l2)?;
        let mut activations = Vec::new();
        let mut current = (self.cpu.copy_of(values(s1, l1)?), None);
        for (layer, stage) in self.layers.iter().zip(&self.stages) {
            let next = layer.forward(&self.call(stage, &current.0, parameters))?;
            let previous = std::mem::replace(&mut current, next);
            if self.pass != Pass::Infer {
                activations.push(previous);
            }
        }
        let output = CpuStorage::F32(current.0.to_vec());
        if self.pass != Pass::Infer {
            activations.push(current);
            let tape = Tape { parameters: self.cpu.copy_of(parameters), activations };
            *self.tape.lock().unwrap_or_else(PoisonError::into_inner) = Some(tape);
        }
        let Shape { batch, height, width, channels } = self.output;
        Ok((output, (batch, height, width, channels).into()))
    }

    fn bwd(
        &self,
        input: &Tensor,
        _: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let (of_input, of_parameters) = self.backward(gradient, input.track_op())?;
        let of_input =
            of_input.map(|gradient| Tensor::from_slice(&gradient, input.shape(), &Device::Cpu)).transpose()?;
        Ok((of_input, Some(of_parameters)))
    }
}
