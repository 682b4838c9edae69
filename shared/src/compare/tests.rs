use proptest::prelude::*;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::*;
use crate::config::Configs;
use crate::engine::{Engine, Server};
use crate::report::RunStatement;

const SERVER: Server = Server { engine: Engine::Postgres, version: 170_000 };

/// On the table `t`, with a call for each of these times in microseconds.
fn timed(sql: &str, micros: &[u64]) -> RunStatement {
    let mut sorted = micros.to_vec();
    sorted.sort_unstable();
    let (total_ms, max_ms) = (micros.iter().sum::<u64>() as f64 / 1000.0, sorted[micros.len() - 1] as f64 / 1000.0);
    serde_json::from_value(json!({
        "statement": sql, "calls": micros.len(), "errors": 0, "total_ms": total_ms, "p95_ms": max_ms, "max_ms": max_ms,
        "mean_ms": total_ms / micros.len() as f64, "operation": sql[..6].to_lowercase(), "tables": "t",
        "fingerprint": format!("{:016x}", xxh3_64(sql.as_bytes())), "longest_loop": 1,
        "histogram": Vec::from_iter(sorted.iter().map(|&micros| [micros, 1])),
    }))
    .unwrap()
}

fn compared(sides: [Vec<RunStatement>; 2]) -> Comparison {
    let [baseline, candidate] = sides.map(|statements| RunFile {
        statements,
        verdict: Verdict::Clean,
        ..RunFile::of(Run::empty(SERVER, Configs::defaults(), ""))
    });
    compare(&baseline, &candidate, None)
}

fn of_texts<T: AsRef<str>>(sides: [&[T]; 2]) -> Comparison {
    compared(sides.map(|texts| texts.iter().map(|sql| timed(sql.as_ref(), &[100])).collect()))
}

fn kinds(comparison: &Comparison) -> Vec<&str> {
    comparison.headlines.iter().map(|headline| headline.kind.name()).collect()
}

#[test]
fn an_edited_statement_is_changed_and_another_query_is_not() {
    let wide = "t.id, t.a, t.b, t.c, t.d, t.e, t.f, t.g, t.h, t.i, t.j, t.k";
    let cases = [
        ("SELECT * FROM t ORDER BY id", "SELECT id, a, b FROM t ORDER BY id", true),
        ("SELECT * FROM t", "SELECT id, a, b FROM t", true),
        ("SELECT a FROM t WHERE id = ?", "SELECT b FROM t WHERE id = ?", true),
        ("SELECT a FROM t", "SELECT a FROM t WHERE tenant = ?", true),
        ("SELECT a FROM t WHERE b = ?", "SELECT a FROM t WHERE b = ? AND c IS NULL", true),
        ("SELECT a FROM t WHERE b = ?", "SELECT x.a FROM t AS x WHERE x.b = ? LIMIT ?", true),
        ("INSERT INTO t (a, b) VALUES (?, ?)", "INSERT INTO t (a, b, c) VALUES (?, ?, ?) RETURNING id", true),
        ("UPDATE t SET a = ? WHERE id = ?", "UPDATE t SET a = ?, b = ? WHERE id = ?", true),
        ("SELECT * FROM t WHERE id = ?", "SELECT * FROM t WHERE name LIKE ?", false),
        ("SELECT a FROM t ORDER BY id", "SELECT a FROM t WHERE id = ?", false),
        ("SELECT a FROM t WHERE b = ? ORDER BY id LIMIT ?", "SELECT a FROM t WHERE c = ? ORDER BY id LIMIT ?", false),
        ("SELECT count(*) FROM t", "SELECT a, b FROM t", false),
        ("SELECT a FROM t WHERE id = ?", "DELETE FROM t WHERE id = ?", false),
        (&format!("SELECT {wide} FROM t WHERE t.id = ?"), &format!("SELECT {wide} FROM t WHERE t.a = ?"), false),
    ];
    for (before, after, is_changed) in cases {
        let Comparison { new, removed, changed, .. } = of_texts([&[before], &[after]]);
        let expected = if is_changed { [0, 0, 1] } else { [1, 1, 0] };
        assert_eq!([new.len(), removed.len(), changed.len()], expected, "{before} to {after}");
    }
}

#[test]
fn the_likest_of_several_gets_the_pair() {
    let (widened, search) = ("SELECT a, b, c FROM t ORDER BY id", "SELECT a, b FROM t WHERE a LIKE ? ORDER BY id");
    let comparison = of_texts([&["SELECT a, b FROM t ORDER BY id"], &[search, widened]]);
    assert_eq!((&*comparison.changed[0].row.statement, &*comparison.new[0].row.statement), (widened, search));
}

#[test]
fn thousands_on_one_table_each_find_their_own() {
    type Family<'a> = &'a dyn Fn(usize, &str) -> String;
    let common = |n: usize| Vec::from_iter((0..12).filter(|bit| n >> bit & 1 == 1).map(|bit| format!("c{bit}")));
    let families: [Family; 3] = [
        &|n, more| format!("SELECT {more}a, b AS name{n} FROM t WHERE id = ?"),
        &|n, more| format!("SELECT a, {more}b FROM t WHERE {} = ?", common(n).join(" = ? AND ")),
        &|n, more| format!("SELECT {}, {more}z FROM t WHERE id = ?", common(n).join(", ")),
    ];
    for family in families {
        let [before, after] = ["", "extra, "].map(|more| Vec::from_iter((1..2000).map(|n| family(n, more))));
        let comparison = of_texts([&before, &after]);
        let is_own = |row: &ChangeRow| row.previous_statement.as_deref() == Some(&row.statement.replace("extra, ", ""));
        assert_eq!(comparison.changed.iter().filter(|change| is_own(&change.row)).count(), 1999, "{}", before[5]);
        assert_eq!(kinds(&comparison), ["shape-change"]);
    }
}

#[test]
fn a_diff_is_by_whole_tokens() {
    let comparison =
        of_texts([&[r#"SELECT "a b", name FROM t WHERE b"#], &[r#"SELECT "a b", names, c FROM t WHERE b"#]]);
    let parts: Vec<_> = comparison.changed[0].diff.iter().map(|part| (part.edit, &*part.text)).collect();
    let (start, end) = ((Edit::Same, r#"SELECT "a b","#), (Edit::Same, " FROM t WHERE b"));
    assert_eq!(parts, [start, (Edit::Removed, " name"), (Edit::Added, " names, c"), end]);
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn a_diff_spells_both_texts(before in "[ab é,()\"`'?/*$-]{0,30}", after in "[ab é,()\"`'?/*$-]{0,30}") {
        let parts = diff::of([&before, &after], &[Syntax::new(SERVER); 2]);
        let without = |edit| parts.iter().filter(|part| part.edit != edit).map(|part| &*part.text).collect::<String>();
        prop_assert_eq!([without(Edit::Added), without(Edit::Removed)], [before, after]);
    }
}

/// Four reads that take 20 ms and two writes that take 10 ms, in `calls` calls each. `time` changes the candidate's.
fn with_times(calls: usize, time: impl Fn(usize, usize, u64) -> u64) -> Comparison {
    let side = |time: &dyn Fn(usize, usize, u64) -> u64| {
        let statement = |n: usize| {
            let (sql, usual) = if n < 4 { ("SELECT", 20_000) } else { ("DELETE", 10_000) };
            timed(&format!("{sql} {n}"), &Vec::from_iter((0..calls).map(|call| time(n, call, usual))))
        };
        (0..6).map(statement).collect()
    };
    compared([side(&|_, _, usual| usual), side(&time)])
}

#[test]
fn a_slower_or_busier_machine_is_no_news() {
    let slower = with_times(10, |_, _, usual| usual * 4);
    assert_eq!((kinds(&slower), slower.machine_factor), (vec![], 4.0));
    let slower_disk = with_times(10, |n, _, usual| if n < 4 { usual } else { usual * 8 });
    let stalls = with_times(10, |_, call, usual| if call % 2 == 0 { usual + 300_000 } else { usual });
    let one_stall = with_times(1, |n, _, usual| if n == 0 { 500_000 } else { usual });
    let shared_processor = with_times(6, |n, call, usual| if n == 0 { usual * (4 + call as u64) / 2 } else { usual });
    for comparison in [slower_disk, stalls, one_stall, shared_processor] {
        assert_eq!(comparison.headlines, []);
    }
}

#[test]
fn a_statement_that_is_slower_than_its_machine_explains_is_news() {
    let both = ["latency-regression", "total-time"];
    assert_eq!(kinds(&with_times(5, |n, _, usual| if n == 0 { usual * 3 } else { usual })), both);
    assert_eq!(kinds(&with_times(5, |n, _, usual| if n == 0 { usual * 12 } else { usual * 4 })), both);
    assert_eq!(kinds(&with_times(5, |n, _, usual| if n == 0 { usual * 2 } else { usual })), both[..1]);
    assert_eq!(kinds(&with_times(100, |n, call, usual| if n == 0 && call < 10 { 500_000 } else { usual })), both);
    assert!(kinds(&with_times(5, |_, _, usual| usual * 100)).contains(&both[0]));
}

#[test]
fn four_calls_are_not_reliable() {
    let comparison = with_times(4, |n, _, usual| if n == 0 { usual * 50 } else { usual });
    assert_eq!(kinds(&comparison), ["total-time"]);
    let row = &comparison.persistent[0].row;
    assert_eq!((row.reliable, row.mean_delta_ms, row.p95_delta_ms), (false, Some(980.0), Some(980.0)));
}

#[test]
fn total_time_must_rise_by_over_a_quarter() {
    for (calls, expected) in [(125, &[][..]), (126, &["total-time"])] {
        let comparison = compared([100, calls].map(|calls| vec![timed("SELECT a FROM t", &vec![1000; calls])]));
        assert_eq!(kinds(&comparison), expected);
    }
}

#[test]
fn a_loop_is_a_headline_from_a_rate_of_100() {
    for (others, expected) in [(90, &["n-plus-one"][..]), (91, &[])] {
        let old = timed("SELECT a FROM t", &vec![1000; others]);
        let new = RunStatement { longest_loop: Some(10), ..timed("SELECT b FROM t WHERE id = ?", &[10; 10]) };
        assert_eq!(kinds(&compared([vec![old.clone()], vec![old, new]])), expected);
    }
}
