//! Records that are written once and referred to often. They are JSON, so that a later release can add fields.

use std::sync::atomic::Ordering::{Relaxed, Release};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::mapping::WORD;
use super::record::{Kind, State};
use super::{Journal, JournalError, Marker, Ref};
use crate::capture::{Fragment, Shape, Tags};
use crate::schema::{PlannerAnswer, RowSecurity, Table};

pub trait Definition: Serialize + DeserializeOwned {
    const KIND: Kind;
}

macro_rules! definitions {
    ($($name:ident),*) => { $(impl Definition for $name { const KIND: Kind = Kind::$name; })* };
}

definitions!(Shape, Table, Binding, Context, Tags, Marker, Sample, RunName);

/// A shape, with the tables that it ran against.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Binding {
    pub shape: Ref,
    pub tables: Vec<TableUse>,
    pub planner: Vec<PlannerAnswer>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bodies: Vec<BodyUse>,
    /// In a routine's statement, the names that mean its variables, whatever column has them too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<String>,
}

/// See [`Body`](crate::statement::Body).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BodyUse {
    pub routine: String,
    pub sql: Fragment,
    pub tables: Vec<TableUse>,
}

/// See [`BoundTable`](crate::statement::BoundTable).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableUse {
    pub facts: Ref,
    pub visible: bool,
    pub only_refers: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub indirect: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub row_security: Vec<RowSecurity>,
}

/// Whose calls these are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Context {
    /// Empty for a MySQL connection that has not chosen one.
    pub database: String,
    /// The account that logged in.
    pub account: String,
    /// The role that it acts as, after SET ROLE.
    pub role: String,
}

/// One call with its values, kept only because the configuration asked for `samples`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub shape: Ref,
    pub context: Ref,
    pub text: String,
    pub parameters: Vec<Option<String>>,
}

/// The first record of every run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunName(pub String);

impl Journal {
    pub fn append<T: Definition>(&self, definition: &T) -> Option<Ref> {
        self.append_json(T::KIND, &serde_json::to_vec(definition).ok()?)
    }

    /// Appends it, unless any connection has done so before.
    pub fn intern<T: Definition>(&self, definition: &T) -> Option<Ref> {
        let json = serde_json::to_vec(definition).ok()?;
        let key = xxh3_64_with_seed(&json, T::KIND as u64);
        self.look_up(key).or_else(|| {
            let place = self.append_json(T::KIND, &json)?;
            self.publish(key, place);
            Some(place)
        })
    }

    fn append_json(&self, kind: Kind, json: &[u8]) -> Option<Ref> {
        let (place, head, words) = self.claim(kind, 0, 2 + json.len().div_ceil(WORD))?;
        words[1].store(json.len() as u64, Relaxed);
        for (word, bytes) in words[2..].iter().zip(json.chunks(WORD)) {
            let mut padded = [0; WORD];
            padded[..bytes.len()].copy_from_slice(bytes);
            word.store(u64::from_ne_bytes(padded), Relaxed);
        }
        words[0].store(head.with(State::Written), Release);
        Some(place)
    }

    pub fn holds<T: Definition>(&self, place: Ref) -> bool {
        self.record(place).is_ok_and(|(head, _)| head.is(T::KIND))
    }

    pub fn definition<T: Definition>(&self, place: Ref) -> Result<T, JournalError> {
        let (head, [_, length, words @ ..]) = self.record(place)? else { return Err(JournalError::at(place)) };
        let json: Vec<_> = words.iter().map(|word| word.load(Relaxed).to_ne_bytes()).collect();
        let json = json.as_flattened().get(..length.load(Relaxed) as usize).filter(|_| head.is(T::KIND));
        // One check for UTF-8 is quicker than one for each of its strings.
        json.and_then(|json| serde_json::from_str(str::from_utf8(json).ok()?).ok())
            .ok_or_else(|| JournalError::at(place))
    }

    pub fn run_name(&self) -> Result<String, JournalError> {
        self.definition::<RunName>(self.start()).map(|name| name.0)
    }
}
