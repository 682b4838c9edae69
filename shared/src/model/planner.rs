//! What PostgreSQL's planner said, matched with the sources that it was about.

use super::{Access, Query, Reach, Source, SourceId};
use crate::schema::{Index, PlannerAnswer};

impl Query {
    /// Several, if subqueries or a view use the table under one alias.
    fn answers<'a>(&'a self, source: &'a Source) -> impl Iterator<Item = &'a PlannerAnswer> {
        let table = source.table().map(|table| &table.name);
        self.planner.iter().filter(move |answer| answer.alias == source.alias && Some(&answer.table) == table)
    }

    /// Whether an index serves its filters. None if there is no answer, or if the answers differ.
    fn planned(&self, source: &Source) -> Option<bool> {
        let mut served = self.answers(source).map(|answer| answer.filter_served || answer.never_read);
        served.next().filter(|&first| served.all(|other| other == first))
    }

    pub(super) fn planner_refuses(&self, source: SourceId) -> bool {
        self.planned(&self[source]) == Some(false)
    }

    /// No answer has a better way to its rows than to read all of a partial index.
    pub(super) fn planner_has_only_predicates(&self, source: &Source) -> bool {
        self.answers(source).all(|answer| answer.by_predicate_alone)
    }

    /// The planner served it, or may have, in a way that the model does not see.
    pub(super) fn planner_knows_more(&self, source: &Source) -> bool {
        let is_unusual = |index: &Index| {
            index.method != "btree" || index.predicate.is_some() || index.keys.iter().any(|key| key.column.is_none())
        };
        let has_unusual_index = self.indexes_of(source.id).any(|(index, _)| is_unusual(index));
        // If there are answers but no verdict, they differ and cannot be told apart.
        self.planned(source).unwrap_or_else(|| has_unusual_index && self.answers(source).next().is_some())
    }
}

impl Access<'_> {
    /// The planner can look it up from a table that is not scanned.
    pub(super) fn planner_joins(&self, source: &Source) -> bool {
        self.query.answers(source).flat_map(|answer| &answer.join_served_from).any(|alias| {
            let mut linked = source.restrictions.iter().flat_map(|restriction| restriction.condition.sources.iter());
            linked.any(|&other| {
                other != source.id && self.query[other].alias == *alias && self.reach(other) != Reach::Scanned
            })
        })
    }
}
