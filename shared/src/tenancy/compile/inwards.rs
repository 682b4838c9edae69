//! Follows a filtered column down to the occurrences that it copies, and finds what stops the filter on the way.

use super::outwards::Operand;
use super::{Compiled, Compiler, Enclosure, FrameId, Position, Rows};
use crate::model::{Block, ColumnRef, Expr, Kind, Query, Role};
use crate::tenancy::proof::{Cell, Obstacle};
use crate::tenancy::protection::unique_columns;

/// A column of an occurrence, as one condition sees it.
#[derive(Clone, Default)]
pub(super) struct Target {
    pub occurrence: usize,
    pub column: usize,
    /// As in [`Step`](crate::tenancy::proof::Step).
    pub gates: Vec<Cell>,
    pub rejects: Vec<Cell>,
    pub obstacle: Option<Obstacle>,
}

impl Target {
    /// The first obstacle counts, and a filter that met one rejects no row further on.
    fn stopped_by(&self, obstacle: Option<Obstacle>) -> Target {
        Target { obstacle: self.obstacle.clone().or(obstacle), ..self.clone() }
    }
}

impl Compiler<'_> {
    pub(super) fn targets(&mut self, operand: Operand, position: &Position) -> Compiled<Vec<Target>> {
        let mut found = Vec::new();
        match operand {
            Operand::Expr(frame, expr) => {
                for (column, way) in self.columns_in(frame, expr, &Target::default()) {
                    let Some((home, _)) = self.source(frame, column.source) else { continue };
                    self.reach(
                        home,
                        column,
                        &position.inside[self.frames[home].position.inside.len()..],
                        way,
                        &mut found,
                    )?;
                }
            }
            Operand::Filtered(frame, place) => return self.targets_of_output(frame, place),
            Operand::Output(..) => {}
        }
        Ok(found)
    }

    pub(super) fn targets_of_output(&mut self, frame: FrameId, place: usize) -> Compiled<Vec<Target>> {
        let mut found = Vec::new();
        self.enter(frame, place, &Target::default(), &mut found)?;
        Ok(found)
    }

    /// The column that it plainly copies or, for the sake of the message, all that it is computed from.
    fn columns_in(&self, frame: FrameId, expr: &Expr, way: &Target) -> Vec<(ColumnRef, Target)> {
        match self.plain_column(frame, expr) {
            Some(column) => vec![(column, way.clone())],
            None => expr.columns().map(|column| (column, way.stopped_by(Some(Obstacle::Computed)))).collect(),
        }
    }

    /// Bare, collated by bytes, or cast to text of any length. PostgreSQL's `char` has one character.
    pub(super) fn plain_column(&self, frame: FrameId, expr: &Expr) -> Option<ColumnRef> {
        let unbounded: &[&str] = if self.is_postgres { &["text", "varchar"] } else { &["char"] };
        match &expr.kind {
            Kind::Cast(to) if unbounded.contains(&to.as_str()) => self.plain_column(frame, &expr.args[0]),
            Kind::Collate if self.collates_by_bytes(frame, expr) => self.plain_column(frame, &expr.args[0]),
            _ => expr.column(),
        }
    }

    /// Under any other collation, the names of two tenants may be equal.
    pub(super) fn collates_by_bytes(&self, frame: FrameId, collated: &Expr) -> bool {
        let text = self.frames[frame].text.shape.text.get(collated.span.clone()).unwrap_or_default().to_lowercase();
        let name = text.rsplit([' ', '.']).next().unwrap_or_default().trim_matches(['"', '`']);
        if self.is_postgres {
            ["c", "default", "posix", "ucs_basic"].contains(&name)
        } else {
            name == "binary" || name.ends_with("_bin")
        }
    }

    /// `between` is what encloses the condition within `frame`, which has the column's source.
    fn reach(
        &mut self,
        frame: FrameId,
        column: ColumnRef,
        between: &[Enclosure],
        mut way: Target,
        found: &mut Vec<Target>,
    ) -> Compiled {
        self.spend(1)?;
        let Some(joined) = self.frames[frame].sources.get(&column.source).cloned() else { return Ok(()) };
        let is_shared = |(own, cell): &(&Enclosure, &Cell)| **own == Enclosure::Nullable(**cell);
        let shared = between.iter().zip(&joined.padded_by).take_while(is_shared).count();
        for enclosure in &between[shared..] {
            match enclosure {
                Enclosure::Nullable(join) => way.gates.push(*join),
                Enclosure::Wall(obstacle) => way = way.stopped_by(Some(obstacle.clone())),
                Enclosure::Having(own) => way = way.stopped_by(self.stops_having(*own, column)),
            }
        }
        if way.obstacle.is_none() {
            way.rejects.extend(&joined.padded_by[shared..]);
        }
        match joined.rows {
            Rows::Protected(occurrence) => found.push(Target { occurrence, column: column.index, ..way }),
            Rows::Block(inner) => self.enter(inner, column.index, &way, found)?,
            Rows::Recursive(_) | Rows::Other => {}
        }
        Ok(())
    }

    /// Takes a filter on a block's output into the block.
    fn enter(&mut self, frame: FrameId, place: usize, way: &Target, found: &mut Vec<Target>) -> Compiled {
        let (query, block) = (self.query(frame), self.frames[frame].block);
        let way = way.stopped_by(stops_any_filter(block));
        for arm in block.arms().iter().filter(|&&arm| has_known_place(&query[arm], place)) {
            self.enter(self.frames[frame].inner[arm], place, &way, found)?;
        }
        let Some(output) = block.outputs.get(place).filter(|_| block.arms().is_empty()) else { return Ok(()) };
        for (column, way) in self.columns_in(frame, &output.expr, &way) {
            let way = way.stopped_by(self.stops_output(frame, column));
            self.reach(frame, column, &[], way, found)?;
        }
        Ok(())
    }

    fn stops_output(&self, frame: FrameId, column: ColumnRef) -> Option<Obstacle> {
        let (query, block) = (self.query(frame), self.frames[frame].block);
        let has_window = block.window_keys.iter().any(|keys| !is_keyed(query, keys, column));
        let has_distinct_on = !block.distinct_on.is_empty() && !is_keyed(query, &block.distinct_on, column);
        // PostgreSQL allows no plain column beside an aggregate with no GROUP BY, so only a window can hide there.
        let may_hide_either = query.partial
            && block.results().any(Expr::has_opaque)
            && (!self.is_postgres || self.frames[frame].text.shape.text.to_uppercase().contains("OVER "));
        stops_at_groups(query, block, column)
            .or(has_window.then_some(Obstacle::Window))
            .or(numbers_rows(query, block).then_some(Obstacle::Numbering))
            .or(has_distinct_on.then_some(Obstacle::DistinctOn))
            .or(may_hide_either.then_some(Obstacle::NotUnderstood))
    }

    fn stops_having(&self, frame: FrameId, column: ColumnRef) -> Option<Obstacle> {
        let (query, block) = (self.query(frame), self.frames[frame].block);
        // On MySQL, a name in HAVING that is not grouped by means the output of that name.
        let is_shadowed = !self.is_postgres
            && !block.group_by.iter().any(|key| key.column() == Some(column))
            && block.outputs.iter().any(|output| {
                output.name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(query.column_name(column)))
                    && output.expr.column() != Some(column)
            });
        stops_at_groups(query, block, column)
            .or(numbers_rows(query, block).then_some(Obstacle::Numbering))
            .or(is_shadowed.then_some(Obstacle::Computed))
    }
}

/// False if a `*` of unknown width comes first.
pub(super) fn has_known_place(block: &Block, place: usize) -> bool {
    let mut before = block.outputs.iter().take(place + 1);
    !before.any(|output| output.starred && matches!(output.expr.kind, Kind::WholeRow(_) | Kind::Opaque))
}

/// By MySQL's `@n := @n + 1`, or by MariaDB's `rownum()`, which needs no brackets in Oracle mode.
pub(super) fn numbers_rows(query: &Query, block: &Block) -> bool {
    let numbers = |part: &Expr| match &part.kind {
        Kind::Call(name) | Kind::Variable(name) => name.eq_ignore_ascii_case("rownum"),
        _ => part.is_operator(&[":="]),
    };
    !query.server.engine.is_postgres() && block.expressions().flat_map(Expr::walk).any(numbers)
}

fn stops_any_filter(block: &Block) -> Option<Obstacle> {
    if block.is_write() {
        Some(Obstacle::Modifying)
    } else if matches!(block.role, Role::Cte { recursive: true, .. }) {
        Some(Obstacle::Recursion)
    } else {
        (block.limit.is_some() || block.offset.is_some()).then_some(Obstacle::Limit)
    }
}

fn stops_at_groups(query: &Query, block: &Block, column: ColumnRef) -> Option<Obstacle> {
    // An aggregate of this block's columns is this block's, even if a subquery has it.
    let is_own = |part: &Expr| {
        matches!(part.kind, Kind::Aggregate { .. }) && part.sources.iter().any(|source| block.sources.contains(source))
    };
    let subqueries = block.results().flat_map(Expr::walk).filter_map(Expr::subquery);
    let mut in_subqueries = subqueries.flat_map(|inner| query[inner].expressions()).flat_map(Expr::walk);
    let aggregates = block.is_grouped() || block.results().any(Expr::has_aggregate) || in_subqueries.any(is_own);
    if block.rolls_up {
        Some(Obstacle::Rollup)
    } else {
        (aggregates && !is_keyed(query, &block.group_by, column)).then_some(Obstacle::Grouping)
    }
}

/// Whether rows that agree in `keys` agree in `column`: they have it, or its table's primary key.
fn is_keyed(query: &Query, keys: &[Expr], column: ColumnRef) -> bool {
    let own = keys.iter().filter_map(Expr::column).filter(|key| key.source == column.source);
    let (own, column): (Vec<_>, _) = (own.map(|key| query.origin(key)).collect(), query.origin(column));
    let has = |index: usize| own.contains(&ColumnRef { source: column.source, index });
    let primary_key = query[column.source]
        .table()
        .filter(|table| table.partition_of.is_none())
        .and_then(|table| unique_columns(table, table.indexes.iter().find(|index| index.primary)?));
    has(column.index) || primary_key.is_some_and(|key| key.into_iter().all(has))
}
