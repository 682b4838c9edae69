//! What a statement rule is given, and the three ways to go through a statement.

use std::collections::HashSet;
use std::rc::Rc;

use crate::capture::Value;
use crate::engine::Engine;
use crate::model::{Access, Block, ColumnRef, Expr, Query, Source};
use crate::rules::{Check, Options, Problem, Rule, Severity};
use crate::schema::Table;
use crate::statement::Statement;

/// What most rules have, for `..USUAL`.
pub(super) const USUAL: Rule = Rule {
    id: "",
    severity: Severity::Info,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "",
    explanation: "",
    bad: "",
    good: "",
    options: &[],
    yields_to: &[],
    check: Check::Audit,
};

/// `each!(blocks, check)` calls `check(&judge, &item)` for each item of `judge.blocks()`.
macro_rules! each {
    ($items:ident, $check:expr) => {
        $crate::rules::Check::Statement(|statement, values, options, found| {
            found.extend($crate::rules::statement::judge::problems(statement, values, options, |judge| {
                judge.$items().flat_map(|item| $check(judge, &item)).collect()
            }))
        })
    };
}

/// What `check` finds in a statement, and in the queries of MySQL's routines that run as a part of it. Blocks and
/// aliases that have one problem give it once, at its worst.
pub(super) fn problems(
    statement: &Statement,
    values: &[Value],
    options: &Options,
    check: fn(&Judge) -> Vec<Problem>,
) -> Vec<Problem> {
    let check = |statement, values| Judge::new(statement, values, options).map_or_else(Vec::new, |judge| check(&judge));
    let mut problems = check(statement, values);
    // A body that PostgreSQL inlines gets its caller's filters too, so it cannot be judged alone.
    for body in statement.bodies.iter().filter(|_| !statement.shape.server.engine.is_postgres()) {
        problems.extend(check(&body.statement, &body.values).into_iter().map(|own| own.in_routine(&body.routine)));
    }
    if problems.len() > 1 {
        problems.sort_by_key(|problem| problem.severity);
        let mut seen = HashSet::new();
        problems.retain(|problem| seen.insert((problem.table.as_ref().map(Rc::as_ptr), problem.column.clone())));
    }
    problems
}

pub(super) struct Judge<'a> {
    pub statement: &'a Statement,
    pub query: &'a Query,
    pub values: &'a [Value],
    pub options: &'a Options,
    pub access: Access<'a>,
    pub engine: Engine,
}

impl<'a> Judge<'a> {
    fn new(statement: &'a Statement, values: &'a [Value], options: &'a Options) -> Option<Judge<'a>> {
        let query = statement.query.as_ref().ok()?;
        Some(Judge { statement, query, values, options, access: query.access(values), engine: query.server.engine })
    }

    /// Those that read or write a table of the application.
    pub fn blocks(&self) -> impl Iterator<Item = &'a Block> {
        self.query.blocks.iter().filter(|block| self.query.first_table(block).is_some())
    }

    pub fn all_blocks(&self) -> impl Iterator<Item = &'a Block> {
        self.query.blocks.iter()
    }

    /// Each use of an ordinary table whose rows are read.
    pub fn tables(&self) -> impl Iterator<Item = &'a Source> {
        self.query.tables_read().map(|(source, _)| source).filter(|source| source.base_table().is_some())
    }

    /// The block's source, if it has just one and that is an ordinary table.
    pub fn only_table(&self, block: &Block) -> Option<&'a Source> {
        let [only] = block.sources[..] else { return None };
        Some(&self.query[only]).filter(|source| source.base_table().is_some())
    }

    /// Its text in the statement, cut if it is long.
    pub fn text(&self, expr: &Expr) -> String {
        const MAX_BYTES: usize = 120;
        let text = self.statement.shape.text.get(expr.span.clone()).unwrap_or_default();
        if text.len() <= MAX_BYTES {
            text.to_owned()
        } else {
            format!("{} ...", &text[..text.floor_char_boundary(MAX_BYTES)])
        }
    }

    /// The name of a source's table, in quotes.
    pub fn name(&self, source: &Source) -> String {
        format!("\"{}\"", source.table().map_or(&source.alias, |table| &table.name))
    }

    pub fn block_name(&self, block: &Block) -> String {
        self.query.first_table(block).map(|table| format!("\"{}\"", table.name)).unwrap_or_default()
    }

    /// As in `"a", "b" and "c"`.
    pub fn column_names(&self, columns: &[ColumnRef]) -> String {
        let names: Vec<_> = columns.iter().map(|&column| format!("\"{}\"", self.query.column_name(column))).collect();
        match names.split_last() {
            Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
            _ => names.concat(),
        }
    }

    pub fn in_block(&self, block: &Block, detail: String, fix: impl Into<String>) -> Problem {
        Problem::new(self.query.first_table(block), detail, fix.into())
    }

    pub fn in_table(&self, source: &Source, detail: String, fix: impl Into<String>) -> Problem {
        Problem::new(source.table(), detail, fix.into())
    }

    /// Points at `expr`, and names its first column of the problem's table.
    pub fn pointing(&self, expr: &Expr, problem: Problem) -> Problem {
        let is_own = |column: &ColumnRef| {
            self.query[column.source].table().map(Rc::as_ptr) == problem.table.as_ref().map(Rc::as_ptr)
        };
        let column = expr.columns().map(|column| self.query.origin(column)).find(is_own);
        let column = column.map(|column| self.query.column_name(column).to_owned());
        Problem { span: Some(expr.span.clone()).filter(|span| !span.is_empty()), column, ..problem }
    }

    /// The table of the first column in `expr`, or else the block's first.
    pub fn table_of(&self, expr: &Expr, block: &Block) -> Option<&'a Rc<Table>> {
        match expr.columns().next().map(|column| &self.query[self.query.origin(column).source]) {
            Some(source) if source.derived().is_none() => source.table(),
            _ => self.query.first_table(block),
        }
    }
}

pub(super) fn info_if(condition: bool, problem: Problem) -> Problem {
    if condition { Problem { severity: Some(Severity::Info), ..problem } } else { problem }
}

pub(super) fn warning_if(condition: bool, problem: Problem) -> Problem {
    if condition { Problem { severity: Some(Severity::Warning), ..problem } } else { problem }
}
