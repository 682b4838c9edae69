//! The index that would serve a scan, where one can be written.

use super::judge::Judge;
use super::scan::Scan;
use crate::engine::Engine;
use crate::model::{ColumnRef, Expr, Kind, Predicate, Source, Test};
use crate::problem::{Key, MAX_KEYS, NewIndex, needs_prefix, quoted};
use crate::rules::Problem;
use crate::schema::{Column, Index, TypeFamily};

/// Immutable on every engine, for any argument.
const IMMUTABLE: &[&str] = &[
    "abs",
    "ceil",
    "char_length",
    "coalesce",
    "floor",
    "greatest",
    "least",
    "length",
    "lower",
    "ltrim",
    "md5",
    "reverse",
    "rtrim",
    "sign",
    "trim",
    "upper",
];

/// The bare columns of a scan that no usable index starts with.
pub(super) struct Unindexed<'a> {
    pub condition: &'a Expr,
    pub columns: Vec<ColumnRef>,
    /// One of them, and an index that has it in a later place.
    pub buried: Option<(ColumnRef, Index)>,
    pub indexes: Vec<NewIndex>,
}

impl<'a> Judge<'a> {
    pub fn unindexed(&self, scan: &Scan<'a>) -> Option<Unindexed<'a>> {
        let is_missing = |predicate: &Predicate| self.lacks_index(scan.source, predicate);
        let (condition, groups) = self.groups_to_index(scan, &is_missing)?;
        let mut columns = Vec::new();
        for column in groups.iter().flatten().filter_map(|predicate| predicate.subject.column()) {
            if !columns.contains(&column) {
                columns.push(column);
            }
        }
        let buried = columns.iter().find_map(|&column| {
            let has_it = |index: &&Index| {
                index.method == "btree"
                    && index.keys.iter().any(|key| key.column.as_deref() == Some(self.query.column_name(column)))
            };
            Some((column, self.access.usable_indexes(scan.source.id).find(has_it)?.clone()))
        });
        let indexes = groups.iter().map(|group| self.index_for(scan.source, group)).collect::<Option<_>>()?;
        Some(Unindexed { condition, columns, buried, indexes })
    }

    /// `detail` is given the columns' names.
    pub fn index_problem(&self, scan: &Scan, unindexed: Unindexed, detail: impl Fn(&str) -> String) -> Problem {
        let problem = self.in_scan(scan, unindexed.condition, detail(&self.column_names(&unindexed.columns)), "");
        let column = unindexed.columns.first().map(|&column| self.query.column_name(column).to_owned());
        Problem { column, ..problem.with_indexes(unindexed.indexes) }
    }

    /// With the indexes that end the scan by serving the `wanted` predicates as its fix, if they can be written.
    pub fn fixed_by_index(&self, scan: &Scan<'a>, wanted: &dyn Fn(&Predicate) -> bool, problem: Problem) -> Problem {
        // The other arms of an OR need their indexes too.
        let in_or =
            |predicate: &Predicate| !scan.filters.iter().any(|filter| std::ptr::eq(*filter, predicate.condition));
        let groups = self.groups_to_index(scan, &|predicate| {
            wanted(predicate) || (in_or(predicate) && self.lacks_index(scan.source, predicate))
        });
        match groups.and_then(|(_, groups)| groups.iter().map(|group| self.index_for(scan.source, group)).collect()) {
            Some(indexes) => problem.with_indexes(indexes),
            None => match self.unindexed(scan) {
                // An index for another filter ends the scan, and needs no change to the statement.
                Some(other) => {
                    let detail =
                        format!("{}, and no index starts with {}", problem.detail, self.column_names(&other.columns));
                    Problem { detail, ..problem.with_indexes(other.indexes) }
                }
                None => problem,
            },
        }
    }

    /// A plain index on its column would serve it, and there is none.
    pub fn lacks_index(&self, source: &Source, predicate: &Predicate) -> bool {
        let Some(column) = predicate.subject.column().and_then(|column| self.query.column(column)) else {
            return false;
        };
        let is_servable = match predicate.test {
            Test::Equal | Test::List | Test::Range | Test::Null => true,
            Test::Truth => column.family == TypeFamily::Boolean,
            Test::Like { ignores_case: false } => {
                column.family == TypeFamily::Text && self.has_wildcard_first(predicate) == Some(false)
            }
            _ => false,
        };
        is_servable && is_indexable(column) && !self.access.has_index_on(source.id, &[], predicate.subject)
    }

    /// None if the pattern's start is not known.
    pub fn has_wildcard_first(&self, like: &Predicate) -> Option<bool> {
        self.access.pattern_start(like.operands.first()?).map(|start| start.starts_with_wildcard())
    }

    /// One group for each index: the wanted predicates that every row must meet, or else those of each arm of an OR.
    fn groups_to_index(
        &self,
        scan: &Scan<'a>,
        wanted: &dyn Fn(&Predicate) -> bool,
    ) -> Option<(&'a Expr, Vec<Vec<Predicate<'a>>>)> {
        let groups = self.groups_in(scan.source, &scan.filters, wanted)?;
        Some((groups.first()?.first()?.condition, groups))
    }

    fn groups_in(
        &self,
        source: &Source,
        conjuncts: &[&'a Expr],
        wanted: &dyn Fn(&Predicate) -> bool,
    ) -> Option<Vec<Vec<Predicate<'a>>>> {
        let (ors, plain): (Vec<&Expr>, Vec<&Expr>) = conjuncts.iter().partition(|conjunct| conjunct.kind == Kind::Or);
        let required: Vec<_> =
            plain.into_iter().flat_map(|conjunct| self.unserved(source, conjunct)).filter(wanted).collect();
        if !required.is_empty() {
            return Some(vec![required]);
        }
        ors.into_iter().find_map(|or| {
            let arms = self
                .unserved_arms(source, or)
                .map(|arm| self.groups_in(source, &Vec::from_iter(arm.conjuncts()), wanted));
            arms.collect::<Option<Vec<_>>>().map(|arms| arms.concat()).filter(|groups| !groups.is_empty())
        })
    }

    /// Equalities first, and then one other test.
    pub fn index_for(&self, source: &Source, predicates: &[Predicate]) -> Option<NewIndex> {
        let table = source.table()?;
        let needs_trigrams = |predicate: &&Predicate| match predicate.test {
            Test::Like { ignores_case } => ignores_case || self.has_wildcard_first(predicate) != Some(false),
            test => matches!(test, Test::Regexp { .. }),
        };
        if let Some(search) = predicates.iter().find(needs_trigrams) {
            let key =
                self.key(search.subject).filter(|_| self.engine.is_postgres() && self.is_plain_text(search.subject))?;
            return Some(NewIndex::trigram(self.statement, table, key));
        }
        let (mut equal, mut last) = (Vec::new(), None);
        for predicate in predicates {
            let Some(key) = self.key(predicate.subject) else { continue };
            match predicate.test {
                Test::Range => last = last.or(Some(key)),
                // Under most collations, only this operator class serves a prefix.
                Test::Like { .. } if self.engine.is_postgres() && self.is_plain_text(predicate.subject) => {
                    last = last.or(Some(key.with("text_pattern_ops", "like")));
                }
                Test::Like { .. } => last = last.or(Some(key)),
                _ if equal.len() < MAX_KEYS && !equal.contains(&key) => equal.push(key),
                _ => {}
            }
        }
        let last = last.filter(|key| equal.len() < MAX_KEYS && !equal.contains(key));
        (!equal.is_empty() || last.is_some())
            .then(|| NewIndex::btree(self.statement, table, equal, Vec::from_iter(last)))
    }

    fn is_plain_text(&self, subject: &Expr) -> bool {
        let column = subject.column().and_then(|column| self.query.column(column));
        column.is_none_or(|column| {
            ["text", "varchar", "character varying"].iter().any(|name| column.type_name.starts_with(name))
        })
    }

    /// None for an expression that has a value in it, may not be immutable, or that the engine cannot index.
    pub fn key(&self, subject: &Expr) -> Option<Key> {
        if let Some(column) = subject.column() {
            return self
                .query
                .column(column)
                .filter(|column| is_indexable(column))
                .map(|column| Key::column(column, self.engine));
        }
        let words = subject.walk().map(|part| match &part.kind {
            Kind::Column(column) => self.query.column_name(*column),
            Kind::Call(name) | Kind::Cast(name) => name,
            _ => "",
        });
        let label = words.collect::<Vec<_>>().join("_");
        Some(Key {
            sql: format!("({})", self.immutable_sql(subject).filter(|_| self.engine != Engine::MariaDb)?),
            label,
        })
    }

    fn immutable_sql(&self, expr: &Expr) -> Option<String> {
        let args = || {
            expr.args.iter().map(|arg| self.immutable_sql(arg)).collect::<Option<Vec<_>>>().map(|args| args.join(", "))
        };
        let operand = expr.args.first().and_then(Expr::column).and_then(|column| self.query.column(column));
        match &expr.kind {
            Kind::Column(own) => {
                let column = self.query.column(*own)?;
                // MySQL refuses an expression that gives a long string, or has an AUTO_INCREMENT column.
                let may_count = !self.engine.is_postgres()
                    && self.query.covers_unique_key(own.source, &[expr])
                    && column.family == TypeFamily::Integer;
                (is_indexable(column) && !needs_prefix(column, self.engine) && !may_count)
                    .then(|| quoted(&column.name, self.engine))
            }
            Kind::Call(name) if IMMUTABLE.contains(&name.as_str()) && (expr.args.len() == 1 || name != "trim") => {
                Some(format!("{name}({})", args()?))
            }
            Kind::Cast(name) if self.engine.is_postgres() && ["text", "varchar"].contains(&name.as_str()) => {
                let family = operand?.family;
                matches!(family, TypeFamily::Integer | TypeFamily::Decimal | TypeFamily::Uuid)
                    .then_some(format!("{}::{name}", args()?))
            }
            _ => None,
        }
    }
}

fn is_indexable(column: &Column) -> bool {
    const UNORDERED: &[&str] =
        &["box", "circle", "geo", "line", "lseg", "multi", "path", "point", "polygon", "vector", "xml"];
    column.family != TypeFamily::Json && !UNORDERED.iter().any(|name| column.type_name.starts_with(name))
}
