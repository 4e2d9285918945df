//! The loss's two heavy parts on `mv-kernels`, for `f32` on the CPU. They mirror [`crate::portable`].

use std::sync::OnceLock;

use candle_core::{CpuStorage, CustomOp1, CustomOp2, Device, Layout, Result, Shape, Storage, Tensor, bail};
use mv_kernels::{Cpu, CrossEntropy, HeadProducts};

pub(crate) fn cross_entropy(products: &Tensor, biases: &Tensor, labels: &[u32]) -> Result<Tensor> {
    let op = CrossEntropyOp { classes: biases.dim(1)?, labels: labels.to_vec(), log_normalisers: OnceLock::new() };
    products.contiguous()?.apply_op2(&biases.contiguous()?, op)
}

pub(crate) fn head_products(vectors: &Tensor) -> Result<Tensor> {
    let (heads, classes, len) = vectors.dims3()?;
    vectors.contiguous()?.apply_op1(HeadProductsOp(HeadProducts { heads, classes, len }))
}

struct CrossEntropyOp {
    classes: usize,
    labels: Vec<u32>,
    log_normalisers: OnceLock<Vec<f32>>,
}

impl CrossEntropyOp {
    fn kernel(&self) -> CrossEntropy<'_> {
        CrossEntropy { classes: self.classes, labels: &self.labels }
    }

    fn log_normalisers(&self, products: &[f32], biases: &[f32]) -> &[f32] {
        self.log_normalisers.get_or_init(|| self.kernel().log_normalisers(&Cpu::detect(), products, biases))
    }
}

impl CustomOp2 for CrossEntropyOp {
    fn name(&self) -> &'static str {
        "cross-entropy"
    }

    fn cpu_fwd(&self, s1: &CpuStorage, l1: &Layout, s2: &CpuStorage, l2: &Layout) -> Result<(CpuStorage, Shape)> {
        let (products, biases) = (values(s1, l1)?, values(s2, l2)?);
        let total = self.kernel().total(products, biases, self.log_normalisers(products, biases));
        Ok((CpuStorage::F32(vec![total as f32]), ().into()))
    }

    fn bwd(
        &self,
        products: &Tensor,
        biases: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let (factor, bias_values) = (gradient.to_scalar()?, biases.flatten_all()?.to_vec1()?);
        let (of_products, of_biases) = with_values(products, |products| {
            self.kernel().gradients(
                &Cpu::detect(),
                products,
                &bias_values,
                self.log_normalisers(products, &bias_values),
                factor,
            )
        })?;
        Ok((Some(shaped_like(products, of_products)?), Some(shaped_like(biases, of_biases)?)))
    }
}

struct HeadProductsOp(HeadProducts);

impl CustomOp1 for HeadProductsOp {
    fn name(&self) -> &'static str {
        "head-products"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let products = self.0.forward(&Cpu::detect(), values(storage, layout)?);
        Ok((CpuStorage::F32(products), (self.0.classes, self.0.pairs()).into()))
    }

    fn bwd(&self, vectors: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<Option<Tensor>> {
        let gradient = gradient.flatten_all()?.to_vec1()?;
        let of_vectors = with_values(vectors, |vectors| self.0.backward(&Cpu::detect(), vectors, &gradient))?;
        shaped_like(vectors, of_vectors).map(Some)
    }
}

fn values<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let Some((start, end)) = layout.contiguous_offsets() else { bail!("the tuned loss needs contiguous tensors") };
    Ok(&storage.as_slice()?[start..end])
}

/// Lends out a tensor's values without copying them.
fn with_values<T>(tensor: &Tensor, read: impl FnOnce(&[f32]) -> T) -> Result<T> {
    let (storage, layout) = tensor.storage_and_layout();
    let Storage::Cpu(storage) = &*storage else { bail!("the tuned loss runs on the CPU only") };
    Ok(read(values(storage, layout)?))
}

fn shaped_like(tensor: &Tensor, values: Vec<f32>) -> Result<Tensor> {
    Tensor::from_vec(values, tensor.shape(), &Device::Cpu)
}
