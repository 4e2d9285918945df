//! Winograd convolution: an `M` by `M` tile of outputs from an `R` by `R` filter in `N * N` multiplications per
//! pair of channels, where `N = M + R - 1`, instead of `M * M * R * R`.
//!
//! Rounding errors are about 1e-6 of the output's size with six points, and 1e-5 with eight.

mod filters;
mod tiles;
mod transforms;

use rayon::prelude::*;

use self::filters::Filters;
use self::tiles::{Planes, Tiling};
use self::transforms::{Evaluate, Spread};
use crate::buffer::LINE;
use crate::gemm::{self, Left, Output, Right};
use crate::prefetch::Ahead;
use crate::{Conv, Cpu};

/// Transformed filters up to this size stay in L2, so blocks of tiles can be small enough to stay there too.
const SMALL_FILTER_VALUES: usize = 48 * 1024;
/// Transformed tiles held at once for the weight gradient: they should stay in L3.
const ROUND_VALUES: usize = 1 << 20;

/// Outputs along a tile's side, by filter size.
#[derive(Clone, Copy)]
pub(super) enum Scheme {
    FourBy3,
    SixBy3,
    FourBy5,
}

impl Scheme {
    /// The scheme with the fewest multiplications, if one pays. The batch size has no say, so that it cannot
    /// change an image's result.
    pub fn choose(conv: &Conv) -> Option<Self> {
        let (height, width) = (conv.input.height, conv.input.width);
        let products = |m: usize| height.div_ceil(m) * width.div_ceil(m) * (m + conv.size - 1).pow(2);
        let (scheme, m) = match conv.size {
            3 if products(6) < products(4) => (Self::SixBy3, 6),
            3 => (Self::FourBy3, 4),
            5 => (Self::FourBy5, 4),
            _ => return None,
        };
        // With few channels the transforms cost more than they save, and they need a whole vector.
        let pays =
            conv.input.channels.min(conv.outputs) >= LINE && 2 * products(m) <= height * width * conv.size.pow(2);
        pays.then_some(scheme)
    }

    pub fn forward(
        self,
        cpu: &Cpu,
        conv: &Conv,
        input: &[f32],
        weights: &[f32],
        bias: Option<&[f32]>,
        out: &mut [f32],
    ) {
        match self {
            Self::FourBy3 => forward::<4, 3, 6>(cpu, conv, input, weights, bias, out),
            Self::SixBy3 => forward::<6, 3, 8>(cpu, conv, input, weights, bias, out),
            Self::FourBy5 => forward::<4, 5, 8>(cpu, conv, input, weights, bias, out),
        }
    }

    pub fn weight_gradient(self, cpu: &Cpu, conv: &Conv, input: &[f32], gradient: &[f32], out: &mut [f32]) {
        match self {
            Self::FourBy3 => weight_gradient::<4, 3, 6>(cpu, conv, input, gradient, out),
            Self::SixBy3 => weight_gradient::<6, 3, 8>(cpu, conv, input, gradient, out),
            Self::FourBy5 => weight_gradient::<4, 5, 8>(cpu, conv, input, gradient, out),
        }
    }
}

fn spread<const N: usize>(
    cpu: &Cpu,
    tiling: Tiling,
    input: &[f32],
    bands: std::ops::Range<usize>,
    planes: Planes,
    out: &mut [f32],
) {
    vectorised!(cpu, |simd| tiling.transform::<_, Spread, N, N>(simd, input, bands, planes, out));
}

fn forward<const M: usize, const R: usize, const N: usize>(
    cpu: &Cpu,
    conv: &Conv,
    input: &[f32],
    weights: &[f32],
    bias: Option<&[f32]>,
    mut out: &mut [f32],
) {
    let (inputs, outputs) = (conv.input.channels, conv.outputs);
    let (from, to) = (Tiling { shape: conv.input, side: M }, Tiling { shape: conv.output(), side: M });
    let filters = Filters::new::<R, N>(cpu, conv, weights);
    let no_bias = vec![0.0; outputs];
    let finish = (bias.unwrap_or(&no_bias), conv.relu);

    let blocks = from.blocks(if N * N * inputs * outputs <= SMALL_FILTER_VALUES { 12 } else { 48 });
    let most_tiles = blocks.first().map_or(0, |bands| bands.len() * from.band_tiles());
    let (spread_planes, product_planes) = (Planes::new(most_tiles, inputs), Planes::new(most_tiles, outputs));
    let tile_rows = gemm::row_offsets(most_tiles, spread_planes.tile_stride);
    let parts: Vec<_> = blocks
        .iter()
        .map_while(|bands| out.split_off_mut(..to.band_start(bands.end) - to.band_start(bands.start)))
        .collect();

    blocks.into_par_iter().zip(parts).for_each_init(
        || (cpu.buffer(N * N * spread_planes.point_stride), cpu.buffer(N * N * product_planes.point_stride)),
        |(points, products), (bands, out)| {
            spread::<N>(cpu, from, input, bands.clone(), spread_planes, points);
            let rows = &tile_rows[..bands.len() * from.band_tiles()];
            let planes =
                points.chunks(spread_planes.point_stride).zip(products.chunks_mut(product_planes.point_stride));
            for (point, (tiles, products)) in planes.enumerate() {
                let ahead = [Ahead::after(tiles), Ahead::after(products), filters.ahead(point + 1)];
                let factors = (Left::strided(tiles, rows, inputs, 1), filters.at(point));
                gemm::multiply_and_fetch(cpu, factors, (products, product_planes.tile_stride), Output::PLAIN, ahead);
            }
            vectorised!(cpu, |simd| to.restore::<_, N, M>(simd, (products, product_planes), bands, finish, out));
        },
    );
}

/// Works in rounds: the threads first share out the tiles to transform, then the points to multiply. Each point's
/// sum thus has one owner, and there are no copies of the large gradient to add up.
fn weight_gradient<const M: usize, const R: usize, const N: usize>(
    cpu: &Cpu,
    conv: &Conv,
    input: &[f32],
    gradient: &[f32],
    out: &mut [f32],
) {
    let (inputs, outputs) = (conv.input.channels, conv.outputs);
    let (from, to) = (Tiling { shape: conv.input, side: M }, Tiling { shape: conv.output(), side: M });
    let blocks = from.blocks(48);
    let most_tiles = blocks.first().map_or(0, |bands| bands.len() * from.band_tiles());
    let (input_planes, gradient_planes) = (Planes::new(most_tiles, inputs), Planes::new(most_tiles, outputs));
    let (input_block, gradient_block) = (N * N * input_planes.point_stride, N * N * gradient_planes.point_stride);
    let round = (ROUND_VALUES / (input_block + gradient_block)).max(1).next_multiple_of(rayon::current_num_threads());
    let round = round.min(blocks.len()).max(1);
    let (mut input_points, mut gradient_points) = (cpu.buffer(round * input_block), cpu.buffer(round * gradient_block));

    let sum_planes = Planes::new(inputs, outputs);
    let mut sums = cpu.buffer(N * N * sum_planes.point_stride);
    sums.par_chunks_mut(sum_planes.point_stride).for_each(|sum| sum.fill(0.0));
    let (channels, panel_width) = (gemm::row_offsets(inputs, 1), gemm::panel_width(cpu));

    for blocks in blocks.chunks(round) {
        let places = input_points.par_chunks_mut(input_block).zip(gradient_points.par_chunks_mut(gradient_block));
        places.zip(blocks).for_each(|((input_points, gradient_points), bands)| {
            spread::<N>(cpu, from, input, bands.clone(), input_planes, input_points);
            vectorised!(cpu, |simd| {
                to.transform::<_, Evaluate, M, N>(simd, gradient, bands.clone(), gradient_planes, gradient_points)
            });
        });
        sums.par_chunks_mut(sum_planes.point_stride).enumerate().for_each(|(point, sum)| {
            for (block, bands) in blocks.iter().enumerate() {
                let values = &input_points[block * input_block + point * input_planes.point_stride..];
                let transposed =
                    Left::strided(values, &channels, bands.len() * from.band_tiles(), input_planes.tile_stride);
                let next_input = Ahead::at(values, input_block, input_planes.point_stride);
                let values = &gradient_points[block * gradient_block + point * gradient_planes.point_stride..];
                let gradient =
                    Right { values, columns: outputs, panel_stride: panel_width, step: gradient_planes.tile_stride };
                let ahead =
                    [next_input, Ahead::at(values, gradient_block, gradient_planes.point_stride), Ahead::NOTHING];
                gemm::multiply_and_fetch(
                    cpu,
                    (transposed, gradient),
                    (sum, sum_planes.tile_stride),
                    Output::Add,
                    ahead,
                );
            }
        });
    }
    filters::restore::<N, R>(cpu, conv, &sums, sum_planes, out);
}
