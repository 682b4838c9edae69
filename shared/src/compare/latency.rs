//! Whether a statement became slower, or only ran on a slower or busier machine.
//!
//! A busy machine delays calls by amounts that differ widely, which moves a mean or a p95. A worse plan delays them
//! all alike. So the judgement rests on the candidate's fastest calls, against the baseline's slower ones.

use super::statements::Pair;
use crate::capture::Operation;
use crate::report::RunStatement;

/// Timed calls, on each side.
const RELIABLE_CALLS: u64 = 5;
/// More than this is the code's doing, even if most statements show it.
const MAX_MACHINE_FACTOR: f64 = 10.0;
/// This many times as long is more than sharing a processor explains.
const FAR_SLOWER: f64 = 8.0;

pub(super) fn is_reliable(both: [&RunStatement; 2]) -> bool {
    both.iter().all(|side| side.histogram.calls() >= RELIABLE_CALLS)
}

/// How many times as long the candidate's machine takes, going by the statements that both sides ran. A faster
/// machine counts as equal.
pub(super) struct Machine {
    pub factor: f64,
    /// A slower disk shows only in these.
    factor_of_writes: f64,
}

impl Machine {
    pub fn of(pairs: &[Pair]) -> Machine {
        let timed =
            pairs.iter().filter_map(|pair| pair.both()).filter(|both| both.iter().all(|side| median(side) > 0.0));
        let factor = typical_ratio(timed.clone());
        Machine { factor, factor_of_writes: typical_ratio(timed.filter(|[_, after]| is_write(after))).max(factor) }
    }

    fn factor_for(&self, statement: &RunStatement) -> f64 {
        if is_write(statement) { self.factor_of_writes } else { self.factor }
    }

    pub fn is_slower(&self, both @ [before, after]: [&RunStatement; 2]) -> bool {
        let [baseline, candidate] = both.map(|side| |percent| side.histogram.percentile(percent));
        let exceeds = |measured: f64, usual: f64, times: f64, margin_ms: f64| {
            let expected = usual * self.factor_for(after);
            measured > (expected * times).max(expected + margin_ms)
        };
        let calls = after.histogram.calls();
        if !is_reliable(both) {
            // The fewer the calls, the longer a stall of the machine that could explain them.
            let stall_ms = [1000.0, 100.0, 20.0][calls.clamp(1, 3) as usize - 1];
            return before.histogram.calls() > 0 && exceeds(candidate(1), baseline(100), FAR_SLOWER, stall_ms);
        }
        // Each of a few calls may have waited for a time slice.
        let (spread, margin_ms) = (candidate(75) - candidate(10), if calls < 20 { 4.0 } else { 1.0 });
        exceeds(candidate(10) - spread, baseline(75), 1.5, margin_ms)
            || exceeds(candidate(10), baseline(75), FAR_SLOWER, 10.0)
            || (calls >= 20 * RELIABLE_CALLS && exceeds(candidate(95), baseline(95), FAR_SLOWER, 100.0))
    }

    /// The milliseconds that the change of code adds, on the baseline's machine. For the same code that is none.
    pub fn added_ms(&self, pair: Pair) -> f64 {
        match pair {
            Pair::New(after) => after.row.total_ms.min(after.row.calls as f64 * median(after)) / self.factor_for(after),
            Pair::Removed(before) => -before.row.total_ms,
            Pair::Both(both @ [before, after]) if self.is_slower(both) => {
                after.row.total_ms / self.factor_for(after) - before.row.total_ms
            }
            Pair::Both([before, after]) => (after.row.calls as f64 - before.row.calls as f64) * before.row.mean_ms,
        }
    }
}

fn median(statement: &RunStatement) -> f64 {
    statement.histogram.percentile(50)
}

fn is_write(statement: &RunStatement) -> bool {
    !matches!(statement.row.operation, Operation::Select | Operation::Other)
}

/// The lower median, so that of two statements the one that regressed is not its own excuse.
fn typical_ratio<'a>(timed: impl Iterator<Item = [&'a RunStatement; 2]> + Clone) -> f64 {
    let has_reliable = timed.clone().filter(|&both| is_reliable(both)).count() >= 3;
    let witnesses = timed.filter(|&both| !has_reliable || is_reliable(both));
    let mut ratios: Vec<_> = witnesses.map(|[before, after]| median(after) / median(before)).collect();
    if ratios.len() < 2 {
        return 1.0;
    }
    let middle = (ratios.len() - 1) / 2;
    ratios.select_nth_unstable_by(middle, f64::total_cmp).1.clamp(1.0, MAX_MACHINE_FACTOR)
}
