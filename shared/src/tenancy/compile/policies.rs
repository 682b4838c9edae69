//! PostgreSQL's row-level security, as further conditions on an occurrence.

use std::rc::Rc;

use super::{Compiled, Compiler, Joined, Position, Rows, Text};
use crate::capture::Fragment;
use crate::schema::{self, Policy, PolicyCommand};
use crate::tenancy::proof::{Branch, Cell, Conjunction, Occurrence, RowSecurity, Usage};
use crate::tenancy::term::Never;

impl<'a> Compiler<'a> {
    /// Adds the policies that limit which rows the occurrence has. A write that reads its rows is limited as a
    /// SELECT is, too.
    pub(super) fn policies(&mut self, occurrence: usize, is_read: bool, position: &Position) -> Compiled {
        let Some(security) = self.security(occurrence) else { return Ok(()) };
        let own = &mut self.proof.occurrences[occurrence];
        let bypassed = |by| RowSecurity::Bypassed { by, view_owner: security.role.clone() };
        own.row_security = Some(security.bypass.map_or(RowSecurity::InForce, bypassed));
        let write = match own.usage {
            Usage::Updated | Usage::Conflicting => Some(PolicyCommand::Update),
            Usage::Deleted => Some(PolicyCommand::Delete),
            Usage::Read | Usage::Unread => None,
        };
        let commands = write.into_iter().chain(is_read.then_some(PolicyCommand::Select));
        for command in commands.filter(|_| security.bypass.is_none()) {
            self.enforced(occurrence, command, |policy| policy.using.as_ref(), position)?;
        }
        Ok(())
    }

    /// The cell that is proved if WITH CHECK fences the rows that the command writes to the occurrence's table.
    pub(super) fn check(&mut self, occurrence: usize, command: PolicyCommand) -> Compiled<Option<Cell>> {
        if self.security(occurrence).is_none_or(|security| security.bypass.is_some()) {
            return Ok(None);
        }
        let (fenced, written) = (self.cell(), &self.proof.occurrences[occurrence]);
        let (usage, pins, attempts) = (Usage::Unread, Vec::new(), Vec::new());
        self.proof.occurrences.push(Occurrence { usage, fenced, pins, attempts, ..written.clone() });
        self.named.push(self.named[occurrence].clone());
        let new_row = self.named.len() - 1;
        self.enforced(
            new_row,
            command,
            |policy| policy.with_check.as_ref().or(policy.using.as_ref()),
            &Position::default(),
        )?;
        Ok(Some(fenced))
    }

    fn security(&self, occurrence: usize) -> Option<&'a schema::RowSecurity> {
        let (table, text) = &self.named[occurrence];
        self.tables.iter().find(|bound| Rc::ptr_eq(&bound.facts, table))?.row_security_under(text.view)
    }

    /// One of the permissive policies must hold, and all of the restrictive ones.
    fn enforced(
        &mut self,
        occurrence: usize,
        command: PolicyCommand,
        clause: fn(&Policy) -> Option<&Fragment>,
        position: &Position,
    ) -> Compiled {
        let (table, names) = (self.named[occurrence].0, self.security(occurrence).map(|security| &security.policies));
        let applies = |policy: &&Policy| {
            [command, PolicyCommand::All].contains(&policy.command)
                && names.is_some_and(|names| names.contains(&policy.name))
        };
        let mut permissive = Vec::new();
        for (policy, sql) in table.policies.iter().filter(applies).filter_map(|policy| Some((policy, clause(policy)?)))
        {
            let branch = self.deeper(|compiler| compiler.policy(occurrence, policy, sql, position))?;
            if policy.restrictive { self.any_of(occurrence, vec![branch]) } else { permissive.push(branch) }
        }
        self.any_of(occurrence, permissive);
        Ok(())
    }

    fn any_of(&mut self, occurrence: usize, branches: Vec<Branch>) {
        let fenced = self.proof.occurrences[occurrence].fenced;
        // With no branch at all, that holds too: no permissive policy admits no row.
        let never = branches.iter().map(|branch| branch.never.clone()).collect::<Option<_>>();
        let Conjunction { voids, choices, .. } = &mut self.conditions;
        voids.extend(never.map(|all| (Never::All(all), fenced..fenced + 1)));
        choices.push(branches);
    }

    fn policy(
        &mut self,
        occurrence: usize,
        policy: &Policy,
        sql: &'a Fragment,
        position: &Position,
    ) -> Compiled<Branch> {
        let unreadable = || format!("the policy \"{}\" could not be read", policy.name);
        let query = self.definitions.policies.get(&std::ptr::from_ref(sql)).ok_or_else(unreadable)?;
        let (block, view) = (&query.blocks[0], self.named[occurrence].1.view);
        let own = &self.proof.occurrences[occurrence];
        let entry = Some((own.span.clone(), own.place.clone()));
        let literals = self.literals(&sql.values);
        let text = Rc::new(Text { literals, view, is_policy: true, entry, ..Text::new(query, &sql.shape) });
        let frame = self.frame(&text, block, None, position.clone())?;
        let row = Joined { rows: Rows::Protected(occurrence), padded_by: Vec::new() };
        self.frames[frame].sources.insert(block.sources[0], row);
        // What a policy reads is not the statement's doing, and no change to the statement could fence it.
        self.unread(|compiler| compiler.branch(frame, block.filter.as_ref().ok_or_else(unreadable)?, position))
    }
}
