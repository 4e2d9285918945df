//! An update of a tensor on the CPU, without a copy.

use candle_core::{CpuStorage, InplaceOp3, Layout, Result, bail};
use rayon::prelude::*;

/// Values in one parallel task.
const CHUNK: usize = 32 * 1024;

/// Replaces the first of three tensors by a function of their values.
pub(super) struct InPlace<F>(pub F);

impl<F: Fn(f32, f32, f32) -> f32 + Sync> InplaceOp3 for InPlace<F> {
    fn name(&self) -> &'static str {
        "update"
    }

    fn cpu_fwd(
        &self,
        s1: &mut CpuStorage,
        l1: &Layout,
        s2: &CpuStorage,
        l2: &Layout,
        s3: &CpuStorage,
        l3: &Layout,
    ) -> Result<()> {
        let (CpuStorage::F32(first), [Some(r1), Some(r2), Some(r3)]) =
            (s1, [l1, l2, l3].map(Layout::contiguous_offsets))
        else {
            bail!("the optimiser needs contiguous f32 tensors")
        };
        let (second, third) = (&s2.as_slice::<f32>()?[r2.0..r2.1], &s3.as_slice::<f32>()?[r3.0..r3.1]);
        let chunks = (first[r1.0..r1.1].par_chunks_mut(CHUNK), second.par_chunks(CHUNK), third.par_chunks(CHUNK));
        chunks.into_par_iter().for_each(|(first, second, third)| {
            first.iter_mut().zip(second).zip(third).for_each(|((x, y), z)| *x = self.0(*x, *y, *z));
        });
        Ok(())
    }
}
