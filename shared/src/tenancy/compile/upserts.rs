//! The row that an upsert finds in its way, which must be the tenant's own.

use std::rc::Rc;

use super::{Compiled, Compiler, FrameId};
use crate::model::{ColumnRef, Expr, Insert, Kind};
use crate::tenancy::proof::{Comparison, DemandKind, Origin, Step, Unless, Usage};
use crate::tenancy::protection::{Domain, column_named};

impl Compiler<'_> {
    pub(super) fn upsert(&mut self, frame: FrameId, insert: &Insert, occurrence: usize) -> Compiled {
        self.proof.occurrences[occurrence].usage = Usage::Conflicting;
        if self.is_postgres {
            self.on_conflict(frame, insert, occurrence)
        } else {
            self.on_any_key(frame, insert, occurrence)
        }
    }

    fn on_conflict(&mut self, frame: FrameId, insert: &Insert, occurrence: usize) -> Compiled {
        let (position, own) = (self.frames[frame].position.clone(), self.proof.occurrences[occurrence].clone());
        let key: Vec<_> =
            insert.conflict_key.iter().filter_map(|&column| Some(self.written(frame, column)?.1)).collect();
        if let Some(owner) = own.protection.owner_columns().into_iter().find(|owner| key.contains(owner)) {
            self.fence_by_key(frame, insert, (occurrence, owner))?;
        }
        if let Some(filter) = &insert.conflict_filter {
            self.filter(frame, filter, &position, own.fenced..own.fenced + 1)?;
        }
        self.policies(occurrence, true, &position)?;
        let names: Vec<_> = key.iter().map(|&column| own.protection.column_name(column)).collect();
        self.demand(occurrence, DemandKind::Conflict { key: format!("({})", names.join(", ")), unless: Unless::Fenced })
    }

    /// On MySQL, every unique key can find the row. Once each has the tenant, the row is that tenant's.
    fn on_any_key(&mut self, frame: FrameId, insert: &Insert, occurrence: usize) -> Compiled {
        let protection = self.proof.occurrences[occurrence].protection.clone();
        let (table, owners) = (&protection.table, protection.owner_columns());
        for index in table.indexes.iter().filter(|index| index.unique) {
            let whole = index.keys.iter().filter(|key| key.prefix.is_none());
            let columns: Vec<_> = whole.filter_map(|key| column_named(table, key.column.as_ref()?)).collect();
            if !columns.iter().any(|column| owners.contains(column)) {
                let generated = columns.iter().find(|&&column| table.columns[column].auto_increment);
                let given = generated.map(|&column| self.inserted(frame, insert, (occurrence, column))).transpose()?;
                let (key, unless) = (format!("\"{}\"", index.name), Unless::Generated(given));
                self.demand(occurrence, DemandKind::Conflict { key, unless })?;
            }
        }
        self.fence_by_key(frame, insert, (occurrence, owners[0]))
    }

    /// The row in the way has the new row's value in that column.
    fn fence_by_key(&mut self, frame: FrameId, insert: &Insert, (occurrence, owner): (usize, usize)) -> Compiled {
        let (proposed, own) =
            (self.proposed_value(frame, insert, (occurrence, owner))?, &self.proof.occurrences[occurrence]);
        let comparison = Comparison { family: own.protection.table.columns[owner].family, ..Comparison::default() };
        self.conditions.steps.push(Rc::new(Step::new(vec![proposed], own.fenced, comparison)));
        Ok(())
    }

    fn proposed_value(&mut self, frame: FrameId, insert: &Insert, column: (usize, usize)) -> Compiled<Origin> {
        let given = self.inserted(frame, insert, column)?;
        Ok(Origin::Proposed(if let [Origin::Value(term)] = &given[..] { Some(term.clone()) } else { None }))
    }

    /// `EXCLUDED.t`, MySQL's `VALUES(t)` and `new.t`, or MariaDB's `VALUE(t)`, where `t` gives the new row its tenant.
    pub(super) fn proposed(&mut self, frame: FrameId, expr: &Expr, domain: &Domain) -> Compiled<Option<Origin>> {
        let (query, block) = (self.query(frame), self.frames[frame].block);
        let (Some(insert), &[source]) = (&block.insert, &block.targets[..]) else { return Ok(None) };
        let is_new_row = |row: &str| insert.proposed_as.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(row));
        let column = match (&expr.kind, &*expr.args) {
            (Kind::Call(name), [column]) if name == "values" || (name == "value" && !self.is_postgres) => {
                column.column()
            }
            (Kind::Variable(name), _) => {
                (name.split_once('.').filter(|(row, _)| is_new_row(row))).and_then(|(_, column)| {
                    Some(ColumnRef { source, index: column_named(query[source].table()?, column)? })
                })
            }
            _ => None,
        };
        let is_owner = |&(occurrence, column): &(usize, usize)| {
            let protection = &self.proof.occurrences[occurrence].protection;
            protection.owner_columns().contains(&column) && protection.domains(column).contains(domain)
        };
        let owner = column.and_then(|column| self.written(frame, column)).filter(is_owner);
        owner.map(|owner| self.proposed_value(frame, insert, owner)).transpose()
    }
}
