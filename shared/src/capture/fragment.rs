//! SQL that the catalog holds, kept as a call is: normalised, with a hash for each value.

use serde::{Deserialize, Serialize};

use super::{Input, Normalised, Shape, Skim, Source, Syntax, Value, ValueKey, normalise};

/// One statement. An expression, such as a policy's, is kept as a SELECT of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fragment {
    pub shape: Shape,
    /// Under the key of the run that it is recorded in, so they can be compared with a call's.
    pub values: Vec<Value>,
}

impl Fragment {
    pub fn of_statement(text: &[u8], syntax: &Syntax, key: ValueKey) -> Fragment {
        Fragment::bound(text, syntax, key, &[])
    }

    pub fn of_expression(text: &[u8], syntax: &Syntax, key: ValueKey) -> Fragment {
        Fragment::of_statement(&[b"SELECT ", text].concat(), syntax, key)
    }

    pub(super) fn bound(text: &[u8], syntax: &Syntax, key: ValueKey, parameters: &[Input]) -> Fragment {
        let Normalised { shape, recipe } = normalise(text, Source::Client, syntax);
        let (mut skim, mut values) = (Skim::default(), Vec::new());
        skim.read(text, Source::Client, syntax, key);
        skim.read_arrays(text, syntax, &recipe, key);
        recipe.values(&skim, |index, _| parameters.get(index).copied().unwrap_or(Input::UNKNOWN), key, &mut values);
        Fragment { shape, values }
    }
}
