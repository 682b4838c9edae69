//! Puts values where a text has `$1` or `?`: a sample's own, or ones that its columns really hold.

use std::collections::HashMap;

use anyhow::Result;
use query_audit_shared::capture::{SlotKind, Syntax, Written, WrittenKind};
use query_audit_shared::model::{Expr, Kind};
use query_audit_shared::problem::quoted;
use query_audit_shared::schema::Table;

use crate::advise::server::{Catalog, Session};
use crate::advise::sql::{literal, spliced};

/// MySQL has no statistics that show values, so this many rows are read.
const ROWS_TO_SAMPLE: u32 = 10_000;

fn number(token: &Written) -> Option<usize> {
    if let WrittenKind::Parameter(number) = token.kind { Some(number as usize) } else { None }
}

pub fn has_placeholders(text: &str, syntax: &Syntax) -> bool {
    Written::all(text, syntax).iter().any(|token| number(token).is_some())
}

/// A placeholder with no parameter stays.
pub fn bound(text: &str, parameters: &[Option<String>], syntax: &Syntax) -> String {
    let edits = Written::all(text, syntax).into_iter().filter_map(|token| {
        let value = parameters.get(number(&token)?)?;
        Some((token.span, value.as_ref().map_or("NULL".into(), |value| literal(value, syntax))))
    });
    spliced(text, edits.collect())
}

/// A normalised statement with placeholders that its server knows. Of PostgreSQL's `? ?`, the first is an operator.
pub fn numbered(statement: &str, syntax: &Syntax) -> String {
    if !syntax.server.engine.is_postgres() {
        return statement.to_owned();
    }
    let tokens = Written::all(statement, syntax);
    let is_mark = |place: usize| tokens.get(place).is_some_and(|token| token.is("?"));
    let marks = (0..tokens.len()).filter(|&place| is_mark(place) && !is_mark(place + 1));
    spliced(
        statement,
        marks.zip(1..).map(|(place, number)| (tokens[place].span.clone(), format!("${number}"))).collect(),
    )
}

/// The text with a most common value in each place, and with a rare one. None if a placeholder is not compared
/// with a column that has values.
pub fn synthesise(text: &str, catalog: &Catalog, session: &mut Session) -> Result<Option<[String; 2]>> {
    let syntax = session.syntax;
    let statement = catalog.analyse(text, &syntax);
    let Ok(query) = &statement.query else { return Ok(None) };
    let mut known = HashMap::new();
    for source in &query.sources {
        let Some(table) = source.base_table() else { continue };
        let conditions = source.restrictions.iter().flat_map(|restriction| restriction.condition.walk());
        for (subject, operands, is_array) in conditions.filter_map(comparison) {
            let Some(column) = subject.column().filter(|column| column.source == source.id) else { continue };
            let parameters = operands.iter().filter_map(|operand| match statement.shape.slots[operand.slot()?].kind {
                SlotKind::Parameter(number) => Some(number as usize),
                _ => None,
            });
            let parameters: Vec<_> = parameters.collect();
            if !parameters.is_empty()
                && let Some(values) = common_and_rare(table, query.column_name(column), session)?
            {
                let values = values.map(|value| if is_array { array_of(&value) } else { value });
                known.extend(parameters.into_iter().map(|number| (number, values.clone())));
            }
        }
    }

    let tokens = Written::all(text, &syntax);
    let mut edits = [Vec::new(), Vec::new()];
    for (place, token) in tokens.iter().enumerate() {
        let Some(own) = number(token) else { continue };
        // The model has only the first item of a list.
        let earlier =
            place.checked_sub(2).filter(|_| tokens[place - 1].is(",")).and_then(|place| number(&tokens[place]));
        let Some(values) = known.get(&own).or_else(|| known.get(&earlier?)).cloned() else { return Ok(None) };
        for (edits, value) in edits.iter_mut().zip(&values) {
            edits.push((token.span.clone(), literal(value, &syntax)));
        }
        known.insert(own, values);
    }
    Ok(Some(edits.map(|edits| spliced(text, edits))))
}

/// What is tested, what it is compared with, and whether that is an array.
fn comparison(condition: &Expr) -> Option<(&Expr, &[Expr], bool)> {
    let (first, rest) = condition.args.split_first()?;
    match condition.kind {
        Kind::Compare(_) if first.slot().is_some() => Some((rest.first()?, &condition.args[..1], false)),
        Kind::Compare(_) | Kind::In | Kind::Between | Kind::Like { .. } => Some((first, rest, false)),
        Kind::InArray => Some((first, rest, true)),
        _ => None,
    }
}

fn array_of(value: &str) -> String {
    format!("{{\"{}\"}}", value.replace('\\', "\\\\").replace('"', "\\\""))
}

fn common_and_rare(table: &Table, column: &str, session: &mut Session) -> Result<Option<[String; 2]>> {
    let (syntax, engine) = (session.syntax, session.engine());
    let sql = if engine.is_postgres() {
        let [schema, table, column] = [&table.schema, &table.name, column].map(|name| literal(name, &syntax));
        format!(
            "SELECT coalesce(common[1], others[1]), coalesce(others[cardinality(others) / 2 + 1], common[cardinality(common)])
             FROM (SELECT most_common_vals::text::text[] AS common, histogram_bounds::text::text[] AS others, inherited
                   FROM pg_stats WHERE schemaname = {schema} AND tablename = {table} AND attname = {column}) s
             WHERE coalesce(common[1], others[1]) IS NOT NULL ORDER BY inherited"
        )
    } else {
        let [schema, table, column] = [&table.schema, &table.name, column].map(|name| quoted(name, engine));
        format!(
            "WITH counted AS (
               SELECT v, count(*) AS n FROM (
                 SELECT {column} AS v FROM {schema}.{table} WHERE {column} IS NOT NULL LIMIT {ROWS_TO_SAMPLE}) s
               GROUP BY v)
             SELECT convert(v USING utf8mb4), (SELECT convert(v USING utf8mb4) FROM counted ORDER BY n, v DESC LIMIT 1)
             FROM counted ORDER BY n DESC, v LIMIT 1"
        )
    };
    Ok(session.select(&sql)?.pop())
}
