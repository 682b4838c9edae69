//! What a loop's finding says.

use compact_str::format_compact;

use super::key::Relation;
use super::link::{Link, Want};
use super::recent::Parent;
use super::repeats::Repeats;
use crate::rules::sequence::footprint::Read;
use crate::rules::sequence::orm::Orm;
use crate::rules::{Problem, Severity, Site};

pub fn with_parent(site: &Site, read: &Read, repeats: &Repeats, want: &Want, parent: &Parent, link: &Link) -> Problem {
    let (table, calls, rows_of) = (&read.subject.name, repeats.calls, &link.supplier.name);
    let turns = match parent.rows.get() {
        Some(rows) if rows == calls => "once for each row".into(),
        Some(rows) => format_compact!("in a loop over {rows} rows"),
        None => "in a loop over the rows".into(),
    };
    let values = match repeats.keys.count() {
        1 => format_args!("always with the same value"),
        _ => format_args!("with {} different values", repeats.keys),
    };
    let orm = site.orm().or_else(|| parent.site.orm());
    let column = &want.key.column;

    let fix = match (link.relation, orm) {
        _ if read.is_summary => {
            let advice = in_orm(orm.and_then(summary));
            format!("ask once for all rows: one SELECT ... WHERE {column} IN (...) GROUP BY {column}{advice}")
        }
        (Relation::SameRow, _) if want.is_on_subject => {
            format!("load all the columns in the first query{}", in_orm(orm.and_then(same_row)))
        }
        (Relation::ToOne, Some(orm)) => format!("load them together: {}", to_one(orm)),
        (Relation::ToMany | Relation::SameRow, Some(orm)) => format!("load them together: {}", to_many(orm)),
        _ => format!("load them together: JOIN {table}, or one SELECT ... WHERE {column} IN (...)"),
    };
    let detail = format!("\"{table}\" was read {calls} times, {turns} of \"{rows_of}\", {values}");
    Problem { parent: Some(parent.site.statement.shape.text.clone()), ..problem(read, want, detail, fix) }
}

pub fn without_parent(site: &Site, read: &Read, repeats: &Repeats, want: &Want) -> Problem {
    let (table, column) = (&read.subject.name, &want.key.column);
    let detail = format!(
        "\"{table}\" was read {} times, one key at a time, with {} different values",
        repeats.calls, repeats.keys
    );
    let by_list = in_orm(site.orm().map(by_list));
    let fix = format!("load them together: one SELECT ... WHERE {column} IN (...){by_list}");
    Problem { severity: Some(Severity::Warning), ..problem(read, want, detail, fix) }
}

fn problem(read: &Read, want: &Want, detail: String, fix: String) -> Problem {
    let column = want.is_on_subject.then(|| want.key.column.clone());
    Problem { column, ..Problem::new(Some(&read.subject), detail, fix) }
}

fn in_orm(advice: Option<&str>) -> String {
    advice.map(|advice| format!("; {advice}")).unwrap_or_default()
}

fn to_one(orm: Orm) -> &'static str {
    match orm {
        Orm::Django => "add select_related(...) to the first query",
        Orm::SqlAlchemy => "add options(joinedload(...)) or options(selectinload(...)) to the first query",
        _ => to_many(orm),
    }
}

fn to_many(orm: Orm) -> &'static str {
    match orm {
        Orm::ActiveRecord => "add includes(...) to the first query",
        Orm::Django => "add prefetch_related(...) to the first query",
        Orm::EntityFramework => "add Include(...) to the first query",
        Orm::Hibernate => "add JOIN FETCH or an entity graph to the first query, or @BatchSize to the mapping",
        Orm::Prisma => "add include: { ... } to the first query",
        Orm::Sequelize => "add include: [...] to the first query",
        Orm::SqlAlchemy => "add options(selectinload(...)) to the first query",
        Orm::Typeorm => "add relations: { ... } or leftJoinAndSelect(...) to the first query",
    }
}

fn same_row(orm: Orm) -> Option<&'static str> {
    match orm {
        Orm::Django => Some("check its only(...) or defer(...)"),
        Orm::SqlAlchemy => Some("use undefer(...), or expire_on_commit=False if a commit came between"),
        _ => None,
    }
}

fn summary(orm: Orm) -> Option<&'static str> {
    match orm {
        Orm::ActiveRecord => Some("use group(...).count, a counter cache, or includes(...) with size"),
        Orm::Django => Some("add annotate(...) to the first query"),
        Orm::Prisma => Some("add include: { _count: ... } to the first query"),
        _ => None,
    }
}

fn by_list(orm: Orm) -> &'static str {
    match orm {
        Orm::ActiveRecord | Orm::Sequelize => "give where an array",
        Orm::Django => "use in_bulk(...) or an __in filter",
        Orm::EntityFramework => "filter with Contains(...)",
        Orm::Hibernate => "use findAllById(...), byMultipleIds(...) or an IN query",
        Orm::Prisma => "use findMany with { in: [...] }",
        Orm::SqlAlchemy => "filter with in_(...)",
        Orm::Typeorm => "filter with In([...])",
    }
}
