//! How the literals and parameters of a call become the values of its shape.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::items::{array_literal, end_list};
use super::{Bound, Input, Skim, Value, ValueKey, ValueKind};

#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    Literal(u32),
    NegatedLiteral(u32),
    /// A string that PostgreSQL reads as an array, as in `= ANY ('{1,2}')`.
    ArrayLiteral(u32),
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
    /// It shares its slot with others, and is kept beside their common value.
    pub is_item: bool,
}

impl Term {
    fn is_bound(&self) -> bool {
        matches!(self.origin, Origin::Parameter(_))
    }
}

#[derive(Clone, Debug)]
#[repr(u8)] // A plain tag, which every call reads.
enum Parameters {
    None,
    /// Each has a slot to itself, so it can be put in without a look at the others: its slot, number and role.
    Apart {
        all: Vec<(u32, u32, Role)>,
        /// The slots that the first parameters fill in their order, with no role.
        in_order: Range<usize>,
    },
    /// One is in a list, or is compared with another value.
    Mixed,
}

impl Parameters {
    fn apart(all: Vec<(u32, u32, Role)>) -> Parameters {
        let first = all[0].0;
        let in_order =
            all.iter().zip(0..).take_while(|&(&found, number)| found == (first + number, number, Role::Plain));
        Parameters::Apart { in_order: first as usize..first as usize + in_order.count(), all }
    }
}

#[derive(Clone, Debug)]
pub struct Recipe {
    /// Sorted by slot. A shortened list has several terms in one slot.
    terms: Vec<Term>,
    /// The literals that are syntax, such as the 2 of `ORDER BY 2`.
    pinned: Vec<u32>,
    parameters: Parameters,
    slots: usize,
    /// Each literal has a slot to itself, in their order, and none has a role.
    is_plain: bool,
    /// Sorted.
    pub(super) array_literals: Vec<u32>,
    /// The parameters that ANY searches. One may be bound as a string, as in `= ANY ($1::text::int[])`.
    array_parameters: Vec<u32>,
}

impl Recipe {
    pub(super) fn new(terms: Vec<Term>, pinned: Vec<u32>, array_parameters: Vec<u32>) -> Recipe {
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
            true => Parameters::apart(apart.collect()),
        };
        let arrays = terms.iter().filter_map(|term| match term.origin {
            Origin::ArrayLiteral(index) => Some(index),
            _ => None,
        });
        let mut array_literals: Vec<_> = arrays.collect();
        array_literals.sort_unstable();
        let slots = terms.last().map_or(0, |last| last.slot as usize + 1);
        let is_plain = terms.iter().zip(0..).all(|(term, at)| {
            matches!(term, Term { slot, origin: Origin::Literal(index), role: Role::Plain, is_item: false } if (*slot, *index) == (at, at))
        });
        Recipe { terms, pinned, parameters, slots, is_plain, array_literals, array_parameters }
    }

    /// Texts with one skim key have one shape only if they agree in this too. It is 0 if no literal is syntax.
    #[inline]
    pub fn variant(&self, literals: &[Input]) -> u64 {
        let pinned = self.pinned.iter().filter_map(|&index| literals.get(index as usize));
        pinned.fold(0, |key, literal| xxh3_64_with_seed(&literal.value.0.to_le_bytes(), key) | 1)
    }

    /// Replaces `values` with one for each slot, and then the [`items`](super::items) of lists. `parameter` gives
    /// a bound value by its number, from 0, and adds an array's items to the list that it is passed.
    #[inline(never)]
    pub fn values(
        &self,
        skim: &Skim,
        parameter: impl Fn(usize, &mut Vec<Value>) -> Input,
        key: ValueKey,
        values: &mut Vec<Value>,
    ) {
        let literal = |index: u32| skim.literals.get(index as usize).copied().unwrap_or(Input::UNKNOWN);
        let (mut previous, mut slot, mut list_start) = (None, u32::MAX, self.slots);
        values.resize(self.slots, Value::UNKNOWN);
        for term in &self.terms {
            if term.slot != slot && values.len() > list_start {
                end_list(values, slot as usize, list_start);
                list_start = values.len();
            }
            let input = match term.origin {
                Origin::Literal(index) => literal(index),
                Origin::NegatedLiteral(index) => key.negated(literal(index)),
                Origin::ArrayLiteral(index) => {
                    let found = skim.arrays.binary_search_by_key(&index, |array| array.0);
                    values.extend(found.iter().flat_map(|&at| &skim.arrays[at].1));
                    literal(index)
                }
                Origin::Parameter(index) => parameter(index as usize, values),
                Origin::Constant(value) => Input::of(value),
            };
            let value = match (term.role, input.integer(), previous) {
                (Role::RowCount, ..) => input.as_row_count(),
                (Role::ComparedWithPrevious, Some(right), Some(left)) => input.value.compared(right.cmp(&left)),
                _ => input.value,
            };
            if term.is_item && !value.is_array() {
                values.push(value);
            }
            let whole = &mut values[term.slot as usize];
            *whole = if term.slot == slot { whole.and(value) } else { value };
            (previous, slot) = (input.integer(), term.slot);
        }
        if values.len() > list_start {
            end_list(values, slot as usize, list_start);
        }
    }

    /// The same as [`Recipe::values`] with no parameter.
    #[inline(always)]
    pub fn unbound_values(&self, skim: &Skim, key: ValueKey, values: &mut Vec<Value>) {
        match skim.literals.get(..self.slots).filter(|_| self.is_plain) {
            Some(literals) => {
                values.clear();
                // Not `extend`, which takes longer to set up than a few values take.
                literals.iter().for_each(|literal| values.push(literal.value));
            }
            None => self.values(skim, |_, _| Input::UNKNOWN, key, values),
        }
    }

    /// The same as [`Recipe::values`], given what that made of these literals with any parameters, and how many
    /// words it made with none. So a text that runs many times pays only for its bound values.
    #[inline(always)]
    pub fn bind(&self, skim: &Skim, bound: impl Bound, key: ValueKey, values: &mut Vec<Value>, unbound_length: usize) {
        match &self.parameters {
            Parameters::None => {}
            Parameters::Mixed => self.bind_mixed(skim, bound, key, values),
            Parameters::Apart { all, in_order } => {
                values.truncate(unbound_length);
                let mut done = 0;
                // This loop calls nothing, so all that it needs stays in registers.
                for (value, integer) in values[in_order.clone()].iter_mut().zip(bound.integers()) {
                    (*value, done) = (key.integer(integer).value, done + 1);
                }
                if done < all.len() {
                    bind_apart(self, &all[done..], bound, key, values);
                }
            }
        }
    }

    #[inline(never)]
    fn bind_mixed(&self, skim: &Skim, bound: impl Bound, key: ValueKey, values: &mut Vec<Value>) {
        self.values(skim, |number, items| self.input(bound, number, key, items), key, values);
    }

    #[inline(always)]
    fn input(&self, bound: impl Bound, number: usize, key: ValueKey, items: &mut Vec<Value>) -> Input {
        let input = bound.input(number, key, items);
        if self.array_parameters.contains(&(number as u32)) && input.value.kind() == ValueKind::Text {
            return bound.text(number).and_then(|text| array_literal(text, key, items)).unwrap_or(input);
        }
        input
    }

    /// The memory that it holds, roughly.
    pub fn bytes(&self) -> usize {
        size_of::<Term>() * self.terms.capacity()
    }
}

#[inline(never)]
fn bind_apart(
    recipe: &Recipe,
    parameters: &[(u32, u32, Role)],
    bound: impl Bound,
    key: ValueKey,
    values: &mut Vec<Value>,
) {
    let mut list_start = values.len();
    for &(slot, number, role) in parameters {
        let input = recipe.input(bound, number as usize, key, values);
        values[slot as usize] = if role == Role::RowCount { input.as_row_count() } else { input.value };
        if input.value.is_array() {
            end_list(values, slot as usize, list_start);
            list_start = values.len();
        }
    }
}
