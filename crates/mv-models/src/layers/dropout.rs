use candle_core::{Result, Tensor};
use mv_cuda::Operation;
use mv_kernels::{Buffer, Cpu};
use mv_onnx::{Graph, Value};
use rand::RngCore;

use super::{Back, Backward, Call, Layer};
use crate::Pass;

/// Dropout with a seeded mask, which is the same in every form. candle's CPU generator cannot be seeded.
pub(crate) struct Dropout {
    pub rate: f32,
    /// Tells this layer's masks from those of the others.
    pub index: u64,
}

impl Dropout {
    fn kernel(&self, pass: Pass) -> Option<mv_kernels::Dropout> {
        let Pass::Train { seed } = pass else { return None };
        Some(mv_kernels::Dropout {
            rate: self.rate,
            seed: mv_core::stream(seed, "dropout layer", self.index).next_u64(),
        })
    }

    fn apply(&self, cpu: &Cpu, pass: Pass, values: &mut [f32]) {
        self.kernel(pass).inspect(|kernel| kernel.apply(cpu, values));
    }
}

impl Layer for Dropout {
    fn portable(&self, input: &Tensor, pass: Pass) -> Result<(Tensor, Back)> {
        let Some(kernel) = self.kernel(pass) else {
            return Ok((input.clone(), Box::new(|gradient, _| Ok((Some(gradient), Vec::new())))));
        };
        let mut mask = vec![1.0; input.elem_count()];
        kernel.apply(&Cpu::detect(), &mut mask);
        // The host draws the mask, since candle's operations cannot. It travels as bytes.
        let kept = Tensor::from_iter(mask.iter().map(|&factor| u8::from(factor > 0.0)), input.device())?;
        let masked = move |values: &Tensor| {
            kept.reshape(values.shape())?.where_cond(&(values * f64::from(kernel.scale()))?, &values.zeros_like()?)
        };
        Ok((masked(input)?, Box::new(move |gradient, _| Ok((Some(masked(&gradient)?), Vec::new())))))
    }

    fn on_cuda(&self, pass: Pass) -> Option<Operation> {
        self.kernel(pass).map(Operation::Dropout)
    }

    fn in_onnx(&self, _: &Graph, input: Value) -> Result<Value> {
        Ok(input)
    }

    fn forward(&self, call: &Call) -> Result<(Buffer, Option<Buffer>)> {
        let mut output = call.cpu.copy_of(call.input);
        self.apply(call.cpu, call.pass, &mut output);
        Ok((output, None))
    }

    fn backward(&self, call: &Call, mut back: Backward) -> Result<Option<Buffer>> {
        self.apply(call.cpu, call.pass, &mut back.gradient);
        Ok(Some(back.gradient))
    }
}
