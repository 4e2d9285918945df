//! The loss with its gradients, at the sizes of CIFAR-100 and of CASIA-WebFace.

use candle_core::{Device, Tensor};
use criterion::Criterion;
use mv_loss::{Heads, MultiverseLoss, Orthogonality};

const BATCH: usize = 200;

fn main() -> mv_loss::Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for (name, classes, dimensions) in [("cifar", 90, 100), ("casia", 10_575, 320)] {
        let heads = Heads::new(5, classes, dimensions, 0, &Device::Cpu)?;
        let values = (0..BATCH * dimensions).map(|index| (index as f32).sin()).collect();
        let embeddings = Tensor::from_vec(values, (BATCH, dimensions), &Device::Cpu)?;
        let labels: Vec<u32> = (0..BATCH as u32).map(|sample| sample / 4).collect();
        for orthogonality in [Orthogonality::Plain, Orthogonality::Within] {
            let mut loss = MultiverseLoss::default();
            loss.orthogonality = orthogonality;
            criterion.bench_function(&format!("loss/{name}/{orthogonality}"), |bencher| {
                bencher.iter(|| loss.gradients(&heads, &embeddings, &labels).unwrap())
            });
        }
    }
    criterion.final_summary();
    Ok(())
}
