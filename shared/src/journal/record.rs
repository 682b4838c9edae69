//! The layout of records. Every number here is part of the journal's format.
//!
//! | word | call | boundary | definition |
//! |---|---|---|---|
//! | 0 | head | head | head |
//! | 1 | statement, context | connection, context | bytes of JSON |
//! | 2 | start time | | the JSON, and so on |
//! | 3 | tags, connection | | |
//! | 4 | duration, and rows or error; or the parent call | | |
//! | 5... | one for each value, then the items of lists | | |

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{Journal, JournalError, Ref};
use crate::capture::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Call = 1,
    Boundary = 2,
    Shape = 3,
    Table = 4,
    Binding = 5,
    Context = 6,
    Tags = 7,
    Marker = 8,
    Sample = 9,
    RunName = 10,
    Alias = 11,
}

#[derive(Clone, Copy)]
pub(super) enum State {
    /// Still being written, or its writer died, or it turned out to be no call.
    Void = 0,
    Written = 1,
    Succeeded = 2,
    Failed = 3,
    Nested = 4,
}

/// A record's first word: a byte for its kind, one for its state, two for flags, and four for its length in words.
#[derive(Clone, Copy)]
pub(super) struct Head(pub u64);

impl Head {
    #[inline]
    pub fn new(kind: Kind, flags: u16, words: usize) -> Head {
        Head(kind as u64 | u64::from(flags) << 16 | (words as u64) << 32)
    }

    #[inline]
    pub fn is(self, kind: Kind) -> bool {
        self.0 as u8 == kind as u8
    }

    #[inline]
    pub fn has(self, state: State) -> bool {
        (self.0 >> 8) as u8 == state as u8
    }

    #[inline]
    pub fn with(self, state: State) -> u64 {
        self.0 & !0xff00 | (state as u64) << 8
    }

    fn flags(self) -> u16 {
        (self.0 >> 16) as u16
    }

    #[inline]
    pub fn words(self) -> usize {
        (self.0 >> 32) as usize
    }
}

const CALL_WORDS: usize = 5;
/// A call's flag, beside those of [`CallFlags`].
const REFUSED: u16 = 1 << 2;
const UNKNOWN_ROWS: u32 = u32::MAX;

#[inline]
fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

fn halves(word: &AtomicU64) -> (u32, u32) {
    let word = word.load(Acquire);
    (word as u32, (word >> 32) as u32)
}

/// A change in a connection's transaction. Statements in autocommit have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Boundary {
    /// BEGIN or START TRANSACTION. With MySQL's `autocommit = 0` a transaction starts without one.
    Begin,
    Commit,
    Rollback,
    RollbackToSavepoint,
    /// The connection ended inside a transaction.
    Disconnect,
}

/// The state of the connection when a call started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallFlags {
    /// Not in autocommit.
    pub in_transaction: bool,
    /// The server refuses a write to a row that changed since the transaction read it: SERIALIZABLE, and
    /// PostgreSQL's REPEATABLE READ.
    pub prevents_lost_updates: bool,
    /// BEGIN opened the transaction, as against MySQL's `autocommit = 0`. Release 0.1 did not record this.
    pub after_begin: bool,
}

/// What is known of a call before it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallHead {
    /// A binding or, where the tables are not known, a shape.
    pub statement: Ref,
    pub context: Ref,
    pub tags: Ref,
    pub connection: u32,
    /// Microseconds since 1970.
    pub started_at: i64,
    pub flags: CallFlags,
    /// For what a trigger or function runs: the client's call, or [`Ref::NONE`] at commit.
    pub parent: Option<Ref>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// None where the server does not tell.
    Rows(Option<u64>),
    /// MySQL's error number, or PostgreSQL's SQLSTATE in its packed form.
    Error(u32),
}

pub struct CallRecord<'a> {
    pub head: CallHead,
    /// None for a nested call, and for one that is running or was killed.
    pub outcome: Option<Outcome>,
    pub micros: u64,
    /// `enforce` asked the server to refuse it.
    pub is_refused: bool,
    values: &'a [AtomicU64],
}

impl CallRecord<'_> {
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.values.iter().map(|word| Value(word.load(Relaxed)))
    }
}

pub enum Record<'a> {
    Call(CallRecord<'a>),
    Boundary {
        boundary: Boundary,
        connection: u32,
        context: Ref,
    },
    Marker,
    Sample,
    /// A definition, which is read when something refers to it, or a void record.
    Other,
}

impl Journal {
    #[inline(always)]
    pub fn append_call(&self, call: &CallHead, values: &[Value]) -> Option<Ref> {
        let flags = u16::from(call.flags.in_transaction)
            | u16::from(call.flags.prevents_lost_updates) << 1
            | u16::from(call.flags.after_begin) << 3;
        let (place, head, words) = self.claim(Kind::Call, flags, CALL_WORDS + values.len())?;
        let (fixed, rest) = words.split_first_chunk::<CALL_WORDS>()?;
        fixed[1].store(pair(call.statement.0, call.context.0), Relaxed);
        fixed[2].store(call.started_at as u64, Relaxed);
        fixed[3].store(pair(call.tags.0, call.connection), Relaxed);
        fixed[4].store(call.parent.unwrap_or_default().0.into(), Relaxed);
        for (word, value) in rest.iter().zip(values) {
            word.store(value.0, Relaxed);
        }
        fixed[0].store(head.with(if call.parent.is_some() { State::Nested } else { State::Written }), Release);
        Some(place)
    }

    /// The fixed words of a call that this connection wrote.
    #[inline(always)]
    fn own_call(&self, call: Ref) -> Option<(Head, &[AtomicU64; CALL_WORDS])> {
        let words = self.claimed::<CALL_WORDS>(call)?;
        let head = Head(words[0].load(Relaxed));
        (head.is(Kind::Call) && !head.has(State::Void)).then_some((head, words))
    }

    /// A call may be finished again, when more of its rows are fetched or its commit fails.
    #[inline(always)]
    pub fn finish_call(&self, call: Ref, outcome: Outcome, micros: u64) {
        let Some((head, words)) = self.own_call(call) else { return };
        let (state, detail) = match outcome {
            Outcome::Rows(rows) => {
                (State::Succeeded, rows.map_or(UNKNOWN_ROWS, |rows| rows.min(u64::from(UNKNOWN_ROWS - 1)) as u32))
            }
            Outcome::Error(code) => (State::Failed, code),
        };
        words[4].store(pair(micros.min(u32::MAX.into()) as u32, detail), Release);
        words[0].store(head.with(state), Release);
    }

    pub fn rebind_call(&self, call: Ref, statement: Ref) {
        if let Some((_, words)) = self.own_call(call) {
            words[1].store(pair(statement.0, halves(&words[1]).1), Release);
        }
    }

    pub fn note_refusal(&self, call: Ref) {
        if let Some((head, words)) = self.own_call(call) {
            words[0].store(head.0 | u64::from(REFUSED) << 16, Release);
        }
    }

    pub fn void_call(&self, call: Ref) {
        if let Some((head, words)) = self.own_call(call) {
            words[0].store(head.with(State::Void), Release);
        }
    }

    pub fn append_boundary(&self, boundary: Boundary, connection: u32, context: Ref) {
        if let Some((_, head, words)) = self.claim(Kind::Boundary, boundary as u16, 2) {
            words[1].store(pair(connection, context.0), Relaxed);
            words[0].store(head.with(State::Written), Release);
        }
    }

    /// The record at `place`, and the place of the next.
    #[inline(always)]
    pub fn read(&self, place: Ref) -> Result<(Record<'_>, Ref), JournalError> {
        use Boundary::*;
        let (head, words) = self.record(place)?;
        let record = match words {
            _ if !(Kind::Call as u8..=Kind::Alias as u8).contains(&(head.0 as u8)) => {
                return Err(JournalError::at(place));
            }
            _ if head.has(State::Void) => Record::Other,
            [_, statement, started_at, tags, result, values @ ..] if head.is(Kind::Call) => {
                let ((statement, context), (tags, connection)) = (halves(statement), halves(tags));
                let (micros, detail) = halves(result);
                let outcome = match head {
                    _ if head.has(State::Succeeded) => {
                        Some(Outcome::Rows((detail != UNKNOWN_ROWS).then_some(detail.into())))
                    }
                    _ if head.has(State::Failed) => Some(Outcome::Error(detail)),
                    _ => None,
                };
                let is_refused = head.flags() & REFUSED != 0;
                let head = CallHead {
                    statement: Ref(statement),
                    context: Ref(context),
                    tags: Ref(tags),
                    connection,
                    started_at: started_at.load(Relaxed) as i64,
                    flags: CallFlags {
                        in_transaction: head.flags() & 1 != 0,
                        prevents_lost_updates: head.flags() & 2 != 0,
                        after_begin: head.flags() & 8 != 0,
                    },
                    parent: head.has(State::Nested).then_some(Ref(micros)),
                };
                Record::Call(CallRecord {
                    head,
                    outcome,
                    micros: outcome.map_or(0, |_| micros.into()),
                    is_refused,
                    values,
                })
            }
            [_, who] if head.is(Kind::Boundary) => {
                let boundaries = [Begin, Commit, Rollback, RollbackToSavepoint, Disconnect];
                let boundary = *boundaries.get(usize::from(head.flags())).ok_or_else(|| JournalError::at(place))?;
                let (connection, context) = halves(who);
                Record::Boundary { boundary, connection, context: Ref(context) }
            }
            _ if head.is(Kind::Call) || head.is(Kind::Boundary) => return Err(JournalError::at(place)),
            _ if head.is(Kind::Marker) => Record::Marker,
            _ if head.is(Kind::Sample) => Record::Sample,
            _ => Record::Other,
        };
        Ok((record, Ref(place.0 + words.len() as u32)))
    }
}
