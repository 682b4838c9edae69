//! Values as a statement has them, and the tenants that they name in one call.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::fast::FixedState;

use crate::capture::{self, Value, ValueKind};
use crate::schema::TypeFamily;

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub given: Given,
    /// Whether the outermost cast around it is to a number. None with no cast.
    pub cast_to_number: Option<bool>,
}

#[derive(Clone, Debug)]
pub(super) enum Given {
    /// `literals` has the values of a view, policy or function; with None they are the call's.
    Slot { slot: usize, parameter: Option<u32>, literals: Option<Rc<[Value]>> },
    /// A variable or a function's result, of which only the name and the arguments are known.
    Symbol(String, Vec<Term>),
}

/// A condition that is false for every row, if the call's literals are the right ones.
#[derive(Clone, Debug)]
pub(super) enum Never {
    False(Term),
    Unequal(Term, Term),
    Any(Vec<Never>),
    All(Vec<Never>),
}

/// One value of a column.
#[derive(Clone, Copy, Debug)]
pub(super) struct Name {
    pub value: Value,
    pub family: TypeFamily,
    /// Where a later call with the same pattern of values has its own.
    pub slot: Option<usize>,
}

/// The values that a column is limited to.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    pub known: BTreeMap<u64, Name>,
    /// It may also have values that are not known.
    pub is_open: bool,
}

impl Term {
    /// Its slot, and the values that this is an index into.
    fn slot<'a>(&'a self, call: &'a [Value]) -> Option<(usize, &'a [Value])> {
        let Given::Slot { slot, literals, .. } = &self.given else { return None };
        Some((*slot, literals.as_deref().unwrap_or(call)))
    }

    pub fn value(&self, call: &[Value]) -> Option<Value> {
        let (slot, values) = self.slot(call)?;
        values.get(slot).copied().filter(|value| value.is_known())
    }

    pub fn is_number(&self, call: &[Value]) -> bool {
        let is_number =
            |value: &Value| matches!(value.kind(), ValueKind::Boolean | ValueKind::Integer | ValueKind::Decimal);
        let items = self.slot(call).and_then(|(slot, values)| capture::items(values, slot)).unwrap_or_default();
        self.cast_to_number.unwrap_or_else(|| self.value(call).iter().chain(items).any(is_number))
    }

    /// Equal for two terms that surely have one value in any one row.
    pub fn identity(&self, call: &[Value], family: TypeFamily) -> u64 {
        let hasher = FixedState::default();
        match (&self.given, self.value(call)) {
            (_, Some(value)) if !value.is_varied() => value.identity_as(family),
            (Given::Slot { parameter: Some(number), .. }, None) => hasher.hash_one(number),
            (Given::Slot { slot, literals, .. }, _) => hasher.hash_one((slot, literals)),
            (Given::Symbol(name, arguments), _) => {
                let arguments = arguments.iter().map(|argument| argument.identity(call, TypeFamily::Text));
                hasher.hash_one((name, arguments.collect::<Vec<_>>()))
            }
        }
    }

    pub fn names(&self, call: &[Value], family: TypeFamily) -> Names {
        let (Some((slot, values)), Some(all)) = (self.slot(call), self.value(call)) else { return Names::open() };
        let in_call = Some(slot).filter(|_| matches!(self.given, Given::Slot { literals: None, .. }));
        let named = |value: Value| (value.identity_as(family), Name { value, family, slot: in_call });
        let Some(items) = capture::items(values, slot) else {
            // Of too long a list, it is known only that it has two values.
            return Names { known: [all, Value(!all.0)].map(named).into(), is_open: true };
        };
        let is_empty_array = |item: &Value| item.is_array() && item.is_blank() && item.kind() == ValueKind::Other;
        let items = items.iter().filter(|item| item.kind() != ValueKind::Null && !is_empty_array(item));
        Names { known: items.copied().map(named).collect(), is_open: false }
    }
}

impl Never {
    pub fn holds(&self, call: &[Value]) -> bool {
        // The items of a list share their slots, and each may have other literals.
        let of_kind = |term: &Term, kind| term.value(call).filter(|value| value.kind() == kind && !value.is_varied());
        match self {
            Never::False(term) => of_kind(term, ValueKind::Boolean).is_some_and(Value::is_blank),
            Never::Unequal(one, other) => (of_kind(one, ValueKind::Integer).zip(of_kind(other, ValueKind::Integer)))
                .is_some_and(|(one, other)| {
                    one.identity_as(TypeFamily::Integer) != other.identity_as(TypeFamily::Integer)
                }),
            Never::Any(parts) => parts.iter().any(|part| part.holds(call)),
            Never::All(parts) => parts.iter().all(|part| part.holds(call)),
        }
    }
}

impl Name {
    /// As it is in this call.
    pub fn in_call(self, call: &[Value]) -> Name {
        let own = self.slot.map(|slot| call[slot]).filter(|value| !value.is_varied());
        Name { value: own.unwrap_or(self.value), ..self }
    }

    /// The two may be of columns of different types.
    pub fn is(self, other: Name) -> bool {
        [self.family, other.family]
            .iter()
            .any(|&family| self.value.identity_as(family) == other.value.identity_as(family))
    }
}

impl Names {
    pub fn open() -> Names {
        Names { known: BTreeMap::new(), is_open: true }
    }

    /// OR.
    pub fn unite(&mut self, other: Names) {
        self.known.extend(other.known);
        self.is_open |= other.is_open;
    }

    /// AND.
    pub fn intersect(&mut self, other: Names) {
        match (self.is_open, other.is_open) {
            (true, true) => self.unite(other),
            (true, false) => *self = other,
            (false, true) => {}
            (false, false) => self.known.retain(|identity, _| other.known.contains_key(identity)),
        }
    }
}
