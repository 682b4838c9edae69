//! The query model: one engine-neutral reading of a statement, resolved against its tables.
//!
//! A [`Query`] is a tree of [`Block`]s, each with its row [`Source`]s. Every condition that narrows a source's rows
//! is one of its [`Restriction`]s, wherever it was written. From those and one call's values, [`Access`] says which
//! tables an index finds and which are scanned.

mod access;
mod block;
mod expr;
mod indexes;
mod lower;
mod parse;
mod planner;
mod predicate;
mod restrict;
mod rows;
mod serve;
mod source;
mod unlinked;
mod values;

use std::cell::RefCell;
use std::ops::{Index, IndexMut};
use std::rc::Rc;

pub use access::{Access, Reach};
pub use block::*;
pub use expr::*;
pub use predicate::{Filter, Predicate, Test, cells};
pub use restrict::{Restriction, Via};
pub use source::{Source, SourceId, SourceKind};

use crate::capture::{Shape, Slot};
use crate::engine::Server;
use crate::schema::{Column, PlannerAnswer, Table};
use crate::statement::BoundTable;

#[derive(Debug)]
pub struct Query {
    pub server: Server,
    /// The statement's own block comes first. Empty if the statement runs no query.
    pub blocks: Vec<Block>,
    pub sources: Vec<Source>,
    /// It declares a cursor.
    pub cursor: bool,
    /// A part was not understood, so what the model lacks may still be in the statement.
    pub partial: bool,
    /// A part that was not understood may read a table, so `sources` may lack a use of it.
    pub hides_tables: bool,
    /// What was left out of the text so that the rest could be parsed.
    pub dropped: Vec<Span>,
    /// Those of all its CTEs.
    pub cte_names: Vec<String>,
    slots: Vec<Slot>,
    planner: Vec<PlannerAnswer>,
    watched: values::Watched,
    one_row: rows::OneRow,
    first_tables: Vec<Option<SourceId>>,
    /// The latest answer, with its value signature, since many rules ask in a row.
    reach: RefCell<Option<(u64, Rc<access::Reaches>)>>,
}

/// Why a statement has no model.
#[derive(Debug)]
pub struct Unparsed {
    pub reason: String,
}

impl Unparsed {
    fn new(reason: String) -> Unparsed {
        Unparsed { reason }
    }
}

impl Query {
    fn empty(shape: &Shape, planner: &[PlannerAnswer]) -> Query {
        Query {
            server: shape.server,
            // Most have one of each, and a reader keeps thousands of queries.
            blocks: Vec::with_capacity(1),
            sources: Vec::with_capacity(1),
            cursor: false,
            partial: false,
            hides_tables: false,
            dropped: Vec::new(),
            cte_names: Vec::new(),
            slots: shape.slots.clone(),
            planner: planner.to_vec(),
            watched: values::Watched::default(),
            one_row: rows::OneRow::default(),
            first_tables: Vec::new(),
            reach: RefCell::default(),
        }
    }

    pub fn build(shape: &Shape, tables: &[BoundTable], planner: &[PlannerAnswer]) -> Result<Query, Unparsed> {
        Query::with_variables(shape, tables, planner, &[])
    }

    /// Each of `variables` hides any column of its name.
    pub fn with_variables(
        shape: &Shape,
        tables: &[BoundTable],
        planner: &[PlannerAnswer],
        variables: &[String],
    ) -> Result<Query, Unparsed> {
        Query::of_parsed(parse::statement(shape)?, shape, tables, planner, variables)
    }

    /// PostgreSQL's COPY of a table, as the SELECT or INSERT that it amounts to. Empty for any other statement.
    pub fn of_copy(shape: &Shape, tables: &[BoundTable]) -> Result<Query, Unparsed> {
        Query::of_parsed(parse::copy(shape)?, shape, tables, &[], &[])
    }

    /// `SELECT condition`, as the WHERE of a block whose one source is `table`.
    pub fn of_condition(shape: &Shape, table: &Rc<Table>, tables: &[BoundTable]) -> Option<Query> {
        let (parsed, _) = parse::statement(shape).ok()??;
        let mut query = Query::empty(shape, &[]);
        lower::condition(&mut query, &parsed, table, tables)?;
        query.first_tables = query.find_first_tables();
        Some(query)
    }

    fn of_parsed(
        parsed: Option<parse::Located>,
        shape: &Shape,
        tables: &[BoundTable],
        planner: &[PlannerAnswer],
        variables: &[String],
    ) -> Result<Query, Unparsed> {
        let mut query = Query::empty(shape, planner);
        if let Some((parsed, wrapper)) = parsed {
            lower::statement(&mut query, &parsed, wrapper, tables, variables)?;
            indexes::attach(&mut query);
            restrict::attach(&mut query);
            query.first_tables = query.find_first_tables();
            query.one_row = rows::OneRow::of(&query);
            query.watched = values::Watched::of(&query);
        }
        Ok(query)
    }

    /// The statement's own block.
    pub fn root(&self) -> Option<&Block> {
        self.blocks.first()
    }

    pub fn sources_of<'a>(&'a self, block: &'a Block) -> impl Iterator<Item = &'a Source> {
        block.sources.iter().map(|&source| &self[source])
    }

    /// Each use of a table or view of the application whose rows are read: all but the target of an INSERT.
    pub fn tables_read(&self) -> impl Iterator<Item = (&Source, &Rc<Table>)> {
        let read = self.sources.iter().filter(|source| self[source.block].kind != BlockKind::Insert);
        read.filter_map(|source| Some((source, source.table()?)))
    }

    /// The first of the application's tables in a block, or else in the blocks that it takes its rows from.
    pub fn first_table(&self, block: &Block) -> Option<&Rc<Table>> {
        self[self.first_tables[block.id.0]?].table()
    }

    /// A block's sources are numbered after those of the blocks that it reads, so one pass in their order does.
    fn find_first_tables(&self) -> Vec<Option<SourceId>> {
        let mut first = vec![None; self.blocks.len()];
        for source in &self.sources {
            let own = self.sources_of(&self[source.block]).find(|source| source.table().is_some());
            let found = own.map(|own| own.id).or_else(|| first[source.derived()?.0]);
            let mut block = Some(&self[source.block]);
            while let Some(inner) = block {
                first[inner.id.0] = first[inner.id.0].or(found);
                block = inner.parent.filter(|_| inner.role == Role::Arm).map(|parent| &self[parent]);
            }
        }
        first
    }

    /// What the catalog says of a table's column.
    pub fn column(&self, column: ColumnRef) -> Option<&Column> {
        self[column.source].known_columns().get(column.index)
    }

    pub fn column_name(&self, column: ColumnRef) -> &str {
        self.column(column).map_or_else(|| &self[column.source].column_names[column.index], |known| &known.name)
    }

    /// Follows a column of a derived table or CTE down to the column that it plainly copies.
    pub fn origin(&self, mut column: ColumnRef) -> ColumnRef {
        while let Some(block) = self[column.source].derived().map(|block| &self[block])
            && block.kind == BlockKind::Select
            && let Some(inner) = block.outputs.get(column.index).and_then(|output| output.expr.column())
            && inner.source < column.source
        {
            column = inner;
        }
        column
    }

    /// A built-in function in it gives another result, or has an effect, each time.
    pub fn is_volatile(&self) -> bool {
        self.blocks.iter().flat_map(Block::expressions).any(Expr::is_volatile)
    }

    /// How many values the items of a list stand for.
    pub fn list_length(&self, items: &[Expr]) -> u64 {
        items.iter().map(|item| self.repeats(item.slots())).sum()
    }

    /// How many rows a VALUES block has.
    pub fn row_count(&self, block: &Block) -> u64 {
        block.rows.iter().map(|row| self.repeats(row.iter().flat_map(Expr::slots))).sum()
    }

    /// How often the text had the list item with these slots. A list inside the item raises only its own slots.
    fn repeats(&self, slots: impl Iterator<Item = usize>) -> u64 {
        slots.map(|slot| self.slots[slot].items.into()).min().unwrap_or(1)
    }
}

macro_rules! indexed_by {
    ($id:ty, $field:ident, $item:ty) => {
        impl Index<$id> for Query {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0]
            }
        }

        impl IndexMut<$id> for Query {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.0]
            }
        }
    };
}

indexed_by!(BlockId, blocks, Block);
indexed_by!(SourceId, sources, Source);

#[cfg(test)]
mod tests;
