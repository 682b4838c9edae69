//! Turns sqlparser's tree into blocks, sources and expressions.

mod call;
mod expr;
mod from;
mod merged;
mod names;
mod select;
mod write;

use std::rc::Rc;

use sqlparser::ast;

use super::parse::{LockClause, Parsed, Spans, Wrapper};
use super::{Block, BlockId, Expr, Query, Role, SourceId, SourceKind, Span, Unparsed};
use crate::capture::Slot;
use crate::schema::Table;
use crate::statement::BoundTable;

struct Lowering<'a> {
    query: &'a mut Query,
    tables: &'a [BoundTable],
    variables: &'a [String],
    slots: &'a [Slot],
    spans: &'a Spans,
    locks: &'a [LockClause],
    dropped: &'a [Span],
    /// The blocks being lowered, innermost last.
    scopes: Vec<Scope>,
    /// Of the expression being lowered.
    depth: usize,
    /// How many SELECTs were lowered.
    selects: usize,
}

struct Scope {
    block: BlockId,
    /// The sources whose columns can be named here.
    visible: Vec<SourceId>,
    ctes: Vec<Cte>,
    /// Those of a WITH RECURSIVE that are yet to be lowered.
    later_ctes: Vec<String>,
    merged: Vec<merged::Merged>,
    /// The windows of its WINDOW clause, each with its PARTITION BY.
    windows: Vec<(String, Vec<Expr>)>,
    in_select_list: bool,
}

struct Cte {
    name: String,
    block: BlockId,
    renamed: Vec<String>,
}

pub(super) fn statement(
    query: &mut Query,
    parsed: &Parsed<ast::Statement>,
    wrapper: Wrapper,
    tables: &[BoundTable],
    variables: &[String],
) -> Result<(), Unparsed> {
    query.cursor = wrapper == Wrapper::Cursor;
    let slots = query.slots.clone();
    let mut lowering = Lowering { variables, ..Lowering::new(query, parsed, &slots, tables) };
    let role = if wrapper == Wrapper::Other { Role::Embedded } else { Role::Outermost };
    let mut known = true;
    lowering.in_new_block(role, |lowering| known = lowering.statement(&parsed.tree));
    lowering.note_losses(parsed.selects);
    known.then_some(()).ok_or_else(|| Unparsed::new("it is not a query or a write".into()))
}

/// None unless it is a SELECT of one expression.
pub(super) fn condition(
    query: &mut Query,
    parsed: &Parsed<ast::Statement>,
    table: &Rc<Table>,
    tables: &[BoundTable],
) -> Option<()> {
    let ast::Statement::Query(select) = &parsed.tree else { return None };
    let [ast::SelectItem::UnnamedExpr(condition)] = &select.body.as_select()?.projection[..] else { return None };
    let slots = query.slots.clone();
    let mut lowering = Lowering::new(query, parsed, &slots, tables);
    lowering.in_new_block(Role::Embedded, |lowering| {
        lowering.add_source(SourceKind::Table(table.clone()), table.name.clone(), &[], None, 0..0);
        lowering.block().filter = Some(lowering.expr(condition));
    });
    lowering.note_losses(parsed.selects - 1);
    Some(())
}

/// An expression from the catalog, about the columns of `source`. Its slots are not the statement's.
pub(super) fn expression(query: &mut Query, parsed: &Parsed<ast::Expr>, slots: &[Slot], source: SourceId) -> Expr {
    let scope = Scope { visible: vec![source], ..Scope::new(query[source].block) };
    let partial = query.partial;
    let mut lowering = Lowering::new(query, parsed, slots, &[]);
    lowering.scopes.push(scope);
    let expr = lowering.expr(&parsed.tree);
    query.partial = partial;
    expr
}

impl Scope {
    fn new(block: BlockId) -> Scope {
        let (visible, ctes, later_ctes, merged, windows) = Default::default();
        Scope { block, visible, ctes, later_ctes, merged, windows, in_select_list: false }
    }
}

impl<'a> Lowering<'a> {
    fn new<T>(query: &'a mut Query, parsed: &'a Parsed<T>, slots: &'a [Slot], tables: &'a [BoundTable]) -> Self {
        let Parsed { spans, locks, dropped, .. } = parsed;
        Lowering {
            query,
            tables,
            variables: &[],
            slots,
            spans,
            locks,
            dropped,
            scopes: Vec::new(),
            depth: 0,
            selects: 0,
        }
    }

    /// `selects` is how many the text has.
    fn note_losses(&mut self, selects: usize) {
        let mut lost = self.dropped.iter().flat_map(|span| self.spans.within(span));
        let lost_a_table = lost.any(|token| {
            self.tables.iter().any(|table| self.same_name(&table.facts.name, &token.text))
                && !self.spans.starting_at(token.span.end).is_some_and(|next| next.is("."))
        });
        self.query.hides_tables |= lost_a_table || self.selects < selects;
        self.query.partial |= !self.dropped.is_empty();
        self.query.dropped = self.dropped.to_vec();
    }

    fn is_postgres(&self) -> bool {
        self.query.server.engine.is_postgres()
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("everything is lowered inside a block")
    }

    fn block(&mut self) -> &mut Block {
        let id = self.scope().block;
        &mut self.query[id]
    }

    fn in_new_block(&mut self, role: Role, fill: impl FnOnce(&mut Self)) -> BlockId {
        let (id, parent) = (BlockId(self.query.blocks.len()), self.scopes.last());
        let mut block = Block::new(id, role, parent.map(|scope| scope.block));
        block.in_select_list = parent.is_some_and(|scope| scope.in_select_list);
        self.query.blocks.push(block);
        self.scopes.push(Scope::new(id));
        fill(self);
        self.scopes.pop();
        id
    }

    /// Lowers a block that cannot see the columns of the current one.
    fn apart(&mut self, role: Role, fill: impl FnOnce(&mut Self)) -> BlockId {
        let hidden = std::mem::take(&mut self.scope().visible);
        let block = self.in_new_block(role, fill);
        self.scope().visible = hidden;
        block
    }

    /// Fills the current block. False if the statement is of no kind that the model has.
    fn statement(&mut self, statement: &ast::Statement) -> bool {
        match statement {
            ast::Statement::Query(query) => self.query(query),
            ast::Statement::Insert(insert) => self.insert(insert),
            ast::Statement::Update(update) => self.update(update),
            ast::Statement::Delete(delete) => self.delete(delete),
            ast::Statement::Merge(merge) => self.merge(merge),
            _ => return false,
        }
        true
    }
}
