//! Axes: their ends, their ticks, and the place of a value on them.

/// The length of an axis in the chart's coordinates, which are whole numbers as plotters takes listed ticks only so.
pub const STEPS: i32 = 1000;
/// The most spaces between ticks.
const SPACES: f64 = 6.0;
/// Beyond this, the distance between two values could overflow.
const LARGEST: f64 = 1e300;

pub struct Axis {
    pub name: &'static str,
    pub scale: fn(f64) -> f64,
    pub ends: (f64, f64),
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// From the first tick to the last.
    pub fn listed(name: &'static str, scale: fn(f64) -> f64, ticks: &[f64]) -> Self {
        let ends = (ticks[0], ticks[ticks.len() - 1]);
        Self { name, scale, ends, ticks: ticks.iter().map(|&tick| (tick, spell(tick))).collect() }
    }

    /// Round ticks that enclose all the values.
    pub fn linear(name: &'static str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = range(values);
        let step = round_step((high - low) / SPACES);
        let multiples = (low / step).floor() as i64..=(high / step).ceil() as i64;
        Self::listed(name, |value| value, &multiples.map(|multiple| multiple as f64 * step).collect::<Vec<_>>())
    }

    /// Whole numbers from 1 to `count`.
    pub fn counting(name: &'static str, count: usize) -> Self {
        let step = round_step((count as f64 / SPACES).max(1.0)) as usize;
        let ticks = (1..=count).filter(|&tick| tick == 1 || tick % step == 0).map(|tick| tick as f64);
        let ends = if count < 2 { (0.0, 2.0) } else { (1.0, count as f64) };
        Self { name, scale: |value| value, ends, ticks: ticks.map(|tick| (tick, spell(tick))).collect() }
    }

    /// Powers of ten that enclose two positive values.
    pub fn logarithmic(name: &'static str, low: f64, high: f64) -> Self {
        let first = (low.log10().floor() as i32).clamp(-300, 299);
        let last = (high.log10().ceil() as i32).clamp(first + 1, 300);
        Self::listed(name, f64::ln, &(first..=last).map(|power| 10_f64.powi(power)).collect::<Vec<_>>())
    }

    pub fn shows(&self, value: f64) -> bool {
        (self.ends.0..=self.ends.1).contains(&value)
    }

    pub fn place(&self, value: f64) -> i32 {
        let (first, last) = self.ends;
        let [first, last, here] = [first, last, value.clamp(first, last)].map(self.scale);
        (f64::from(STEPS) * (here - first) / (last - first)).round() as i32
    }

    pub fn places(&self) -> Vec<i32> {
        self.ticks.iter().map(|&(tick, _)| self.place(tick)).collect()
    }

    pub fn label(&self, place: i32) -> String {
        self.ticks.iter().find(|(tick, _)| self.place(*tick) == place).map(|tick| tick.1.clone()).unwrap_or_default()
    }
}

/// The least and the greatest value, moved apart if rounding could not tell them from each other.
pub fn range(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let values = values.into_iter().filter(|value| !value.is_nan()).map(|value| value.clamp(-LARGEST, LARGEST));
    let values = values.map(|value| (value, value));
    let (low, high) = values.reduce(|(low, high), next| (low.min(next.0), high.max(next.1))).unwrap_or((0.0, 1.0));
    let size = low.abs().max(high.abs());
    if size < 1.0 / LARGEST {
        return (0.0, 1.0);
    }
    if high - low > size * 1e-5 { (low, high) } else { (low - size / 100.0, high + size / 100.0) }
}

/// The first of 1, 2 or 5 times a power of ten that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= least).unwrap_or(10.0)
}

fn spell(tick: f64) -> String {
    // Seven digits drop the noise of sums such as 0.1 + 0.2.
    let tick: f64 = format!("{tick:.6e}").parse().unwrap_or(tick);
    if tick == 0.0 || (1e-3..1e6).contains(&tick.abs()) { tick.to_string() } else { format!("{tick:e}") }
}
