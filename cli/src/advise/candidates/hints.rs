//! MySQL's optimizer hints. MariaDB 10.11 takes those for comments, so it gets the older keywords.

use query_audit_shared::capture::{Syntax, Written};
use query_audit_shared::engine::Engine;
use query_audit_shared::model::{Block, Query, Role, Source};
use query_audit_shared::problem::quoted;
use query_audit_shared::statement::Statement;

use crate::advise::plan::Plan;
use crate::advise::sql::{Anchor, nesting};

#[derive(Clone, Debug, PartialEq)]
pub struct Hint {
    pub after: Anchor,
    pub text: String,
    pub label: String,
}

pub fn for_statement(statement: &Statement, plan: &Plan) -> Vec<Hint> {
    let engine = statement.shape.server.engine;
    let Some(query) = statement.query.as_ref().ok().filter(|_| !engine.is_postgres()) else { return Vec::new() };
    let tokens = Written::all(&statement.shape.text, &Syntax::new(statement.shape.server));
    let mut hinter = Hinter { engine, query, tokens, plan, hints: Vec::new() };
    for block in &query.blocks {
        hinter.add_block(block);
    }
    // A name could end the comment that a hint stands in.
    hinter.hints.retain(|hint| !hint.text.contains("*/"));
    hinter.hints
}

struct Hinter<'a> {
    engine: Engine,
    query: &'a Query,
    tokens: Vec<Written>,
    plan: &'a Plan,
    hints: Vec<Hint>,
}

impl Hinter<'_> {
    fn add_block(&mut self, block: &Block) -> Option<()> {
        let sources: Vec<_> = self.query.sources_of(block).collect();
        let select = self.select_before(sources.first()?)?;
        let is_join = sources.len() > 1;
        let mut texts = Vec::new();
        if self.engine == Engine::MariaDb {
            texts.extend(is_join.then(|| "STRAIGHT_JOIN".to_owned()));
        } else {
            for source in &sources {
                let alias = quoted(&source.alias, self.engine);
                texts.extend(is_join.then(|| format!("JOIN_PREFIX({alias})")));
                texts.extend(source.base_table().is_none().then(|| format!("NO_MERGE({alias})")));
            }
            texts.extend(matches!(block.role, Role::In | Role::Exists).then(|| "NO_SEMIJOIN()".to_owned()));
            texts.extend(is_join.then(|| "NO_BNL()".to_owned()));
        }
        for text in texts {
            self.add(select, text.clone(), text);
        }
        for source in sources {
            self.add_indexes(select, source);
        }
        Some(())
    }

    /// Forbids each index that the plan uses, and forces each other one that starts with a column of the statement.
    fn add_indexes(&mut self, select: usize, source: &Source) -> Option<()> {
        let (table, alias) = (source.base_table()?, quoted(&source.alias, self.engine));
        let mentioned = self.query.blocks.iter().flat_map(Block::expressions).flat_map(|expr| expr.columns());
        let mentioned: Vec<_> = mentioned
            .filter(|column| column.source == source.id)
            .map(|column| self.query.column_name(column))
            .collect();
        for index in &table.indexes {
            let steps = || self.plan.reading(&source.alias);
            let is_used = steps().any(|step| step.index.as_ref() == Some(&index.name));
            let may_serve = steps().any(|step| step.possible_indexes.contains(&index.name))
                || index.keys[0].column.as_deref().is_some_and(|first| mentioned.contains(&first));
            let name = if index.name == "PRIMARY" { index.name.clone() } else { quoted(&index.name, self.engine) };
            if self.engine == Engine::MariaDb && may_serve | is_used {
                let text = format!("{} INDEX ({name})", if is_used { "IGNORE" } else { "FORCE" });
                self.add(self.end_of(source)?, format!("{alias} {text}"), text);
            } else if may_serve | is_used {
                let text = format!("{}({alias} {name})", if is_used { "NO_INDEX" } else { "INDEX" });
                self.add(select, text.clone(), text);
            }
        }
        Some(())
    }

    fn add(&mut self, after: usize, label: String, text: String) {
        self.hints.push(Hint { after: Anchor::new(&self.tokens, after), text, label });
    }

    /// The SELECT of the block that a source is in.
    fn select_before(&self, source: &Source) -> Option<usize> {
        let mut depth = 0;
        self.tokens.iter().take_while(|token| token.span.end <= source.span.start).collect::<Vec<_>>().iter().rposition(
            |token| {
                depth = (depth - nesting(token)).max(0);
                depth == 0 && token.is("SELECT")
            },
        )
    }

    /// A table's alias, or else its name.
    fn end_of(&self, source: &Source) -> Option<usize> {
        let name = self.tokens.iter().position(|token| token.span.end == source.span.end)?;
        let alias = name + 1 + usize::from(self.tokens.get(name + 1).is_some_and(|token| token.is("AS")));
        Some(if self.tokens.get(alias).is_some_and(|token| token.text == source.alias) { alias } else { name })
    }
}
