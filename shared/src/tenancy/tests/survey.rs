//! Names in the configuration that match nothing.

use super::*;
use crate::rules::Severity;
use crate::tenancy::Survey;

/// The findings' details, with `!` before an error. A statement that creates a table is DDL, and is not bound.
fn unmatched(tracker: &Tracker, keys: &str, statements: &[&str]) -> Vec<String> {
    let mut survey = Survey::default();
    for sql in statements {
        let (statement, _) = tracker.statement(sql);
        match sql.strip_prefix("CREATE TABLE ") {
            Some(rest) => survey.note_ddl(&statement, "", rest.split(' ').next().unwrap()),
            None => survey.note_call(&statement),
        }
    }
    let config = Config::parse(&format!("[[tenant]]\n{keys}")).unwrap();
    let shown = |problem: Problem| {
        assert!(keys.contains(problem.code.unwrap()) && problem.column.as_ref() == Some(&config.tenants[0].column));
        format!("{}{}", if problem.severity == Some(Severity::Error) { "!" } else { "" }, problem.detail)
    };
    survey.problems(&config.tenants[0]).into_iter().map(|(_, problem)| shown(problem)).collect()
}

const NONE: [&str; 0] = [];

#[test]
fn a_column_that_no_table_has_is_an_error() {
    let found = |column: &str, statements: &[&str]| unmatched(&postgres(), &format!("column = '{column}'"), statements);
    assert_eq!(
        found("tenant", &["TABLE task"]),
        [r#"![[tenant]] protects nothing: no table that the run used has the column "tenant""#]
    );
    assert_eq!(found("Tenant_ID", &["TABLE task", "TABLE priority"]), NONE);
    assert_eq!(found("org_id", &["CREATE TABLE team (id int, org_id int)", "TABLE priority"]), NONE);
    // Such a run is incomplete anyway.
    assert_eq!(found("tenant", &[]), NONE);
}

#[test]
fn a_table_that_the_run_never_met_is_a_warning_unless_it_was_all_there_is() {
    let found = |keys: &str| {
        let statements = ["TABLE task", "TABLE priority", "TABLE open_task", "CREATE TABLE team (tenant_id int)"];
        unmatched(&postgres(), &format!("column = 'tenant_id'\n{keys}"), &statements)
    };
    assert_eq!(found("tables = ['task', 'public.project', 'work.team', '*', 'priority']\nexcept = ['priority']"), NONE);
    assert_eq!(
        found("tables = ['task', 'old.project']\nexcept = ['log']"),
        [
            r#""old.project" in [[tenant]] tables matched no table that the run used or made"#,
            r#""log" in [[tenant]] except matched no table that the run used or made"#
        ]
    );
    assert_eq!(
        found("tables = ['tsak']"),
        [r#"!"tsak" in [[tenant]] tables matched no table that the run used or made"#]
    );
    assert_eq!(
        found("tables = ['priority', 'open_task']"),
        [
            r#"!"priority" is in [[tenant]] tables but is not protected: it has no column "tenant_id""#,
            r#"!"open_task" is in [[tenant]] tables but is not protected: it is a view"#
        ]
    );
}

#[test]
fn a_via_entry_must_lead_to_a_protected_parent() {
    let found = |via: &str| {
        let statements = ["SELECT 1 FROM task, note, reaction, priority"];
        unmatched(&postgres(), &format!("column = 'tenant_id'\nvia = [{via}]"), &statements).concat()
    };
    assert_eq!(found("'note.task_id', 'reaction.note_id -> note.id'"), "");
    for (via, wanted) in [
        ("'notes.task_id'", r#""notes" in [[tenant]] via matched no table that the run used or made"#),
        ("'note.task_id -> tasks.id'", r#""tasks" in [[tenant]] via matched no table that the run used or made"#),
        ("'note.task'", r#"!the via entry "note.task" does not work: "note" has no column "task""#),
        ("'note.task_id -> task.key'", r#"!the via entry "note.task_id" does not work: "task" has no column "key""#),
        (
            "'note.id -> priority.id'",
            r#"!the via entry "note.id" does not work: its parent "priority" is not protected"#,
        ),
        ("'note.id'", r#"!the via entry "note.id" does not work: no foreign key says what its parent is"#),
    ] {
        assert_eq!(found(via), wanted);
    }
}
