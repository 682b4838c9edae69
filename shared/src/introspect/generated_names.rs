//! MySQL and MariaDB name a column that has no alias after its own text, values and all. The journal must not get those.

use std::collections::HashSet;

use crate::capture::{Lexeme, LexemeKind, Slot, SlotKind, Source, Syntax, lex, normalise};

/// A name such as `concat(a, 'b')`, normalised. Any other stays, also one with a lone quote.
pub fn column_name(name: String, syntax: &Syntax) -> String {
    let shape = name.contains(['\'', '"']).then(|| normalise(name.as_bytes(), Source::Client, syntax).shape);
    let has_string = |slots: &[Slot]| slots.iter().any(|slot| slot.kind == SlotKind::String);
    shape.filter(|shape| !shape.truncated && has_string(&shape.slots)).map_or(name, |shape| shape.text)
}

/// A view's query as the server wrote it, with a number for each alias that it never refers to.
/// Its outputs count by position.
pub fn view_query(text: &str, syntax: &Syntax) -> String {
    let lexemes = lex(text.as_bytes(), syntax);
    let names = || lexemes.windows(2).filter(|pair| pair[1].kind == LexemeKind::QuotedName);
    let folded = |name: &Lexeme| name.name(syntax).to_lowercase();
    let used: HashSet<_> = names().filter(|pair| !pair[0].is("AS")).map(|pair| folded(&pair[1])).collect();
    let (mut query, mut copied) = (String::new(), 0);
    for (number, name) in names().map(|pair| &pair[1]).enumerate() {
        // With no alias at all, `a.id AS unused` would hide another output that is called `id`.
        let kept = used.contains(&folded(name)).then(|| column_name(name.name(syntax), syntax));
        query += &text[copied..name.start];
        query += &format!("`{}`", kept.unwrap_or_else(|| format!("?{number}")).replace('`', "``"));
        copied = name.start + name.text.len();
    }
    query + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::tests::mysql;

    #[test]
    fn only_names_with_a_whole_string_change() {
        assert_eq!(column_name("concat(a,\"b\")".into(), &mysql()), "concat(a, ?)");
        for name in ["Owner's name", "2019", "Size 5\""] {
            assert_eq!(column_name(name.into(), &mysql()), name);
        }
    }

    #[test]
    fn a_view_keeps_only_the_aliases_that_it_uses() {
        let query = "select `x`.`f('é')` AS `f('é')`,1 AS `N` from (select f('é') AS `f('é')`) `x` \
            union select 'b' AS `b`,2 AS `2` order by `n`";
        let wanted = "select `x`.`f(?)` AS `f(?)`,1 AS `N` from (select f('é') AS `f(?)`) `x` \
            union select 'b' AS `?6`,2 AS `?7` order by `n`";
        assert_eq!(view_query(query, &mysql()), wanted);
    }
}
