//! Decides whether a shape may be run at all, and gathers what a trial needs to know of it.

use std::fmt;

use anyhow::{Context, Result};
use query_audit_shared::capture::{Class, Operation, Source, Syntax, Written, normalise};
use query_audit_shared::model::{Block, BlockKind, Query};
use query_audit_shared::statement::Statement;

use super::input::{IndexFinding, Value, Wanted, has_placeholders, synthesise};
use super::plan::Plan;
use super::report::Outcome;
use super::server::{Catalog, Side, Site};

/// A shape that is safe to run.
pub struct Case {
    pub label: String,
    pub values: Vec<Value>,
    pub has_synthetic_values: bool,
    /// The default plan of each value.
    pub plans: Vec<Plan>,
    pub statement: Statement,
    pub catalog: Catalog,
    pub findings: Vec<IndexFinding>,
}

/// Ends one shape's turn with no advice.
#[derive(Debug)]
pub struct Ended(pub Outcome, pub String);

impl fmt::Display for Ended {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for Ended {}

impl Case {
    /// The columns that it uses of a table, some perhaps twice.
    pub fn columns_of(&self, table: &str) -> Vec<&str> {
        let Ok(query) = &self.statement.query else { return Vec::new() };
        let all = query.blocks.iter().flat_map(Block::expressions).flat_map(|expr| expr.columns());
        let own = all.filter(|column| query[column.source].base_table().is_some_and(|own| own.name == table));
        own.map(|column| query.column_name(column)).collect()
    }

    /// Nothing of the statement is sent, not even to EXPLAIN, until its text and what it calls have passed.
    pub fn examine(wanted: &Wanted, site: &mut Site) -> Result<Case> {
        let syntax = site.session.syntax;
        for value in &wanted.values {
            check_is_read(&value.text, &syntax).map_err(|reason| Ended(Outcome::NotARead, reason))?;
        }
        let mut catalog = Catalog::default();
        let explore = |site: &mut Site, catalog: &mut Catalog, texts| {
            catalog.explore(&mut site.session, texts)?;
            catalog.volatile.take().map_or(anyhow::Ok(()), |reason| Err(Ended(Outcome::Volatile, reason).into()))
        };
        explore(site, &mut catalog, wanted.values.iter().map(|value| value.text.clone()).collect())?;

        let (open, mut values): (Vec<_>, Vec<_>) =
            wanted.values.iter().cloned().partition(|value| has_placeholders(&value.text, &syntax));
        let has_synthetic_values = values.is_empty();
        if has_synthetic_values {
            let reason = "it has a placeholder that is not compared with a column of known values";
            let texts = synthesise(&open[0].text, &catalog, &mut site.session)?;
            values.extend(texts.ok_or(Ended(Outcome::NoValues, reason.into()))?.map(|text| Value { name: None, text }));
            values.dedup_by(|a, b| a.text == b.text);
        }
        let plans: Vec<_> = values.iter().map(|value| site.plan(Side::Default, &value.text)).collect::<Result<_>>()?;
        // The plan also shows what row security adds, and calls that are written as columns.
        explore(site, &mut catalog, plans.iter().flat_map(|plan| plan.expressions.clone()).collect())?;

        Ok(Case {
            label: wanted.names.first().unwrap_or(&wanted.fingerprint).clone(),
            statement: catalog.analyse(&values.first().context("a shape has no value")?.text, &syntax),
            findings: wanted.findings.clone(),
            values,
            has_synthetic_values,
            plans,
            catalog,
        })
    }
}

/// It looks at the words as well as at the model, which leaves out what it does not understand.
fn check_is_read(text: &str, syntax: &Syntax) -> Result<(), String> {
    let shape = normalise(text.as_bytes(), Source::Client, syntax).shape;
    let tokens = Written::all(text, syntax);
    let starts_as_query = tokens.first().is_some_and(|first| first.is_any(&["SELECT", "WITH", "(", "TABLE", "VALUES"]));
    if shape.class != Class::Call || shape.operation != Operation::Select || !starts_as_query || text.contains('\0') {
        return Err("it is not a SELECT of the application's".into());
    }
    for (place, token) in tokens.iter().enumerate().filter(|&(place, _)| place == 0 || !tokens[place - 1].is(".")) {
        let then = |words: &[&str]| tokens.get(place + 1).is_some_and(|next| next.is_any(words));
        let reason = match token.text.to_ascii_uppercase().as_str() {
            _ if !token.is(&token.text) => continue,
            "FOR" if then(&["UPDATE", "SHARE", "NO", "KEY"]) => "it locks rows",
            "LOCK" if then(&["IN"]) => "it locks rows",
            "VALUE" if then(&["FOR"]) => "it uses a sequence",
            "INTO" => "it has INTO",
            "UPDATE" | "DELETE" => "it writes in its WITH",
            ":=" => "it assigns to a variable",
            _ => continue,
        };
        return Err(reason.into());
    }
    if tokens.iter().any(|token| token.is(";")) {
        return Err("it is more than one statement".into());
    }
    let query =
        Query::build(&shape, &[], &[]).map_err(|unparsed| format!("it cannot be parsed: {}", unparsed.reason))?;
    let reads =
        |kind: &BlockKind| matches!(kind, BlockKind::Select | BlockKind::Values | BlockKind::SetOperation { .. });
    match !query.blocks.is_empty() && query.blocks.iter().all(|block| reads(&block.kind) && block.lock.is_none()) {
        true => Ok(()),
        false => Err("it is not a plain SELECT".into()),
    }
}

#[cfg(test)]
mod tests {
    use query_audit_shared::engine::Engine;

    use super::*;
    use crate::advise::testing::syntax;

    fn is_read(engine: Engine, text: &str) -> bool {
        check_is_read(text, &syntax(engine)).is_ok()
    }

    #[test]
    fn only_a_plain_select_is_a_read() {
        for text in [
            "SELECT 'DELETE; INTO', t.update, \"into\" FROM t -- FOR UPDATE",
            "WITH a AS (SELECT 1) SELECT * FROM a UNION SELECT substring(b FROM 1 FOR 2) FROM t",
            "(SELECT 1)",
        ] {
            assert!(is_read(Engine::Postgres, text), "{text}");
        }
        for text in [
            "UPDATE t SET a = 1",
            "WITH a AS (INSERT INTO t VALUES (1) RETURNING *) SELECT * FROM a",
            "WITH a AS (SELECT 1) DELETE FROM t",
            "SELECT 1 INTO t",
            "SELECT * FROM (SELECT * FROM t FOR KEY SHARE) s",
            "SELECT 1; SELECT 2",
            "SELECT 'open",
            "DECLARE c CURSOR FOR SELECT 1",
            "EXPLAIN ANALYZE SELECT 1",
            "SELECT query_audit.reset()",
        ] {
            assert!(!is_read(Engine::Postgres, text), "{text}");
        }
        for text in [
            "SELECT @a := 1",
            "SELECT 1 FROM t LOCK IN SHARE MODE",
            "SELECT 1 FROM t /*!50000 INTO OUTFILE 'f' */",
            "SELECT NEXT VALUE FOR s",
            "SET STATEMENT max_statement_time = 0 FOR SELECT 1",
        ] {
            assert!(!is_read(Engine::MySql, text), "{text}");
        }
    }
}
