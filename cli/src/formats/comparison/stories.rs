//! The headlines, each with the evidence to show under it.

use std::collections::HashMap;

use query_audit_shared::compare::{Comparison, DiffPart, Evidence, Headline, HeadlineKind};
use query_audit_shared::rows::FindingRow;

use super::introduced;

pub enum Story<'a> {
    /// An open finding. A loop that also has a headline of its own is told once, with both.
    Finding(&'a FindingRow, Option<&'a Headline>),
    /// With a diff if it is about a changed statement.
    Change(&'a Headline, &'a [DiffPart]),
}

/// In the order of the headlines.
pub fn stories(comparison: &Comparison) -> Vec<Story<'_>> {
    let findings = introduced(comparison);
    let mut untold: HashMap<_, _> = findings.iter().map(|&finding| (&finding.id, Some(finding))).collect();
    let loops = findings.iter().rev().filter(|finding| &*finding.rule == HeadlineKind::NPlusOne.name());
    let loops: HashMap<_, _> = loops.map(|finding| (&finding.statement, &finding.id)).collect();
    let diffs: HashMap<_, _> =
        comparison.changed.iter().map(|change| (&change.row.fingerprint, &*change.diff)).collect();
    let stories = comparison.headlines.iter().filter_map(|headline| {
        let (id, own) = match &headline.evidence {
            Evidence::FindingsIntroduced { id } => (Some(id), None),
            _ if headline.kind == HeadlineKind::NPlusOne => (loops.get(&headline.statement).copied(), Some(headline)),
            _ => (None, None),
        };
        match (id.and_then(|id| untold.get_mut(id)), &headline.evidence) {
            (Some(finding), _) => finding.take().map(|finding| Story::Finding(finding, own)),
            (None, Evidence::Changed { fingerprint }) => Some(Story::Change(headline, diffs[fingerprint])),
            (None, _) => Some(Story::Change(headline, &[])),
        }
    });
    stories.collect()
}
