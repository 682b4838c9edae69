//! Anchors, links, OR and joins, within one block.

use super::*;

fn number(number: i64) -> Input {
    ValueKey::default().integer(number)
}

#[test]
fn an_equality_with_values_anchors() {
    for tracker in both() {
        tracker.judges(
            "SELECT id FROM task WHERE tenant_id = 1
             SELECT id FROM task t WHERE CAST('1' AS DECIMAL) = t.tenant_id
             SELECT id FROM task WHERE tenant_id IN (1, '1', NULL)
             SELECT id FROM task WHERE 1 IN (tenant_id)
             SELECT id FROM task WHERE (tenant_id, id) = (1, 2)
             SELECT id FROM task WHERE (id, tenant_id) IN ((2, 1), (201, 1))
             SELECT id FROM task WHERE (tenant_id = 1) IS TRUE
             SELECT id FROM task WHERE NOT (NOT (tenant_id = 1))
             SELECT id FROM task WHERE tenant_id = (SELECT 1)
             SELECT id FROM task WHERE tenant_id IN (SELECT 1)
             SELECT id FROM task WHERE tenant_id = argument
             SELECT id FROM task WHERE tenant_id = NULL
             SELECT t.id FROM task t JOIN priority p ON p.id = t.id WHERE tenant_id = 1
             SELECT t.id FROM task t JOIN (SELECT 1 AS org) v ON v.org = t.tenant_id
             SELECT action FROM audit_event, priority",
        );
    }
    postgres().judges(
        "SELECT id FROM task WHERE tenant_id = ANY (ARRAY[1, 1])
         SELECT id FROM task WHERE tenant_id = ANY ('{1}'::int[])
         SELECT id FROM task WHERE tenant_id = ANY ('{}')
         SELECT id FROM task WHERE tenant_id = ANY (ARRAY(SELECT tenant_id FROM member WHERE tenant_id = 1))
         SELECT id FROM task WHERE tenant_id::text = '1'
         SELECT id FROM task WHERE tenant_id::character varying = '1'
         SELECT id FROM api_key WHERE tenant_id = 0
         SELECT t.id FROM task t, (VALUES (1, 2), (1, 3)) v (org, id) WHERE t.tenant_id = v.org AND t.id = v.id",
    );
}

#[test]
fn no_other_test_does() {
    for tracker in both() {
        tracker.judges(
            "SELECT id FROM task => task
             SELECT id FROM task WHERE tenant_id >= 1 => task
             SELECT id FROM task WHERE tenant_id <> 1 => task
             SELECT id FROM task WHERE tenant_id NOT IN (1) => task
             SELECT id FROM task WHERE tenant_id BETWEEN 1 AND 1 => task
             SELECT id FROM task WHERE (tenant_id = 1) IS NOT TRUE => task
             SELECT id FROM task WHERE (tenant_id = 1) IS FALSE => task
             SELECT id FROM task WHERE tenant_id = tenant_id => task
             SELECT id FROM task WHERE tenant_id = hours => task
             SELECT id FROM task WHERE tenant_id IN (1, hours) => task
             SELECT id FROM task WHERE 1 IN (tenant_id, hours) => task
             SELECT id FROM task WHERE tenant_id = 1 + 0 => task
             SELECT id FROM task WHERE abs(tenant_id) = 1 => task
             SELECT id FROM task WHERE tenant_id = abs(1) => task
             SELECT id FROM task WHERE CAST(tenant_id AS char(1)) = '1' => task
             SELECT id FROM task WHERE CASE WHEN hours > 1 THEN tenant_id = 1 ELSE TRUE END => task
             SELECT id FROM task WHERE (tenant_id, id) > (1, 2) => task
             SELECT id FROM task WHERE (tenant_id, id) = pair => task
             SELECT id FROM task WHERE (tenant_id, id) IN (pair) => task
             SELECT id FROM task WHERE tenant_id = (SELECT max(id) FROM priority) => task
             SELECT t.id FROM task t, audit_event e WHERE t.tenant_id = e.tenant_id AND e.tenant_id = 1 => task
             SELECT id, tenant_id = 1 FROM task => task",
        );
    }
    postgres().judges(
        "SELECT id FROM task WHERE tenant_id::char = '1' => task
         SELECT id FROM task WHERE tenant_id = ALL ('{}') => task
         SELECT t.id FROM task t, project p WHERE p.tenant_id = 1 AND t.tenant_id = p.tenant_id::bit::int => task
         SELECT t.id FROM task t, project p WHERE p.tenant_id = 1 AND t.tenant_id::text = p.tenant_id::text
         UPDATE task SET hours = 0 WHERE CURRENT OF c => task",
    );
    mysql().judges(
        "SELECT id FROM task WHERE tenant_id = 1 XOR hours = 1 => task
         SELECT id FROM task WHERE tenant_id = @tenant
         SELECT id FROM task WHERE tenant_id = NAME_CONST('org', 1)
         SELECT id FROM api_key WHERE tenant_id = NAME_CONST('org', _utf8mb4'a' COLLATE 'utf8mb4_bin')
         SELECT @t := tenant_id FROM task WHERE tenant_id = @T => task",
    );
}

#[test]
fn a_null_safe_equality_needs_a_value_that_is_not_null() {
    mysql().judges(
        "SELECT id FROM member WHERE tenant_id <=> 1
         SELECT id FROM task WHERE tenant_id <=> NULL => task
         SELECT id FROM task WHERE tenant_id <=> @tenant
         SELECT id FROM member WHERE tenant_id <=> @tenant => member
         SELECT p.id FROM priority p LEFT JOIN task t ON t.id = p.id WHERE t.tenant_id <=> @tenant => task
         SELECT id FROM member WHERE tenant_id = @tenant
         SELECT 1 FROM task t, member m WHERE t.tenant_id = 1 AND m.tenant_id <=> t.tenant_id => member",
    );
    let sql = "SELECT id FROM member WHERE tenant_id IS NOT DISTINCT FROM $1";
    postgres().binding(&[number(1)]).judges(sql);
    postgres().binding(&[Input::NULL]).judges(&format!("{sql} => member"));
}

#[test]
fn on_mysql_a_number_does_not_anchor_text() {
    mysql().judges(
        "SELECT id FROM api_key WHERE tenant_id = 'acme'
         SELECT id FROM api_key WHERE tenant_id = '0'
         SELECT id FROM api_key WHERE tenant_id = BINARY 'acme'
         SELECT id FROM api_key WHERE tenant_id = CAST(0 AS CHAR(8))
         SELECT id FROM api_key WHERE tenant_id = 0 => api_key
         SELECT id FROM api_key WHERE tenant_id = 0.5 => api_key
         SELECT id FROM api_key WHERE tenant_id IN ('acme', FALSE) => api_key
         SELECT id FROM api_key WHERE tenant_id = CAST('acme' AS SIGNED) => api_key
         SELECT id FROM api_key WHERE tenant_id = (SELECT 0) => api_key
         SELECT id FROM task WHERE CAST(tenant_id AS CHAR) = '1'
         SELECT id FROM task WHERE CAST(tenant_id AS CHAR) = 1
         SELECT 1 FROM (SELECT CAST(tenant_id AS CHAR) AS org FROM api_key) d WHERE org = 1 => api_key
         SELECT 1 FROM api_key k, task t WHERE k.tenant_id = CAST(t.tenant_id AS CHAR) AND t.tenant_id = 1
         SELECT 1 FROM api_key k, task t WHERE k.tenant_id = t.tenant_id AND t.tenant_id = 1 => api_key
         SELECT 1 FROM api_key k, task t WHERE k.tenant_id = t.tenant_id AND k.tenant_id = '1'
         SELECT 1 FROM api_key k, api_key l WHERE k.tenant_id = l.tenant_id AND k.tenant_id = 'acme'",
    );
}

#[test]
fn an_allowed_function_is_a_value() {
    postgres().with("allowed_functions = ['app.org']").judges(
        "SELECT id FROM task WHERE tenant_id = app.org('x')::int
         SELECT id FROM task WHERE tenant_id = (SELECT ORG(lower('x')))
         SELECT id FROM task WHERE tenant_id = org(status) => task
         SELECT id FROM task WHERE tenant_id = org((SELECT max(id) FROM priority)) => task
         SELECT id FROM task WHERE tenant_id = other() => task",
    );
}

#[test]
fn or_fences_what_every_branch_fences() {
    for tracker in both() {
        tracker.judges(
            "SELECT id FROM task WHERE (tenant_id = 1 AND hours = 1) OR (hours = 2 AND (tenant_id = 1 OR tenant_id = 1))
             SELECT id FROM task WHERE tenant_id = 1 AND hours = 1 OR hours = 2 => task
             SELECT id FROM task WHERE hours = 2 OR tenant_id = 1 => task
             SELECT id FROM task WHERE 1 IS NULL OR tenant_id = 1 => task
             SELECT 1 FROM task t, project p WHERE t.tenant_id = 1 OR p.tenant_id = 1 => project, task
             SELECT 1 FROM task t JOIN project p USING (tenant_id) WHERE t.tenant_id = 1 OR p.tenant_id = 1
             SELECT 1 FROM task t, member m WHERE (m.tenant_id = t.tenant_id OR m.tenant_id = 1) AND (t.tenant_id = 1 OR FALSE)
             SELECT 1 FROM task t, note n WHERE n.task_id = t.id AND (t.tenant_id = 1 OR FALSE)",
        );
    }
}

#[test]
fn only_false_and_unequal_integers_are_folded() {
    for tracker in both() {
        tracker.judges(
            "SELECT id FROM task WHERE FALSE
             SELECT id FROM task WHERE hours = 1 AND 1 = 0
             SELECT id FROM task WHERE FALSE OR 0 = 1
             SELECT id FROM task WHERE (1 = 1 AND hours = 1 AND 1 = 2) OR tenant_id = 1
             SELECT id FROM priority WHERE FALSE AND EXISTS (SELECT 1 FROM task)
             SELECT id FROM priority WHERE (FALSE AND EXISTS (SELECT 1 FROM task)) OR weight = 1
             SELECT 1 FROM (SELECT id FROM task LIMIT 1) d WHERE FALSE
             SELECT 1 FROM project p LEFT JOIN task t ON FALSE => project
             SELECT 1 FROM project p RIGHT JOIN task t ON FALSE => task
             SELECT 1 FROM project p JOIN task t ON FALSE, member m => member
             SELECT count(*), (SELECT max(hours) FROM task) FROM project WHERE FALSE => task
             SELECT id FROM task WHERE TRUE => task
             INSERT INTO priority VALUES ((SELECT id FROM task WHERE 1 = 0)), ((SELECT id FROM task WHERE 1 = 1)) => task
             SELECT id FROM task WHERE NULL => task
             SELECT id FROM task WHERE FALSE OR TRUE => task
             SELECT id FROM task WHERE FALSE OR hours = 1 => task
             SELECT id FROM task WHERE 1 = 1 => task
             SELECT id FROM task WHERE 1 = 01 => task
             SELECT id FROM task WHERE 1 = 1.5 => task
             SELECT id FROM task WHERE '1' = '0' => task",
        );
    }
    postgres().binding(&[number(1), number(0), Input::boolean(false)]).judges(
        "SELECT id FROM task WHERE $1 = $2 OR tenant_id = $1 => task
         SELECT id FROM task WHERE $3 OR tenant_id = $1 => task",
    );
}

#[test]
fn links_carry_a_fence_both_ways() {
    for tracker in both() {
        tracker.judges(
            "SELECT 1 FROM member m, task t, project p WHERE m.tenant_id = t.tenant_id AND t.tenant_id = p.tenant_id AND p.tenant_id = 1
             SELECT 1 FROM task t JOIN project p ON t.tenant_id = p.tenant_id => project, task
             SELECT 1 FROM task NATURAL JOIN project WHERE tenant_id = 1
             SELECT 1 FROM task t JOIN project p ON p.id = t.project_id WHERE p.tenant_id = 1 => task
             SELECT 1 FROM task t JOIN project p ON p.id = t.project_id WHERE t.tenant_id = 1 => project
             SELECT 1 FROM task a JOIN task b ON b.parent_id = a.id WHERE a.tenant_id = 1 => task
             SELECT 1 FROM task a JOIN task b ON b.id = a.id WHERE a.tenant_id = 1
             SELECT 1 FROM task a JOIN task b ON b.hours = a.hours WHERE a.tenant_id = 1 => task
             SELECT 1 FROM task t JOIN project p ON p.id = t.id WHERE t.tenant_id = 1 => project
             SELECT 1 FROM reaction r JOIN note n ON n.id = r.note_id JOIN task t ON t.id = n.task_id WHERE t.tenant_id = 1
             SELECT 1 FROM note n JOIN task t ON t.id = n.id WHERE t.tenant_id = 1 => note
             SELECT 1 FROM note n JOIN task t ON t.tenant_id = n.task_id WHERE t.tenant_id = 1 => note
             SELECT 1 FROM project p, task t JOIN priority r ON tenant_id = 1 => project",
        );
    }
}

#[test]
fn a_foreign_key_links_only_if_it_keeps_both_rows_in_one_tenant() {
    let join = "SELECT 1 FROM priority, project p JOIN milestone m ON m.project_id = p.id WHERE";
    postgres().judges(&format!("{join} p.tenant_id = 1\n{join} m.tenant_id = 1"));
    let bystander = postgres().changing("priority", |table| table.indexes.clear());
    bystander.judges(&format!("{join} p.tenant_id = 1"));
    let reversed = postgres().changing("milestone", |table| {
        table.foreign_keys[0].columns.reverse();
        table.foreign_keys[0].parent_columns.reverse();
    });
    reversed.judges(&format!("{join} p.tenant_id = 1"));
    type Change = fn(&mut Table);
    let weakened: [(&str, Change); 8] = [
        ("milestone", |table| table.foreign_keys[0].not_valid = true),
        ("milestone", |table| table.columns[1].nullable = true),
        ("milestone", |table| table.foreign_keys[0].parent_columns[0] = "name".into()),
        ("milestone", |table| table.foreign_keys[0].parent_schema = "other".into()),
        ("project", |table| table.indexes[0].unique = false),
        ("project", |table| table.indexes[0].unusable = true),
        ("project", |table| table.indexes[0].predicate = Some("id > ?".into())),
        ("project", |table| table.partition_of = Some("project".into())),
    ];
    for (table, change) in weakened {
        postgres().changing(table, change).judges(&format!("{join} p.tenant_id = 1 => milestone"));
    }
}

#[test]
fn via_is_believed_whatever_the_indexes_say() {
    let unindexed = |tracker: Tracker, table| tracker.changing(table, |table| table.indexes.clear());
    unindexed(unindexed(postgres(), "task"), "note").judges(
        "SELECT 1 FROM reaction r JOIN note n ON n.id = r.note_id JOIN task t ON t.id = n.task_id WHERE t.tenant_id = 1
         SELECT 1 FROM task a JOIN task b ON a.id = b.id WHERE a.tenant_id = 1 => task",
    );
    let join = "SELECT 1 FROM note n JOIN task t ON t.id = n.task_id WHERE t.tenant_id = 1";
    let elsewhere = postgres().changing("task", |task| task.schema = "work".into());
    elsewhere.clone().configured("column = 'TENANT_ID'\nvia = ['Note.Task_Id -> TASK.ID']").judges(join);
    elsewhere
        .configured("column = 'tenant_id'\nvia = ['note.task_id -> old.task.id']")
        .judges(&format!("{join} => note"));
}

#[test]
fn of_two_parents_with_one_name_via_means_that_in_the_childs_schema() {
    let mut tracker = postgres().configured("column = 'tenant_id'\nvia = ['note.task_id -> task.id']");
    let task = tracker.shop.tables.iter().find(|table| table.name == "task").unwrap();
    tracker.shop.tables.insert(0, Table { schema: "old".into(), ..task.clone() });
    let both = "SELECT 1 FROM note, public.task t, old.task o WHERE t.tenant_id = 1 AND o.tenant_id = 1 AND task_id";
    tracker.judges(&format!("{both} = t.id\n{both} = o.id => note"));
}

#[test]
fn an_on_fences_only_what_its_join_can_drop() {
    for tracker in both() {
        tracker.judges(
            "SELECT 1 FROM project p LEFT JOIN task t ON t.tenant_id = p.tenant_id WHERE p.tenant_id = 1 AND t.id IS NULL
             SELECT 1 FROM project p LEFT JOIN task t ON t.tenant_id = p.tenant_id AND t.tenant_id = 1 => project
             SELECT 1 FROM project p LEFT JOIN task t ON p.tenant_id = 1 AND t.tenant_id = 1 => project
             SELECT 1 FROM project p RIGHT JOIN task t ON p.tenant_id = 1 AND t.tenant_id = 1 => task
             SELECT 1 FROM project p LEFT JOIN task t ON t.tenant_id = p.tenant_id WHERE t.tenant_id = 1
             SELECT 1 FROM project p RIGHT JOIN task t USING (tenant_id) WHERE tenant_id = 1
             SELECT 1 FROM project p LEFT JOIN task t ON t.id = p.id WHERE p.tenant_id = 1 AND (t.tenant_id = 1 OR t.id IS NULL) => task
             SELECT 1 FROM project p LEFT JOIN task t ON t.tenant_id = p.tenant_id WHERE t.id = 1 => project, task:primary-key-lookup
             SELECT 1 FROM project p LEFT JOIN task t ON t.tenant_id = p.tenant_id JOIN member m ON m.tenant_id = t.tenant_id WHERE m.tenant_id = 1
             SELECT 1 FROM project p LEFT JOIN task t ON t.tenant_id = p.tenant_id LEFT JOIN member m ON m.tenant_id = 1 AND t.tenant_id = 1 => project, task
             SELECT 1 FROM project p LEFT JOIN task t USING (tenant_id) LEFT JOIN note n ON n.task_id = t.id WHERE p.tenant_id = 1
             SELECT 1 FROM project p LEFT JOIN (task t JOIN note n ON n.task_id = t.id AND t.tenant_id = 1) ON t.tenant_id = p.tenant_id => project
             SELECT 1 FROM project p LEFT JOIN (task t LEFT JOIN member m ON m.tenant_id = t.tenant_id) ON m.tenant_id = p.tenant_id WHERE p.tenant_id = 1
             SELECT 1 FROM project p LEFT JOIN (task t LEFT JOIN member m ON m.tenant_id = 1) ON m.tenant_id = 1 AND p.tenant_id = 1 => project, task
             SELECT 1 FROM task t JOIN member m ON t.tenant_id = 1 AND m.tenant_id = 1 RIGHT JOIN project p ON p.tenant_id = t.tenant_id => project",
        );
    }
    postgres().judges(
        "SELECT 1 FROM project p FULL JOIN task t ON p.tenant_id = 1 AND t.tenant_id = 1 => project, task
         SELECT 1 FROM project p FULL JOIN task t ON FALSE => project, task
         SELECT 1 FROM project p FULL JOIN task t ON p.id = t.id WHERE p.tenant_id = 1 AND t.tenant_id = 1
         SELECT 1 FROM project p FULL JOIN task t USING (tenant_id) WHERE tenant_id = 1 => project, task
         SELECT 1 FROM (project p JOIN task t USING (tenant_id)) j WHERE j.tenant_id = 1",
    );
}

#[test]
fn a_lookup_by_key_has_its_own_code() {
    for tracker in both() {
        tracker.judges(
            "SELECT 1 FROM task WHERE id = 1 => task:primary-key-lookup
             SELECT 1 FROM task WHERE id = 1 OR id IN (2, 3) => task:primary-key-lookup
             SELECT 1 FROM task WHERE id = 1 OR hours = 2 => task
             SELECT 1 FROM task WHERE id = hours => task
             SELECT 1 FROM task WHERE id + 1 = 2 => task
             SELECT 1 FROM api_key WHERE secret = 'x' => api_key:primary-key-lookup
             SELECT 1 FROM member WHERE email = 'x' => member
             SELECT 1 FROM open_task WHERE id = 1 => task:primary-key-lookup
             SELECT 1 FROM task a, task b WHERE b.id = 1 => task:primary-key-lookup
             SELECT 1 FROM note WHERE task_id IN (1, 2) => note:parent-key-lookup
             SELECT 1 FROM note WHERE task_id = 1 AND id = 1 => note:primary-key-lookup",
        );
    }
}

#[test]
fn the_configuration_says_what_is_protected() {
    let join = "SELECT 1 FROM task, project, note, priority";
    postgres().configured("column = 'tenant_id'").judges(&format!("{join} => project, task"));
    postgres()
        .configured("column = 'tenant_id'\ntables = ['public.TASK', 'priority']")
        .judges(&format!("{join} => task"));
    postgres().configured("column = 'tenant_id'\ntables = ['old.task']").judges(join);
    postgres().with("tables = ['pro*']").judges(&format!("{join} => note, project"));
    let partitioned = postgres().changing("project", |table| {
        (table.partition_of, table.partition_root_schema) = (Some("venture".into()), Some("old".into()));
    });
    partitioned.configured("column = 'tenant_id'\ntables = ['old.venture']").judges(&format!("{join} => venture"));
}

#[test]
fn blocks_are_judged_independently() {
    let tracker = postgres().with("[[tenant]]\ncolumn = 'status'");
    let columns = |sql| Vec::from_iter(tracker.problems(sql).into_iter().map(|problem| problem.column.unwrap()));
    assert_eq!(columns("SELECT 1 FROM task"), ["tenant_id", "status"]);
    assert_eq!(columns("SELECT 1 FROM task WHERE tenant_id = 1"), ["status"]);
}

#[test]
fn only_a_collation_that_compares_bytes_keeps_a_fence() {
    mysql().judges(
        "SELECT 1 FROM api_key WHERE tenant_id = 'a' COLLATE utf8mb4_bin
         SELECT 1 FROM api_key WHERE tenant_id COLLATE `utf8mb4_bin` IN ('a')
         SELECT 1 FROM api_key WHERE tenant_id IN ('a' COLLATE utf8mb4_bin, 'b') => api_key:mixed-tenants
         SELECT 1 FROM api_key WHERE tenant_id = 'a' COLLATE utf8mb4_general_ci => api_key
         SELECT 1 FROM api_key WHERE tenant_id COLLATE utf8mb4_general_ci = 'a' => api_key
         SELECT 1 FROM api_key WHERE tenant_id COLLATE utf8mb4_bin = 0 => api_key",
    );
    postgres().judges(
        "SELECT 1 FROM api_key WHERE tenant_id = ('a'::text COLLATE pg_catalog.\"C\")
         SELECT 1 FROM api_key WHERE tenant_id = 'a' COLLATE any_case => api_key",
    );
}
