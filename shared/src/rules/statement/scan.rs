//! What the rules about a scanned table share: which of its conditions to look at, and which rule goes first.

use super::judge::{Judge, info_if};
use crate::model::{BlockKind, Comparison, Expr, Kind, Predicate, Reach, Source, Test, Via};
use crate::rules::Problem;
use crate::schema::TypeFamily;

/// Of these, a table gets only the first that fits.
const ORDER: &[&str] = &[
    "join-type-mismatch",
    "missing-join-index",
    "implicit-type-conversion",
    "find-in-set-usage",
    "regexp-instead-of-like",
    "like-leading-wildcard",
    "case-in-where",
    "string-concat-in-where",
    "where-function",
    "non-sargable-expression",
    "or-abuse",
    "for-update-without-index",
    "dml-without-index",
    "composite-index-leading-column",
    "missing-where-index",
    "full-table-scan",
];

/// The rules that `id` yields to.
pub(super) const fn before(id: &str) -> &'static [&'static str] {
    let mut place = 0;
    while !ORDER[place].eq_ignore_ascii_case(id) {
        place += 1;
    }
    ORDER.split_at(place).0
}

/// An ordinary table that is not anchored.
pub(super) struct Scan<'a> {
    pub source: &'a Source,
    /// Its filters. Weak ones count only when it has no other.
    pub filters: Vec<&'a Expr>,
    /// What they test with values and no index serves, in the arms of an OR too.
    pub predicates: Vec<Predicate<'a>>,
    /// An index for them may not help: they are about booleans, enums and NULL, which often match many rows, or the
    /// table is looked up from one that is read in full anyway.
    pub is_weak: bool,
    /// It is read through a partial index that may have been made to hold few rows, such as a queue's. A unique one
    /// is there as a constraint.
    may_be_few: bool,
}

impl<'a> Judge<'a> {
    pub fn scans(&self) -> impl Iterator<Item = Scan<'a>> {
        self.tables().filter_map(|source| self.scan(source))
    }

    pub fn scan(&self, source: &'a Source) -> Option<Scan<'a>> {
        let partial = self.access.whole_indexes(source);
        let stated: Vec<_> = partial.iter().flat_map(|(_, predicate)| predicate.conjuncts()).collect();
        let reads_most = !stated.is_empty() && stated.iter().all(|test| self.may_keep_most_rows(source, test));
        if !(self.access.is_scanned(source) || reads_most) || self.is_counter(source) {
            return None;
        }
        let firm = source.restrictions.iter().filter(|restriction| restriction.via != Via::Loose);
        let filters = firm.map(|restriction| &restriction.condition).filter(|condition| {
            let test = condition.negated().unwrap_or(condition);
            *condition.sources == [source.id]
                && !matches!(test.kind, Kind::Exists(_) | Kind::InQuery(_))
                && !stated.iter().any(|stated| stated.same_form(condition))
                && !self.access.matches_nothing(test)
                && !self.query.is_always_true(condition, self.values)
        });
        let (weak, strong): (Vec<_>, Vec<_>) = filters.partition(|filter| self.is_weak(source, filter));
        let (is_weak, filters) = if strong.is_empty() { (true, weak) } else { (false, strong) };
        let predicates = filters.iter().flat_map(|filter| self.unserved(source, filter)).collect();
        let may_be_few = partial.iter().any(|(index, _)| !index.unique);
        Some(Scan { source, filters, predicates, is_weak: is_weak || self.is_looked_up(source), may_be_few })
    }

    /// As soft deletion's tests do: `deleted_at IS NULL`, `is_active`, `state <> 'deleted'`.
    fn may_keep_most_rows(&self, source: &Source, test: &'a Expr) -> bool {
        test.kind == Kind::Compare(Comparison::NotEqual) || (!test.has_opaque() && self.is_weak(source, test))
    }

    /// An UPDATE of a table's only column is a one-row counter, as in Hibernate's stand-in for a sequence.
    fn is_counter(&self, source: &Source) -> bool {
        let block = &self.query[source.block];
        block.kind == BlockKind::Update
            && block.targets == [source.id]
            && source.table().is_some_and(|table| table.columns.len() == 1)
    }

    /// An index leads to it from an outer table that its filters cannot narrow, across an outer join or NOT EXISTS.
    fn is_looked_up(&self, source: &Source) -> bool {
        let block = &self.query[source.block];
        let mut joins = self.query.required_predicates(source.id).filter(Predicate::is_join);
        (source.optional || (block.is_anti_joined && !block.correlated_with.is_empty()))
            && joins.any(|join| self.access.support(source.id, &join) == Reach::Anchored)
    }

    /// The arms of an OR that can match, and that no index serves.
    pub fn unserved_arms(&self, source: &Source, or: &'a Expr) -> impl Iterator<Item = &'a Expr> {
        or.args.iter().filter(move |arm| !self.access.is_dead(arm) && !self.access.serves(source.id, arm))
    }

    pub fn unserved(&self, source: &Source, condition: &'a Expr) -> Vec<Predicate<'a>> {
        match condition.kind {
            Kind::And => condition.args.iter().flat_map(|part| self.unserved(source, part)).collect(),
            Kind::Or => {
                let arms: Vec<_> =
                    self.unserved_arms(source, condition).map(|arm| self.unserved(source, arm)).collect();
                // With an arm that no index could serve, mending the others would leave the scan.
                if arms.iter().any(Vec::is_empty) { Vec::new() } else { arms.concat() }
            }
            _ => {
                let mut predicates = self.query.predicates(condition, source.id);
                predicates.retain(|predicate| {
                    predicate.is_filter()
                        && !condition.is_volatile()
                        && predicate.subject.walk().all(|part| part.subquery().is_none())
                });
                predicates
            }
        }
    }

    fn is_weak(&self, source: &Source, condition: &'a Expr) -> bool {
        match condition.kind {
            Kind::And | Kind::Not => condition.args.iter().all(|part| self.is_weak(source, part)),
            Kind::Or => self.unserved_arms(source, condition).all(|arm| self.is_weak(source, arm)),
            Kind::IsNull => true,
            _ => self.has_few_values(condition),
        }
    }

    fn has_few_values(&self, expr: &Expr) -> bool {
        let mut families = expr.columns().map(|column| self.query.column(column).map(|column| column.family));
        families.all(|family| matches!(family, Some(TypeFamily::Boolean | TypeFamily::Enum)))
    }

    /// Whether it looks inside JSON or an array.
    pub fn opens_document(&self, expr: &Expr) -> bool {
        expr.walk().any(|part| match &part.kind {
            // MariaDB's JSON is text.
            Kind::Call(name) => name.starts_with("json"),
            Kind::Column(column) => self
                .query
                .column(*column)
                .is_some_and(|column| matches!(column.family, TypeFamily::Json | TypeFamily::Array)),
            _ => false,
        })
    }

    /// The equalities that lead to a scanned table from an anchored one.
    pub fn joins_into(&self, source: &'a Source) -> impl Iterator<Item = Predicate<'a>> {
        self.query.required_predicates(source.id).filter(move |predicate| {
            predicate.is_join()
                && !self.has_few_values(predicate.subject)
                && self.access.operand_reach(source.id, predicate) == Reach::Anchored
        })
    }

    /// A problem with one of the scan's conditions.
    pub fn in_scan(&self, scan: &Scan, condition: &Expr, detail: String, fix: impl Into<String>) -> Problem {
        info_if(scan.is_weak, self.in_join(scan, condition, detail, fix))
    }

    /// A problem with a join that leads to the scan, of which its filters say nothing.
    pub fn in_join(&self, scan: &Scan, condition: &Expr, detail: String, fix: impl Into<String>) -> Problem {
        info_if(scan.may_be_few, self.pointing(condition, self.in_table(scan.source, detail, fix)))
    }
}

impl<'a> Scan<'a> {
    /// The predicates that compare an expression with a value in a way that an index on it could serve.
    pub fn comparisons(&self) -> impl Iterator<Item = &Predicate<'a>> {
        self.predicates.iter().filter(|predicate| {
            matches!(predicate.test, Test::Equal | Test::List | Test::Range | Test::Null | Test::Like { .. })
        })
    }
}
