//! The functions and procedures in the body of one of MariaDB's packages.

use query_audit_shared::capture::{Source, Syntax, normalise, split_statements};

use super::RoutineKind;

pub struct Member {
    pub kind: RoutineKind,
    pub name: String,
    /// As if it were created by itself.
    pub definition: String,
}

/// Each reaches to the start of the next, so the last one has the package's initialisation too.
pub fn members(body: &str, syntax: &Syntax) -> Vec<Member> {
    // The package's head stays with the first member, where it must not pass for one of its statements.
    let (body, mut members) = (body.trim_start_matches("CREATE"), Vec::<Member>::new());
    for piece in split_statements(body.as_bytes(), syntax).into_iter().map(|piece| &body[piece]) {
        let tokens = normalise(piece.as_bytes(), Source::Client, syntax).shape.tokens();
        let head = tokens.windows(3).find(|head| {
            head[0].is_any(&["FUNCTION", "PROCEDURE"])
                && head[1].is_name()
                && head[2].is_any(&["(", "RETURN", "AS", "IS"])
        });
        if let Some([word, name, next]) = head {
            let kind = if word.is("FUNCTION") { RoutineKind::Function } else { RoutineKind::Procedure };
            // A definition's first bracket must be that of its parameters.
            let definition = if next.is("(") { "CREATE " } else { "CREATE () " }.to_owned();
            members.push(Member { kind, name: name.text.to_string(), definition });
        }
        if let Some(member) = members.last_mut() {
            member.definition.extend([piece, ";"]);
        }
    }
    members
}

#[cfg(test)]
mod tests {
    use query_audit_shared::capture::Unreported;
    use query_audit_shared::engine::{Engine, Server};

    use super::*;

    #[test]
    fn each_member_has_its_own_queries() {
        let syntax = Syntax::new(Server { engine: Engine::MariaDb, version: 101_119 });
        let body = "CREATE DEFINER=`a`@`b` PACKAGE BODY `pk` AS
            FUNCTION f RETURN INT AS BEGIN RETURN (SELECT 'PROCEDURE x AS;'); END;
            PROCEDURE p(a INT) IS n INT; BEGIN n := (SELECT a); END; END";
        let shown = |member: Member| (member.name, Unreported::of(&member.definition, &syntax).queries.concat());
        let found: Vec<_> = members(body, &syntax).into_iter().map(shown).collect();
        assert_eq!(found, [("f".into(), "SELECT 'PROCEDURE x AS;'".into()), ("p".into(), "SELECT @a".into())]);
    }
}
