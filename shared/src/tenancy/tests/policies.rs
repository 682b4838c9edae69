//! Row-level security.

use super::*;
use crate::schema::PolicyCommand::{self, All, Delete, Insert, Select, Update};
use crate::schema::{Bypass, Policy};

const OWN: &str = "(tenant_id = (current_setting('app.tenant'::text))::integer)";

impl Tracker {
    /// It applies to the statement's role.
    fn with_policy(
        mut self,
        table: &str,
        command: PolicyCommand,
        using: &str,
        adjust: impl FnOnce(&mut Policy),
    ) -> Tracker {
        self.security.resize(1, RowSecurity::default());
        let name = format!("policy {}", self.security[0].policies.len());
        self.security[0].policies.push(name.clone());
        let using = Some(self.fragment(&format!("SELECT {using}")));
        let mut policy = Policy { name, command, using, ..Policy::default() };
        adjust(&mut policy);
        self.changing(table, |table| table.policies.push(policy))
    }
}

fn on_task(command: PolicyCommand, using: &str) -> Tracker {
    postgres().with_policy("task", command, using, |_| {})
}

#[test]
fn a_policy_in_force_is_one_more_condition() {
    on_task(All, OWN).judges(
        "SELECT 1 FROM task t JOIN note n ON n.task_id = t.id
         SELECT 1 FROM project p LEFT JOIN task t USING (tenant_id) => project
         SELECT n FROM status_count
         UPDATE task SET tenant_id = 2 WHERE id = 201
         DELETE FROM task
         INSERT INTO task (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET hours = 0
         MERGE INTO task USING priority p ON p.id = task.id WHEN MATCHED THEN DELETE
         COPY task TO STDOUT
         TRUNCATE task => task:truncate",
    );
    for fence in ["tenant_id = (claims() ->> 'org')::int", "tenant_id = (SELECT org() AS org)", "false"] {
        on_task(All, fence).judges("SELECT 1 FROM task");
    }
    for gap in ["true", "tenant_id = org(status)", "tenant_id IS NULL OR tenant_id = org()"] {
        on_task(All, gap).judges("SELECT 1 FROM task => task\nSELECT 1 FROM task WHERE tenant_id = 1");
    }
    on_task(All, "tenant_id = 1")
        .judges("SELECT 1 FROM task, member m WHERE m.tenant_id = 2 => member:mixed-tenants, task:mixed-tenants");
    on_task(All, "WHERE AND").judges("SELECT 1 FROM task => task:unanalysed");
}

#[test]
fn permissive_policies_are_ored_and_restrictive_ones_anded() {
    let restrictive = |policy: &mut Policy| policy.restrictive = true;
    on_task(All, OWN)
        .with_policy("task", Select, "status = 'open'", |_| {})
        .judges("SELECT 1 FROM task => task\nDELETE FROM task");
    on_task(All, OWN).with_policy("task", All, "false", |_| {}).judges("SELECT 1 FROM task");
    on_task(All, "true").with_policy("task", All, OWN, restrictive).judges("SELECT 1 FROM task");
    on_task(All, "true").with_policy("task", All, "hours > 1", restrictive).judges("SELECT 1 FROM task => task");
    on_task(All, OWN)
        .with_policy("task", All, "true", |policy| policy.name = "another role's".into())
        .judges("SELECT 1 FROM task");
    on_task(Insert, "true").judges("SELECT 1 FROM task\nSELECT 1 FROM project, task => project");
}

#[test]
fn each_command_has_its_own() {
    let only = |open: PolicyCommand| on_task(All, OWN).with_policy("task", open, "true", |_| {});
    only(Update).judges(
        "UPDATE task SET hours = 0 => task
         UPDATE open_task SET hours = 0 => task
         UPDATE task SET hours = 0 WHERE status = 'open'
         UPDATE task SET tenant_id = 2 WHERE status = 'open' => task:tenant-reassigned
         UPDATE priority SET weight = 0 FROM task
         DELETE FROM task",
    );
    only(Delete).judges("DELETE FROM task => task\nUPDATE task SET hours = 0");
    only(Insert).judges("INSERT INTO task (id) VALUES (1) => task:missing-insert-column");
    only(Select).judges("INSERT INTO task (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET hours = 0");
    let unchecked = Some(postgres().fragment("SELECT true"));
    postgres().with_policy("task", All, OWN, |policy| policy.with_check = unchecked).judges(
        "INSERT INTO task (id) VALUES (1) => task:missing-insert-column
         UPDATE task SET tenant_id = 2 => task:tenant-reassigned",
    );
}

#[test]
fn a_policy_may_link_to_another_table() {
    let by_task = "(EXISTS (SELECT 1 FROM task WHERE (task.id = note.task_id)))";
    on_task(All, OWN)
        .with_policy("note", All, by_task, |_| {})
        .judges("SELECT 1 FROM note\nINSERT INTO note (id) VALUES (1)");
    postgres()
        .with_policy("note", All, by_task, |_| {})
        .judges("SELECT 1 FROM note => note\nINSERT INTO note (task_id) VALUES (1)");
}

#[test]
fn a_bypassed_policy_is_none() {
    let mut tracker = on_task(All, OWN).changing("status_count", |view| view.runs_as = Some("admin".into()));
    tracker.security.push(RowSecurity {
        role: Some("admin".into()),
        bypass: Some(Bypass::Superuser),
        policies: Vec::new(),
    });
    tracker.judges("SELECT 1 FROM status_count => task\nSELECT 1 FROM open_task");
    let detail = |tracker: &Tracker, sql| tracker.problems(sql).remove(0).detail;
    assert_eq!(
        detail(&tracker, "SELECT 1 FROM status_count"),
        "\"task\" is read across tenants, through the view \"status_count\": its policies were bypassed, since the \
         view's owner \"admin\" is a superuser"
    );
    tracker.security[0].bypass = Some(Bypass::Attribute);
    tracker.judges("INSERT INTO task (id) VALUES (1) => task:missing-insert-column");
    assert!(detail(&tracker, "SELECT 1 FROM task").ends_with("since the role has BYPASSRLS"));
    assert!(detail(&on_task(All, "true"), "SELECT 1 FROM task").ends_with("tenants: its policies do not fence it"));
}

#[test]
fn a_merge_that_looks_at_no_column_of_its_target_is_not_limited_as_a_select_is() {
    on_task(Select, OWN).with_policy("task", Delete, "true", |_| {}).judges(
        "MERGE INTO task USING priority p ON true WHEN MATCHED THEN DELETE => task
         MERGE INTO task USING priority p ON p.id = task.id WHEN MATCHED THEN DELETE
         MERGE INTO task USING priority p ON true WHEN MATCHED AND hours = 0 THEN DELETE
         MERGE INTO task USING priority p ON false WHEN NOT MATCHED BY SOURCE THEN DELETE => task
         MERGE INTO priority USING task ON true WHEN MATCHED THEN DELETE",
    );
}
