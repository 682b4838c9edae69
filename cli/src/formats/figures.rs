//! Times and changes, as people read them.

use query_audit_shared::compare::Delta;
use query_audit_shared::report::terminal::thousands;

pub fn duration(milliseconds: f64) -> String {
    match milliseconds {
        1000.0.. => format!("{:.2} s", milliseconds / 1000.0),
        10.0.. => format!("{milliseconds:.1} ms"),
        _ => format!("{milliseconds:.2} ms"),
    }
}

fn sign(delta: f64) -> char {
    if delta < 0.0 { '-' } else { '+' }
}

pub fn signed_duration(milliseconds: f64) -> String {
    format!("{}{}", sign(milliseconds), duration(milliseconds.abs()))
}

fn percent(delta: f64, baseline: f64) -> String {
    if baseline > 0.0 { format!(" ({:+.0}%)", delta / baseline * 100.0) } else { String::new() }
}

/// As in `+26 (+236%)`.
pub fn count_change(Delta { baseline, delta, .. }: Delta<i64>) -> String {
    format!("{}{}{}", sign(delta as f64), thousands(delta.unsigned_abs()), percent(delta as f64, baseline as f64))
}

pub fn time_change(Delta { baseline, delta, .. }: Delta<f64>) -> String {
    signed_duration(delta) + &percent(delta, baseline)
}
