//! Which statements are judged, and what is made of those that are no query.

use std::rc::Rc;

use super::Tenant;
use super::compile::{self, Definitions};
use super::proof::{Certain, Proof};
use super::protection::Protection;
use crate::capture::{Class, Token};
use crate::model::Query;
use crate::schema::Table;
use crate::statement::{Body, BoundTable, Statement};

/// These name tables without showing or changing a row. With ANALYZE, EXPLAIN has a query and is judged by that.
#[rustfmt::skip]
const ROWLESS: &[&str] = &[
    "ANALYSE", "ANALYZE", "BACKUP", "CACHE", "CHECK", "CHECKSUM", "CLOSE", "CLUSTER", "DEALLOCATE", "DESC", "DESCRIBE",
    "EXPLAIN", "FETCH", "FLUSH", "LOCK", "MOVE", "OPTIMIZE", "PREPARE", "REFRESH", "REINDEX", "REPAIR", "SHOW", "UNLOCK",
    "VACUUM",
];

/// Those that are reached only through a routine or a policy too.
fn protected<'a>(statement: &'a Statement, tenant: &'a Tenant) -> impl Iterator<Item = (&'a BoundTable, Rc<Table>)> {
    let used = statement.tables.iter().filter(|bound| !bound.only_refers);
    used.filter_map(|bound| Some((bound, Protection::of(tenant, &bound.facts, &[])?.table)))
}

/// The problems of a statement that cannot be judged at all.
pub(super) fn unanalysed(statement: &Statement, tenant: &Tenant, reason: &str) -> Vec<Certain> {
    protected(statement, tenant).map(|(_, table)| Certain::Unanalysed { table, reason: reason.into() }).collect()
}

/// The same for the tables that nothing accounts for: no routine that is judged by itself, no policy, and no source.
fn unexplained(
    statement: &Statement,
    tenant: &Tenant,
    reason: &str,
    is_source: impl Fn(&Rc<Table>) -> bool,
) -> Vec<Certain> {
    let missed = protected(statement, tenant).filter(|(bound, _)| !bound.indirect && !is_source(&bound.facts));
    missed.map(|(_, table)| Certain::Unanalysed { table, reason: reason.into() }).collect()
}

/// What is left to prove of each call, and what is wrong with all of them. `bodies` are those that it may call.
pub(super) fn prepare(statement: &Statement, bodies: &[Body], tenant: &Tenant) -> (Proof, Vec<Certain>) {
    let tokens = statement.shape.tokens();
    let starts = |words: &[&str]| tokens.first().is_some_and(|first| first.is_any(words));
    let runs_no_query = statement.query.as_ref().is_ok_and(|query| query.blocks.is_empty());
    let copy = (runs_no_query && starts(&["COPY"])).then(|| Query::of_copy(&statement.shape, &statement.tables));
    let certain = match copy.as_ref().unwrap_or(&statement.query) {
        Err(unparsed) => unanalysed(statement, tenant, &unparsed.reason),
        Ok(query) if !query.blocks.is_empty() => match prove(statement, query, bodies, tenant) {
            Ok(prepared) => return prepared,
            Err(reason) => unanalysed(statement, tenant, &reason),
        },
        _ if starts(&["TRUNCATE"]) => {
            protected(statement, tenant).map(|(_, table)| Certain::Truncated(table)).collect()
        }
        _ if is_rowless(statement, &tokens, starts(ROWLESS)) => Vec::new(),
        _ => {
            let verb = tokens.first().map(|verb| verb.text.to_uppercase()).unwrap_or_default();
            unexplained(statement, tenant, &format!("which rows {verb} reaches is not known"), |_| false)
        }
    };
    (Proof::default(), certain)
}

fn is_rowless(statement: &Statement, tokens: &[Token], has_rowless_verb: bool) -> bool {
    let has = |one: &str, next: &str| tokens.windows(2).any(|pair| pair[0].is(one) && pair[1].is(next));
    // These two run a prepared statement whose text is not here.
    let executes = has("AS", "EXECUTE") || has("ANALYZE", "EXECUTE");
    (has_rowless_verb || statement.shape.class == Class::SchemaChange || has("LOAD", "INDEX")) && !executes
}

fn prove(
    statement: &Statement,
    query: &Query,
    bodies: &[Body],
    tenant: &Tenant,
) -> Result<(Proof, Vec<Certain>), String> {
    let definitions = Definitions::of(&statement.tables, bodies);
    let proof = compile::proof(statement, query, &definitions, tenant)?;
    // The server may reach a table by a way that the model lacks, such as one of PostgreSQL's rules.
    let is_in_model = |table: &Rc<Table>| {
        let mut sources = definitions.views().chain([query]).flat_map(|query| &query.sources);
        let is_cte = |name: &str| query.cte_names.iter().any(|cte| cte.eq_ignore_ascii_case(name));
        is_cte(&table.name) || sources.any(|source| source.table().is_some_and(|own| Rc::ptr_eq(own, table)))
    };
    Ok((
        proof,
        unexplained(statement, tenant, "the server opened it, and the statement does not show why", is_in_model),
    ))
}
