//! What an INSERT, UPDATE, DELETE or MERGE writes.

use super::TableUse;
use crate::capture::Operation;
use crate::model::{Block, BlockKind, ColumnRef, Expr, Kind, Query, SourceId};
use crate::rules::Call;
use crate::schema::TableKind;

#[derive(Debug)]
pub struct Write {
    pub operation: Operation,
    pub target: TableUse,
    pub source: SourceId,
    /// An UPDATE's assignments, or the cells of the only row of an INSERT.
    pub cells: Vec<Cell>,
    pub has_where: bool,
}

#[derive(Debug)]
pub struct Cell {
    pub column: String,
    pub operand: Operand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A literal or a parameter.
    Slot(usize),
    /// Arithmetic on those alone.
    Constant,
    /// The column itself, as in `SET id = id`.
    Unchanged,
    /// DEFAULT, or a variable.
    Unknown,
    /// Something that the server works out, as in `SET stock = stock - 1`.
    Computed,
}

impl Write {
    pub(super) fn all(query: &Query) -> Vec<Write> {
        let targets = query.blocks.iter().flat_map(|block| block.targets.iter().map(move |&target| (block, target)));
        targets.filter_map(|(block, target)| Write::of(query, block, target)).collect()
    }

    fn of(query: &Query, block: &Block, target: SourceId) -> Option<Write> {
        let cell = |(column, value): (Option<ColumnRef>, &Expr)| {
            let column = column.filter(|column| column.source == target)?;
            Some(Cell { column: query.column_name(column).to_owned(), operand: Operand::of(value, column) })
        };
        let cells = match &block.insert {
            Some(insert) => {
                let values = insert.source.map(|source| &query[source]);
                let one_row = values.filter(|values| values.kind == BlockKind::Values && query.row_count(values) == 1);
                let row = one_row.and_then(|values| values.rows.first()).into_iter().flatten();
                insert.columns.iter().copied().zip(row).filter_map(cell).collect()
            }
            None => block.assignments.iter().map(|set| (set.column, &set.value)).filter_map(cell).collect(),
        };
        let operation = match block.kind {
            BlockKind::Insert => Operation::Insert,
            BlockKind::Update => Operation::Update,
            BlockKind::Delete => Operation::Delete,
            _ => Operation::Merge,
        };
        let used = TableUse::of(query, &query[target], query[target].table()?, &[]);
        Some(Write { operation, target: used, source: target, cells, has_where: block.filter.is_some() })
    }

    pub fn inserts_one_row(&self) -> bool {
        self.operation == Operation::Insert && !self.cells.is_empty()
    }

    pub fn is_temporary(&self) -> bool {
        self.target.table.kind == TableKind::Temporary
    }

    pub fn operand(&self, column: &str) -> Option<Operand> {
        self.cells.iter().find(|cell| cell.column == column).map(|cell| cell.operand)
    }

    /// The hash of the value that a call gives a column.
    pub fn value_of(&self, column: &str, call: &Call) -> Option<u64> {
        let Operand::Slot(slot) = self.operand(column)? else { return None };
        Some(call.value(slot)).filter(|value| value.is_known()).map(|value| value.identity())
    }
}

impl Operand {
    fn of(value: &Expr, column: ColumnRef) -> Operand {
        match (value.slot(), &value.kind) {
            (Some(slot), _) => Operand::Slot(slot),
            (None, Kind::Column(same)) if *same == column => Operand::Unchanged,
            (None, Kind::Variable(_)) => Operand::Unknown,
            _ if value.walk().all(|part| matches!(part.kind, Kind::Slot(_) | Kind::Operator(_) | Kind::Cast(_))) => {
                Operand::Constant
            }
            _ => Operand::Computed,
        }
    }
}
