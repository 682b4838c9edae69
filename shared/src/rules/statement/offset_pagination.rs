use super::judge::{Judge, USUAL};
use crate::model::Block;
use crate::rules::{Problem, Rule, RuleOption, Severity};

pub(super) const RULE: Rule = Rule {
    id: "offset-pagination",
    severity: Severity::Warning,
    summary: "A large OFFSET reads and throws away every row before the page.",
    explanation: "\
        Each page is slower than the one before. Remember the last row's sort key and start after it, which an \
        index finds at once. The offset is seen whether it is bound or not.",
    bad: "SELECT id FROM orders ORDER BY id LIMIT 20 OFFSET 5000",
    good: "SELECT id FROM orders WHERE id > 5000 ORDER BY id LIMIT 20",
    options: &[RuleOption { name: "threshold", default: 1000.0, meaning: "The smallest OFFSET that it reports." }],
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let offset =
        block.offset_count(judge.values).filter(|&offset| offset > 0 && offset >= judge.options.threshold())?;
    let detail = format!("OFFSET reads and throws away {offset} rows of {}", judge.block_name(block));
    let fix = match block.order_by.first() {
        Some(key) => format!(
            "start after the previous page's last row: WHERE {} {} its value",
            judge.text(&key.expr),
            if key.descending { '<' } else { '>' }
        ),
        None => "order by a unique key, and start after the previous page's last row".into(),
    };
    Some(judge.pointing(block.offset.as_ref()?, judge.in_block(block, detail, fix)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_an_offset_in_any_form() {
        Case::of(&RULE).finds(&["SELECT d.id FROM (SELECT id FROM orders ORDER BY id LIMIT 5 OFFSET 1000) d"]);
        Case::of(&RULE)
            .on_innodb()
            .binding(&[crate::capture::ValueKey::default().integer(1000)])
            .finds(&["SELECT id FROM orders LIMIT ?, 20"]);
    }

    #[test]
    fn ignores_a_small_offset() {
        Case::of(&RULE).ignores(&["SELECT id FROM orders ORDER BY id LIMIT 2000 OFFSET 999"]);
    }
}
