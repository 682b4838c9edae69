//! How the literals and parameters of a call become the values of its shape.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Input, Value, ValueKey};

#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    Literal(u32),
    NegatedLiteral(u32),
    Parameter(u32),
    /// NULL, TRUE or FALSE. These are part of the skim's key, so every call of the text has the same.
    Constant(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// In LIMIT, OFFSET or FETCH FIRST, where rules need the number.
    RowCount,
    /// The right side of a comparison between two values.
    ComparedWithPrevious,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub slot: u32,
    pub origin: Origin,
    pub role: Role,
}

impl Term {
    fn is_bound(&self) -> bool {
        matches!(self.origin, Origin::Parameter(_))
    }
}

#[derive(Clone, Debug)]
enum Parameters {
    None,
    /// Each has a slot to itself, so it can be put in without a look at the others: its slot, number and role.
    Apart(Vec<(u32, u32, Role)>),
    /// One is in a list, or is compared with another value.
    Mixed,
}

#[derive(Clone, Debug)]
pub struct Recipe {
    /// Sorted by slot. A shortened list has several terms in one slot.
    terms: Vec<Term>,
    /// The literals that are syntax, such as the 2 of `ORDER BY 2`.
    pinned: Vec<u32>,
    parameters: Parameters,
}

impl Recipe {
    pub(super) fn new(terms: Vec<Term>, pinned: Vec<u32>) -> Recipe {
        let is_mixed = terms.windows(2).any(|pair| {
            (pair[0].is_bound() || pair[1].is_bound())
                && (pair[0].slot == pair[1].slot || pair[1].role == Role::ComparedWithPrevious)
        });
        let apart = terms.iter().filter_map(|term| match term.origin {
            Origin::Parameter(number) => Some((term.slot, number, term.role)),
            _ => None,
        });
        let parameters = match terms.iter().any(Term::is_bound) {
            false => Parameters::None,
            true if is_mixed => Parameters::Mixed,
            true => Parameters::Apart(apart.collect()),
        };
        Recipe { terms, pinned, parameters }
    }

    /// Texts with one skim key have one shape only if they agree in this too. It is 0 if no literal is syntax.
    #[inline]
    pub fn variant(&self, literals: &[Input]) -> u64 {
        let pinned = self.pinned.iter().filter_map(|&index| literals.get(index as usize));
        pinned.fold(0, |key, literal| xxh3_64_with_seed(&literal.value.identity().to_le_bytes(), key) | 1)
    }

    /// Replaces `values` with one for each slot. `parameter` gives a bound value by its number, from 0.
    #[inline(never)]
    pub fn values(
        &self,
        literals: &[Input],
        parameter: impl Fn(usize) -> Input,
        key: ValueKey,
        values: &mut Vec<Value>,
    ) {
        let literal = |index: u32| literals.get(index as usize).copied().unwrap_or(Input::UNKNOWN);
        let mut previous = None;
        values.clear();
        for term in &self.terms {
            let input = match term.origin {
                Origin::Literal(index) => literal(index),
                Origin::NegatedLiteral(index) => key.negated(literal(index)),
                Origin::Parameter(index) => parameter(index as usize),
                Origin::Constant(value) => Input { value, integer: None },
            };
            let value = match (term.role, input.integer, previous) {
                (Role::RowCount, ..) => input.as_row_count(),
                (Role::ComparedWithPrevious, Some(right), Some(left)) => input.value.compared(right.cmp(&left)),
                _ => input.value,
            };
            previous = input.integer;
            match values.get_mut(term.slot as usize) {
                Some(list) => *list = list.and(value),
                None => values.push(value),
            }
        }
    }

    /// The same as [`Recipe::values`], given what that made of these literals with any parameters. So a text that
    /// runs many times pays only for its bound values.
    #[inline(always)]
    pub fn bind(&self, literals: &[Input], parameter: impl Fn(usize) -> Input, key: ValueKey, values: &mut Vec<Value>) {
        match &self.parameters {
            Parameters::None => {}
            Parameters::Mixed => self.values(literals, parameter, key, values),
            Parameters::Apart(parameters) => {
                for &(slot, number, role) in parameters {
                    let input = parameter(number as usize);
                    values[slot as usize] = if role == Role::RowCount { input.as_row_count() } else { input.value };
                }
            }
        }
    }

    /// The memory that it holds, roughly.
    pub fn bytes(&self) -> usize {
        size_of::<Term>() * self.terms.capacity()
    }
}
