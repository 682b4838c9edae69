//! What a round of paired runs proves. On a busy machine single times mean little, so a gain must show in the
//! pairs won, in their median, and in the fastest runs, all at once.

/// The least gain that is worth advice.
pub const GAIN: f64 = 1.25;
pub const LEAST_SAVING_MS: f64 = 1.0;

const PAIRS: usize = 9;
const WINS: usize = 7;
/// After this many pairs, a candidate that is this many times as fast in its worst pairing has passed.
const CLEAR_PAIRS: usize = 3;
const CLEAR_GAIN: f64 = 3.0;
/// After this many, one that was never as slow as any default run does no harm.
const HARMLESS_PAIRS: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Gain,
    NoHarm,
}

/// Milliseconds, pair by pair. A default that was cut off counts as its limit, and a candidate as endless.
#[derive(Clone, Debug, Default)]
pub struct Round {
    pub default: Vec<f64>,
    pub candidate: Vec<f64>,
}

pub fn fastest(times: &[f64]) -> f64 {
    times.iter().copied().fold(f64::INFINITY, f64::min)
}

pub fn slowest(times: &[f64]) -> f64 {
    times.iter().copied().fold(0.0, f64::max)
}

pub fn median(times: &[f64]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}

impl Round {
    /// None while more pairs are needed.
    pub fn passes(&self, goal: Goal) -> Option<bool> {
        let (default, candidate, pairs) = (&self.default[..], &self.candidate[..], self.default.len());
        if pairs < CLEAR_PAIRS {
            return None;
        }
        let saves = median(default) - median(candidate) >= LEAST_SAVING_MS;
        let worst_gain = fastest(default) / slowest(candidate);
        let tolerated = |ms: f64| ms * 1.1 + 0.2;
        let ratios: Vec<_> = default.iter().zip(candidate).map(|(default, candidate)| default / candidate).collect();
        match goal {
            _ if worst_gain >= CLEAR_GAIN && saves => Some(true),
            Goal::Gain if ratios.iter().filter(|ratio| **ratio <= 1.0).count() > PAIRS - WINS => Some(false),
            // The median can no longer reach the gain.
            Goal::Gain if ratios.iter().filter(|ratio| **ratio < GAIN).count() > PAIRS / 2 => Some(false),
            Goal::NoHarm if pairs >= HARMLESS_PAIRS && worst_gain >= 1.0 => Some(true),
            Goal::NoHarm if fastest(candidate) > 2.0 * tolerated(slowest(default)) => Some(false),
            _ if pairs < PAIRS => None,
            Goal::Gain => Some(fastest(default) / fastest(candidate) >= GAIN && saves),
            Goal::NoHarm => Some(
                fastest(candidate) <= tolerated(fastest(default)) && median(candidate) <= tolerated(median(default)),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict, and how many pairs it took. The times repeat.
    fn play(goal: Goal, default: &[f64], candidate: &[f64]) -> (bool, usize) {
        let mut round = Round::default();
        let mut pairs = default.iter().cycle().zip(candidate.iter().cycle());
        let verdict = pairs.find_map(|(default, candidate)| {
            round.default.push(*default);
            round.candidate.push(*candidate);
            round.passes(goal)
        });
        (verdict.unwrap(), round.default.len())
    }

    #[test]
    fn a_clear_gain_takes_three_pairs_and_a_modest_one_nine() {
        assert_eq!(play(Goal::Gain, &[90.0, 100.0], &[30.0, 20.0]), (true, 3));
        assert_eq!(play(Goal::Gain, &[100.0], &[70.0, 70.0, 70.0, 150.0]), (true, 9));
    }

    #[test]
    fn a_gain_must_show_in_every_way() {
        let too_few_wins = play(Goal::Gain, &[100.0], &[50.0, 50.0, 110.0]);
        let too_small = play(Goal::Gain, &[100.0], &[85.0]);
        let not_in_the_fastest = play(Goal::Gain, &[100.0, 100.0, 100.0, 55.0], &[50.0]);
        let under_a_millisecond = play(Goal::Gain, &[0.9], &[0.1]);
        assert_eq!(
            [too_few_wins, too_small, not_in_the_fastest, under_a_millisecond].map(|(passed, _)| passed),
            [false; 4]
        );
    }

    #[test]
    fn harm_is_more_than_a_tenth_in_the_fastest_run_or_the_median() {
        assert_eq!(play(Goal::NoHarm, &[100.0], &[109.0]), (true, 9));
        assert_eq!(play(Goal::NoHarm, &[0.1], &[0.3]), (true, 9));
        assert_eq!(play(Goal::NoHarm, &[100.0], &[100.0, 120.0, 120.0]), (false, 9));
        assert_eq!(play(Goal::NoHarm, &[50.0, 100.0, 100.0], &[100.0]), (false, 9));
        assert_eq!(play(Goal::NoHarm, &[0.1], &[f64::INFINITY]), (false, 3));
    }
}
