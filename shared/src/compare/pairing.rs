//! Finds which new statements are removed ones with another text.
//!
//! To try every pair would take the square of their number, so in a large group each new statement meets only a few
//! likely ones: those that share its rarest words, and its neighbours in two orders.

use std::cmp::Ordering;

use foldhash::HashMap;

use super::likeness::{ALIKE, Outline};
use super::statements::Pair;
use crate::capture::Syntax;
use crate::report::RunStatement;

/// Every pair is tried if one side has no more statements than this.
const FEW: usize = 64;
const BY_RARE_WORDS: usize = 12;
/// On each side.
const NEIGHBOURS: usize = 2;
/// Those that lost their match to a better one try again, among the rest.
const ROUNDS: usize = 3;

struct Unpaired<'a> {
    statement: &'a RunStatement,
    outline: Outline,
    is_taken: bool,
}

impl Unpaired<'_> {
    fn text(&self) -> &str {
        &self.statement.row.statement
    }

    /// An edit near the start of a statement leaves it in its place in this order.
    fn cmp_by_rows(&self, other: &Unpaired) -> Ordering {
        let by_end = || self.text().bytes().rev().cmp(other.text().bytes().rev());
        self.outline.rows.cmp(&other.outline.rows).then_with(by_end)
    }
}

/// `group` has the statements with one operation and set of tables that only one side ran.
pub(super) fn pair_up<'a>(mut group: [Vec<&'a RunStatement>; 2], syntaxes: &[Syntax; 2], pairs: &mut Vec<Pair<'a>>) {
    if group.iter().all(|side| !side.is_empty()) {
        // They come in the order of their times, which must not decide a tie.
        group.iter_mut().for_each(|side| side.sort_unstable_by_key(|statement| &statement.row.statement));
        let [mut removed, mut new] = [0, 1].map(|side| {
            let outlined = |&statement: &&'a RunStatement| Unpaired {
                statement,
                outline: Outline::of(&statement.row, &syntaxes[side]),
                is_taken: false,
            };
            group[side].iter().map(outlined).collect::<Vec<_>>()
        });
        for _ in 0..ROUNDS {
            let known = pairs.len();
            pair_the_likest(&mut removed, &mut new, pairs);
            if pairs.len() == known {
                break;
            }
        }
        group = [removed, new].map(|side| side.into_iter().map(|left| left.statement).collect());
    }
    let [removed, new] = group;
    pairs.extend(removed.into_iter().map(Pair::Removed).chain(new.into_iter().map(Pair::New)));
}

fn pair_the_likest<'a>(removed: &mut Vec<Unpaired<'a>>, new: &mut Vec<Unpaired<'a>>, pairs: &mut Vec<Pair<'a>>) {
    let index = (removed.len().min(new.len()) > FEW).then(|| Index::of(removed));
    let mut matches = Vec::new();
    for (place, after) in new.iter().enumerate() {
        let rivals = index.as_ref().map_or_else(|| (0..removed.len()).collect(), |index| index.likely(after));
        for rival in rivals {
            let before = &removed[rival];
            let likeness = before.outline.likeness(&after.outline);
            if likeness >= ALIKE {
                let unlikeness = ((1.0 - likeness) * 1e6) as u32;
                matches.push((unlikeness, before.text().len().abs_diff(after.text().len()) as u32, place, rival));
            }
        }
    }
    matches.sort_unstable();
    for (_, _, place, rival) in matches {
        let (before, after) = (&mut removed[rival], &mut new[place]);
        if !before.is_taken && !after.is_taken {
            (before.is_taken, after.is_taken) = (true, true);
            pairs.push(Pair::Both([before.statement, after.statement]));
        }
    }
    removed.retain(|statement| !statement.is_taken);
    new.retain(|statement| !statement.is_taken);
}

/// Of places among the removed statements, which are in the order of their texts.
struct Index<'u, 'a> {
    removed: &'u [Unpaired<'a>],
    /// Where a word is common, only enough places to show that.
    by_word: HashMap<u64, Vec<usize>>,
    by_rows: Vec<usize>,
}

impl<'u, 'a> Index<'u, 'a> {
    fn of(removed: &'u [Unpaired<'a>]) -> Self {
        let mut by_word = HashMap::<_, Vec<_>>::default();
        for (place, statement) in removed.iter().enumerate() {
            for word in statement.outline.features() {
                let places = by_word.entry(word).or_default();
                places.extend((places.len() <= BY_RARE_WORDS).then_some(place));
            }
        }
        let mut by_rows: Vec<_> = (0..removed.len()).collect();
        by_rows.sort_unstable_by(|&a, &b| removed[a].cmp_by_rows(&removed[b]));
        Index { removed, by_word, by_rows }
    }

    fn likely(&self, new: &Unpaired) -> Vec<usize> {
        let sharing = new.outline.features().filter_map(|word| self.by_word.get(&word));
        let mut rare: Vec<_> = sharing.filter(|places| places.len() <= BY_RARE_WORDS).collect();
        rare.sort_by_key(|places| places.len());
        let around = |at: usize| at.saturating_sub(NEIGHBOURS)..(at + NEIGHBOURS).min(self.removed.len());
        let in_text_order = self.removed.partition_point(|other| other.text() < new.text());
        let in_rows_order = self.by_rows.partition_point(|&other| self.removed[other].cmp_by_rows(new).is_lt());
        let mut likely: Vec<_> = rare.into_iter().flatten().copied().take(BY_RARE_WORDS).collect();
        likely.extend(around(in_text_order).chain(around(in_rows_order).map(|at| self.by_rows[at])));
        likely.sort_unstable();
        likely.dedup();
        likely
    }
}
