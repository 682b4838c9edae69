//! Verdicts that depend on a call's values, and on the calls before it.

use super::*;
use crate::schema::TypeFamily;

#[test]
fn a_statement_may_name_one_tenant() {
    for tracker in both() {
        tracker.judges(
            "SELECT 1 FROM task WHERE tenant_id IN (1, 2) => task:mixed-tenants
             SELECT 1 FROM task WHERE tenant_id = 1 OR tenant_id = 2 => task:mixed-tenants
             SELECT 1 FROM task WHERE tenant_id = 1 OR tenant_id = own OR tenant_id = 2 => task:mixed-tenants
             SELECT 1 FROM task WHERE tenant_id = 1 OR tenant_id = '01' OR tenant_id = own
             SELECT 1 FROM task WHERE tenant_id IN (1, 2) AND tenant_id IN (1, 3)
             SELECT 1 FROM task WHERE tenant_id IN (1, 2) AND tenant_id = own => task:mixed-tenants
             SELECT 1 FROM task WHERE tenant_id = own AND tenant_id IN (1, 2) => task:mixed-tenants
             SELECT 1 FROM task WHERE tenant_id IN (1, own) AND tenant_id IN (2, own) => task:mixed-tenants
             SELECT 1 FROM task WHERE tenant_id IN (1, 2, own) AND tenant_id = 3
             SELECT 1 FROM task t, project p WHERE t.tenant_id IN (1, own) AND t.tenant_id = 2 AND p.tenant_id = 1 => project:mixed-tenants, task:mixed-tenants
             SELECT 1 FROM task t, project p WHERE t.tenant_id = 0 AND p.tenant_id = 1 => project:mixed-tenants, task:mixed-tenants
             SELECT 1 FROM task WHERE (tenant_id = 2 AND FALSE) OR tenant_id = 1
             SELECT 1 FROM task t JOIN note n ON n.task_id = t.id WHERE tenant_id IN (1, 2) => task:mixed-tenants
             SELECT 1 FROM task t, api_key k WHERE t.tenant_id = 1 AND k.tenant_id = '1'
             SELECT 1 FROM api_key WHERE tenant_id IN ('1', '01') => api_key:mixed-tenants
             SELECT 1 FROM first_task, project WHERE project.tenant_id = 2 => project:mixed-tenants, task:mixed-tenants
             INSERT INTO project (tenant_id) SELECT 1 FROM task WHERE tenant_id = 2 => project:mixed-tenants, task:mixed-tenants
             INSERT INTO project (tenant_id, name) VALUES (1, (SELECT status FROM task WHERE tenant_id = 2)) => project:mixed-tenants, task:mixed-tenants
             INSERT INTO project (tenant_id, name) VALUES (1, (SELECT status FROM task WHERE tenant_id = 1)), (2, 'a')",
        );
        let long: Vec<_> = (0..1500).map(|tenant| tenant.to_string()).collect();
        tracker.judges(&format!("SELECT 1 FROM task WHERE tenant_id IN ({}) => task:mixed-tenants", long.join(", ")));
        tracker.with("one_tenant_per = 'off'").judges("SELECT 1 FROM task WHERE tenant_id IN (1, 2)");
    }
    postgres().judges(
        "SELECT 1 FROM task WHERE tenant_id = ANY ('{1,2}') => task:mixed-tenants
         SELECT 1 FROM task WHERE tenant_id = ANY ('{}') OR tenant_id = 1
         SELECT 1 FROM task WHERE tenant_id = ANY ('{0}') OR tenant_id = 1 => task:mixed-tenants",
    );
}

#[test]
fn calls_share_a_verdict_only_if_their_values_are_alike() {
    mysql().judges_in_order(
        "SELECT 1 FROM task t, project p WHERE t.tenant_id = 5 AND p.tenant_id = 5
         SELECT 1 FROM task t, project p WHERE t.tenant_id = 5 AND p.tenant_id = 6 => project:mixed-tenants, task:mixed-tenants
         SELECT 1 FROM task t, project p WHERE t.tenant_id = 6 AND p.tenant_id = 06
         SELECT 1 FROM task t, project p WHERE t.tenant_id = 6 AND p.tenant_id = 07 => project:mixed-tenants, task:mixed-tenants
         SELECT 1 FROM api_key WHERE tenant_id = '5' OR tenant_id = '5'
         SELECT 1 FROM api_key WHERE tenant_id = '5' OR tenant_id = '05' => api_key:mixed-tenants
         SELECT 1 FROM task WHERE tenant_id IN (5, 6) AND tenant_id IN (5, 7)
         SELECT 1 FROM task WHERE tenant_id IN (5, 6) AND tenant_id IN (6, 5) => task:mixed-tenants
         SELECT 1 FROM task WHERE tenant_id <=> TRUE
         SELECT 1 FROM task WHERE tenant_id <=> NULL => task
         SELECT 1 FROM task WHERE 5 = 6
         SELECT 1 FROM task WHERE 5 = 5 => task",
    );
    postgres().with_view("fifth", "id", "SELECT id FROM task WHERE hours > 2 AND tenant_id = 5").judges_in_order(
        "SELECT 1 FROM fifth, project WHERE tenant_id = 5
         SELECT 1 FROM fifth, project WHERE tenant_id = 6 => project:mixed-tenants, task:mixed-tenants",
    );
}

#[test]
fn a_test_may_be_held_to_its_first_tenant() {
    let tracker = postgres().with("one_tenant_per = 'test'");
    tracker.judges_in_order(
        "INSERT INTO project VALUES (1, 7)
         SELECT 1 FROM task WHERE tenant_id IN (7, 8) => task:mixed-tenants
         SELECT 1 FROM task WHERE tenant_id = 5
         SELECT 1 FROM task WHERE tenant_id = 6 => task:mixed-tenants
         SELECT 1 FROM task WHERE tenant_id = 5
         SELECT 1 FROM task WHERE tenant_id IN (6, 5) AND tenant_id IN (5, 7)
         SELECT 1 FROM api_key WHERE tenant_id = '5'
         SELECT 1 FROM first_task => task:mixed-tenants
         SELECT 1 FROM project, task WHERE project.tenant_id = 6 => project:mixed-tenants, task",
    );
    postgres().judges_in_order("SELECT 1 FROM task WHERE tenant_id = 5\nSELECT 1 FROM task WHERE tenant_id = 6");
    let second_after = |first: Caller| {
        let mut history = History::default();
        tracker.call("SELECT 1 FROM task WHERE tenant_id = 5", &mut history, first);
        summary(&tracker.call(
            "SELECT 1 FROM task WHERE tenant_id = 6",
            &mut history,
            Caller { stage: Stage::Foreseen, ..first },
        ))
    };
    assert_eq!(second_after(Caller { stage: Stage::Failed, ..RAN }), "task:mixed-tenants");
    assert_eq!(second_after(Caller { stage: Stage::Foreseen, ..RAN }), "");
    assert_eq!(second_after(Caller { in_marked_test: false, ..RAN }), "");
}

#[test]
fn a_loaded_parent_may_be_trusted() {
    let tracker = postgres().with("trust_loaded_parents = true");
    tracker.judges_in_order(
        "SELECT 1 FROM note WHERE task_id = 5 => note:parent-key-lookup
         SELECT 1 FROM task => task
         SELECT 1 FROM task WHERE tenant_id = 1 AND FALSE
         SELECT 1 FROM project WHERE tenant_id = 1
         UPDATE task SET hours = 0 WHERE tenant_id = 1
         SELECT 1 FROM note WHERE task_id = 5 => note:parent-key-lookup
         SELECT 1 FROM task WHERE tenant_id = 1 AND id = 5
         SELECT 1 FROM task WHERE tenant_id = 1 AND id = 6
         SELECT 1 FROM task WHERE tenant_id = 1 AND id IN (7, 8)
         SELECT 1 FROM reaction WHERE note_id = 9 => reaction:parent-key-lookup
         SELECT 1 FROM note WHERE task_id = 5
         SELECT 1 FROM note WHERE task_id = 9 => note:parent-key-lookup
         SELECT 1 FROM note WHERE task_id IN (8, 6)
         SELECT 1 FROM note WHERE task_id IN (8, 9) => note:parent-key-lookup
         SELECT 1 FROM note WHERE task_id = some_variable => note:parent-key-lookup
         SELECT 1 FROM reaction WHERE note_id = 9
         SELECT 1 FROM task WHERE tenant_id = 1
         DELETE FROM note WHERE task_id = 9
         SELECT 1 FROM task WHERE id = 5 => task:primary-key-lookup
         SELECT 1 FROM note WHERE id = 5 => note:primary-key-lookup
         SELECT 1 FROM milestone, project WHERE project_id = 5 AND project.tenant_id = 1 => milestone",
    );
    let child_after = |tracker: &Tracker, parent: Caller| {
        let mut history = History::default();
        tracker.call("SELECT 1 FROM task WHERE tenant_id = 1", &mut history, parent);
        tracker.call("SELECT 1 FROM note WHERE task_id = 5", &mut history, RAN).len()
    };
    assert_eq!(child_after(&postgres(), RAN), 1);
    assert_eq!(child_after(&tracker, Caller { connection: 2, ..RAN }), 1);
    assert_eq!(child_after(&tracker, Caller { stage: Stage::Failed, ..RAN }), 1);
    assert_eq!(child_after(&tracker, Caller { stage: Stage::Foreseen, ..RAN }), 1);
}

#[test]
fn a_uuid_is_one_tenant_in_any_spelling() {
    let uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    let sql = format!("SELECT 1 FROM task WHERE tenant_id IN ('{uuid}', '{}')", uuid.to_uppercase());
    postgres().changing("task", |task| task.columns[1].family = TypeFamily::Uuid).judges(&sql);
}
