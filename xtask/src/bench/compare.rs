//! Telling a regression from noise.
//!
//! Other work on a machine only ever slows a benchmark down. So one counts as slower only if even its fastest round is
//! slower, by the tolerance, than the other side's median round.

use mv_eval::median;
use mv_report::text;

use super::record::{Record, milliseconds};

pub struct Comparison<'a> {
    before: &'a Record,
    after: &'a Record,
    tolerance: f64,
}

impl<'a> Comparison<'a> {
    pub fn new(before: &'a Record, after: &'a Record, tolerance: f64) -> Self {
        Self { before, after, tolerance }
    }

    pub fn compares_any(&self) -> bool {
        self.after.seconds.keys().any(|name| self.before.seconds.contains_key(name))
    }

    pub fn regressions(&self) -> Vec<&'a str> {
        let is_slower =
            |name: &String, after| self.before.seconds.get(name).is_some_and(|before| self.exceeds(after, before));
        self.after.seconds.iter().filter(|(name, after)| is_slower(name, after)).map(|(name, _)| &**name).collect()
    }

    pub fn table(&self) -> String {
        let rows = self.after.seconds.iter().map(|(name, after)| {
            let (before, ratio, verdict) = match self.before.seconds.get(name) {
                None => ("-".into(), "-".into(), "new"),
                Some(before) => {
                    let verdict = match (self.exceeds(after, before), self.exceeds(before, after)) {
                        (true, _) => "SLOWER",
                        (_, true) => "faster",
                        _ => "",
                    };
                    let ratio =
                        median(after).zip(median(before)).map(|(after, before)| format!("{:.2}", after / before));
                    (milliseconds(before), ratio.unwrap_or("-".into()), verdict)
                }
            };
            vec![name.clone(), before, milliseconds(after), ratio, verdict.into()]
        });
        text::table(&["Benchmark", "Before, ms", "After, ms", "Ratio", "Beyond noise"], rows)
    }

    fn exceeds(&self, rounds: &[f64], others: &[f64]) -> bool {
        median(others).is_some_and(|usual| rounds.iter().all(|&seconds| seconds > usual * (1.0 + self.tolerance)))
    }
}
