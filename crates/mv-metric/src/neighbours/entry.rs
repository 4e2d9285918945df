//! Sorting a whole gallery by its estimated scores.

/// The bits that one pass sorts by.
const DIGIT: u32 = 11;
/// With fewer entries, clearing the counts would cost more than comparing.
const LEAST_COUNTED: usize = 512;

/// An estimate and its row in one number, which sorts the nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry(u64);

impl Entry {
    pub fn new(estimate: f32, row: usize) -> Self {
        Self(u64::from(Self::turned(estimate.to_bits())) << 32 | row as u64)
    }

    pub fn estimate(self) -> f64 {
        f32::from_bits(Self::turned((self.0 >> 32) as u32)).into()
    }

    pub fn row(self) -> usize {
        self.0 as u32 as usize
    }

    /// Bits that ascend as the number descends. It is its own inverse.
    fn turned(bits: u32) -> u32 {
        if bits >> 31 == 0 { bits ^ 0x7fff_ffff } else { bits }
    }
}

/// A radix sort, which is several times as fast as comparing. The entries come in the order of their rows.
pub(super) fn sort(entries: &mut Vec<Entry>, spare: &mut Vec<Entry>) {
    if entries.len() < LEAST_COUNTED {
        return entries.sort_unstable();
    }
    let digit = |entry: &Entry, pass: usize| (entry.0 >> (32 + DIGIT * pass as u32)) as usize % (1 << DIGIT);
    let mut places = [[0_u32; 1 << DIGIT]; 3];
    entries.iter().for_each(|entry| (0..3).for_each(|pass| places[pass][digit(entry, pass)] += 1));
    spare.resize(entries.len(), Entry(0));
    for (pass, places) in places.iter_mut().enumerate() {
        places.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for entry in entries.iter() {
            let place = &mut places[digit(entry, pass)];
            spare[*place as usize] = *entry;
            *place += 1;
        }
        std::mem::swap(entries, spare);
    }
}
