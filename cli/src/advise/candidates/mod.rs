//! What might make a statement faster. Nothing here is trusted to: the trial decides.

mod ddl;
mod hints;
mod indexes;
mod keys;
mod settings;

use std::collections::BTreeMap;

use query_audit_shared::capture::{Syntax, Written};
use query_audit_shared::engine::Engine;

pub use self::ddl::{Ddl, Object};
use self::hints::Hint;
pub use self::indexes::for_tables;
use super::case::Case;
use super::plan::Plan;
use super::server::Settings;
use super::sql::{literal, nesting, spliced};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Candidate {
    pub settings: Settings,
    pub hints: Vec<Hint>,
    pub ddl: Vec<Ddl>,
}

/// Those that need no DDL.
pub fn for_planner(case: &Case, plan: &Plan, current: &Settings) -> Vec<Candidate> {
    let hinted = hints::for_statement(&case.statement, plan).into_iter();
    let hinted = hinted.map(|hint| Candidate { hints: vec![hint], ..Candidate::default() });
    hinted.chain(settings::for_statement(case, plan, current).into_iter().map(Candidate::of_settings)).collect()
}

impl Candidate {
    pub fn of_settings(settings: Settings) -> Candidate {
        Candidate { settings, ..Candidate::default() }
    }

    pub fn without_jit() -> Candidate {
        Candidate::of_settings(settings::no_jit())
    }

    pub fn of_ddl(ddl: Vec<Ddl>) -> Candidate {
        Candidate { ddl, ..Candidate::default() }
    }

    /// Both at once. Where they set the same thing, `other` wins.
    pub fn and(&self, other: &Candidate) -> Candidate {
        let mut both = self.clone();
        both.settings.extend(other.settings.clone());
        both.hints.extend(other.hints.iter().filter(|hint| !self.hints.contains(hint)).cloned());
        both.ddl.extend(other.ddl.iter().filter(|ddl| !self.ddl.contains(ddl)).cloned());
        both
    }

    pub fn is_part_of(&self, whole: &Candidate) -> bool {
        self != whole && whole.and(self) == *whole
    }

    /// The bytes that its settings allow a statement.
    pub fn memory(&self) -> u64 {
        self.settings.iter().filter_map(|(name, value)| settings::bytes(name, value)).sum()
    }

    pub fn label(&self, engine: Engine) -> String {
        let settings = self.settings.iter().map(|(name, value)| format!("{name} = {value}"));
        let hints = self.hints.iter().map(|hint| hint.label.clone());
        Ddl::script(&self.ddl, engine).into_iter().chain(settings).chain(hints).collect::<Vec<_>>().join("; ")
    }

    /// The text to send, after `verb`, which is empty or an EXPLAIN. None if a hint has no place in it.
    pub fn apply(&self, verb: &str, text: &str, syntax: &Syntax) -> Option<String> {
        let engine = syntax.server.engine;
        if engine.is_postgres() {
            return Some(format!("{verb}{text}"));
        }
        let tokens = Written::all(text, syntax);
        let mut after = BTreeMap::<usize, Vec<String>>::new();
        for hint in &self.hints {
            after.entry(hint.after.find(&tokens)?).or_default().push(hint.text.clone());
        }
        let settings = self.settings.iter().map(|(name, value)| match value.parse::<u64>() {
            Ok(number) => format!("{name} = {number}"),
            Err(_) => format!("{name} = {}", literal(value, syntax)),
        });
        let settings: Vec<_> = settings.collect();
        let mut prefix = String::new();
        if engine == Engine::MariaDb && !settings.is_empty() {
            prefix = format!("SET STATEMENT {} FOR ", settings.join(", "));
        } else if !settings.is_empty() {
            let hints = settings.iter().map(|setting| format!("SET_VAR({setting})"));
            after.entry(outermost_select(&tokens)?).or_default().extend(hints);
        }
        let edits = after.into_iter().map(|(place, hints)| {
            let (end, hints) = (tokens[place].span.end, hints.join(" "));
            // MySQL reads only the first comment of hints, so ours join the statement's own.
            let own = text[end..].trim_start().strip_prefix("/*+").map(|rest| text.len() - rest.len());
            match (engine, own) {
                (Engine::MariaDb, _) => (end..end, format!(" {hints}")),
                (_, Some(inside)) => (inside..inside, format!(" {hints}")),
                (_, None) => (end..end, format!(" /*+ {hints} */")),
            }
        });
        Some(format!("{prefix}{verb}{}", spliced(text, edits.collect())))
    }
}

fn outermost_select(tokens: &[Written]) -> Option<usize> {
    let mut depth = 0;
    let selects = tokens.iter().enumerate().filter_map(|(place, token)| {
        depth += nesting(token);
        token.is("SELECT").then_some((depth, place))
    });
    selects.min().map(|(_, place)| place)
}

#[cfg(test)]
mod tests;
