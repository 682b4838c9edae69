use super::judge::{Judge, USUAL};
use crate::model::{Block, Source, Wait};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "for-update-without-timeout",
    severity: Severity::Info,
    summary: "A locking read waits for as long as the server lets it.",
    explanation: "\
        Behind one slow transaction, such reads queue up and hold their connections. NOWAIT fails at once, SKIP \
        LOCKED takes other rows, and MariaDB has `WAIT n`. A lock timeout that is set for the session is not \
        seen.",
    bad: "SELECT id FROM orders WHERE id = 1 FOR UPDATE",
    good: "SELECT id FROM orders WHERE id = 1 FOR UPDATE NOWAIT",
    yields_to: &["lock-outside-transaction"],
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let lock = block.lock.as_ref().filter(|lock| lock.wait == Wait::Forever)?;
    let table = judge
        .query
        .sources_of(block)
        .filter(|source| source.locked)
        .find_map(Source::table)
        .or(judge.query.first_table(block))?;
    let timeout = if judge.engine.is_postgres() { "lock_timeout" } else { "innodb_lock_wait_timeout" };
    let detail = format!("a locking read of \"{}\" waits for whoever holds its rows", table.name);
    Some(Problem {
        span: Some(lock.span.clone()),
        ..Problem::new(Some(table), detail, format!("add NOWAIT or SKIP LOCKED, or set a short {timeout}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_any_wait_policy() {
        Case::of(&RULE)
            .ignores(&["SELECT id FROM orders FOR SHARE SKIP LOCKED", "SELECT id FROM orders FOR UPDATE WAIT 1"]);
    }
}
