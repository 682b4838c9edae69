//! A shape together with the schema that it ran against: what rules look at.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use crate::capture::{Shape, Value};
use crate::model::{Query, Unparsed};
use crate::rules::{Footprint, TableKeys};
use crate::schema::{PlannerAnswer, RowSecurity, Table, TableKind};
use crate::tenancy::Analysis;

/// A table that a statement reached.
#[derive(Clone, Debug)]
pub struct BoundTable {
    pub facts: Rc<Table>,
    /// Its name alone, with no schema, meant this table on that connection.
    pub visible: bool,
    /// The statement does not use it: it has a foreign key to a table that the statement updates or deletes from.
    pub only_refers: bool,
    /// The statement need not name it, since a [`Body`] or a policy's subquery does. In a body: only its caller does.
    pub indirect: bool,
    /// Empty unless it is enabled. Else one for the statement's role, and one for each role that its views run as.
    pub row_security: Vec<RowSecurity>,
    /// What the sequence rules make of `facts`. A reader shares it among the table's statements.
    pub keys: Rc<TableKeys>,
}

impl BoundTable {
    /// One that the statement names, with no schema.
    pub fn named(facts: Rc<Table>) -> BoundTable {
        let keys = Rc::default();
        BoundTable { facts, visible: true, only_refers: false, indirect: false, row_security: Vec::new(), keys }
    }

    /// For a use in the definition of `view`, or in the statement itself. Views further out make no difference.
    pub fn row_security_under(&self, view: Option<&Table>) -> Option<&RowSecurity> {
        let role = view.and_then(|view| view.runs_as.as_ref());
        self.row_security.iter().find(|security| security.role.as_ref() == role)
    }
}

/// SQL of a routine that runs as part of a statement, and of which the server tells nothing: a function that
/// PostgreSQL inlines, or a query in an expression of a MySQL routine, such as `RETURN (SELECT ...)`.
#[derive(Debug)]
pub struct Body {
    /// Such as `function total_hours` or `trigger close_tasks`.
    pub routine: String,
    pub statement: Statement,
    /// Its literals. The routine's arguments are variables, or parameters that are not known.
    pub values: Vec<Value>,
}

#[derive(Debug)]
pub struct Statement {
    pub shape: Rc<Shape>,
    /// Views and the tables under them too. Empty if the statement failed before the server resolved its names.
    pub tables: Vec<BoundTable>,
    /// Empty on MySQL, and for a statement that was not planned.
    pub planner: Vec<PlannerAnswer>,
    pub query: Result<Query, Unparsed>,
    /// Those of routines that it calls through other routines too. They have none of their own.
    pub bodies: Vec<Body>,
    /// What the sequence rules make of it, once they have asked.
    pub(crate) footprint: OnceCell<Footprint>,
    /// What the rule about tenants makes of it, under the configuration that asked last.
    pub(crate) tenancy: RefCell<Option<Analysis>>,
}

impl Statement {
    /// Parses and resolves it. Call this, and drop the result, only under [`crate::guard::on_big_stack`].
    pub fn analyse(shape: Rc<Shape>, tables: Vec<BoundTable>, planner: Vec<PlannerAnswer>) -> Statement {
        Statement::with_variables(shape, tables, planner, &[])
    }

    /// The same for a routine's statement, in which these names are no columns.
    pub fn with_variables(
        shape: Rc<Shape>,
        tables: Vec<BoundTable>,
        planner: Vec<PlannerAnswer>,
        variables: &[String],
    ) -> Statement {
        let query = Query::with_variables(&shape, &tables, &planner, variables);
        Statement {
            shape,
            tables,
            planner,
            query,
            bodies: Vec::new(),
            footprint: OnceCell::new(),
            tenancy: RefCell::default(),
        }
    }

    /// The application's tables and views that it uses.
    pub fn user_tables(&self) -> impl Iterator<Item = &Rc<Table>> {
        let used = self.tables.iter().filter(|table| !table.only_refers);
        used.map(|table| &table.facts).filter(|table| table.kind != TableKind::System)
    }
}
