//! Indexes and statistics, from the query model and the plan.

use std::rc::Rc;

use query_audit_shared::capture::Syntax;
use query_audit_shared::model::{Kind, Source};
use query_audit_shared::problem::{Key, NewIndex, quoted};
use query_audit_shared::schema::{Index, Table};

use super::keys::{Keys, Needs};
use super::{Candidate, Ddl, Object};
use crate::advise::plan::Plan;
use crate::advise::server::{Catalog, Relation};

const MOST_KEYS: usize = 4;
/// PostgreSQL's limit.
const MOST_STATISTICS_KEYS: usize = 8;
/// Each costs a build. The largest tables come first.
const MOST_INDEXES: usize = 16;
/// Such a table fits in a page or two.
const FEW_ROWS: f64 = 100.0;

/// Statistics first, since they cost a write nothing.
pub fn for_tables(text: &str, catalog: &Catalog, plan: &Plan, syntax: &Syntax) -> Vec<Candidate> {
    let text = with_views_inline(text, catalog, syntax);
    let statement = catalog.analyse(&text, syntax);
    let Some(keys) = Keys::new(&statement, &text, syntax) else { return Vec::new() };
    let sized = keys.query.sources.iter().filter_map(|source| {
        let table = source.base_table()?;
        Some((catalog.relation(table)?.rows.unwrap_or(f64::MAX), Proposer { keys: &keys, source, table, syntax }))
    });
    let mut sized: Vec<_> = sized.collect();
    sized.sort_by(|a, b| b.0.total_cmp(&a.0));

    let statistics = sized.iter().flat_map(|(_, table)| table.statistics(plan)).map(|ddl| vec![ddl]);
    let indexes = sized.iter().filter(|(rows, _)| *rows > FEW_ROWS).flat_map(|(_, table)| table.indexes());
    let (mut statistics, mut indexes) = (distinct(statistics), distinct(indexes));
    indexes.truncate(MOST_INDEXES);
    // Two wrong estimates may hide each other.
    let extended: Vec<_> = statistics.concat().into_iter().filter(|ddl| ddl.object != Object::Analyze).collect();
    statistics.extend((extended.len() > 1).then_some(extended));
    statistics.into_iter().chain(indexes).map(Candidate::of_ddl).collect()
}

fn distinct(all: impl Iterator<Item = Vec<Ddl>>) -> Vec<Vec<Ddl>> {
    all.fold(Vec::new(), |mut kept, next| {
        if !kept.contains(&next) {
            kept.push(next);
        }
        kept
    })
}

/// The model does not look into a view, but it carries conditions into a CTE of the same name.
fn with_views_inline(text: &str, catalog: &Catalog, syntax: &Syntax) -> String {
    let as_cte = |view: &Relation| {
        Some(format!("{} AS ({})", quoted(&view.table.name, syntax.server.engine), view.definition.as_ref()?))
    };
    // A view is found before those that it reads.
    let views: Vec<_> = catalog.relations.iter().rev().filter(|view| view.visible).filter_map(as_cte).collect();
    if views.is_empty() {
        text.to_owned()
    } else {
        format!("WITH {} SELECT * FROM ({text}\n) AS whole", views.join(", "))
    }
}

/// For one use of a table.
struct Proposer<'a> {
    keys: &'a Keys<'a>,
    source: &'a Source,
    table: &'a Rc<Table>,
    syntax: &'a Syntax,
}

impl Proposer<'_> {
    fn needs(&self) -> Needs {
        self.keys.needs(self.source, self.source.restrictions.iter().map(|restriction| &restriction.condition))
    }

    /// Each item is one candidate: an OR needs an index for each arm.
    fn indexes(&self) -> Vec<Vec<Ddl>> {
        let needs = self.needs();
        if self.finds_one_row(&needs.equal) {
            return Vec::new();
        }
        let mut single = self.for_filters(&needs);
        let orders = self.keys.orders(self.source);
        single.extend(orders.iter().filter_map(|order| self.btree(&needs.equal, order)));
        for join in needs.joins.iter().filter(|join| !self.finds_one_row(join)) {
            let filtered: Vec<_> =
                join.iter().chain(needs.equal.iter().filter(|key| !join.contains(key))).cloned().collect();
            single.extend([self.btree(join, &[]), self.btree(&filtered, &[])].into_iter().flatten());
            // A subquery that is run for each outer row gains from all that narrows or sorts its few rows.
            if !self.keys.query[self.source.block].correlated_with.is_empty() {
                let tails = orders.iter().map(Vec::as_slice).chain(needs.ranges.chunks(1).take(1));
                single.extend(tails.filter_map(|tail| self.btree(&filtered, tail)));
            }
        }
        let ors =
            self.source.restrictions.iter().map(|restriction| &restriction.condition).filter(|or| or.kind == Kind::Or);
        let arms = ors.flat_map(|or| {
            let arms: Vec<_> = or.args.iter().map(|arm| self.keys.needs(self.source, arm.conjuncts())).collect();
            let filters = arms.iter().filter_map(|arm| self.for_filters(arm).into_iter().next());
            let joins = arms.iter().flat_map(|arm| &arm.joins).filter_map(|join| self.btree(join, &[]));
            [distinct(filters.map(|ddl| vec![ddl])).concat(), distinct(joins.map(|ddl| vec![ddl])).concat()]
        });
        single.into_iter().map(|ddl| vec![ddl]).chain(arms.filter(|all| (1..=MOST_KEYS).contains(&all.len()))).collect()
    }

    fn for_filters(&self, needs: &Needs) -> Vec<Ddl> {
        let tails = needs.ranges.chunks(1).take(2).chain(needs.ranges.is_empty().then_some(&[][..]));
        let btrees = tails.filter_map(|range| self.btree(&needs.equal, range));
        let trigrams = needs.trigrams.iter().map(|key| NewIndex::trigram(self.keys.statement, self.table, key.clone()));
        let contained = needs.contained.iter().filter_map(|key| {
            let ddl = self.on(vec![Key { label: format!("{}_gin", key.label), ..key.clone() }])?;
            Some(Ddl { object: Object::Index { name: ddl.index_name()?.into(), is_gin: true }, ..ddl })
        });
        btrees.chain(trigrams.filter_map(|index| self.ddl(&index))).chain(contained).collect()
    }

    /// None if an index starts with these keys already.
    fn btree(&self, equal: &[Key], ordered: &[Key]) -> Option<Ddl> {
        let ordered = ordered.iter().filter(|key| !equal.contains(key));
        let keys: Vec<_> = equal.iter().chain(ordered).take(MOST_KEYS).cloned().collect();
        let (equal, ordered) = keys.split_at(equal.len().min(keys.len()));
        let exists = self.table.indexes.iter().filter(|index| index.method == "btree").any(|index| {
            let own = self.keys_of(index);
            own.len() >= keys.len()
                && equal.iter().all(|key| own[..equal.len()].contains(&key.sql))
                && ordered.iter().zip(&own[equal.len()..]).all(|(key, own)| key.sql == *own)
        });
        if keys.is_empty() || exists { None } else { self.on(keys) }
    }

    fn finds_one_row(&self, equal: &[Key]) -> bool {
        let unique = self.table.indexes.iter().filter(|index| index.unique);
        unique.map(|index| self.keys_of(index)).any(|own| own.iter().all(|own| equal.iter().any(|key| key.sql == *own)))
    }

    fn keys_of(&self, index: &Index) -> Vec<String> {
        let keys = index.keys.iter().map(|key| {
            match self.table.columns.iter().find(|column| Some(&column.name) == key.column.as_ref()) {
                Some(column) => Key::column(column, self.syntax.server.engine).sql,
                None => format!("({})", key.expression.as_deref().unwrap_or_default()),
            }
        });
        keys.collect()
    }

    fn on(&self, keys: Vec<Key>) -> Option<Ddl> {
        self.ddl(&NewIndex::btree(self.keys.statement, self.table, Vec::new(), keys))
    }

    fn ddl(&self, index: &NewIndex) -> Option<Ddl> {
        Ddl::indexes_in(&index.statement(), self.syntax).pop()
    }

    /// For a table whose rows were misestimated. If the statement was too slow to count them, any may have been.
    fn statistics(&self, plan: &Plan) -> Vec<Ddl> {
        let is_counted = plan.steps.iter().any(|step| step.actual_rows.is_some());
        if is_counted && !plan.reading(&self.source.alias).any(|step| step.misestimate().is_some()) {
            return Vec::new();
        }
        let engine = self.syntax.server.engine;
        let is_expression = |key: &Key| key.sql.starts_with('(');
        let mut keys = self.needs().filtered;
        if !engine.is_postgres() {
            keys.retain(|key| !is_expression(key));
            keys.iter_mut().for_each(|key| key.sql = quoted(&key.label, engine));
        }
        keys.truncate(MOST_STATISTICS_KEYS);
        // PostgreSQL's usual statistics tell all that there is to tell of one column.
        let adds_something = keys.len() > usize::from(engine.is_postgres()) || keys.iter().any(is_expression);
        let Some(on_keys) = self.on(keys) else { return Vec::new() };
        let name = format!("{}_stx", on_keys.index_name().unwrap_or_default().trim_end_matches("_idx"));
        let plain = engine.is_postgres().then(|| Ddl { object: Object::Analyze, keys: Vec::new(), ..on_keys.clone() });
        plain
            .into_iter()
            .chain(adds_something.then_some(Ddl { object: Object::Statistics { name }, ..on_keys }))
            .collect()
    }
}
