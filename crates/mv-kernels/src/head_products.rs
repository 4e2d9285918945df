use pulp::Simd;
use rayon::prelude::*;

use crate::{Cpu, lanes};

/// For vectors laid out as `[head, class, len]`, the inner product of each class's vectors in every two heads.
#[derive(Clone, Copy, Debug)]
pub struct HeadProducts {
    /// Heads, at least two.
    pub heads: usize,
    /// Classes of each head.
    pub classes: usize,
    /// Values in a vector.
    pub len: usize,
}

impl HeadProducts {
    /// The number of pairs of heads. They are ordered (1, 0), (2, 0), (2, 1), (3, 0) and so on.
    pub fn pairs(&self) -> usize {
        self.heads * (self.heads - 1) / 2
    }

    /// The products, as `[class, pair]`.
    pub fn forward(&self, cpu: &Cpu, vectors: &[f32]) -> Vec<f32> {
        assert_eq!(vectors.len(), self.heads * self.classes * self.len);
        let mut products = vec![0.0; self.classes * self.pairs()];
        products.par_chunks_mut(self.pairs()).enumerate().with_min_len(32).for_each(|(class, products)| {
            vectorised!(cpu, |simd| {
                for head in 1..self.heads {
                    for other in 0..head {
                        let (a, b) = (self.vector(vectors, head, class), self.vector(vectors, other, class));
                        let mut sum = simd.splat_f32s(0.0);
                        for at in lanes::starts(simd, self.len) {
                            sum = simd.mul_add_e_f32s(lanes::load(simd, a, at), lanes::load(simd, b, at), sum);
                        }
                        products[pair(head, other)] = simd.reduce_sum_f32s(sum);
                    }
                }
            })
        });
        products
    }

    /// The gradient of the vectors, given that of the products.
    pub fn backward(&self, cpu: &Cpu, vectors: &[f32], gradient: &[f32]) -> Vec<f32> {
        assert_eq!(gradient.len(), self.classes * self.pairs());
        let mut result = vec![0.0; vectors.len()];
        result.par_chunks_mut(self.len).enumerate().with_min_len(64).for_each(|(row, result)| {
            let (head, class) = (row / self.classes, row % self.classes);
            vectorised!(cpu, |_simd| {
                for other in (0..self.heads).filter(|&other| other != head) {
                    let factor = gradient[class * self.pairs() + pair(head.max(other), head.min(other))];
                    for (sum, value) in result.iter_mut().zip(self.vector(vectors, other, class)) {
                        *sum += factor * value;
                    }
                }
            })
        });
        result
    }

    #[inline(always)]
    fn vector<'a>(&self, vectors: &'a [f32], head: usize, class: usize) -> &'a [f32] {
        &vectors[(head * self.classes + class) * self.len..][..self.len]
    }
}

#[inline(always)]
fn pair(later: usize, earlier: usize) -> usize {
    later * (later - 1) / 2 + earlier
}
