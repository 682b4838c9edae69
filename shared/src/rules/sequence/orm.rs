//! Which ORM wrote a statement, told from its style.

use crate::capture::{Shape, Token, TokenKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Orm {
    ActiveRecord,
    Django,
    EntityFramework,
    Hibernate,
    Prisma,
    Sequelize,
    SqlAlchemy,
    Typeorm,
}

impl Orm {
    /// None where several write alike, as Eloquent and GORM do.
    pub fn of(shape: &Shape) -> Option<Orm> {
        let tokens = shape.tokens();
        let from = tokens.iter().position(|token| token.is("FROM"))?;
        let (list, table) = (tokens.get(1..from)?, &tokens[from + 1..]);
        let quoted = |token: &Token| token.kind == TokenKind::QuotedName;
        let is_labelled = |table: &Token, column: &Token, label: &Token| {
            label.text.strip_prefix(&*table.text).and_then(|rest| rest.strip_prefix('_')) == Some(&column.text)
        };
        Some(match (list, table) {
            (_, [_, alias, ..]) if is_hibernate_alias(alias) => Orm::Hibernate,
            ([table, _, column, word, label, ..], _) if word.is("AS") && is_labelled(table, column, label) => {
                if quoted(table) && quoted(column) { Orm::Typeorm } else { Orm::SqlAlchemy }
            }
            // jOOQ names the schema too, but has no reason to send Prisma's `1 = 1` or `OFFSET 0`.
            (_, [schema, dot, table, ..]) if quoted(schema) && dot.is(".") && quoted(table) => {
                let is_padded = tokens.windows(3).any(|three| {
                    three[0].is("OFFSET") || (is_value(&three[0]) && three[1].is("=") && is_value(&three[2]))
                });
                return is_padded.then_some(Orm::Prisma);
            }
            (_, [table, word, alias, ..]) if quoted(table) && word.is("AS") && alias.text.len() == 1 => {
                Orm::EntityFramework
            }
            (_, [table, word, alias, ..])
                if quoted(table) && word.is("AS") && quoted(alias) && is_model(table, alias) =>
            {
                Orm::Sequelize
            }
            ([own, _, star], [table, ..]) if quoted(own) && star.is("*") && own.text == table.text => Orm::ActiveRecord,
            // Its tables are named `app_model`.
            ([own, dot, column, comma, ..], [table, ..])
                if quoted(own) && dot.is(".") && quoted(column) && comma.is(",") && own.text == table.text =>
            {
                return table.text.contains('_').then_some(Orm::Django);
            }
            _ => return None,
        })
    }
}

fn is_value(token: &Token) -> bool {
    matches!(token.kind, TokenKind::Slot(_))
}

/// `p1_0` since Hibernate 6, and `post0_` before.
fn is_hibernate_alias(alias: &Token) -> bool {
    let Some((name, number)) = alias.text.rsplit_once('_') else { return false };
    alias.kind == TokenKind::Word
        && name.ends_with(|last: char| last.is_ascii_digit())
        && number.bytes().all(|byte| byte.is_ascii_digit())
}

/// Sequelize calls a table by its model's name: `"categories" AS "Category"`.
fn is_model(table: &Token, alias: &Token) -> bool {
    let plain = |token: &Token| token.text.to_lowercase().replace('_', "");
    plain(table).starts_with(plain(alias).trim_end_matches('y'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::shape;

    #[test]
    fn tells_each_orm_by_its_style() {
        for (sql, orm) in [
            (r#"SELECT "users".* FROM "users" WHERE "users"."id" = 1 LIMIT 1"#, Some(Orm::ActiveRecord)),
            (r#"SELECT "auth_user"."id", "auth_user"."name" FROM "auth_user" LIMIT 21"#, Some(Orm::Django)),
            (r#"SELECT u."Id", u."Name" FROM "Users" AS u WHERE u."Id" = 1"#, Some(Orm::EntityFramework)),
            ("select u1_0.id,u1_0.name from users u1_0 where u1_0.id=1", Some(Orm::Hibernate)),
            ("select user0_.id as id1_0_ from users user0_ where user0_.id=1", Some(Orm::Hibernate)),
            (r#"SELECT "public"."User"."id" FROM "public"."User" WHERE (id = 1 AND 1=1)"#, Some(Orm::Prisma)),
            (r#"SELECT "id", "name" FROM "categories" AS "Category" WHERE "Category"."id" = 1"#, Some(Orm::Sequelize)),
            ("SELECT users.id AS users_id FROM users WHERE users.id = 1", Some(Orm::SqlAlchemy)),
            (r#"SELECT "User"."id" AS "User_id" FROM "user" "User" WHERE "User"."id" = 1"#, Some(Orm::Typeorm)),
            (r#"select * from "users" where "users"."id" = 1 limit 1"#, None),
            (r#"select "public"."users"."id" from "public"."users" where "public"."users"."id" = 1"#, None),
            ("SELECT u.id, u.name FROM users AS u WHERE u.id = 1", None),
            ("SELECT 1", None),
        ] {
            assert_eq!(Orm::of(&shape(sql)), orm, "{sql}");
        }
    }
}
