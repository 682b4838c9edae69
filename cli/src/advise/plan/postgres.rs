//! Reads `EXPLAIN (FORMAT JSON)`.

use anyhow::Result;
use serde_json::Value;

use super::{Habit, Plan, Step};
use crate::advise::server::Failure;

/// Reading fewer rows than this is not worth a note.
const FEW_ROWS: f64 = 1000.0;

pub fn read(json: &str) -> Result<Plan> {
    let answer: Value =
        serde_json::from_str(json).map_err(|error| Failure::Refused(format!("its plan cannot be read: {error}")))?;
    let mut plan = Plan { uses_jit: answer[0].get("JIT").is_some(), ..Plan::default() };
    add(&mut plan, &answer[0]["Plan"], 0, false);
    Ok(plan)
}

fn add(plan: &mut Plan, node: &Value, depth: usize, may_stop_early: bool) {
    let text = |key: &str| node[key].as_str();
    let count = |node: &Value, key: &str| node[key].as_f64().unwrap_or(0.0);
    let (kind, children) =
        (text("Node Type").unwrap_or_default(), node["Plans"].as_array().map_or(&[][..], Vec::as_slice));
    let actual_rows = node["Actual Rows"].as_f64().filter(|_| count(node, "Actual Loops") > 0.0);

    let written = |node: &Value| count(node, "Temp Written Blocks");
    let spills = written(node) > children.iter().map(written).sum();
    if spills || count(node, "Lossy Heap Blocks") > 0.0 || count(node, "Cache Evictions") > 0.0 {
        plan.wants_memory.insert("work_mem");
    }
    let rows_read = actual_rows.map(|rows| rows + count(node, "Rows Removed by Filter"));
    let rows_in = children.iter().map(|child| count(child, "Actual Rows").max(count(child, "Plan Rows")));
    let habit = match kind {
        "Seq Scan" if rows_read.is_none_or(|rows| rows >= FEW_ROWS) => Some(Habit::FullScan),
        "Sort" if rows_in.sum::<f64>() >= FEW_ROWS => Some(Habit::Filesort),
        _ => spills.then_some(Habit::TemporaryTable),
    };
    plan.steps.push(Step {
        depth,
        label: label(node),
        estimated_rows: count(node, "Plan Rows"),
        actual_rows,
        alias: text("Relation Name").and(text("Alias")).map(Into::into),
        index: text("Index Name").map(Into::into),
        possible_indexes: Vec::new(),
        habits: habit.into_iter().collect(),
        may_stop_early,
    });

    let fields = node.as_object().into_iter().flat_map(|fields| fields.values());
    let texts = fields.flat_map(|field| field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice));
    plan.expressions.extend(texts.filter_map(Value::as_str).filter(|text| text.contains('(')).map(Into::into));

    let stops = matches!(kind, "Limit" | "Merge Join") || matches!(text("Join Type"), Some("Semi" | "Anti"));
    let takes_all = matches!(kind, "Sort" | "Hash" | "Aggregate");
    for child in children {
        add(plan, child, depth + 1, stops || (may_stop_early && !takes_all));
    }
}

/// Much as EXPLAIN's text has it.
fn label(node: &Value) -> String {
    let text = |key: &str| node[key].as_str();
    let name = text("Relation Name").or(text("CTE Name")).or(text("Function Name"));
    let parts = [
        text("Subplan Name").map(|name| format!("{name}:")),
        (node["Parallel Aware"] == true).then(|| "Parallel".into()),
        text("Partial Mode").filter(|mode| *mode != "Simple").map(Into::into),
        text("Strategy").filter(|strategy| *strategy != "Plain").map(Into::into),
        text("Node Type").map(Into::into),
        text("Join Type").filter(|kind| *kind != "Inner").map(|kind| format!("({kind})")),
        text("Scan Direction").filter(|direction| *direction == "Backward").map(Into::into),
        text("Index Name").map(|index| format!("using {index}")),
        name.map(|name| format!("on {name}")),
        text("Alias").filter(|alias| name.is_some_and(|name| name != *alias)).map(Into::into),
        text("Filter").filter(|filter| filter.contains("hashed SubPlan")).map(|_| "with a hashed subquery".into()),
    ];
    parts.into_iter().flatten().collect::<Vec<String>>().join(" ")
}
