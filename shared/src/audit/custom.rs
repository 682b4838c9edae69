//! The rules that users write in `[[custom]]`.

use std::rc::Rc;

use crate::capture::{Class, Operation, Token};
use crate::config::CustomRule;
use crate::model::{BlockKind, OnConflict, Query, Source};
use crate::rules::Problem;
use crate::schema::Table;
use crate::statement::Statement;

/// What a statement does to one table.
struct Use<'a> {
    table: &'a Rc<Table>,
    operations: Vec<Operation>,
    columns: Vec<&'a str>,
}

pub(super) fn check(rule: &CustomRule, statement: &Statement) -> Option<Problem> {
    let shape = &statement.shape;
    if rule.pattern.as_ref().is_some_and(|pattern| !pattern.is_match(&shape.text)) {
        return None;
    }
    let problem = |table| Problem::new(table, rule.message.clone(), rule.fix.as_ref().unwrap_or(&rule.message).clone());
    if rule.table.is_none() && rule.column.is_none() && rule.operation.is_none() {
        return Some(problem(statement.user_tables().next()));
    }
    let uses = match &statement.query {
        Ok(query) if query.root().is_some() => {
            query.sources.iter().filter_map(|source| modelled_use(query, source)).collect()
        }
        _ if shape.class == Class::SchemaChange => Vec::new(),
        _ => uses_by_text(statement),
    };
    let mut matching = uses.into_iter().filter(|used| {
        rule.table.as_ref().is_none_or(|glob| glob.matches_table(used.table))
            && rule.operation.is_none_or(|operation| used.operations.contains(&operation))
    });
    matching.find_map(|used| {
        let column = match &rule.column {
            Some(glob) => Some(used.columns.into_iter().find(|column| glob.matches(column))?.to_owned()),
            None => None,
        };
        Some(Problem { column, ..problem(Some(used.table)) })
    })
}

/// A table that a write only reads, as in its subquery, is selected from.
fn modelled_use<'a>(query: &'a Query, source: &'a Source) -> Option<Use<'a>> {
    let (table, block) = (source.table()?, &query[source.block]);
    let operations = match (&block.kind, block.insert.as_ref().map(|insert| insert.on_conflict)) {
        _ if !block.targets.contains(&source.id) => vec![Operation::Select],
        (BlockKind::Update, _) => vec![Operation::Update],
        (BlockKind::Delete, _) => vec![Operation::Delete],
        (BlockKind::Merge, _) => vec![Operation::Merge],
        (_, Some(OnConflict::Update)) => vec![Operation::Insert, Operation::Update],
        (_, Some(OnConflict::Replace)) => vec![Operation::Insert, Operation::Delete],
        _ => vec![Operation::Insert],
    };
    let read = query.blocks.iter().flat_map(|block| block.expressions()).flat_map(|expression| expression.columns());
    let assigned = block.assignments.iter().filter_map(|assignment| assignment.column);
    let inserted = block.insert.iter().flat_map(|insert| insert.columns.iter().flatten().copied());
    let columns = read.chain(assigned).chain(inserted).filter(|column| column.source == source.id);
    Some(Use { table, operations, columns: columns.map(|column| query.column_name(column)).collect() })
}

/// With no model, as for COPY or a statement that could not be parsed, any name in the text may be a column.
fn uses_by_text(statement: &Statement) -> Vec<Use<'_>> {
    let mut names = statement.shape.tokens();
    names.retain(Token::is_name);
    let is_named = |column: &&str| names.iter().any(|name| name.text.eq_ignore_ascii_case(column));
    let uses = statement.user_tables().map(|table| Use {
        table,
        operations: vec![statement.shape.operation],
        columns: table.columns.iter().map(|column| column.name.as_str()).filter(is_named).collect(),
    });
    uses.collect()
}
