//! The rules that users write in `[[custom]]`.

use crate::capture::TokenKind;
use crate::config::CustomRule;
use crate::rules::Problem;
use crate::statement::Statement;

pub(super) fn check(rule: &CustomRule, statement: &Statement) -> Option<Problem> {
    let shape = &statement.shape;
    if rule.pattern.as_ref().is_some_and(|pattern| !pattern.is_match(&shape.text))
        || rule.operation.is_some_and(|operation| operation != shape.operation)
    {
        return None;
    }
    let tokens = shape.tokens();
    let names = |name: &str| {
        tokens.iter().any(|token| {
            matches!(token.kind, TokenKind::Word | TokenKind::QuotedName) && token.text.eq_ignore_ascii_case(name)
        })
    };
    let mut tables =
        statement.user_tables().filter(|table| rule.table.as_ref().is_none_or(|glob| glob.matches_table(table)));
    tables.find_map(|table| {
        let column = match &rule.column {
            Some(glob) => Some(
                table.columns.iter().find(|column| glob.matches(&column.name) && names(&column.name))?.name.clone(),
            ),
            None => None,
        };
        Some(Problem {
            column,
            ..Problem::new(Some(table), rule.message.clone(), rule.fix.clone().unwrap_or_else(|| rule.message.clone()))
        })
    })
}
