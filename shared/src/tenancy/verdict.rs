//! From what was proved of one call to its faults, the tenant that it names, and the parents that it loads.

use std::rc::Rc;

use super::proof::{Demand, DemandKind, Obstacle, Occurrence, Origin, Proof, Unless, Usage};
use super::protection::unique_columns;
use super::solve::{Known, OverBudget, Solver, Start};
use super::term::{Name, Names};
use crate::capture::{Value, ValueKind};
use crate::model::Span;
use crate::schema::TypeFamily;

/// In the order in which one hides another on the same table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    /// With the columns of the key.
    PrimaryKeyLookup(Vec<usize>),
    ParentKeyLookup(usize),
    MissingPredicate,
    MissingInsertColumn,
    /// The same, for a value from the nullable side of an outer join.
    PaddedInsertColumn,
    UpsertConflict(String),
    Reassigned,
    MixedInStatement,
    MixedInTest,
}

#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub occurrence: usize,
    pub cause: Cause,
    /// What defeated the nearest miss.
    pub obstacle: Option<Obstacle>,
    pub span: Span,
}

#[derive(Debug, Default)]
pub(super) struct Verdict {
    pub faults: Vec<Fault>,
    /// Every tenant that an anchor or a new row names, with its occurrence.
    pub named: Vec<(usize, Name)>,
    /// The keys of the tables that were read under a fence, each with the values that it was pinned to.
    pub loaded: Vec<(Rc<str>, Option<Vec<Name>>)>,
}

impl Verdict {
    pub fn of(proof: &Proof, values: &[Value], loaded: &[bool]) -> Result<Verdict, OverBudget> {
        let mut solver = Solver::new(proof, values, loaded);
        let (known, mut verdict) = (solver.solve(Start::AnyValue)?, Verdict::default());
        for (index, occurrence) in proof.occurrences.iter().enumerate().filter(|(_, own)| own.usage != Usage::Unread) {
            match known.get(occurrence.fenced) {
                Some(names) => verdict.note_fence(index, occurrence, names, &known),
                None if occurrence.usage == Usage::Conflicting => {}
                None => verdict.faults.push(unfenced(index, &solver, &known)),
            }
        }
        for demand in &proof.demands {
            let (occurrence, span) = (demand.occurrence, demand.span.clone());
            let cause = unmet(demand, &mut solver, &known)?;
            verdict.faults.extend(cause.map(|cause| Fault { occurrence, cause, obstacle: None, span }));
            let own = &proof.occurrences[occurrence];
            if let (DemandKind::NewRow { columns, is_fixture }, Some(_)) = (&demand.kind, own.protection.tenant_column)
            {
                let names = solver.names(&columns[0], tenant_family(own));
                if !is_fixture || verdict.crosses_tenants(occurrence, &names) {
                    verdict.named.extend(names.known.values().map(|&name| (occurrence, name)));
                }
            }
        }
        Ok(verdict)
    }

    /// Whether a fixture's rows, of these tenants, may overwrite another's row, or be made from another's.
    fn crosses_tenants(&self, target: usize, written: &Names) -> bool {
        let is_written = |name: &Name| written.known.values().any(|own| own.is(*name));
        self.named.iter().any(|(occurrence, name)| *occurrence == target || !is_written(name))
    }

    fn note_fence(&mut self, index: usize, occurrence: &Occurrence, names: &Names, known: &Known) {
        self.named.extend(names.known.values().map(|&name| (index, name)));
        for (column, key) in occurrence.protection.keys.iter().filter(|_| occurrence.usage == Usage::Read) {
            let pinned = pinned(occurrence, *column, known).map(|names| names.known.values().copied().collect());
            self.loaded.push((key.label(), pinned));
        }
    }

    pub fn names_several(&self) -> bool {
        self.named.iter().any(|(_, name)| !name.is(self.named[0].1))
    }

    /// The same fault for each occurrence that names a tenant.
    pub fn mixed<'a>(&'a self, proof: &'a Proof, cause: Cause) -> impl Iterator<Item = Fault> + 'a {
        self.named.chunk_by(|one, other| one.0 == other.0).map(move |names| {
            let occurrence = names[0].0;
            let own = &proof.occurrences[occurrence];
            let mut anchors = own.attempts.iter().filter(|step| matches!(step.origins[..], [Origin::Value(_), ..]));
            let span = anchors.next().map_or(&own.span, |anchor| &anchor.span).clone();
            Fault { occurrence, cause: cause.clone(), obstacle: None, span }
        })
    }
}

fn tenant_family(occurrence: &Occurrence) -> TypeFamily {
    let protection = &occurrence.protection;
    protection.tenant_column.map(|column| protection.table.columns[column].family).unwrap_or_default()
}

fn pinned<'a>(occurrence: &Occurrence, column: usize, known: &'a Known) -> Option<&'a Names> {
    known.get(occurrence.pin(column)?)
}

fn unfenced(index: usize, solver: &Solver, known: &Known) -> Fault {
    let occurrence = &solver.proof.occurrences[index];
    let (protection, table) = (&occurrence.protection, &occurrence.protection.table);
    let is_pinned = |column: &usize| pinned(occurrence, *column, known).is_some();
    let key =
        table.indexes.iter().filter_map(|index| unique_columns(table, index)).find(|key| key.iter().all(is_pinned));
    let parent_key = || protection.via.iter().map(|(column, _)| *column).find(is_pinned).map(Cause::ParentKeyLookup);
    let cause = key.map(Cause::PrimaryKeyLookup).or_else(parent_key).unwrap_or(Cause::MissingPredicate);

    let misses = occurrence.attempts.iter().filter_map(|step| {
        let defeat = solver.defeat(step, known).or_else(|| step.obstacle.clone());
        Some((defeat.or(step.is_in_or.then_some(Obstacle::Or))?, step.span.clone()))
    });
    // Beside a lookup by key, that a join does not help either is not worth a word.
    let misses = misses.filter(|(obstacle, _)| cause == Cause::MissingPredicate || *obstacle < Obstacle::NoValue);
    let (obstacle, span) = misses.min_by_key(|(obstacle, _)| obstacle.clone()).unzip();
    Fault { occurrence: index, cause, obstacle, span: span.unwrap_or_else(|| occurrence.span.clone()) }
}

fn unmet(demand: &Demand, solver: &mut Solver, known: &Known) -> Result<Option<Cause>, OverBudget> {
    if demand.checked.is_some_and(|cell| known.has(cell)) {
        return Ok(None);
    }
    let (occurrence, values) = (&solver.proof.occurrences[demand.occurrence], solver.values);
    let lacks_value = |origin: &Origin, is_null: fn(Value) -> bool| match origin {
        Origin::Value(term) => term.value(values).is_some_and(is_null),
        _ => matches!(origin, Origin::Default),
    };
    Ok(match &demand.kind {
        DemandKind::NewRow { columns, .. } => {
            let is_missing = |origins: &Vec<Origin>| origins.iter().any(|origin| lacks_value(origin, Value::has_null));
            let is_padded = |origins: &Vec<Origin>| origins.iter().any(|origin| matches!(origin, Origin::Padding));
            let may_be_missing = columns.iter().all(|origins| is_missing(origins) || is_padded(origins));
            let cause = columns.iter().all(is_missing).then_some(Cause::MissingInsertColumn);
            cause.or(may_be_missing.then_some(Cause::PaddedInsertColumn))
        }
        DemandKind::Conflict { key, unless } => {
            let is_generated = |origin| lacks_value(origin, |value| value.kind() == ValueKind::Null);
            let is_excused = match unless {
                Unless::Fenced => known.has(occurrence.fenced),
                Unless::Generated(given) => given.as_ref().is_some_and(|origins| origins.iter().all(is_generated)),
            };
            (!is_excused).then(|| Cause::UpsertConflict(key.clone()))
        }
        DemandKind::Assignment(origins) => {
            let mut stays = true;
            for origin in origins {
                stays &= is_own_tenant(occurrence, origin, solver)?;
            }
            (!stays).then_some(Cause::Reassigned)
        }
    })
}

/// Whether the row is still fenced when the proof may start only from what it is assigned.
fn is_own_tenant(row: &Occurrence, origin: &Origin, solver: &mut Solver) -> Result<bool, OverBudget> {
    let (proof, family) = (solver.proof, tenant_family(row));
    let start_of = |origin: &Origin, solver: &Solver| match origin {
        Origin::Value(term) => Some(solver.only(Some(term), family)),
        Origin::Proposed(term) => Some(solver.only(term.as_ref(), family)),
        Origin::Occurrence { index: other, .. } => Some(Start::Cell(proof.occurrences[*other].fenced)),
        _ => None,
    };
    let (mut starts, mut wanted) = (Vec::from_iter(start_of(origin, solver)), vec![row.fenced]);
    if let Origin::Occurrence { index: other, .. } = origin {
        // With no link between the two rows, one value may still fence both.
        let anchors = proof.occurrences.iter().flat_map(|own| &own.attempts).flat_map(|step| &step.origins);
        starts.extend(anchors.filter_map(|anchor| start_of(anchor, solver)));
        wanted.push(proof.occurrences[*other].fenced);
    }
    for start in starts {
        let known = solver.solve(start)?;
        if wanted.iter().all(|&cell| known.has(cell)) {
            return Ok(true);
        }
    }
    Ok(false)
}
