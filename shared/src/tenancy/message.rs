//! What each finding says: what is wrong, what defeated a near miss, and the fix.

use super::Tenant;
use super::proof::{Certain, Obstacle, Occurrence, Place, Proof, RowSecurity, Usage};
use super::verdict::{Cause, Fault};
use crate::engine::Engine;
use crate::problem::{Problem, quoted};
use crate::schema::Bypass;

pub(super) fn of_certain(certain: &Certain, tenant: &Tenant, engine: Engine) -> Problem {
    match certain {
        Certain::Unanalysed { table, reason } => {
            let detail = format!("\"{}\" is used in a way that cannot be checked for tenants: {reason}", table.name);
            let fix = "rewrite the statement, or suppress this with a reason; and report the SQL to query_audit";
            let problem = Problem::new(Some(table), detail, fix.into());
            Problem { code: Some("unanalysed"), severity: Some(tenant.unanalysed), ..problem }
        }
        Certain::Truncated(table) => {
            let detail = format!("TRUNCATE empties \"{}\" for every tenant", table.name);
            let fix = format!(
                "DELETE only one tenant's rows of {}; for fixtures, suppress code = \"truncate\"",
                quoted(&table.name, engine)
            );
            Problem { code: Some("truncate"), ..Problem::new(Some(table), detail, fix) }
        }
    }
}

pub(super) fn of_fault(fault: &Fault, proof: &Proof, engine: Engine) -> Problem {
    let occurrence = &proof.occurrences[fault.occurrence];
    let (words, protection) = (Words { proof, occurrence, engine }, &occurrence.protection);
    let (table, owner) = (&protection.table.name, protection.column_name(protection.owner_columns()[0]));
    let (verb, obstacle) = (words.verb(), fault.obstacle.as_ref());
    let (code, detail, fix) = match &fault.cause {
        Cause::PrimaryKeyLookup(key) => {
            let key = key.iter().map(|&column| protection.column_name(column)).collect::<Vec<_>>().join(", ");
            let detail = format!("\"{table}\" is {verb} by its key ({key}) alone, and another tenant's can be guessed");
            ("primary-key-lookup", words.explained(detail, obstacle), words.fence(obstacle))
        }
        Cause::ParentKeyLookup(column) => {
            let key = protection.column_name(*column);
            let detail =
                format!("\"{table}\" is {verb} by its parent's key ({key}) alone, and another tenant's can be guessed");
            let lazy = "if the parent is always loaded under a fence first, set trust_loaded_parents = true";
            ("parent-key-lookup", words.explained(detail, obstacle), format!("{}; {lazy}", words.fence(obstacle)))
        }
        Cause::MissingPredicate => {
            let detail = words.explained(format!("\"{table}\" is {verb} across tenants"), obstacle);
            let is_explained = obstacle.is_some() || occurrence.row_security.is_some();
            let absence = format!("{detail}: nothing limits {} to one tenant", words.owner());
            ("missing-predicate", if is_explained { detail } else { absence }, words.fence(obstacle))
        }
        Cause::MissingInsertColumn => (
            "missing-insert-column",
            format!("a new row of \"{table}\" belongs to no tenant: \"{owner}\" is left out, NULL or DEFAULT"),
            format!("give {} a value in every row", quoted(owner, engine)),
        ),
        Cause::PaddedInsertColumn => (
            "missing-insert-column",
            format!(
                "a new row of \"{table}\" belongs to no tenant where the outer join that gives \"{owner}\" finds no row"
            ),
            format!("take {} from the other side of the join, or make the join an inner one", quoted(owner, engine)),
        ),
        Cause::UpsertConflict(key) => {
            let (owner, guard) = (quoted(owner, engine), words.owner());
            let guard = format!(", or add WHERE {guard} = EXCLUDED.{owner} to the DO UPDATE");
            (
                "upsert-conflict",
                format!("an upsert into \"{table}\" can overwrite another tenant's row: the key {key} lacks {owner}"),
                format!("add {owner} to the key {key}{}", if engine.is_postgres() { &guard } else { "" }),
            )
        }
        Cause::Reassigned => (
            "tenant-reassigned",
            format!(
                "a row of \"{table}\" can move to another tenant: \"{owner}\" is not set to the one that fences it"
            ),
            format!("leave {} out of SET", quoted(owner, engine)),
        ),
        Cause::MixedInStatement => (
            "mixed-tenants",
            format!("\"{table}\" is {verb} in a statement that names more than one tenant"),
            "bind the same tenant throughout the statement".into(),
        ),
        Cause::MixedInTest => (
            "mixed-tenants",
            format!("\"{table}\" is {verb} for another tenant than the first that the test named"),
            "bind the same tenant throughout the test; if it is about two, suppress this for that test".into(),
        ),
    };
    let span = Some(fault.span.clone()).filter(|span| !span.is_empty());
    let problem = Problem { code: Some(code), span, ..Problem::new(Some(&protection.table), detail, fix) };
    occurrence.routine.iter().fold(problem, |problem, routine| problem.in_routine(routine))
}

struct Words<'a> {
    proof: &'a Proof,
    occurrence: &'a Occurrence,
    engine: Engine,
}

impl Words<'_> {
    fn verb(&self) -> &'static str {
        match self.occurrence.usage {
            Usage::Read => "read",
            Usage::Updated | Usage::Conflicting => "updated",
            Usage::Deleted => "deleted from",
            Usage::Unread => "written",
        }
    }

    fn sql(&self, table: &str, column: &str) -> String {
        format!("{}.{}", quoted(table, self.engine), quoted(column, self.engine))
    }

    /// The column that tells the row's tenant, as the statement would write it.
    fn owner(&self) -> String {
        let protection = &self.occurrence.protection;
        self.sql(&self.occurrence.alias, protection.column_name(protection.owner_columns()[0]))
    }

    fn explained(&self, mut detail: String, obstacle: Option<&Obstacle>) -> String {
        match &self.occurrence.place {
            Place::View { name, .. } => detail += &format!(", through the view \"{name}\""),
            Place::NotMatchedBySource => detail += ", in WHEN NOT MATCHED BY SOURCE",
            _ => {}
        }
        let policies = self.occurrence.row_security.as_ref().map(row_security);
        let reasons: Vec<_> = policies.into_iter().chain(obstacle.map(|obstacle| self.reason(obstacle))).collect();
        if reasons.is_empty() { detail } else { format!("{detail}: {}", reasons.join("; ")) }
    }

    fn reason(&self, obstacle: &Obstacle) -> String {
        let owner = self.owner();
        let too_late = |what: &str| format!("the filter on {owner} applies only after {what}");
        let filter = |what: &str| format!("the filter on {owner} {what}");
        match obstacle {
            Obstacle::Limit => too_late("a LIMIT or OFFSET, which counts every tenant's rows"),
            Obstacle::Recursion => too_late("the recursion, which walks every tenant's rows"),
            Obstacle::Modifying => too_late("the CTE has changed the rows"),
            Obstacle::Rollup => too_late("ROLLUP or grouping sets, whose totals span tenants"),
            Obstacle::Grouping => too_late("an aggregate that is not grouped by it"),
            Obstacle::Window => too_late("a window that is not partitioned by it"),
            Obstacle::Numbering => too_late("rownum() or a variable has counted every tenant's rows"),
            Obstacle::DistinctOn => too_late("a DISTINCT ON that does not include it"),
            Obstacle::Number => format!("{owner} is text and is compared with a number, which many texts equal"),
            Obstacle::Null => filter("is null-safe, and its value may be NULL"),
            Obstacle::Function(name) => format!("{owner} is compared with {name}(), which is not in allowed_functions"),
            Obstacle::ArrayInString => format!("{owner} is compared with a string's items, which may be several"),
            Obstacle::OuterJoin => filter("is in the ON of an outer join that keeps its rows anyway"),
            Obstacle::FullJoin => filter("is in the ON of a full join, which keeps the rows of both sides"),
            Obstacle::Or => filter("is in only some branches of an OR"),
            Obstacle::Subquery => filter("is in a subquery that does not act as an inner join"),
            Obstacle::NotUnderstood => "a part of the statement that may filter it was not understood".into(),
            Obstacle::Computed => format!("the filter is on an expression of {owner}, not on the column itself"),
            Obstacle::NoEquality => filter("is not a plain = or IN"),
            Obstacle::Partner(index) => {
                format!("it is linked to \"{}\", which is not fenced either", self.proof.occurrences[*index].alias)
            }
            Obstacle::NoValue => format!("{owner} is compared with neither a value nor a fenced table's tenant"),
            Obstacle::PlainJoin => "it is joined on a column that does not keep both rows in one tenant".into(),
        }
    }

    fn fence(&self, obstacle: Option<&Obstacle>) -> String {
        let Occurrence { protection, place, .. } = self.occurrence;
        let owner = self.owner();
        let condition = match (protection.tenant_column, protection.via.first()) {
            (None, Some((_, Some(key)))) => {
                let parent = quoted(&key.table, self.engine);
                format!("{owner} IN (SELECT {} FROM {parent} WHERE <its tenant>)", quoted(&key.column, self.engine))
            }
            (None, _) => return format!("name the parent of {owner} in via, as in \"{owner} -> parent.id\""),
            (Some(_), _) => format!("{owner} = ?"),
        };
        match (obstacle, place) {
            (Some(Obstacle::Number), _) => "bind the tenant as a string".into(),
            (Some(Obstacle::Function(name)), _) => {
                format!("if {name}() gives the current tenant, add it to allowed_functions; else bind the tenant")
            }
            (Some(Obstacle::ArrayInString), _) => "pass the function ARRAY[...], or a bound array".into(),
            (Some(Obstacle::NoValue), _) if self.occurrence.routine.is_some() => {
                format!("compare {owner} with a parameter, and pass that a value or a fenced table's tenant")
            }
            (_, Place::View { column: Some((view, column)), .. }) => {
                format!("add {} = ? to the WHERE", self.sql(view, column))
            }
            (_, Place::View { name, .. }) => {
                format!(
                    "make the view \"{name}\" pass {owner} through, or link it to a table that it does; then filter"
                )
            }
            (Some(Obstacle::FullJoin), Place::OuterJoin) => {
                format!("put the table in a subquery with WHERE {condition}, and join that")
            }
            (_, Place::NotMatchedBySource) => format!("write WHEN NOT MATCHED BY SOURCE AND {condition}"),
            (_, Place::Merge) => format!("add {condition} to the MERGE's ON, or to a subquery in USING for its source"),
            (_, Place::OuterJoin) => format!("add {condition} to the ON of its outer join"),
            (Some(Obstacle::Or), _) => format!("move the filter out of the OR: WHERE {condition} AND (... OR ...)"),
            (_, Place::Subquery) => format!("add {condition} to the WHERE of the subquery that uses it"),
            (_, Place::Where) => format!("add {condition} to the WHERE"),
        }
    }
}

fn row_security(security: &RowSecurity) -> String {
    let RowSecurity::Bypassed { by, view_owner } = security else { return "its policies do not fence it".into() };
    let role = view_owner.as_ref().map_or("the role".into(), |owner| format!("the view's owner \"{owner}\""));
    let cause = match by {
        Bypass::Superuser => "is a superuser",
        Bypass::Attribute => "has BYPASSRLS",
        Bypass::Owner => "owns the table, and FORCE ROW LEVEL SECURITY is off",
    };
    format!("its policies were bypassed, since {role} {cause}")
}
