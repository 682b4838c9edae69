//! What follows from a call's context: its database, its judge, and whether the reader may see it.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::Run;
use super::judge::Judge;
use crate::journal::{Context, Databases, Journal, JournalError, Ref};

pub(super) struct Who {
    pub database: Rc<str>,
    pub is_visible: bool,
    /// `reset` forgot what came before this place.
    pub since: Ref,
    pub judge: usize,
    /// Where its last call went. Most go where the one before did.
    pub latest: RefCell<Option<(Address, Route)>>,
}

/// All that decides where a context's call goes.
pub(super) struct Address {
    /// The last one before the call.
    pub marker: Ref,
    pub test_tag: Option<Rc<str>>,
    pub has_user_table: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Route {
    pub test: Option<usize>,
    /// None if the reader may not see the call, or does not want it.
    pub scope: Option<usize>,
}

pub(super) struct Contexts<'a> {
    journal: &'a Journal,
    /// The only account whose calls may be seen, or None for all.
    account: Option<&'a str>,
    resets: &'a [(Ref, Databases)],
    known: HashMap<Ref, Rc<Who>>,
}

impl<'a> Contexts<'a> {
    pub fn new(journal: &'a Journal, account: Option<&'a str>, resets: &'a [(Ref, Databases)]) -> Contexts<'a> {
        Contexts { journal, account, resets, known: HashMap::default() }
    }

    /// Adds its judge to `judges` if that is new.
    #[inline]
    pub fn who(&mut self, context: Ref, run: &Run, judges: &mut Vec<Judge>) -> Result<Rc<Who>, JournalError> {
        match self.known.get(&context) {
            Some(known) => Ok(known.clone()),
            None => self.read(context, run, judges),
        }
    }

    #[cold]
    fn read(&mut self, context: Ref, run: &Run, judges: &mut Vec<Judge>) -> Result<Rc<Who>, JournalError> {
        let found: Context = self.journal.definition(context)?;
        let in_force = run.configs.of(&found.database);
        let judge = judges.iter().position(|judge| Rc::ptr_eq(&judge.in_force, in_force)).unwrap_or_else(|| {
            judges.push(Judge::new(in_force.clone(), run.server.engine));
            judges.len() - 1
        });
        let reset = self.resets.iter().find(|(_, reset)| reset.matches(&found.database));
        let who = Rc::new(Who {
            database: found.database.as_str().into(),
            is_visible: self.account.is_none_or(|account| account == found.account || account == found.role),
            since: reset.map_or(Ref::NONE, |&(place, _)| place),
            judge,
            latest: RefCell::default(),
        });
        self.known.insert(context, who.clone());
        Ok(who)
    }
}
