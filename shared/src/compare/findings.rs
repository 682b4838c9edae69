//! The findings that a change introduced, and those that it fixed.

use foldhash::HashMap;

use super::latency::Machine;
use super::statements::Pair;
use crate::report::RunFile;
use crate::rows::{AnyFindingRow, FindingRow, State};

/// A finding's id changes with its statement's text. This does not, so an edit beside an old fault introduces nothing.
#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Id(&'a str),
    /// With the fingerprint that the statement has in the candidate.
    OfStatement {
        rule: &'a str,
        about: [&'a Option<String>; 3],
        fingerprint: &'a str,
    },
}

pub(super) fn changes<'a>(
    runs: [&'a RunFile; 2],
    pairs: &[Pair<'a>],
    machine: &Machine,
) -> (Vec<AnyFindingRow>, Vec<FindingRow>) {
    let on_both_sides = pairs.iter().filter_map(|pair| pair.both());
    let by_fingerprint: HashMap<_, _> =
        on_both_sides.flat_map(|both| both.map(|side| (&side.row.fingerprint, both))).collect();
    let pair_of = |finding: &FindingRow| by_fingerprint.get(finding.fingerprint.as_ref()?).copied();
    let identity = |finding: &'a FindingRow| match pair_of(finding) {
        None => Identity::Id(&finding.id),
        Some([_, after]) => Identity::OfStatement {
            rule: &finding.rule,
            about: [&finding.code, &finding.table_name, &finding.column_name],
            fingerprint: &after.row.fingerprint,
        },
    };
    // A time on the edge of the rule's threshold falls to either side of it by chance.
    let is_chance = |finding: &FindingRow, has_moved: &dyn Fn(_) -> bool| {
        &*finding.rule == "slow-query" && pair_of(finding).is_some_and(|both| !has_moved(both))
    };
    let [before, after] = runs.map(|run| {
        run.all_findings().map(|(finding, _)| (identity(finding), finding.severity)).collect::<HashMap<_, _>>()
    });
    let unsuppressed = |side: usize| runs[side].all_findings().filter(|(_, state)| *state != State::Suppressed);

    let introduced = unsuppressed(1).filter(|&(finding, _)| {
        let is_new_or_worse = before.get(&identity(finding)).is_none_or(|&was| finding.severity < was);
        is_new_or_worse && !is_chance(finding, &|both| machine.is_slower(both))
    });
    let fixed = unsuppressed(0).filter(|&(finding, _)| {
        !after.contains_key(&identity(finding))
            && !is_chance(finding, &|[before, after]| machine.is_slower([after, before]))
    });
    let mut introduced: Vec<_> =
        introduced.map(|(finding, state)| AnyFindingRow::unsuppressed(finding.clone(), state)).collect();
    let mut fixed: Vec<_> = fixed.map(|(finding, _)| finding.clone()).collect();
    introduced.sort_by_cached_key(|row| row.finding.rank());
    fixed.sort_by_cached_key(FindingRow::rank);
    (introduced, fixed)
}
