//! Finds where a MySQL statement names its own database, as Prisma and jOOQ do before every table. That name differs
//! from worker to worker and from run to run, so the fingerprint leaves it out.

use super::Syntax;
use super::render::Item;

/// The items without each `database.`, or None if they have none.
pub(super) fn without_database<'a>(items: &[Item<'a>], database: &str, syntax: &Syntax) -> Option<Vec<Item<'a>>> {
    // On PostgreSQL the name before a table is its schema's.
    if syntax.is_postgres() || database.is_empty() {
        return None;
    }
    let is_dot = |at: usize| matches!(items.get(at), Some(Item::Symbol(b".")));
    let has_its_name = |item: &Item| match item {
        Item::Name { lexeme, .. } => lexeme.unquoted(&syntax.decode(lexeme.text)) == database,
        _ => false,
    };
    let mut places: Vec<_> = (0..items.len()).filter(|&at| has_its_name(&items[at])).collect();
    // In the database `shop`, `shop.id` may be a column of the table `shop`.
    let has_namesake = places.iter().any(|&at| !is_dot(at + 1));
    places.retain(|&at| {
        let is_certain = is_dot(at + 3) || matches!(items[at], Item::Name { is_table: true, .. });
        is_dot(at + 1) && !is_dot(at.wrapping_sub(1)) && (is_certain || !has_namesake)
    });
    let is_left_out = |at: usize| [at, at.wrapping_sub(1)].iter().any(|name| places.binary_search(name).is_ok());
    (!places.is_empty()).then(|| (0..items.len()).filter(|&at| !is_left_out(at)).map(|at| items[at]).collect())
}

#[cfg(test)]
mod tests {
    use crate::capture::tests::{mysql, postgres};
    use crate::capture::{Shape, Source, Syntax, normalise_in};

    fn shape(database: &str, sql: &str, syntax: &Syntax) -> Shape {
        normalise_in(database, sql.as_bytes(), Source::Client, syntax).shape
    }

    #[test]
    fn a_statement_has_one_fingerprint_with_and_without_its_own_database() {
        for (sql, bare) in [
            ("SELECT `shop`.`Post`.`id` FROM `shop`.`Post` LIMIT 1", "SELECT Post.id FROM Post LIMIT 1"),
            ("SELECT shop.a.* FROM shop.a, shop.b JOIN old.c", "SELECT a.* FROM a, b JOIN old.c"),
            ("INSERT INTO shop.a (x) VALUES (shop.f(1))", "INSERT INTO a (x) VALUES (f(1))"),
            ("CALL shop.p(1)", "CALL p(1)"),
            ("SELECT shop.id, shop.shop.name FROM shop.shop", "SELECT shop.id, shop.name FROM shop"),
            ("UPDATE shop.a SET shop.a.shop = 1", "UPDATE a SET a.shop = 1"),
        ] {
            let (own, elsewhere) = (shape("shop", sql, &mysql()), shape("other", sql, &mysql()));
            assert_eq!(own.fingerprint, shape("other", bare, &mysql()).fingerprint, "{sql}");
            assert_eq!(own.written_fingerprint, Some(elsewhere.fingerprint), "{sql}");
            assert_eq!((own.text, own.slots), (elsewhere.text, elsewhere.slots));
        }
    }

    #[test]
    fn a_table_or_schema_that_is_named_like_the_database_stays() {
        for (sql, syntax) in [
            ("SELECT shop.id FROM shop", mysql()),
            ("SELECT shop.id FROM stores AS shop", mysql()),
            ("SELECT old.shop.id FROM old.shop", mysql()),
            ("SELECT shop.a.id FROM shop.a", postgres()),
        ] {
            assert_eq!(shape("shop", sql, &syntax), shape("other", sql, &syntax));
        }
    }
}
