//! Rewrites the statement forms that sqlparser rejects or misreads, and takes modifiers and locking clauses off.

use super::AGAINST;
use super::tokens::{Tokens, is_qualified, made_up, opaque};
use crate::capture::{Token, TokenKind, is_reserved};
use crate::engine::Engine;
use crate::model::{Lock, Wait};

pub(in crate::model) struct LockClause {
    /// The byte where its block's SELECT is.
    pub select: usize,
    /// The names after OF.
    pub of: Vec<String>,
    pub lock: Lock,
}

#[rustfmt::skip]
const MODIFIERS: &[&str] = &[
    "DELAYED", "HIGH_PRIORITY", "IGNORE", "LOW_PRIORITY", "SQL_BIG_RESULT", "SQL_BUFFER_RESULT", "SQL_CACHE",
    "SQL_CALC_FOUND_ROWS", "SQL_NO_CACHE", "SQL_SMALL_RESULT", "STRAIGHT_JOIN",
];
const SEARCH_MODES: &[&str] = &["MODE", "LANGUAGE", "EXPANSION"];
#[rustfmt::skip]
const AFTER_TABLE: &[&str] = &[
    ",", "CROSS", "EXCEPT", "FOR", "GROUP", "HAVING", "INNER", "INTERSECT", "JOIN", "LEFT", "LIMIT", "NATURAL", "ON",
    "ORDER", "RIGHT", "SET", "UNION", "USING", "WHERE",
];
const AFTER_INTO: &[&str] = &["FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "FOR", "LOCK", "UNION"];

/// What the tokens at one depth of brackets are part of.
#[derive(Clone, Copy, Default)]
struct Level {
    /// The byte of the latest SELECT.
    select: Option<usize>,
    in_tables: bool,
    /// sqlparser takes no comma between these tables.
    joins_by_comma: bool,
    /// Its brackets were taken off.
    bare: bool,
}

struct Mender<'a> {
    tokens: &'a [Token],
    postgres: bool,
    mended: Vec<Token>,
    locks: Vec<LockClause>,
    level: Level,
    outer: Vec<Level>,
    /// Where to close a bracket that the text does not have.
    unclosed_until: Option<usize>,
}

pub(super) fn mend(tokens: &[Token], engine: Engine) -> (Vec<Token>, Vec<LockClause>) {
    mend_all_but(is_plain, tokens, engine)
}

fn mend_all_but(
    is_plain: impl Fn(&[Token], usize) -> bool,
    tokens: &[Token],
    engine: Engine,
) -> (Vec<Token>, Vec<LockClause>) {
    let (postgres, level) = (engine.is_postgres(), Level::default());
    let mut mender = Mender {
        tokens,
        postgres,
        mended: Vec::with_capacity(tokens.len()),
        locks: Vec::new(),
        level,
        outer: Vec::new(),
        unclosed_until: None,
    };
    let mut at = 0;
    while at < tokens.len() {
        at = if is_plain(tokens, at) { mender.copy(at) } else { mender.rewrite(at).unwrap_or_else(|| mender.keep(at)) };
    }
    (mender.mended, mender.locks)
}

/// A name, a value or the dot before a name, as most tokens are. No form that needs mending starts with one.
fn is_plain(tokens: &[Token], at: usize) -> bool {
    match tokens[at].kind {
        TokenKind::Word => is_qualified(tokens, at),
        TokenKind::Symbol => tokens[at].is(".") && !tokens.has(at + 1, &["*"]),
        TokenKind::QuotedName | TokenKind::Variable | TokenKind::Number | TokenKind::Slot(_) => true,
    }
}

impl Mender<'_> {
    #[inline(always)]
    fn follows(&self, texts: &[&str]) -> bool {
        self.mended.has(self.mended.len().wrapping_sub(1), texts)
    }

    fn follows_operand(&self) -> bool {
        self.mended.last().is_some_and(|last| match last.kind {
            TokenKind::Word => !is_reserved(&last.text) || last.is("END"),
            TokenKind::Symbol => last.is(")") || last.is("]"),
            _ => true,
        })
    }

    /// sqlparser allows ANY and ALL after a plain comparison only.
    fn follows_unusual_operator(&self) -> bool {
        self.mended.last().is_some_and(|last| last.kind == TokenKind::Symbol)
            && !self.follows(&["=", "<>", "<", "<=", ">", ">="])
    }

    fn put(&mut self, text: &str, at: usize, next: usize) -> Option<usize> {
        self.mended.extend(made_up(text, &self.tokens[at]));
        Some(next)
    }

    fn keep(&mut self, at: usize) -> usize {
        let tokens = self.tokens;
        let is = |texts: &[&str]| tokens.has(at, texts);
        if is(&["("]) {
            let is_hint = tokens.has(at.wrapping_sub(2), &["FOR"]);
            let starts_table =
                self.level.in_tables && !is_hint && self.follows(&["FROM", "JOIN", "UPDATE", "APPLY", ",", "("]);
            let in_tables = starts_table && !tokens.has(at + 1, &["SELECT", "WITH", "VALUES", "TABLE"]);
            let bare = in_tables && self.holds_one_table(at);
            let inner = Level { select: None, in_tables, joins_by_comma: in_tables, bare };
            self.outer.push(std::mem::replace(&mut self.level, inner));
            if bare {
                return at + 1;
            }
        } else if is(&[")"]) {
            let inner = std::mem::replace(&mut self.level, self.outer.pop().unwrap_or_default());
            // In `(SELECT ...) FOR UPDATE` the clause belongs to the query in brackets.
            self.level.select = self.level.select.or(inner.select);
            if inner.bare {
                return at + 1;
            }
        } else if is(&["SELECT"]) {
            self.level = Level { select: Some(tokens[at].span.start), bare: self.level.bare, ..Level::default() };
        } else if is(&["FROM"]) && !self.follows(&["DISTINCT"]) {
            self.level.in_tables = self.level.select.is_some() || self.outer.is_empty();
        } else if is(&["UPDATE"]) && !self.postgres && !self.follows(&["KEY"]) {
            (self.level.in_tables, self.level.joins_by_comma) = (true, true);
        } else if is(&["SET", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "WINDOW", "RETURNING", "UNION"]) {
            (self.level.in_tables, self.level.joins_by_comma) = (false, false);
        }
        self.copy(at)
    }

    fn copy(&mut self, at: usize) -> usize {
        self.mended.push(self.tokens[at].clone());
        at + 1
    }

    fn holds_one_table(&self, opener: usize) -> bool {
        let end = self.tokens.until(opener + 1, &[",", "JOIN", "STRAIGHT_JOIN"]);
        self.tokens.has(end, &[")"]) && !self.tokens.has(opener + 1, &["("])
    }

    /// Returns where to go on, if the tokens at `at` need mending.
    fn rewrite(&mut self, at: usize) -> Option<usize> {
        let tokens = self.tokens;
        let is = |offset: usize, texts: &[&str]| tokens.has(at + offset, texts);
        let in_select = self.level.select.is_some();
        if is(0, &["FOR", "LOCK"])
            && let Some(next) = self.locking_clause(at)
        {
            Some(next)
        } else if is(0, &[","]) && self.level.joins_by_comma {
            // Neither server has this join, so the model knows it for a comma.
            self.put("CROSS APPLY", at, at + 1)
        } else if is(0, &["TABLE"]) && (at == 0 || self.follows(&["(", ")", "UNION", "ALL", "EXCEPT", "INTERSECT"])) {
            self.level.select = Some(tokens[at].span.start);
            self.put("SELECT * FROM", at, at + 1)
        } else if is(0, &["INTO"]) && in_select && !self.follows(&["INSERT", "REPLACE", "MERGE"]) {
            Some(tokens.until(at, AFTER_INTO))
        } else if is(0, &["CURRENT"]) && is(1, &["OF"]) && at + 2 < tokens.len() {
            self.mended.push(opaque(tokens[at].span.start..tokens[at + 2].span.end));
            Some(at + 3)
        } else if self.postgres {
            self.rewrite_postgres(at)
        } else {
            self.rewrite_mysql(at)
        }
    }

    fn rewrite_postgres(&mut self, at: usize) -> Option<usize> {
        let tokens = self.tokens;
        let is = |offset: usize, texts: &[&str]| tokens.has(at + offset, texts);
        let searches = is(0, &["SEARCH"]) && is(1, &["DEPTH", "BREADTH"]);
        let cycles = is(0, &["CYCLE"]) && is(2, &[",", "SET"]) && tokens.has(tokens.until(at, &["USING"]), &["USING"]);
        if self.follows(&[")"]) && (searches || cycles) {
            Some(tokens.until(at, if searches { &["SET"] } else { &["USING"] }) + 2)
        } else if is(0, &["ROWS"]) && is(1, &["FROM"]) && self.level.in_tables {
            self.put("rows_from", at, at + 2)
        } else if is(0, &["ALL", "DISTINCT", "SYMMETRIC", "ASYMMETRIC"]) && self.follows(&["BY", "BETWEEN"]) {
            Some(at + 1)
        } else if is(0, &["INSERT"]) && is(1, &["DEFAULT"]) && self.follows(&["THEN"]) {
            self.put("INSERT VALUES ( DEFAULT )", at, at + 3)
        } else if is(0, &["("]) && is(1, &[")"]) && self.follows(&["BY"]) {
            // It makes one group, even of no rows, and would be read as no GROUP BY at all.
            self.put("GROUPING SETS ( ( ) )", at, at + 2)
        } else if is(0, &["."]) && is(1, &["*"]) && is(2, &["::"]) {
            // How a view's definition has a whole row. At the start of an output, sqlparser stops after the star.
            let row = self.mended.pop()?;
            self.mended.extend(made_up("(", &row).chain([row.clone()]).chain(tokens[at..at + 2].iter().cloned()));
            self.put(")", at + 1, at + 2)
        } else if is(0, &["VARIADIC"]) && self.follows(&["(", ","]) {
            Some(at + 1)
        } else if is(0, &["OVERRIDING"]) && is(2, &["VALUE"]) {
            Some(at + 3)
        } else if is(0, &["USING"])
            && let Some(end) = self.end_of_merged_join(at)
        {
            self.unclosed_until = Some(end);
            self.put("USING (", at, at + 1)
        } else if self.unclosed_until.take_if(|end| *end == at).is_some() {
            self.put(")", at, at)
        } else if is(0, &["ISNULL"]) && self.follows_operand() {
            self.put("IS NULL", at, at + 1)
        } else if is(0, &["ANY", "SOME", "ALL"]) && is(1, &["("]) && self.follows_unusual_operator() {
            self.put("quantified", at, at + 1)
        } else {
            None
        }
    }

    /// sqlparser takes a join as MERGE's source only in brackets. It ends at the last ON before WHEN.
    fn end_of_merged_join(&self, using: usize) -> Option<usize> {
        let tokens = self.tokens;
        let follows_target = tokens[using.saturating_sub(8)..using].iter().any(|token| token.is("MERGE"));
        let when = Some(using)
            .filter(|_| follows_target && self.unclosed_until.is_none())
            .map(|at| tokens.until(at, &["WHEN"]))?;
        let ons =
            std::iter::successors(Some(using), |&on| Some(tokens.until(on + 1, &["ON"])).filter(|&next| next < when));
        ons.last().filter(|&last| tokens.until(using, &["JOIN"]) < last)
    }

    fn rewrite_mysql(&mut self, at: usize) -> Option<usize> {
        let tokens = self.tokens;
        let is = |offset: usize, texts: &[&str]| tokens.has(at + offset, texts);
        let starts_statement = self.follows(&["SELECT", "DISTINCT", "ALL", "INSERT", "REPLACE", "UPDATE", "DELETE"]);
        let sets_variable = self.mended.last().is_some_and(|last| last.kind == TokenKind::Variable);
        let lists_targets = tokens.has(0, &["DELETE"]) && self.outer.is_empty();
        if (is(0, MODIFIERS) && starts_statement) || (is(0, &["QUICK"]) && self.follows(&["DELETE"])) {
            Some(at + 1)
        } else if is(0, &["DISTINCTROW"]) {
            self.put("DISTINCT", at, at + 1)
        } else if is(0, &[":="]) && !sets_variable {
            self.put("=", at, at + 1)
        } else if is(0, &["."]) && is(1, &["*"]) && lists_targets {
            Some(at + 2)
        } else if is(0, &["DIV"]) || (is(0, &["MOD"]) && self.follows_operand()) {
            self.put("%", at, at + 1)
        } else if is(0, &["PARTITION"]) && is(1, &["("]) {
            Some(tokens.after(at + 1))
        } else if is(0, &["{"]) && is(1, &["OJ"]) {
            Some(at + 2)
        } else if is(0, &["}"]) && self.level.in_tables {
            Some(at + 1)
        } else if is(0, &["FOR"]) && is(1, &["SYSTEM_TIME", "PORTION"]) {
            Some(self.after_period(at + 2))
        } else if is(0, &["SOUNDS"]) && is(1, &["LIKE"]) {
            self.put("<sounds-like>", at, at + 2)
        } else if is(0, &["AGAINST"]) && self.follows(&[")"]) {
            self.put(AGAINST, at, at + 1)
        } else if is(0, &["IN", "WITH"]) && is(1, &["BOOLEAN", "NATURAL", "QUERY"]) && is(2, SEARCH_MODES) {
            Some(tokens.until(at, &[]))
        } else {
            None
        }
    }

    /// Where MariaDB's period of a table ends: at the table's alias, or at what follows the table.
    fn after_period(&self, start: usize) -> usize {
        let tokens = self.tokens;
        let last_bound = if tokens.has(start, &["BETWEEN"]) { tokens.until(start, &["AND"]) } else { start };
        let end = tokens.until(last_bound, AFTER_TABLE);
        let is_name = tokens[end - 1].is_name() && end - 1 > start;
        let follows_value =
            matches!(tokens[end - 2].kind, TokenKind::Slot(_)) || tokens.has(end - 2, &[")", "AS", "ALL"]);
        end - usize::from(is_name && follows_value)
    }

    fn locking_clause(&mut self, start: usize) -> Option<usize> {
        let tokens = self.tokens;
        let spells = |at: usize, words: &str| words.split(' ').zip(at..).all(|(word, at)| tokens.has(at, &[word]));
        let forms = ["FOR UPDATE", "FOR NO KEY UPDATE", "FOR SHARE", "FOR KEY SHARE", "LOCK IN SHARE MODE"];
        let form = forms.into_iter().find(|form| spells(start, form))?;
        let (mut at, mut of) = (start + form.split(' ').count(), Vec::new());
        while tokens.has(at, if of.is_empty() { &["OF"] } else { &[","] }) {
            at += 2;
            while tokens.has(at, &["."]) {
                at += 2;
            }
            of.push(tokens.get(at - 1)?.text.to_string());
        }
        let policies = [("NOWAIT", Wait::NoWait, 1), ("SKIP LOCKED", Wait::SkipLocked, 2), ("WAIT", Wait::Timeout, 2)];
        let (_, wait, length) =
            policies.into_iter().find(|policy| spells(at, policy.0)).unwrap_or(("", Wait::Forever, 0));
        let span = tokens[start].span.start..tokens.get(at + length - 1)?.span.end;
        let lock = Lock { exclusive: form.ends_with("UPDATE"), wait, span };
        self.locks.push(LockClause { select: self.level.select?, of, lock });
        Some(at + length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::Shop;

    #[test]
    fn no_plain_token_needs_mending() {
        let corpora = [
            (Engine::Postgres, include_str!("../tests/postgres.sql")),
            (Engine::MySql, include_str!("../tests/mysql.sql")),
        ];
        for (engine, corpus) in corpora {
            let shop = Shop::new(engine);
            for sql in corpus.lines() {
                let tokens = shop.statement(&sql.replace("{filter}", "status = 1")).0.shape.tokens();
                assert_eq!(mend(&tokens, engine).0, mend_all_but(is_qualified, &tokens, engine).0, "{sql}");
            }
        }
    }
}
