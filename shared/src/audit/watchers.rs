//! The sequence rules of one scope. One that panics is stopped, and the others go on.

use super::judge::Judge;
use crate::guard::contained;
use crate::journal::Boundary;
use crate::rules::{Call, Check, Rule, Sighting, Watcher};

#[derive(Default)]
pub(super) struct Watchers {
    all: Vec<Watching>,
    sightings: Vec<Sighting>,
}

struct Watching {
    rule: &'static Rule,
    watcher: Box<dyn Watcher>,
    heeds_plain_reads: bool,
}

/// Takes what a rule saw.
pub(super) type Report<'a> = &'a mut dyn FnMut(&'static Rule, Sighting);

impl Watchers {
    pub fn new(judge: &Judge) -> Watchers {
        let rules = judge.rules.iter().filter(|(rule, _)| !matches!(rule.check, Check::Statement(_)));
        let mut all = Vec::with_capacity(rules.clone().count());
        all.extend(rules.filter_map(|&(rule, ref options)| {
            let watcher = rule.check.watcher(options)?;
            Some(Watching { rule, heeds_plain_reads: watcher.heeds_plain_reads(), watcher })
        }));
        Watchers { all, sightings: Vec::new() }
    }

    #[inline]
    pub fn call(&mut self, call: &Call, judge: &mut Judge, report: Report) {
        let is_for_all = !call.is_plain_read();
        self.tell(judge, report, |each, found| {
            if is_for_all || each.heeds_plain_reads {
                each.watcher.call(call, found);
            }
        });
    }

    pub fn boundary(&mut self, connection: u32, boundary: Boundary, judge: &mut Judge, report: Report) {
        self.tell(judge, report, |each, found| each.watcher.boundary(connection, boundary, found));
    }

    pub fn finish(mut self, ended: bool, judge: &mut Judge, report: Report) {
        self.tell(judge, report, |each, found| each.watcher.finish(ended, found));
    }

    #[inline]
    fn tell(&mut self, judge: &mut Judge, report: Report, tell: impl Fn(&mut Watching, &mut Vec<Sighting>)) {
        // A guard for each would cost more than most of them do, so after a panic the one guard goes on from there.
        let mut told = 0;
        while let Err(panic) = contained(|| {
            for each in &mut self.all[told..] {
                tell(each, &mut self.sightings);
                if !self.sightings.is_empty() {
                    self.sightings.drain(..).for_each(|sighting| report(each.rule, sighting));
                }
                told += 1;
            }
        }) {
            judge.note_panic(self.all.remove(told).rule.id, &panic);
            self.sightings.clear();
        }
    }
}
