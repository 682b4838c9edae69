//! What is kept of a value: a keyed hash, and the few facts that rules need.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::scanner::{Piece, PieceKind};
use super::spelling::{canonical_integer, respelled_integer, respelled_uuid};
use crate::schema::TypeFamily;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValueKind {
    /// The server did not pass it: a parameter of a statement that failed early, or MariaDB with its logs off.
    Unknown,
    Null,
    Other,
    Boolean,
    Text,
    Integer,
    /// A number with a fraction or an exponent, or bound as a decimal or float.
    Decimal,
}

/// One `?` of one call. For a shortened list, or an array, it stands for all the items.
///
/// The bits are part of the journal's format: the kind, then the flags, then 48 bits of hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Value(pub u64);

const KIND: u64 = 0xf;
const WILDCARD_FIRST: u64 = 1 << 4;
const CARET_FIRST: u64 = 1 << 5;
const BLANK: u64 = 1 << 6;
const VARIED: u64 = 1 << 7;
const HAS_NULL: u64 = 1 << 8;
const ARRAY: u64 = 1 << 9;
/// The hash's place holds the number itself.
const ROW_COUNT: u64 = 1 << 10;
const BELOW_PREVIOUS: u64 = 1 << 11;
const ABOVE_PREVIOUS: u64 = 1 << 12;
const ONE: u64 = 1 << 13;
const HASH_SHIFT: u32 = 16;
/// The hash's lowest bits, in which alone two spellings of one integer or UUID differ.
const SPELLING_BITS: u32 = 16;
const FACTS: u64 = (1 << HASH_SHIFT) - 1;

impl Value {
    pub const UNKNOWN: Value = Value(0);

    const fn new(kind: ValueKind, flags: u64, hash: u64) -> Value {
        Value(kind as u64 | flags | hash << HASH_SHIFT)
    }

    fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    /// In a list of mixed kinds, the last in [`ValueKind`]'s order.
    pub fn kind(self) -> ValueKind {
        use ValueKind::*;
        [Unknown, Null, Other, Boolean, Text, Integer, Decimal]
            .get((self.0 & KIND) as usize)
            .copied()
            .unwrap_or(Unknown)
    }

    /// Equal for equal values within one run, `1` and `'1'` alike. It never leaves the server.
    pub fn identity(self) -> u64 {
        self.0 >> HASH_SHIFT
    }

    /// Equal for values that a column of this type reads as one: `7`, `7.0` and `'007'`, or a UUID in either case.
    pub fn identity_as(self, family: TypeFamily) -> u64 {
        match family {
            TypeFamily::Integer | TypeFamily::Decimal | TypeFamily::Uuid => self.identity() >> SPELLING_BITS,
            _ => self.identity(),
        }
    }

    pub fn is_known(self) -> bool {
        self.kind() != ValueKind::Unknown
    }

    /// It is NULL, or a list with a NULL in it.
    pub fn has_null(self) -> bool {
        self.has(HAS_NULL)
    }

    /// A string that starts with `%` or `_`.
    pub fn starts_with_wildcard(self) -> bool {
        self.has(WILDCARD_FIRST)
    }

    /// A string that starts with `^`.
    pub fn starts_with_caret(self) -> bool {
        self.has(CARET_FIRST)
    }

    /// FALSE, 0, `''` or an empty array.
    pub fn is_blank(self) -> bool {
        self.has(BLANK)
    }

    pub fn is_one(self) -> bool {
        self.has(ONE)
    }

    /// A list or array of two or more different values.
    pub fn is_varied(self) -> bool {
        self.has(VARIED)
    }

    pub fn is_array(self) -> bool {
        self.has(ARRAY)
    }

    /// The number itself, kept only in LIMIT, OFFSET and FETCH FIRST.
    pub fn row_count(self) -> Option<u64> {
        self.has(ROW_COUNT).then(|| self.identity())
    }

    /// For the right side of a comparison between two integers, as in `1 < 2`: how it compares with the left.
    pub fn order_against_previous(self) -> Option<std::cmp::Ordering> {
        match (self.has(BELOW_PREVIOUS), self.has(ABOVE_PREVIOUS)) {
            (true, true) => Some(std::cmp::Ordering::Equal),
            (true, false) => Some(std::cmp::Ordering::Less),
            (false, true) => Some(std::cmp::Ordering::Greater),
            (false, false) => None,
        }
    }

    /// Everything but the hash. Two values with equal facts differ only in which rows they match.
    pub fn facts(self) -> u64 {
        if self.has(ROW_COUNT) { self.0 } else { self.0 & FACTS }
    }

    /// The facts that can change which indexes a planner finds.
    #[inline]
    pub fn planning_facts(self) -> u64 {
        let truth = if self.0 & KIND == ValueKind::Boolean as u64 { BLANK } else { 0 };
        self.0 & (KIND | WILDCARD_FIRST | CARET_FIRST | HAS_NULL | BELOW_PREVIOUS | ABOVE_PREVIOUS | truth)
    }

    /// The value of a list that has `item` after the items of `self`.
    pub fn and(self, item: Value) -> Value {
        let flags = (self.0 | item.0) & FACTS & !KIND & !ROW_COUNT;
        let (own, other) = (self.0 & KIND, item.0 & KIND);
        let kind = if own.min(other) == ValueKind::Unknown as u64 { ValueKind::Unknown as u64 } else { own.max(other) };
        if self.identity() == item.identity() {
            return Value(kind | flags | self.identity() << HASH_SHIFT);
        }
        Value(kind | flags | VARIED | xxh3_64_with_seed(&item.identity().to_le_bytes(), self.identity()) << HASH_SHIFT)
    }

    pub(super) fn compared(self, order: std::cmp::Ordering) -> Value {
        let below = if order.is_le() { BELOW_PREVIOUS } else { 0 };
        Value(self.0 | below | if order.is_ge() { ABOVE_PREVIOUS } else { 0 })
    }
}

/// A literal or parameter on its way to the journal, which gets only its [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input {
    pub value: Value,
    /// Not an `Option`: in two words, an input is passed in registers.
    integer: i64,
}

const NO_INTEGER: i64 = i64::MIN;

impl Input {
    pub const UNKNOWN: Input = Input::of(Value::UNKNOWN);
    pub const NULL: Input = Input::of(Value::new(ValueKind::Null, HAS_NULL, 0));

    pub(super) const fn of(value: Value) -> Input {
        Input { value, integer: NO_INTEGER }
    }

    #[inline]
    pub(super) fn integer(self) -> Option<i64> {
        (self.integer != NO_INTEGER).then_some(self.integer)
    }

    pub const fn boolean(truth: bool) -> Input {
        Input::of(Value::new(ValueKind::Boolean, if truth { 0 } else { BLANK }, 1 + truth as u64))
    }

    /// Also adds each item to `kept`.
    pub fn array(items: impl Iterator<Item = Input>, kept: &mut Vec<Value>) -> Input {
        let all = items.map(|item| item.value).inspect(|&item| kept.push(item)).reduce(Value::and);
        Input::of(Value(all.unwrap_or(Value::new(ValueKind::Other, BLANK, 3)).0 | ARRAY))
    }

    #[inline]
    pub(super) fn as_row_count(self) -> Value {
        let Some(count) = self.integer() else { return self.value };
        Value(self.value.0 & FACTS | ROW_COUNT | (count.clamp(0, u32::MAX.into()) as u64) << HASH_SHIFT)
    }
}

/// A hash that is one multiplication, folded, for what every call pays for. Integers in the journal are hashed by it.
#[inline(always)]
pub fn mix(word: u64) -> u64 {
    let product = u128::from(word) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

/// The random key under which a run's values are hashed.
#[derive(Clone, Copy, Debug, Default)]
pub struct ValueKey(pub u64);

impl ValueKey {
    #[inline]
    pub fn integer(self, number: i64) -> Input {
        self.whole(ValueKind::Integer, number)
    }

    #[inline]
    fn whole(self, kind: ValueKind, number: i64) -> Input {
        let flags = [BLANK, ONE].get(number as usize).copied().unwrap_or(0);
        Input { value: Value::new(kind, flags, mix(number as u64 ^ self.0)), integer: number }
    }

    pub fn text(self, text: &[u8]) -> Input {
        let flags = match text.first() {
            None => BLANK,
            Some(b'%' | b'_') => WILDCARD_FIRST,
            Some(b'^') => CARET_FIRST,
            Some(b'-' | b'+' | b' ' | b'0'..=b'9') => match canonical_integer(text) {
                Some(number) => return self.whole(ValueKind::Text, number),
                None if text.len() < 32 => return self.number(ValueKind::Text, text),
                None => 0,
            },
            Some(_) => 0,
        };
        match respelled_uuid(text) {
            Some(usual) => self.respelled(ValueKind::Text, text, self.opaque(ValueKind::Text, &usual)),
            None => Input::of(Value::new(ValueKind::Text, flags, xxh3_64_with_seed(text, self.0))),
        }
    }

    /// A number that is not written as an integer would be.
    pub fn number(self, kind: ValueKind, text: &[u8]) -> Input {
        match respelled_integer(text) {
            Some(number) => self.respelled(kind, text, self.integer(number)),
            None => self.opaque(kind, text),
        }
    }

    fn respelled(self, kind: ValueKind, text: &[u8], usual: Input) -> Input {
        let spelling = (xxh3_64_with_seed(text, self.0) >> (u64::BITS - SPELLING_BITS)).max(1);
        Input::of(Value::new(kind, 0, usual.value.identity() ^ spelling))
    }

    /// A value that is known only by the bytes that the server stores it as.
    pub fn opaque(self, kind: ValueKind, bytes: &[u8]) -> Input {
        Input::of(Value::new(kind, 0, xxh3_64_with_seed(bytes, self.0)))
    }

    pub(super) fn negated(self, input: Input) -> Input {
        match input.integer() {
            Some(number) => self.integer(number.wrapping_neg()),
            None => Input::of(Value(input.value.0 ^ !FACTS)),
        }
    }

    #[inline(always)]
    pub(super) fn literal(self, text: &[u8], piece: &Piece) -> Input {
        if let PieceKind::Number(Some(number)) = piece.kind { self.integer(number) } else { self.spelled(text, piece) }
    }

    fn spelled(self, text: &[u8], piece: &Piece) -> Input {
        let content = &text[piece.content.clone()];
        match piece.kind {
            PieceKind::Number(_) => match canonical_integer(content) {
                Some(number) => self.integer(number),
                None => self.unusual_number(content),
            },
            PieceKind::String { escape: None, .. } => self.text(content),
            PieceKind::String { escape: Some(quote), backslashes } => self.text(&unescape(content, quote, backslashes)),
            PieceKind::Unterminated | PieceKind::Comment => Input::UNKNOWN,
        }
    }

    fn unusual_number(self, number: &[u8]) -> Input {
        let kind = match number {
            [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', ..] => ValueKind::Other,
            _ if number.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E')) => ValueKind::Decimal,
            _ => ValueKind::Integer,
        };
        self.number(kind, number)
    }
}

/// Undoes the escapes of quotes and backslashes. Others stay, so `\%` still is no wildcard.
pub(super) fn unescape(content: &[u8], quote: u8, backslashes: bool) -> Vec<u8> {
    let (mut plain, mut bytes) = (Vec::with_capacity(content.len()), content.iter().copied().peekable());
    while let Some(byte) = bytes.next() {
        let escapes = |next: &u8| {
            if byte == quote {
                *next == quote
            } else {
                backslashes && byte == b'\\' && matches!(next, b'\\' | b'\'' | b'"')
            }
        };
        plain.push(bytes.next_if(escapes).unwrap_or(byte));
    }
    plain
}
