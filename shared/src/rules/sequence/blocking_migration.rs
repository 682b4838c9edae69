//! DDL that stops writes while it reads the whole table.

use foldhash::HashSet;

use crate::capture::Token;
use crate::engine::Engine;
use crate::rules::{Call, CallKind, Check, Problem, Rule, Severity, Sighting, Watcher};
use crate::schema::TableKind;

pub(super) const RULE: Rule = Rule {
    id: "blocking-migration",
    severity: Severity::Info,
    on_by_default: true,
    engines: &[Engine::Postgres],
    summary: "A migration blocks writes while it scans a table",
    explanation: "\
CREATE INDEX blocks writes to its table until the index is built, and so does adding a CHECK or a foreign key while \
every row is checked. On a test database that takes no time; on a large table it is an outage.

It stays quiet for a table that has no rows, or that the same test created.",
    bad: "CREATE INDEX orders_status_idx ON orders (status);",
    good: "CREATE INDEX CONCURRENTLY orders_status_idx ON orders (status);",
    options: &[],
    yields_to: &[],
    check: Check::Sequence(|_| Box::<Migrations>::default()),
};

#[derive(Default)]
struct Migrations {
    /// The names of the tables that this test created.
    created: HashSet<String>,
}

fn has_words(tokens: &[Token], words: [&str; 2]) -> bool {
    tokens.windows(2).any(|pair| pair[0].is(words[0]) && pair[1].is(words[1]))
}

/// The name after the first of a keyword, without its schema.
fn name_after<'a>(tokens: &'a [Token], keyword: &str) -> Option<&'a str> {
    let rest = &tokens[tokens.iter().position(|token| token.is(keyword))? + 1..];
    let is_modifier = |token: &Token| token.is_any(&["IF", "NOT", "EXISTS", "ONLY"]);
    match &rest[rest.iter().position(|token| !is_modifier(token))?..] {
        [_, dot, name, ..] if dot.is(".") => Some(&name.text),
        [name, ..] => Some(&name.text),
        [] => None,
    }
}

/// The actions of an ALTER TABLE.
fn actions(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    let mut depth = 0;
    tokens.split(move |token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0 && token.is(",")
    })
}

/// What kind of constraint an action adds and validates at once.
fn validated_constraint(action: &[Token]) -> Option<&'static str> {
    let added = match &action[action.iter().position(|token| token.is("ADD"))? + 1..] {
        [word, _name, rest @ ..] if word.is("CONSTRAINT") => rest.first()?,
        rest => rest.first()?,
    };
    let kind = [("CHECK", "CHECK"), ("FOREIGN", "foreign key")].into_iter().find(|(word, _)| added.is(word))?.1;
    (!has_words(action, ["NOT", "VALID"])).then_some(kind)
}

/// The table's name, what blocks it, and the fix.
fn blocking(tokens: &[Token]) -> Option<(&str, String, &'static str)> {
    let head = &tokens[..tokens.len().min(4)];
    if has_words(head, ["CREATE", "INDEX"]) || has_words(head, ["UNIQUE", "INDEX"]) {
        // ON ONLY builds nothing: the partitions' indexes are attached later.
        let builds_under_lock = !has_words(head, ["INDEX", "CONCURRENTLY"]) && !has_words(tokens, ["ON", "ONLY"]);
        let fix = "use CREATE INDEX CONCURRENTLY, outside a transaction";
        Some((name_after(tokens, "ON").filter(|_| builds_under_lock)?, "the index is built".into(), fix))
    } else if has_words(head, ["ALTER", "TABLE"]) {
        let kind = actions(tokens).find_map(validated_constraint)?;
        let fix = "add it with NOT VALID, then run ALTER TABLE ... VALIDATE CONSTRAINT in another transaction";
        Some((name_after(tokens, "TABLE")?, format!("every row is checked against the new {kind}"), fix))
    } else {
        None
    }
}

impl Watcher for Migrations {
    fn heeds_plain_reads(&self) -> bool {
        false
    }

    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        if call.kind != CallKind::SchemaChange || call.error.is_some() {
            return;
        }
        let tokens = call.site.statement.shape.tokens();
        if tokens.first().is_some_and(|verb| verb.is("CREATE")) {
            let head = &tokens[..tokens.len().min(9)];
            self.created.extend(name_after(head, "TABLE").or_else(|| name_after(head, "VIEW")).map(str::to_owned));
        }
        if call.rows.is_some_and(|rows| rows > 0)
            && let Some((name, work, fix)) = blocking(&tokens).filter(|(name, ..)| !self.created.contains(*name))
            && let Some(table) =
                call.site.statement.user_tables().find(|it| it.name == name && it.kind == TableKind::Table)
        {
            let problem = Problem::new(Some(table), format!("writes to \"{name}\" wait while {work}"), fix.into());
            found.push(Sighting { problem, site: call.site.clone(), occurrences: 1 });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn finds_indexes_and_validated_constraints() {
        let rule = Player::new(&RULE);
        let found = rule.only("CREATE UNIQUE INDEX IF NOT EXISTS u ON public.\"orders\" (status)");
        assert_eq!(found.problem.detail, r#"writes to "orders" wait while the index is built"#);
        rule.finds(
            "ALTER TABLE orders ADD CONSTRAINT f FOREIGN KEY (customer_id) REFERENCES customers (id)",
            &["info orders"],
        );
        rule.finds("ALTER TABLE orders ADD CHECK (total > 0), ADD CHECK (id > 0) NOT VALID", &["info orders"]);
    }

    #[test]
    fn is_quiet_when_nobody_waits() {
        let rule = Player::new(&RULE);
        rule.is_quiet("CREATE INDEX orders_status_idx ON orders (status) -- rows=0");
        rule.is_quiet(
            "CREATE TABLE IF NOT EXISTS public.orders (status text)
             CREATE INDEX orders_status_idx ON orders (status)",
        );
        rule.is_quiet("ALTER TABLE orders ADD CONSTRAINT c CHECK (total IN (1, 2)) NOT VALID");
        rule.is_quiet("ALTER TABLE orders ADD COLUMN note text");
        rule.is_quiet("ALTER TABLE orders VALIDATE CONSTRAINT c");
    }
}
