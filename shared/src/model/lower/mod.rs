//! Turns sqlparser's tree into blocks, sources and expressions.

mod call;
mod expr;
mod from;
mod names;
mod select;
mod write;

use sqlparser::ast;

use super::parse::{LockClause, Parsed, Spans, Wrapper};
use super::{Block, BlockId, Expr, Query, Role, SourceId, Span, Unparsed};
use crate::capture::Slot;
use crate::statement::BoundTable;

struct Lowering<'a> {
    query: &'a mut Query,
    tables: &'a [BoundTable],
    slots: &'a [Slot],
    spans: &'a Spans,
    locks: &'a [LockClause],
    dropped: &'a [Span],
    /// The blocks being lowered, innermost last.
    scopes: Vec<Scope>,
    /// Of the expression being lowered.
    depth: usize,
}

struct Scope {
    block: BlockId,
    /// The sources whose columns can be named here.
    visible: Vec<SourceId>,
    ctes: Vec<Cte>,
    /// The windows of its WINDOW clause that have a PARTITION BY.
    partitioned_windows: Vec<String>,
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
) -> Result<(), Unparsed> {
    query.cursor = wrapper == Wrapper::Cursor;
    query.partial = !parsed.dropped.is_empty();
    let slots = query.slots.clone();
    let mut lowering = Lowering::new(query, parsed, &slots, tables);
    let role = if wrapper == Wrapper::Other { Role::Embedded } else { Role::Outermost };
    let mut known = true;
    lowering.in_new_block(role, |lowering| known = lowering.statement(&parsed.tree));
    known.then_some(()).ok_or_else(|| Unparsed::new("it is not a query or a write".into()))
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
        Scope { block, visible: Vec::new(), ctes: Vec::new(), partitioned_windows: Vec::new(), in_select_list: false }
    }
}

impl<'a> Lowering<'a> {
    fn new<T>(query: &'a mut Query, parsed: &'a Parsed<T>, slots: &'a [Slot], tables: &'a [BoundTable]) -> Self {
        let Parsed { spans, locks, dropped, .. } = parsed;
        Lowering { query, tables, slots, spans, locks, dropped, scopes: Vec::new(), depth: 0 }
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
