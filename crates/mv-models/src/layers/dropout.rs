use candle_core::{Result, Tensor};
use mv_kernels::{Buffer, Cpu};
use rand::RngCore;

use super::{Backward, Call, Layer};
use crate::Pass;

/// Dropout with a seeded mask, which is the same in both forms. candle's CPU generator cannot be seeded.
pub(crate) struct Dropout {
    pub rate: f32,
    /// Tells this layer's masks from those of the others.
    pub index: u64,
}

impl Dropout {
    fn apply(&self, cpu: &Cpu, pass: Pass, values: &mut [f32]) {
        if let Pass::Train { seed } = pass {
            let seed = mv_core::stream(seed, "dropout layer", self.index).next_u64();
            mv_kernels::Dropout { rate: self.rate, seed }.apply(cpu, values);
        }
    }
}

impl Layer for Dropout {
    fn portable(&self, input: &Tensor, pass: Pass) -> Result<Tensor> {
        if pass == Pass::Infer {
            return Ok(input.clone());
        }
        let mut mask = vec![1.0; input.elem_count()];
        self.apply(&Cpu::detect(), pass, &mut mask);
        // The host draws the mask, so that it is the same on every device. It travels as bytes.
        let kept = Tensor::from_iter(mask.iter().map(|&factor| u8::from(factor > 0.0)), input.device())?;
        kept.reshape(input.shape())?.where_cond(&(input / f64::from(1.0 - self.rate))?, &input.zeros_like()?)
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
