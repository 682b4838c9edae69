//! Says on standard error what is being tried, and how long the rest may take.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::server::Watch;
use crate::output::notice;

/// Until a shape has finished, a trial is taken to last this many runs of its statement.
const RUNS_IN_A_TRIAL: f64 = 60.0;
/// A trial's time besides its runs, as if each were this much longer.
const OVERHEAD_MS: f64 = 10.0;
/// A live line that wrapped could not be taken back.
const LINE_WIDTH: usize = 78;
const CLEAR_LINE: &str = "\r\x1b[K";

pub struct Progress {
    watch: Arc<Watch>,
    is_live: bool,
    started: Instant,
    /// The time of one run of each shape, in the order of their turns.
    weights: Vec<f64>,
    turn: usize,
}

impl Progress {
    pub fn new(watch: &Arc<Watch>) -> Progress {
        Progress {
            watch: watch.clone(),
            is_live: io::stderr().is_terminal(),
            started: Instant::now(),
            weights: Vec::new(),
            turn: 0,
        }
    }

    pub fn plan(&mut self, run_ms: impl Iterator<Item = f64>) {
        (self.weights, self.started) = (run_ms.map(|ms| ms + OVERHEAD_MS).collect(), Instant::now());
    }

    pub fn next_shape(&mut self, label: &str) {
        let (done, left) = self.weights.split_at(self.turn);
        let pace = match done.iter().sum::<f64>() {
            _ if done.is_empty() => RUNS_IN_A_TRIAL / 1e3,
            done => self.started.elapsed().as_secs_f64() / done,
        };
        let seconds = (pace * left.iter().sum::<f64>()).min(self.watch.budget_left().as_secs_f64()).ceil();
        self.turn += 1;
        self.step("");
        let left = humantime::format_duration(Duration::from_secs(seconds as u64));
        notice(format_args!("[{}/{}] {}, about {left} left", self.turn, self.weights.len(), label.escape_debug()));
    }

    /// On a terminal, replaces the last step's line.
    pub fn step(&self, what: &str) {
        if self.is_live {
            let line: String = what.chars().filter(|letter| !letter.is_control()).take(LINE_WIDTH).collect();
            let _ = write!(io::stderr(), "{CLEAR_LINE}{line}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.step("");
    }
}
