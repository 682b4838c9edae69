//! Whether the rows of one SELECT can supply the key that another looks up.

use std::rc::Rc;

use smallvec::SmallVec;

use super::key::{Key, Relation};
use crate::rules::sequence::footprint::{Lookup, TableUse};
use crate::schema::Table;
use crate::statement::BoundTable;

#[derive(Clone)]
pub struct Link {
    pub relation: Relation,
    /// Its place among the child's [`Keys::wanted`].
    pub lookup: usize,
    /// How many values one row has for it: two, for a post with an author and an editor.
    pub per_row: u64,
    /// The parent's table that has the column.
    pub supplier: Rc<Table>,
    /// The parent has one value of that column in all its rows.
    pub is_constant: bool,
}

pub type Links = SmallVec<[Link; 1]>;

/// The key columns of a SELECT.
#[derive(Debug)]
pub struct Keys {
    /// Those of every table that it reads.
    offered: SmallVec<[Offer; 4]>,
    /// Those that it compares with a value.
    pub wanted: SmallVec<[Want; 2]>,
}

#[derive(Debug)]
struct Offer {
    key: Rc<Key>,
    is_selected: bool,
    is_constant: bool,
}

#[derive(Debug)]
pub struct Want {
    pub key: Rc<Key>,
    pub slot: usize,
    /// The key is of the table that the statement is there to read, and not of one that only leads to it.
    pub is_on_subject: bool,
}

impl Keys {
    pub fn of(uses: &[TableUse], subject: &Rc<Table>, tables: &[BoundTable]) -> Keys {
        let (mut offered, mut wanted) = (SmallVec::new(), SmallVec::new());
        for used in uses {
            let bound = tables.iter().find(|bound| Rc::ptr_eq(&bound.facts, &used.table));
            for key in bound.into_iter().flat_map(|bound| bound.keys.of(&bound.facts)) {
                let lookups = || used.lookups.iter().filter(|lookup| lookup.column == key.column);
                let want = |lookup: &Lookup| Want {
                    key: key.clone(),
                    slot: lookup.slot,
                    is_on_subject: Rc::ptr_eq(&used.table, subject),
                };
                wanted.extend(lookups().map(want));
                if !key.is_plausible {
                    continue;
                }
                let (is_selected, is_constant) =
                    (used.selected.contains(&key.column), lookups().any(|lookup| !lookup.is_list));
                offered.push(Offer { key: key.clone(), is_selected, is_constant });
            }
        }
        // A loop keeps a bit for each.
        wanted.truncate(u64::BITS as usize);
        Keys { offered, wanted }
    }

    /// For each lookup of `child` that these rows can supply, the best way in which they can.
    pub fn links_to(&self, child: &Keys) -> Links {
        let mut links = Links::new();
        for (lookup, want) in child.wanted.iter().enumerate() {
            let mut related = SmallVec::<[_; 4]>::new();
            for offer in &self.offered {
                if let Some(relation) = offer.key.relation_to(&want.key) {
                    related.push((if offer.is_selected { relation } else { Relation::Guess }, offer));
                }
            }
            if let Some(&(relation, best)) =
                related.iter().min_by_key(|(relation, offer)| (offer.is_constant, *relation))
            {
                let per_row = related.iter().filter(|(other, _)| *other == relation).count() as u64;
                let (supplier, is_constant) = (best.key.table.clone(), best.is_constant);
                links.push(Link { relation, lookup, per_row, supplier, is_constant });
            }
        }
        links
    }
}
