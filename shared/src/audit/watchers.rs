//! The sequence rules of one scope. One that panics is stopped, and the others go on.

use super::judge::Judge;
use crate::guard::contained;
use crate::journal::Boundary;
use crate::rules::{Call, Check, Rule, Sighting, Watcher};

#[derive(Default)]
pub(super) struct Watchers {
    /// Those that heed plain reads come first.
    all: Vec<(&'static Rule, Box<dyn Watcher>)>,
    heeding_plain_reads: usize,
    sightings: Vec<Sighting>,
}

/// Takes what a rule saw.
pub(super) type Report<'a> = &'a mut dyn FnMut(&'static Rule, Sighting);

impl Watchers {
    pub fn new(judge: &Judge) -> Watchers {
        let rules = judge.rules.iter().filter(|(rule, _)| !matches!(rule.check, Check::Statement(_)));
        let (mut all, mut heeding_plain_reads) = (Vec::with_capacity(rules.clone().count()), 0);
        for (rule, watcher) in rules.filter_map(|(rule, options)| Some((*rule, rule.check.watcher(options)?))) {
            if watcher.heeds_plain_reads() {
                all.insert(heeding_plain_reads, (rule, watcher));
                heeding_plain_reads += 1;
            } else {
                all.push((rule, watcher));
            }
        }
        Watchers { all, heeding_plain_reads, sightings: Vec::new() }
    }

    #[inline]
    pub fn call(&mut self, call: &Call, judge: &mut Judge, report: Report) {
        let count = if call.is_plain_read() { self.heeding_plain_reads } else { self.all.len() };
        self.tell(count, judge, report, |watcher, found| watcher.call(call, found));
    }

    pub fn boundary(&mut self, connection: u32, boundary: Boundary, judge: &mut Judge, report: Report) {
        self.tell(self.all.len(), judge, report, |watcher, found| watcher.boundary(connection, boundary, found));
    }

    pub fn finish(mut self, ended: bool, judge: &mut Judge, report: Report) {
        self.tell(self.all.len(), judge, report, |watcher, found| watcher.finish(ended, found));
    }

    /// Tells the first `count`.
    #[inline]
    fn tell(
        &mut self,
        count: usize,
        judge: &mut Judge,
        report: Report,
        tell: impl Fn(&mut dyn Watcher, &mut Vec<Sighting>),
    ) {
        // A guard for each would cost more than most of them do, so after a panic the one guard goes on from there.
        let mut told = 0;
        while let Err(panic) = contained(|| {
            let found = &mut self.sightings;
            for (rule, watcher) in &mut self.all[told..count] {
                tell(&mut **watcher, found);
                if !found.is_empty() {
                    found.drain(..).for_each(|sighting| report(rule, sighting));
                }
                told += 1;
            }
        }) {
            let (rule, watcher) = &mut self.all[told];
            judge.note_panic(rule.id, &panic);
            *watcher = Box::new(Stopped);
        }
    }
}

/// Takes the place of a watcher that panicked.
struct Stopped;

impl Watcher for Stopped {
    fn call(&mut self, _: &Call, _: &mut Vec<Sighting>) {}
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Configs;
    use crate::engine::Engine;
    use crate::rules::testing::Shop;
    use crate::rules::{self, Problem, Site};

    /// Sees something at each boundary, or panics.
    struct Stub(Option<Site>);

    impl Watcher for Stub {
        fn call(&mut self, _: &Call, _: &mut Vec<Sighting>) {}

        fn boundary(&mut self, _: u32, _: Boundary, found: &mut Vec<Sighting>) {
            found.push(Sighting { problem: Problem::default(), site: self.0.clone().expect("a bug"), occurrences: 1 });
        }
    }

    #[test]
    fn a_panic_stops_its_own_rule_alone_and_is_noted() {
        let statement = Shop::new(Engine::Postgres).statement("SELECT 1").0.into();
        let site = Site { statement, origin: None, started_at: 0, fingerprint: Default::default() };
        let stubs = [("slow-query", Some(site.clone())), ("lost-update", None), ("n-plus-one", Some(site))];
        let all = stubs.map(|(id, site)| (rules::find(id).unwrap(), Box::new(Stub(site)) as Box<dyn Watcher>));
        let (mut watchers, mut seen) = (Watchers { all: all.into(), ..Watchers::default() }, Vec::new());
        let mut judge = Judge::new(Configs::defaults().of("").clone(), Engine::Postgres);
        for _ in 0..2 {
            watchers.boundary(1, Boundary::Commit, &mut judge, &mut |rule, _| seen.push(rule.id));
        }
        assert_eq!(seen, ["slow-query", "n-plus-one"].repeat(2));
        assert_eq!(judge.problem.as_deref(), Some("the rule lost-update met an internal error: a bug"));
    }
}
