//! Finds where an operand's value comes from: values, or the columns of occurrences that it plainly copies.

use super::inwards::has_known_place;
use super::{Compiled, Compiler, FrameId, Rows};
use crate::capture::SlotKind;
use crate::model::{BlockKind, ColumnRef, Expr, Kind};
use crate::tenancy::proof::{Obstacle, Origin};
use crate::tenancy::protection::{Domain, is_numeric};
use crate::tenancy::term::{Given, Term};

/// MySQL's types that make a cast's result a string.
const TEXT_TYPES: &[&str] = &["binary", "char", "nchar", "varchar"];

#[derive(Clone, Copy)]
pub(super) enum Operand<'e> {
    Expr(FrameId, &'e Expr),
    /// The output at that place of a scalar subquery, or of an INSERT's rows.
    Output(FrameId, usize),
    /// That of an IN's subquery, whose other rows have no effect.
    Filtered(FrameId, usize),
}

fn unproved() -> Vec<Origin> {
    vec![Origin::Unproved(Obstacle::NoValue)]
}

impl Compiler<'_> {
    pub(super) fn origins_of_all(&mut self, operands: &[Operand], domain: &Domain) -> Compiled<Vec<Origin>> {
        let mut origins = Vec::new();
        for operand in operands {
            self.spend(1)?;
            origins.extend(match *operand {
                Operand::Expr(frame, expr) => self.origins(frame, expr, domain)?,
                Operand::Output(frame, place) | Operand::Filtered(frame, place) => {
                    self.of_output(frame, place, domain)?
                }
            });
        }
        Ok(origins)
    }

    fn origins(&mut self, frame: FrameId, expr: &Expr, domain: &Domain) -> Compiled<Vec<Origin>> {
        if let Some(proposed) = self.proposed(frame, expr, domain)? {
            return Ok(vec![proposed]);
        }
        if let Some((caller, argument)) = self.argument(frame, expr) {
            return self.origins_of_all(&[Operand::Expr(caller, &argument)], domain);
        }
        Ok(match &expr.kind {
            Kind::Column(column) => self.of_column(frame, *column, domain)?,
            Kind::Variable(name) if name.eq_ignore_ascii_case("default") => vec![Origin::Default],
            Kind::Cast(to) => {
                let is_plain = self.plain_column(frame, expr).is_some();
                let cast_to_number = Some(!TEXT_TYPES.contains(&to.trim_end_matches("()")));
                let cast = self.origins(frame, &expr.args[0], domain)?.into_iter().map(|origin| match origin {
                    Origin::Value(term) => Origin::Value(Term { cast_to_number, ..term }),
                    Origin::Occurrence { .. } | Origin::Assumed(_) if !is_plain => Origin::Unproved(Obstacle::NoValue),
                    Origin::Occurrence { index, .. } => Origin::Occurrence { index, is_number: false },
                    origin => origin,
                });
                cast.collect()
            }
            Kind::Collate if self.collates_by_bytes(frame, expr) => self.origins(frame, &expr.args[0], domain)?,
            _ if expr.kind == Kind::Array || expr.is_call(&["array"]) => {
                let items: Vec<_> = expr.args.iter().map(|item| Operand::Expr(frame, item)).collect();
                self.origins_of_all(&items, domain)?
            }
            Kind::Subquery(_) => match self.operands(frame, expr)[..] {
                [only] => self.origins_of_all(&[only], domain)?,
                _ => unproved(),
            },
            _ => match (self.term(frame, expr), &expr.kind) {
                (Some(term), _) => vec![Origin::Value(term)],
                (None, Kind::Call(name)) if expr.sources.is_empty() && !self.allows(name) => {
                    vec![Origin::Unproved(Obstacle::Function(name.clone()))]
                }
                (None, _) => unproved(),
            },
        })
    }

    fn of_column(&mut self, frame: FrameId, column: ColumnRef, domain: &Domain) -> Compiled<Vec<Origin>> {
        let Some((home, joined)) = self.source(frame, column.source) else { return Ok(unproved()) };
        let mut origins = match joined.rows {
            Rows::Protected(index) => {
                let protection = &self.proof.occurrences[index].protection;
                let is_link = protection.domains(column.index).contains(domain);
                let link = is_link.then(|| Origin::Occurrence {
                    index,
                    is_number: is_numeric(&protection.table.columns[column.index]),
                });
                link.map_or_else(unproved, |link| vec![link])
            }
            Rows::Block(inner) => self.of_output(inner, column.index, domain)?,
            Rows::Recursive(cte) => {
                let about = (cte, column.index, domain.clone());
                let index = self.assumed.iter().position(|known| *known == about).unwrap_or(self.assumed.len());
                self.assumed.extend((index == self.assumed.len()).then_some(about));
                vec![Origin::Assumed(index)]
            }
            Rows::Other => unproved(),
        };
        // A write changes only the rows of its target that are there.
        let is_padded = !joined.padded_by.is_empty() && !self.frames[home].block.targets.contains(&column.source);
        origins.extend((is_padded && self.query(home)[column.source].optional).then_some(Origin::Padding));
        Ok(origins)
    }

    fn of_output(&mut self, frame: FrameId, place: usize, domain: &Domain) -> Compiled<Vec<Origin>> {
        if *domain == Domain::Tenant
            && let Some(origins) = self.returned_tenant(frame, place)?
        {
            return Ok(origins);
        }
        let (query, block) = (self.query(frame), self.frames[frame].block);
        let cell = |expr| Operand::Expr(frame, expr);
        let operands: Option<Vec<_>> = match &block.kind {
            BlockKind::Values => block.rows.iter().map(|row| row.get(place).map(cell)).collect(),
            BlockKind::SetOperation { arms, .. } => {
                let output = |arm| Operand::Output(self.frames[frame].inner[arm], place);
                arms.iter().map(|arm| has_known_place(&query[*arm], place).then(|| output(arm))).collect()
            }
            _ => block.outputs.get(place).map(|output| vec![cell(&output.expr)]),
        };
        operands.map_or_else(|| Ok(unproved()), |operands| self.origins_of_all(&operands, domain))
    }

    /// Once each recursive CTE is whole. Tracing one assumption may make more.
    pub(super) fn trace_assumptions(&mut self) -> Compiled {
        while let Some((cte, place, domain)) = self.assumed.get(self.proof.assumptions.len()).cloned() {
            let origins = self.of_output(cte, place, &domain)?;
            self.proof.assumptions.push(origins);
        }
        Ok(())
    }

    pub(super) fn allows(&self, function: &str) -> bool {
        self.tenant.allowed_functions.iter().any(|allowed| allowed == function)
    }

    pub(super) fn slot(&mut self, frame: FrameId, slot: usize) -> Term {
        let text = &self.frames[frame].text;
        let parameter = if let SlotKind::Parameter(number) = text.shape.slots[slot].kind { Some(number) } else { None };
        self.proof.slots.extend(text.literals.is_none().then_some(slot));
        Term { given: Given::Slot { slot, parameter, literals: text.literals.clone() }, cast_to_number: None }
    }

    /// A literal, a parameter, a variable or an allowed call. In a policy, whatever is computed from no column.
    fn term(&mut self, frame: FrameId, expr: &Expr) -> Option<Term> {
        let is_in_policy = self.frames[frame].text.is_policy;
        match &expr.kind {
            Kind::Slot(slot) => Some(self.slot(frame, *slot)),
            Kind::Variable(name) if !self.is_assigned(frame, name) => self.symbol(frame, expr),
            Kind::Call(name) if self.allows(name) => self.symbol(frame, expr),
            Kind::Call(_) | Kind::Operator(_) | Kind::Case if is_in_policy => self.symbol(frame, expr),
            _ => None,
        }
    }

    /// Any expression with no column in it.
    fn symbol(&mut self, frame: FrameId, expr: &Expr) -> Option<Term> {
        if let Some((caller, argument)) = self.argument(frame, expr) {
            self.spend(1).ok()?;
            return self.symbol(caller, &argument);
        }
        if let Kind::Slot(slot) = expr.kind {
            return Some(self.slot(frame, slot));
        }
        let reads_rows = expr.subquery().is_some_and(|block| !self.query(frame)[block].sources.is_empty());
        let arguments = expr.args.iter().map(|argument| self.symbol(frame, argument)).collect::<Option<_>>()?;
        let given = Given::Symbol(format!("{:?}", expr.kind).to_lowercase(), arguments);
        (expr.is_value() && !reads_rows).then_some(Term { given, cast_to_number: None })
    }

    /// MySQL's `@tenant := tenant_id` can give a variable another value for each row.
    fn is_assigned(&self, frame: FrameId, variable: &str) -> bool {
        let text = || self.frames[frame].text.shape.text.to_lowercase();
        variable.starts_with('@') && text().contains(&format!("{} :=", variable.to_lowercase()))
    }
}
