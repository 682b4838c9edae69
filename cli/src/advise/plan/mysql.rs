//! Reads the table that MySQL's and MariaDB's EXPLAIN gives, and the tree of MySQL's EXPLAIN ANALYZE.

use anyhow::{Result, bail};
use query_audit_shared::engine::Engine;

use super::{Habit, Plan, Step};

pub fn read_table(rows: &[Vec<String>], engine: Engine) -> Result<Plan> {
    let mut plan = Plan::default();
    for row in rows {
        let mut row: Vec<&str> = row.iter().map(String::as_str).collect();
        if engine == Engine::MySql && row.len() > 3 {
            row.remove(3); // The partitions.
        }
        let [_, select, table, access, possible, key, _, reference, ref counts @ .., extra] = row[..] else {
            bail!("EXPLAIN gave unexpected columns");
        };
        let kept = |rows: &str, percent: &str| Some(number(rows)? * number(percent).unwrap_or(100.0) / 100.0);
        let (estimated, actual_rows) = match *counts {
            [rows, percent] => (kept(rows, percent), None),
            [rows, real_rows, percent, real_percent] => (kept(rows, percent), kept(real_rows, real_percent)),
            _ => bail!("EXPLAIN gave unexpected columns"),
        };
        let unless_empty =
            |before: &str, text: &str| if text.is_empty() { String::new() } else { format!("{before}{text}") };
        let label = [
            if ["SIMPLE", "PRIMARY"].contains(&select) { String::new() } else { format!("{select}: ") },
            if table.is_empty() { "no table".into() } else { table.to_owned() },
            unless_empty(", ", access_name(access)),
            unless_empty(" using ", key),
            unless_empty(" by ", reference),
            unless_empty("; ", extra),
        ];
        let habits = [
            (matches!(access, "ALL" | "index") && !table.starts_with('<'), Habit::FullScan),
            (extra.contains("Using filesort"), Habit::Filesort),
            (extra.contains("Using temporary"), Habit::TemporaryTable),
        ];
        let memory = [
            (extra.contains("filesort"), "sort_buffer_size"),
            (extra.contains("join buffer"), "join_buffer_size"),
            (extra.contains("temporary") || table.starts_with('<'), "tmp_table_size"),
        ];
        plan.wants_memory.extend(memory.into_iter().filter_map(|(is_so, setting)| is_so.then_some(setting)));
        plan.steps.push(Step {
            depth: usize::from(!["SIMPLE", "PRIMARY"].contains(&select)),
            label: label.concat(),
            estimated_rows: estimated.unwrap_or(0.0).round(),
            actual_rows: actual_rows.map(f64::round),
            alias: (!table.is_empty()).then(|| table.into()),
            index: (!key.is_empty()).then(|| key.into()),
            possible_indexes: possible.split_terminator(',').map(Into::into).collect(),
            habits: habits.into_iter().filter_map(|(is_so, habit)| is_so.then_some(habit)).collect(),
            may_stop_early: false,
        });
    }
    Ok(plan)
}

fn access_name(access: &str) -> &str {
    match access {
        "ALL" => "table scan",
        "index" => "index scan",
        "range" => "range scan",
        "ref" => "lookup",
        "eq_ref" | "const" => "unique lookup",
        other => other,
    }
}

/// The number that a text starts with.
fn number(text: &str) -> Option<f64> {
    text.split([' ', ')', '|']).next()?.parse().ok()
}

/// Only the rows that each table gave, after the filter that stands right above it.
pub fn read_tree(tree: &str) -> Plan {
    let lines: Vec<_> = tree.lines().map(str::trim_start).collect();
    let actual = |line: &str| number(line.rsplit_once("(actual time=")?.1.split_once("rows=")?.1);
    let may_stop_early = lines.iter().any(|line| line.starts_with("-> Limit"));
    let steps = lines.windows(2).map(|pair| (Some(pair[0]), pair[1])).chain(lines.first().map(|line| (None, *line)));
    let steps = steps.filter(|(_, line)| !line.starts_with("-> Filter")).filter_map(|(above, line)| {
        let alias = line.split_once(" on ")?.1.split(' ').next()?;
        let actual_rows = actual(above.filter(|above| above.starts_with("-> Filter")).unwrap_or(line));
        Some(Step { alias: Some(alias.into()), actual_rows, may_stop_early, ..Step::default() })
    });
    Plan { steps: steps.collect(), ..Plan::default() }
}
