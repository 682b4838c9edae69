//! An index or statistics, and its SQL.

use query_audit_shared::capture::{Syntax, Written, split_statements};
use query_audit_shared::engine::Engine;
use query_audit_shared::problem::quoted;
use xxhash_rust::xxh3::xxh3_64;

use crate::advise::sql::{name_of, nesting};

const MOST_COVERING_KEYS: usize = 8;
/// With a hash after it, a name then fits every engine's limit.
const LONGEST_STEM: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub struct Ddl {
    pub table: String,
    /// The table as SQL, with its schema if it needs that.
    pub target: String,
    pub object: Object,
    pub keys: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    Index {
        name: String,
        is_gin: bool,
    },
    /// PostgreSQL's extended statistics, or MySQL's histograms, which have no name.
    Statistics {
        name: String,
    },
    /// The table's usual statistics, taken anew.
    Analyze,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    sql: String,
    /// None for an expression.
    column: Option<String>,
}

impl Ddl {
    /// The `CREATE INDEX` statements of a text. It may come from a file, so only what was understood is ever sent.
    pub fn indexes_in(text: &str, syntax: &Syntax) -> Vec<Ddl> {
        let statements = split_statements(text.as_bytes(), syntax).into_iter();
        statements.filter_map(|range| Ddl::parse_index(&text[range], syntax)).collect()
    }

    fn parse_index(text: &str, syntax: &Syntax) -> Option<Ddl> {
        let tokens = Written::all(text, syntax);
        let rest = after(&tokens, &["CREATE", "INDEX"])?;
        let (name, rest) = after(rest, &["IF", "NOT", "EXISTS"]).unwrap_or(rest).split_first()?;
        let (schema, table, rest) = match after(rest, &["ON"])? {
            [schema, dot, table, rest @ ..] if dot.is(".") => (Some(schema), table, rest),
            [table, rest @ ..] => (None, table, rest),
            [] => return None,
        };
        let gin = after(rest, &["USING", "gin"]);
        let (close, inside) = after(gin.unwrap_or(rest), &["("])?.split_last()?;
        let (mut depth, mut lowest) = (0, 0);
        let parts = inside.split(|token| {
            depth += nesting(token);
            lowest = lowest.min(depth);
            depth == 0 && token.is(",")
        });
        let part = |tokens: &[Written]| {
            let (first, last) = (tokens.first()?, tokens.last()?);
            let column = first.is_name().then(|| name_of(first, syntax));
            Some(Part { sql: text[first.span.start..last.span.end].to_owned(), column })
        };
        let keys = parts.map(part).collect::<Option<_>>()?;
        let names = || schema.into_iter().chain([table]);
        let is_sound = close.is(")") && (depth, lowest) == (0, 0) && names().chain([name]).all(Written::is_name);
        let target: Vec<_> = names().map(|name| quoted(&name_of(name, syntax), syntax.server.engine)).collect();
        (is_sound && !inside.iter().any(|token| token.is(";"))).then(|| Ddl {
            table: name_of(table, syntax),
            target: target.join("."),
            object: Object::Index { name: name_of(name, syntax), is_gin: gin.is_some() },
            keys,
        })
    }

    /// Its first keys, as far as they are columns.
    pub fn columns(&self) -> Vec<String> {
        self.keys.iter().map_while(|key| key.column.clone()).collect()
    }

    /// This B-tree with these columns too, so that reading them needs no visit to the table. None if they are too many.
    pub fn covering(&self, columns: &[&str], engine: Engine) -> Option<Ddl> {
        let Object::Index { name, is_gin: false } = &self.object else { return None };
        let mut keys = self.keys.clone();
        for column in columns {
            if keys.iter().all(|key| key.column.as_deref() != Some(column)) {
                keys.push(Part { sql: quoted(column, engine), column: Some(column.to_string()) });
            }
        }
        let hash = xxh3_64(format!("{name}{keys:?}").as_bytes()) >> 40;
        let stem = name.trim_end_matches("_idx");
        let name = format!("{}_{hash:06x}_idx", &stem[..stem.floor_char_boundary(LONGEST_STEM)]);
        let is_sensible = keys.len() > self.keys.len() && keys.len() <= MOST_COVERING_KEYS;
        is_sensible.then(|| Ddl { object: Object::Index { name, is_gin: false }, keys, ..self.clone() })
    }

    pub fn index_name(&self) -> Option<&str> {
        if let Object::Index { name, .. } = &self.object { Some(name) } else { None }
    }

    /// Two shapes may be advised the same object, so where the engine allows, making it twice is no error.
    pub fn statements(&self, engine: Engine) -> Vec<String> {
        let keys = self.keys.iter().map(|key| key.sql.as_str()).collect::<Vec<_>>().join(", ");
        let (target, if_new) = (&self.target, if engine == Engine::MySql { "" } else { " IF NOT EXISTS" });
        let analyze = format!("ANALYZE {target}");
        match (&self.object, engine) {
            (Object::Index { name, is_gin }, _) => {
                let (name, method) = (quoted(name, engine), if *is_gin { " USING gin" } else { "" });
                // PostgreSQL learns what an indexed expression holds only from the next ANALYZE.
                let is_on_expression = engine.is_postgres() && self.columns().len() < self.keys.len();
                let statements = [
                    keys.ends_with("gin_trgm_ops").then(|| "CREATE EXTENSION IF NOT EXISTS pg_trgm".into()),
                    Some(format!("CREATE INDEX{if_new} {name} ON {target}{method} ({keys})")),
                    is_on_expression.then_some(analyze),
                ];
                statements.into_iter().flatten().collect()
            }
            (Object::Statistics { name }, Engine::Postgres) => {
                vec![format!("CREATE STATISTICS{if_new} {} ON {keys} FROM {target}", quoted(name, engine)), analyze]
            }
            (Object::Statistics { .. }, Engine::MySql) => {
                vec![format!("ANALYZE TABLE {target} UPDATE HISTOGRAM ON {keys}")]
            }
            (Object::Statistics { .. }, Engine::MariaDb) => {
                vec![format!("ANALYZE TABLE {target} PERSISTENT FOR COLUMNS ({keys}) INDEXES ()")]
            }
            (Object::Analyze, _) => vec![analyze],
        }
    }

    /// The statements of them all, each once, and ANALYZE last.
    pub fn script(all: &[Ddl], engine: Engine) -> Vec<String> {
        let mut script = Vec::new();
        for statement in all.iter().flat_map(|ddl| ddl.statements(engine)) {
            if !script.contains(&statement) {
                script.push(statement);
            }
        }
        script.sort_by_key(|statement| statement.starts_with("ANALYZE"));
        script
    }
}

fn after<'a>(tokens: &'a [Written], words: &[&str]) -> Option<&'a [Written]> {
    let (start, rest) = tokens.split_at_checked(words.len())?;
    start.iter().zip(words).all(|(token, word)| token.is(word)).then_some(rest)
}
