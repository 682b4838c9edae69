//! What the calls of one shape looked up.

use smallvec::SmallVec;

use super::link::Want;
use crate::capture::Value;
use crate::rules::Call;
use crate::rules::sequence::distinct::Distinct;
use crate::rules::sequence::footprint::hash_of;

#[derive(Clone)]
pub struct Repeats {
    pub calls: u64,
    /// The operands of its equalities, taken together.
    pub keys: Distinct,
    /// A list of several values differs from call to call.
    pub is_batched: bool,
    /// Anything does, a range or an OFFSET too.
    pub values_differ: bool,
    /// No other call came between them.
    pub is_unbroken: bool,
    first_keys: SmallVec<[Value; 2]>,
    first_values: u64,
    /// A bit for each lookup whose operand differs.
    varying: u64,
}

impl Repeats {
    /// With no call counted yet.
    pub fn new(first: &Call, wanted: &[Want]) -> Repeats {
        Repeats {
            calls: 0,
            keys: Distinct::default(),
            is_batched: false,
            values_differ: false,
            is_unbroken: true,
            first_keys: wanted.iter().map(|want| first.value(want.slot)).collect(),
            first_values: first.values_hash(),
            varying: 0,
        }
    }

    /// Whether its key is new.
    pub fn add(&mut self, call: &Call, wanted: &[Want]) -> bool {
        self.calls += 1;
        self.values_differ = self.values_differ || call.values_hash() != self.first_values;
        let keys = || wanted.iter().map(|want| call.value(want.slot));
        for (lookup, (key, first)) in keys().zip(&self.first_keys).enumerate() {
            if key.identity() != first.identity() {
                self.varying |= 1 << lookup;
                self.is_batched |= key.is_varied() || first.is_varied();
            }
        }
        self.keys.insert(hash_of(keys()))
    }

    /// The lookups whose operands differ.
    pub fn varying<'a>(&self, wanted: &'a [Want]) -> impl Iterator<Item = &'a Want> {
        wanted.iter().enumerate().filter(|(lookup, _)| self.varies(*lookup)).map(|(_, want)| want)
    }

    /// In the first call it had several values.
    pub fn first_is_list(&self, lookup: usize) -> bool {
        self.first_keys.get(lookup).is_some_and(|key| key.is_varied())
    }

    pub fn varies(&self, lookup: usize) -> bool {
        self.varying & 1 << lookup != 0
    }
}
