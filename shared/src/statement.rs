//! A shape together with the schema that it ran against: what rules look at.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::capture::Shape;
use crate::model::{Query, Unparsed};
use crate::rules::Footprint;
use crate::schema::{PlannerAnswer, Table, TableKind};

/// A table that a statement reached.
#[derive(Clone, Debug)]
pub struct BoundTable {
    pub facts: Rc<Table>,
    /// Its name alone, with no schema, meant this table on that connection.
    pub visible: bool,
    /// The statement does not use it: it has a foreign key to a table that the statement updates or deletes from.
    pub only_refers: bool,
}

#[derive(Debug)]
pub struct Statement {
    pub shape: Rc<Shape>,
    /// Views and the tables under them too. Empty if the statement failed before the server resolved its names.
    pub tables: Vec<BoundTable>,
    /// Empty on MySQL, and for a statement that was not planned.
    pub planner: Vec<PlannerAnswer>,
    pub query: Result<Query, Unparsed>,
    /// What the sequence rules make of it, once they have asked.
    pub(crate) footprint: OnceCell<Footprint>,
}

impl Statement {
    /// Parses and resolves it. Call this, and drop the result, only under [`crate::guard::on_big_stack`].
    pub fn analyse(shape: Rc<Shape>, tables: Vec<BoundTable>, planner: Vec<PlannerAnswer>) -> Statement {
        let query = Query::build(&shape, &tables, &planner);
        Statement { shape, tables, planner, query, footprint: OnceCell::new() }
    }

    /// The application's tables and views that it uses.
    pub fn user_tables(&self) -> impl Iterator<Item = &Rc<Table>> {
        let used = self.tables.iter().filter(|table| !table.only_refers);
        used.map(|table| &table.facts).filter(|table| table.kind != TableKind::System)
    }
}
