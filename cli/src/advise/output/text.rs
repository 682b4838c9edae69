//! The report in a terminal.

use query_audit_shared::report::excerpt::shortened;
use query_audit_shared::report::terminal::{Terminal, Tone};
use query_audit_shared::rules::Severity;

use super::{compared, figure, line};
use crate::advise::plan::Step;
use crate::advise::report::{Outcome, Report, ShapeReport, name_of};
use crate::formats::table::{Cell, Table, print_left_out};

const MOST_SHAPES: usize = 30;
/// A plan with more steps is shown only where it changed.
const MOST_STEPS: usize = 12;

pub fn report(out: &mut Terminal, report: &Report) {
    let (shown, others) = report.in_order();
    let most = out.style.most(MOST_SHAPES);
    // No advice is ever left out.
    let count = shown.iter().filter(|shape| shape.outcome == Outcome::Advised).count().max(most);
    for each in shown.iter().take(count) {
        shape(out, report, each);
        out.gap();
    }
    print_left_out(out, shown.len().saturating_sub(count));
    if !others.is_empty() {
        let row = |shape: &ShapeReport| {
            let name =
                if shape.names.is_empty() { Cell::Sql(shape.statement.clone()) } else { Cell::Name(shape.title()) };
            vec![Cell::Words(name_of(shape.outcome)), name, Cell::Words(shape.headline())]
        };
        Table::of(&["left alone", "statement", "because"], others, most, row).print(out);
    }
    report.asides().into_iter().for_each(|aside| out.say(Tone::Faint, aside));
    out.verdict(report.verdict(), report.problem.as_deref(), &report.conclusion());
}

pub fn shape(out: &mut Terminal, report: &Report, shape: &ShapeReport) {
    let tone = match shape.outcome {
        Outcome::Advised => Tone::Good,
        Outcome::Failed => Tone::Alert(Severity::Warning),
        _ => Tone::Alert(Severity::Info),
    };
    out.line([
        (tone, format!("{}[{}]", name_of(shape.outcome), shape.title())),
        (Tone::Strong, format!(": {}", shape.headline())),
    ]);
    let statement = if out.style.all { shape.statement.clone() } else { shortened(&shape.statement).to_string() };
    out.line([(Tone::Faint, "   | "), (Tone::Plain, &statement)]);
    if shape.values.len() > 1 {
        for (value, number) in shape.values.iter().zip(1..) {
            field(out, "value", &format!("{}: {}", value.name.clone().unwrap_or(number.to_string()), value.timing()));
        }
    }
    if shape.synthetic_values {
        field(out, "values", "made up from what its columns hold");
    }
    if let Some(advice) = &shape.advice {
        plan(out, "before", '-', &shape.plan_before, &shape.plan_after);
        plan(out, "after", '+', &shape.plan_after, &shape.plan_before);
        let in_transaction = report.is_postgres() && !advice.settings.is_empty();
        field(
            out,
            "advice",
            if in_transaction { "each SET LOCAL goes in the statement's own transaction" } else { "" },
        );
        report.sql(advice).iter().for_each(|sql| out.line([(Tone::Plain, "       "), (Tone::Good, sql)]));
    }
    for other in &shape.alternatives {
        field(out, "or", &format!("{} ({} times as fast)", report.sql(&other.advice).join(" "), figure(other.ratio)));
    }
    for finding in &shape.findings {
        field(out, &name_of(finding.verdict), &format!("{} ({}): {}", finding.fix, finding.rule, finding.reason));
    }
    shape.notes.iter().for_each(|note| field(out, &note.kind, &note.detail));
    // A refusal, such as for want of a privilege, is likely to be the same for all.
    let with = |result: &'static str| shape.tried.iter().filter(move |attempt| attempt.result == result);
    let telling = with("harmful").chain(with("refused").take(1)).filter(|_| shape.advice.is_none());
    for attempt in if out.style.all { shape.tried.iter().collect() } else { Vec::from_iter(telling) } {
        field(out, "tried", &format!("{}: {}", attempt.candidate, attempt.reason));
    }
}

fn field(out: &mut Terminal, name: &str, text: &str) {
    out.line([(Tone::Faint, format!("   = {name}: ")), (Tone::Plain, text.into())]);
}

fn plan(out: &mut Terminal, name: &str, sign: char, steps: &[Step], other: &[Step]) {
    let mut steps = compared(steps, other);
    let is_whole = steps.len() <= out.style.most(MOST_STEPS);
    steps.retain(|(_, is_changed)| is_whole || *is_changed);
    // In a large plan, how each table is read says the most.
    if steps.len() > out.style.most(MOST_STEPS) {
        steps.retain(|(step, _)| !step.is_plumbing());
    }
    field(out, name, if is_whole { "" } else { "in part; --all shows it whole" });
    for (step, is_changed) in steps {
        let (tone, sign) = if is_changed { (Tone::Plain, sign) } else { (Tone::Faint, ' ') };
        out.say(tone, format!("     {sign} {}", line(step)));
    }
}
