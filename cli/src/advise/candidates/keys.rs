//! What a statement asks of each table, as keys that an index or statistics could have.

use query_audit_shared::capture::{Syntax, Written};
use query_audit_shared::engine::Engine;
use query_audit_shared::model::{Block, Expr, Kind, Predicate, Query, Source, Test};
use query_audit_shared::problem::{Key, quoted};
use query_audit_shared::schema::TypeFamily;
use query_audit_shared::statement::Statement;

use crate::advise::sql::{Anchor, nesting, spliced};

const GIN_OPERATORS: &[&str] = &["@>", "<@", "&&", "@@", "@?", "?", "?|", "?&"];

/// What some conditions, which all hold, ask of one table.
#[derive(Default)]
pub struct Needs {
    pub equal: Vec<Key>,
    pub ranges: Vec<Key>,
    /// For each other table that it is looked up from, the keys of that look-up.
    pub joins: Vec<Vec<Key>>,
    pub trigrams: Vec<Key>,
    pub contained: Vec<Key>,
    /// Every key that is compared with values, in whatever way.
    pub filtered: Vec<Key>,
}

/// A statement's model beside the text that it was made from, which has the literals that the model lacks.
pub struct Keys<'a> {
    pub statement: &'a Statement,
    pub query: &'a Query,
    engine: Engine,
    text: &'a str,
    written: Vec<Written>,
    normalised: Vec<Written>,
}

pub fn add(keys: &mut Vec<Key>, key: Key) {
    if !keys.contains(&key) {
        keys.push(key);
    }
}

impl<'a> Keys<'a> {
    pub fn new(statement: &'a Statement, text: &'a str, syntax: &Syntax) -> Option<Keys<'a>> {
        Some(Keys {
            statement,
            query: statement.query.as_ref().ok()?,
            engine: syntax.server.engine,
            text,
            written: Written::all(text, syntax),
            normalised: Written::all(&statement.shape.text, &Syntax::new(syntax.server)),
        })
    }

    pub fn needs<'e>(&self, source: &Source, conditions: impl IntoIterator<Item = &'e Expr>) -> Needs {
        let (mut needs, mut partners) = (Needs::default(), Vec::new());
        for predicate in conditions.into_iter().flat_map(|condition| self.query.predicates(condition, source.id)) {
            let Some(key) = self.key(predicate.subject).filter(|_| predicate.test != Test::Function) else { continue };
            if predicate.is_join() {
                let partner = (
                    predicate.subquery.map(|(block, _)| block),
                    predicate.operands.first().map(|other| other.sources.clone()),
                );
                let place = partners.iter().position(|known| *known == partner).unwrap_or_else(|| {
                    partners.push(partner);
                    needs.joins.push(Vec::new());
                    needs.joins.len() - 1
                });
                add(&mut needs.joins[place], key);
            } else {
                self.add_test(&mut needs, &predicate, key);
            }
        }
        needs
    }

    fn add_test(&self, needs: &mut Needs, predicate: &Predicate, key: Key) {
        let is_postgres = self.engine.is_postgres();
        let column = predicate.subject.column().and_then(|column| self.query.column(column));
        let is_json = column.is_some_and(|column| column.family == TypeFamily::Json);
        if predicate.is_filter() && !is_json {
            add(&mut needs.filtered, key.clone());
        }
        let is_prefix =
            || self.sql(predicate.condition).is_some_and(|like| !like.contains("'%") && !like.contains("'_"));
        match predicate.test {
            Test::Operator if is_postgres && predicate.condition.is_operator(GIN_OPERATORS) => {
                add(&mut needs.contained, key)
            }
            _ if is_json => {}
            Test::Equal | Test::List | Test::Null | Test::Truth => add(&mut needs.equal, key),
            Test::Range => add(&mut needs.ranges, key),
            // Under most collations, only this operator class serves a prefix.
            Test::Like { ignores_case: false } if is_prefix() => {
                add(&mut needs.ranges, if is_postgres { key.with("text_pattern_ops", "like") } else { key });
            }
            Test::Like { .. } | Test::Regexp { .. } if is_postgres => add(&mut needs.trigrams, key),
            _ => {}
        }
    }

    /// Each order in which a block would like this table's rows: for ORDER BY, GROUP BY, `min` and `max`.
    pub fn orders(&self, source: &Source) -> Vec<Vec<Key>> {
        let block: &Block = &self.query[source.block];
        let own = |expr: &Expr| self.key(expr).filter(|_| *expr.sources == [source.id]);
        let sorted = block.order_by.iter().map(|sort| {
            // An index is read in either direction, so only a mix of them, or of places for NULL, has to be spelled out.
            let flips = block.order_by[0].descending;
            let key = own(&sort.expr)?;
            let key = if sort.descending == flips { key } else { key.with("DESC", "desc") };
            Some(match sort.nulls_first.filter(|first| *first != sort.descending) {
                Some(first) if first != flips => key.with("NULLS FIRST", "nulls_first"),
                Some(_) => key.with("NULLS LAST", "nulls_last"),
                None => key,
            })
        });
        let is_extreme =
            |part: &&Expr| matches!(&part.kind, Kind::Aggregate { name, .. } if name == "min" || name == "max");
        let extremes = block.outputs.iter().flat_map(|output| output.expr.walk()).filter(is_extreme);
        let extremes = extremes.filter(|_| !block.is_grouped()).map(|call| Some(vec![own(call.args.first()?)?]));
        let orders = [sorted.collect(), block.group_by.iter().map(own).collect()].into_iter().chain(extremes);
        orders.flatten().filter(|order: &Vec<Key>| !order.is_empty()).collect()
    }

    /// Whether an expression is immutable is left to the server, which refuses to index one that is not.
    fn key(&self, subject: &Expr) -> Option<Key> {
        if let Some(column) = subject.column() {
            return Some(Key::column(self.query.column(column)?, self.engine));
        }
        let is_plain = !(subject.has_aggregate() || subject.has_window() || subject.has_opaque())
            && subject.walk().all(|part| part.subquery().is_none());
        let sql = self.sql(subject).filter(|_| is_plain && self.engine != Engine::MariaDb)?;
        let words: Vec<_> =
            sql.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        Some(Key { label: words.join("_"), sql: format!("({sql})") })
    }

    /// An expression as it was written, but with bare names for its columns.
    fn sql(&self, expr: &Expr) -> Option<String> {
        let within = |span: &std::ops::Range<usize>| {
            let before = |byte| self.normalised.partition_point(|token| token.span.start < byte);
            before(span.start)..before(span.end)
        };
        let whole = within(&expr.span);
        let columns: Vec<_> = expr.walk().filter_map(|part| Some((within(&part.span), part.column()?))).collect();
        if columns.iter().any(|(part, _)| part.is_empty() || part.start < whole.start || part.end > whole.end) {
            return None;
        }
        let first = columns.first()?.0.start;
        let start = Anchor::new(&self.normalised, first).find(&self.written)?.checked_sub(first - whole.start)?;
        let written = self.written.get(start..start + whole.len())?;
        let is_same = |(shape, own): (&Written, &Written)| shape.is("?") || shape.text.eq_ignore_ascii_case(&own.text);
        if !self.normalised[whole.clone()].iter().zip(written).all(is_same)
            || written.iter().map(nesting).sum::<isize>() != 0
        {
            return None;
        }
        let offset = written[0].span.start;
        let mut edits: Vec<_> = (columns.iter())
            .map(|(part, column)| {
                let [from, to] = [part.start, part.end - 1].map(|place| &written[place - whole.start].span);
                (from.start - offset..to.end - offset, quoted(self.query.column_name(*column), self.engine))
            })
            .collect();
        edits.sort_by_key(|(range, _)| range.start);
        edits.dedup();
        Some(spliced(&self.text[offset..written.last()?.span.end], edits))
    }
}
