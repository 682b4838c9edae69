//! A table's indexes, in the terms of one use of it.

use super::{ColumnRef, Expr, Kind, Query, SourceId, lower, parse};
use crate::capture::{Source as Text, Syntax, normalise};
use crate::engine::Engine;
use crate::schema::{Index, IndexKey};

#[derive(Debug)]
pub(super) struct IndexShape {
    /// For each key, what a condition may say to mean it: a generated column has two spellings.
    pub keys: Vec<Vec<Expr>>,
    /// Opaque if it could not be read.
    pub predicate: Option<Expr>,
}

impl IndexShape {
    pub fn has_key(&self, place: usize, subject: &Expr) -> bool {
        self.keys.get(place).is_some_and(|spellings| spellings.iter().any(|key| key.same_form(subject)))
    }
}

pub(super) fn attach(query: &mut Query) {
    for source in (0..query.sources.len()).map(SourceId) {
        let Some(table) = query[source].table().cloned() else { continue };
        let shapes = table.indexes.iter().map(|index| IndexShape {
            keys: index.keys.iter().map(|key| spellings(query, source, key)).collect(),
            predicate: index.predicate.as_ref().map(|text| read(query, source, text)),
        });
        query[source].indexes = shapes.collect();
    }
}

fn spellings(query: &mut Query, source: SourceId, key: &IndexKey) -> Vec<Expr> {
    let columns = query[source].known_columns();
    let index = columns.iter().position(|column| Some(&column.name) == key.column.as_ref());
    // MariaDB matches an expression with a generated column only since 11.8.
    let matches_generated = query.server.engine != Engine::MariaDb || query.server.version >= 110_800;
    let generated = index.filter(|_| matches_generated).and_then(|index| columns[index].generated_as.clone());
    let column = index.map(|index| Expr::of_column(ColumnRef { source, index }));
    column.into_iter().chain(key.expression.iter().chain(&generated).map(|text| read(query, source, text))).collect()
}

fn read(query: &mut Query, source: SourceId, text: &str) -> Expr {
    // The text is normalised already, and PostgreSQL's lexer would take its `?` for an operator.
    let text = if query.server.engine.is_postgres() { with_literals(text) } else { text.to_owned() };
    let syntax = Syntax { pipes_as_concat: true, ..Syntax::new(query.server) };
    let shape = normalise(text.as_bytes(), Text::Client, &syntax).shape;
    match parse::expression(&shape) {
        Some(parsed) => lower::expression(query, &parsed, &shape.slots, source),
        None => Expr::new(Kind::Opaque, Vec::new(), 0..0),
    }
}

/// Of `? ?` the first is the operator.
fn with_literals(text: &str) -> String {
    text.split("? ?").map(|part| part.replace('?', "''")).collect::<Vec<_>>().join("? ''")
}

impl Query {
    pub(super) fn indexes_of(&self, source: SourceId) -> impl Iterator<Item = (&Index, &IndexShape)> {
        self[source].table().into_iter().flat_map(|table| &table.indexes).zip(&self[source].indexes)
    }

    /// Whether the source's conditions say all that a partial index's predicate does. Literals are not compared,
    /// since the facts do not keep them.
    pub(super) fn implies(&self, source: SourceId, index: &IndexShape) -> bool {
        let conditions = || self[source].restrictions.iter().map(|restriction| &restriction.condition);
        index.predicate.iter().flat_map(Expr::conjuncts).all(|wanted| {
            let non_null =
                wanted.negated().filter(|test| test.kind == Kind::IsNull).and_then(|test| test.args[0].column());
            wanted.has_opaque()
                || conditions().any(|given| {
                    given.same_form(wanted) || non_null.is_some_and(|column| given.non_null_columns().contains(&column))
                })
        })
    }
}
