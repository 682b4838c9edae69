//! The values that a client binds to a statement's parameters.

use super::{Input, Value, ValueKey};

/// Gives each of a call's values by its number, from 0.
pub trait Bound: Copy {
    /// Adds an array's items to `items`.
    fn input(self, number: usize, key: ValueKey, items: &mut Vec<Value>) -> Input;

    /// The bytes of a value that is a string.
    fn text(&self, _number: usize) -> Option<&[u8]> {
        None
    }

    /// The quick way to the usual values: those from the first on, for as long as it finds them to be integers.
    fn integers(self) -> impl Iterator<Item = i64>;
}

/// Integers, and past their end values that are not known.
impl Bound for &[i64] {
    fn input(self, number: usize, key: ValueKey, _: &mut Vec<Value>) -> Input {
        self.get(number).map_or(Input::UNKNOWN, |&integer| key.integer(integer))
    }

    fn integers(self) -> impl Iterator<Item = i64> {
        self.iter().copied()
    }
}

pub const NOTHING_BOUND: &[i64] = &[];
