//! What one call's values decide: constant conditions, repeated ones, and which calls get one verdict.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;
use smallvec::SmallVec;
use xxhash_rust::xxh3::Xxh3Default;

use super::rows::is_no_limit;
use super::{Block, BlockKind, Comparison, Expr, JoinKind, Kind, Query};
use crate::capture::{SlotKind, Value, ValueKind};

/// The parts of a statement through which a value can change a verdict.
#[derive(Debug, Default)]
pub(super) struct Watched {
    slots: SmallVec<[(usize, Part); 4]>,
    /// Comparisons between two slots.
    constants: Vec<Expr>,
    /// Conjuncts of one AND that read the same.
    lookalikes: Vec<Vec<Expr>>,
}

/// What a slot is a part of.
#[derive(Clone, Copy, Debug)]
enum Part {
    Test,
    Limit,
    Offset,
}

impl Part {
    /// All that matters of its value there.
    fn facts(self, value: Value) -> u64 {
        match self {
            Part::Test => value.facts(),
            Part::Limit => value.row_count().map_or(3, |limit| limit.min(2)) << 1 | u64::from(is_no_limit(value)),
            Part::Offset => value.row_count().unwrap_or(u64::MAX),
        }
    }
}

impl Watched {
    pub fn of(query: &Query) -> Watched {
        let mut watched = Watched::default();
        for block in &query.blocks {
            watched.watch(block.limit.as_ref().and_then(Expr::slot), Part::Limit);
            watched.watch(block.offset.as_ref().and_then(Expr::slot), Part::Offset);
            for condition in block.conditions().chain(&block.having) {
                watched.watch(condition.slots(), Part::Test);
                let is_constant = |part: &&Expr| {
                    matches!(part.kind, Kind::Compare(_)) && part.args.iter().all(|side| side.slot().is_some())
                };
                watched.constants.extend(condition.walk().filter(is_constant).cloned());
                watched.lookalikes.extend(condition.walk().filter(|part| part.kind == Kind::And).flat_map(lookalikes));
            }
            let is_test =
                |part: &&Expr| matches!(part.kind, Kind::Compare(_) | Kind::IsNull | Kind::In | Kind::InArray);
            let tests = block.outputs.iter().flat_map(|output| output.expr.walk()).filter(is_test);
            watched.watch(tests.flat_map(|test| test.args.iter().filter_map(Expr::slot)), Part::Test);
        }
        watched
    }

    fn watch(&mut self, slots: impl IntoIterator<Item = usize>, part: Part) {
        self.slots.extend(slots.into_iter().map(|slot| (slot, part)));
    }
}

fn lookalikes(and: &Expr) -> Vec<Vec<Expr>> {
    let mut groups: HashMap<u64, Vec<Expr>> = HashMap::new();
    for conjunct in and.args.iter().filter(|part| !part.sources.is_empty() && !part.has_opaque() && !part.is_volatile())
    {
        let mut form = Xxh3Default::new();
        for part in conjunct.walk() {
            (Some(&part.kind).filter(|kind| !matches!(kind, Kind::Slot(_))), part.args.len()).hash(&mut form);
        }
        groups.entry(form.finish()).or_default().push(conjunct.clone());
    }
    let mut groups: Vec<_> = groups.into_values().filter(|group| group.len() > 1).collect();
    groups.sort_by_key(|group| group[0].span.start);
    groups
}

/// SQL's three truth values, in the order in which AND takes the least and OR the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    False,
    Null,
    True,
}

impl From<bool> for Truth {
    fn from(truth: bool) -> Truth {
        if truth { Truth::True } else { Truth::False }
    }
}

impl Expr {
    /// Its value in one call, if it is a slot whose value the server passed.
    pub fn value(&self, values: &[Value]) -> Option<Value> {
        values.get(self.slot()?).copied().filter(|value| value.is_known())
    }

    pub fn is_null(&self, values: &[Value]) -> bool {
        self.value(values).is_some_and(|value| value.kind() == ValueKind::Null && !value.is_array())
    }
}

impl Query {
    /// Equal for two calls whenever every statement rule gives them the same verdict.
    pub fn value_signature(&self, values: &[Value]) -> u64 {
        let mut signature = FixedState::default().build_hasher();
        for &(slot, part) in &self.watched.slots {
            signature.write_u64(values.get(slot).map_or(0, |&value| part.facts(value)));
        }
        for constant in &self.watched.constants {
            signature.write_u64(self.truth(constant, values).map_or(3, |truth| truth as u64));
        }
        if !self.watched.lookalikes.is_empty() {
            signature.write_u64(self.repeated_conjunct(values).map_or(u64::MAX, |repeat| repeat.span.start as u64));
        }
        signature.finish()
    }

    /// The first conjunct that its AND has had before, values included.
    pub fn repeated_conjunct(&self, values: &[Value]) -> Option<&Expr> {
        let identity = |slot: usize| match (values.get(slot).filter(|value| value.is_known()), self.slots[slot].kind) {
            (Some(value), _) => (0, value.identity()),
            (None, SlotKind::Parameter(number)) => (1, number.into()),
            (None, _) => (2, slot as u64),
        };
        self.watched.lookalikes.iter().find_map(|group| {
            let mut seen = HashSet::new();
            group.iter().find(|conjunct| !seen.insert(conjunct.slots().map(identity).collect::<Vec<_>>()))
        })
    }

    pub fn is_always_true(&self, condition: &Expr, values: &[Value]) -> bool {
        self.truth(condition, values) == Some(Truth::True)
    }

    pub fn is_never_true(&self, condition: &Expr, values: &[Value]) -> bool {
        self.truth(condition, values).is_some_and(|truth| truth != Truth::True)
    }

    /// An UPDATE or DELETE of every row: no WHERE or one that is always true, and no join or LIMIT that restricts it.
    pub fn is_unrestricted(&self, block: &Block, values: &[Value]) -> bool {
        let keeps_target = |join: &&super::Join| {
            let targets_in = |side: &std::ops::Range<usize>| {
                block.sources[side.clone()].iter().any(|source| block.targets.contains(source))
            };
            join.kind == JoinKind::Left && !targets_in(&join.right)
        };
        let mut joins = block.joins.iter().filter(|join| !keeps_target(join));
        // With no condition, a derived table still restricts by having no rows, but a plain table is a mistake.
        let is_plain =
            |join: &super::Join| block.sources[join.right.clone()].iter().all(|&source| self[source].table().is_some());
        matches!(block.kind, BlockKind::Update | BlockKind::Delete)
            && !block.is_limited(values)
            && block.filter.as_ref().is_none_or(|filter| self.is_always_true(filter, values))
            && joins.all(|join| is_plain(join) && join.on.as_ref().is_none_or(|on| self.is_always_true(on, values)))
    }

    /// None if it depends on the row, or on what is not known.
    fn truth(&self, condition: &Expr, values: &[Value]) -> Option<Truth> {
        let operands = || condition.args.iter().map(|operand| self.truth(operand, values));
        let decided = |absorbing: Truth, neutral: Truth, pick: fn(Truth, Truth) -> Truth| {
            let truths: Vec<_> = operands().collect();
            let all = || truths.iter().try_fold(neutral, |sum, truth| Some(pick(sum, (*truth)?)));
            if truths.contains(&Some(absorbing)) { Some(absorbing) } else { all() }
        };
        match (&condition.kind, &*condition.args) {
            (Kind::And, _) => decided(Truth::False, Truth::True, Truth::min),
            (Kind::Or, _) => decided(Truth::True, Truth::False, Truth::max),
            (Kind::Not, _) => operands().next()?.map(|truth| [Truth::True, Truth::Null, Truth::False][truth as usize]),
            (&Kind::Is(wanted), _) => operands().next()?.map(|truth| (truth == wanted.into()).into()),
            (Kind::IsNull, [operand]) => operand.value(values).map(|_| operand.is_null(values).into()),
            (&Kind::Compare(comparison), [left, right]) => self.compared(comparison, left, right, values),
            // How ORMs write an empty list.
            (Kind::In, [_, only]) if only.is_null(values) => Some(Truth::Null),
            (Kind::InArray, [_, array]) => array
                .value(values)
                .filter(|array| array.is_array() && array.kind() == ValueKind::Other && array.is_blank())
                .map(|_| Truth::False),
            _ if condition.is_null(values) => Some(Truth::Null),
            _ => {
                let value = condition.value(values)?;
                matches!(value.kind(), ValueKind::Boolean | ValueKind::Integer).then(|| (!value.is_blank()).into())
            }
        }
    }

    fn compared(&self, comparison: Comparison, left: &Expr, right: &Expr, values: &[Value]) -> Option<Truth> {
        let order = if let Some(column) = left.column().filter(|&column| Some(column) == right.column()) {
            let never_null = !self.column(column)?.nullable && !self[column.source].optional;
            (never_null || comparison == Comparison::NullSafeEqual).then_some(Ordering::Equal)?
        } else if let (Kind::Variable(one), Kind::Variable(other)) = (&left.kind, &right.kind) {
            // A routine's `id = id`, where the parameter hides the column. It is for the calls that do not pass NULL.
            (!one.is_empty() && one.eq_ignore_ascii_case(other)).then_some(Ordering::Equal)?
        } else {
            let (one, other) = (left.value(values)?, right.value(values)?);
            if comparison != Comparison::NullSafeEqual && (one.has_null() || other.has_null()) {
                return Some(Truth::Null);
            }
            let known = other.order_against_previous().map(Ordering::reverse);
            known.or((one.identity() == other.identity()).then_some(Ordering::Equal))?
        };
        Some(Truth::from(match comparison {
            Comparison::Equal | Comparison::NullSafeEqual => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessOrEqual => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::GreaterOrEqual => order.is_ge(),
        }))
    }
}
