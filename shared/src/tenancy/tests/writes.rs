//! New rows, assignments, upserts and MERGE.

use super::*;

#[test]
fn a_new_row_needs_a_tenant() {
    for tracker in both() {
        tracker.judges(
            "INSERT INTO project VALUES (9, 1, 'a'), (209, 2, 'b')
             INSERT INTO project (name, tenant_id) VALUES ('a', abs(1))
             INSERT INTO project (name) VALUES ('a') => project:missing-insert-column
             INSERT INTO project VALUES (9) => project:missing-insert-column
             INSERT INTO project VALUES (9, 1, 'a'), (10, NULL, 'b') => project:missing-insert-column
             INSERT INTO project VALUES (9, abs(1), 'a'), (10, DEFAULT, 'b') => project:missing-insert-column
             INSERT INTO project (tenant_id) SELECT CAST(NULL AS DECIMAL) => project:missing-insert-column
             INSERT INTO project SELECT * FROM project WHERE tenant_id = 1
             INSERT INTO project (tenant_id) SELECT weight FROM priority
             INSERT INTO project (tenant_id) SELECT 1 FROM task => task
             INSERT INTO project (tenant_id, name) VALUES (1, (SELECT max(status) FROM task)) => task
             INSERT INTO note (task_id) VALUES (1)
             INSERT INTO note (task_id) SELECT 7 FROM task WHERE tenant_id = 1
             INSERT INTO note (body) VALUES ('a') => note:missing-insert-column
             INSERT INTO long_task (owner) VALUES (1)
             INSERT INTO long_task (hours) VALUES (1) => task:missing-insert-column
             INSERT INTO card (id, tenant_id) VALUES (1, 1)",
        );
    }
    postgres().judges(
        "INSERT INTO project DEFAULT VALUES => project:missing-insert-column
         INSERT INTO project (id, tenant_id) SELECT * FROM unnest($1, $2)
         INSERT INTO project (id, tenant_id) SELECT a::int, b::int FROM (VALUES (1, 1), (2, 2)) v (a, b)
         INSERT INTO project (id, tenant_id) SELECT * FROM (VALUES (1, 1), (2, NULL)) v => project:missing-insert-column
         INSERT INTO project VALUES (1, 1) RETURNING (SELECT max(id) FROM task) => task",
    );
    mysql().judges(
        "INSERT INTO project SET tenant_id = 1\nINSERT INTO project SET name = 'a' => project:missing-insert-column",
    );
}

#[test]
fn an_outer_join_may_give_null_for_the_tenant() {
    let join = "FROM task t LEFT JOIN project p ON p.tenant_id = t.tenant_id WHERE t.tenant_id = 1";
    for tracker in both() {
        tracker.judges(&format!(
            "INSERT INTO member (tenant_id) SELECT t.tenant_id {join}
             INSERT INTO member (tenant_id) SELECT p.tenant_id {join} => member:missing-insert-column
             INSERT INTO member (tenant_id) SELECT * FROM (SELECT p.tenant_id {join}) d => member:missing-insert-column
             INSERT INTO member (tenant_id) SELECT coalesce(p.tenant_id, 1) {join}
             INSERT INTO member (tenant_id) SELECT p.tenant_id {join} AND p.id IS NOT NULL
             INSERT INTO note (task_id) SELECT p.id {join} => note:missing-insert-column
             INSERT INTO member (tenant_id) SELECT b.weight FROM priority a LEFT JOIN priority b ON a.id = b.weight => member:missing-insert-column
             SELECT * FROM member WHERE tenant_id IN (SELECT p.tenant_id {join})"
        ));
    }
    mysql().judges(
        "UPDATE task t LEFT JOIN project p ON p.tenant_id = t.tenant_id AND p.tenant_id = 1 SET t.tenant_id = p.tenant_id WHERE t.tenant_id = 1 => task:tenant-reassigned",
    );
    postgres().judges(
        "MERGE INTO project p USING (VALUES (7, 1)) v (id, org) ON p.tenant_id = org WHEN MATCHED THEN UPDATE SET tenant_id = p.tenant_id WHEN NOT MATCHED THEN INSERT VALUES (v.id, org)",
    );
}

#[test]
fn a_default_may_give_it() {
    let default = postgres().fragment("SELECT (current_setting('app.org'::text))::integer").shape;
    let tracker = postgres().changing("project", |table| table.columns[1].default = Some(default));
    tracker.judges("INSERT INTO project (name) VALUES ('a') => project:missing-insert-column");
    tracker.with("allowed_functions = ['current_setting']").judges(
        "INSERT INTO project (name) VALUES ('a')
         INSERT INTO project VALUES (1, DEFAULT)
         INSERT INTO project VALUES (1, NULL) => project:missing-insert-column",
    );
    postgres()
        .changing("project", |table| table.columns[1].auto_increment = true)
        .judges("INSERT INTO project (id) VALUES (1)");
}

#[test]
fn a_row_may_be_assigned_only_the_tenant_that_fences_it() {
    for tracker in both() {
        tracker.with("one_tenant_per = 'off'\nallowed_functions = ['org']").judges(
            "UPDATE task SET hours = 2 WHERE tenant_id = 1
             UPDATE task SET tenant_id = '1' WHERE tenant_id = 1
             UPDATE task SET tenant_id = tenant_id WHERE tenant_id IN (1, 2)
             UPDATE task SET tenant_id = 2 WHERE tenant_id = 1 => task:tenant-reassigned
             UPDATE task SET tenant_id = 2 => task
             UPDATE task SET tenant_id = 1 WHERE tenant_id IN (1, 2) => task:tenant-reassigned
             UPDATE task SET tenant_id = 1 WHERE tenant_id = 1 OR tenant_id = 2 => task:tenant-reassigned
             UPDATE task SET tenant_id = NULL WHERE tenant_id = 1 => task:tenant-reassigned
             UPDATE task SET tenant_id = DEFAULT WHERE tenant_id = 1 => task:tenant-reassigned
             UPDATE task SET tenant_id = tenant_id + 1 WHERE tenant_id = 1 => task:tenant-reassigned
             UPDATE task SET tenant_id = own WHERE tenant_id = OWN
             UPDATE task SET tenant_id = other WHERE tenant_id = own => task:tenant-reassigned
             UPDATE task SET tenant_id = org('a') WHERE tenant_id = org('a')
             UPDATE task SET tenant_id = org('b') WHERE tenant_id = org('a') => task:tenant-reassigned
             UPDATE task SET tenant_id = 1 WHERE tenant_id IN (SELECT tenant_id FROM project WHERE tenant_id = 1)
             UPDATE task SET tenant_id = (SELECT tenant_id FROM project WHERE tenant_id = 1) WHERE tenant_id = 1
             UPDATE task SET tenant_id = (SELECT tenant_id FROM project WHERE tenant_id = 2) WHERE tenant_id = 1 => task:tenant-reassigned
             UPDATE task t SET tenant_id = (SELECT tenant_id FROM project WHERE tenant_id = t.tenant_id) WHERE tenant_id = 1
             UPDATE open_task SET owner = 2 WHERE owner = 1 => task:tenant-reassigned
             UPDATE note SET task_id = 2 WHERE task_id IN (SELECT id FROM task WHERE tenant_id = 1)",
        );
    }
    postgres().with("one_tenant_per = 'off'").judges(
        "UPDATE task SET tenant_id = $1 WHERE tenant_id = $1
         UPDATE task SET tenant_id = $2 WHERE tenant_id = $1 => task:tenant-reassigned
         UPDATE task SET (hours, tenant_id) = (SELECT 2, 1) WHERE tenant_id = 1
         UPDATE task SET (hours, tenant_id) = (SELECT 1, 2) WHERE tenant_id = 1 => task:tenant-reassigned
         UPDATE task t SET tenant_id = p.tenant_id FROM project p WHERE p.tenant_id = t.tenant_id AND p.tenant_id IN (1, 2)
         UPDATE task SET tenant_id = a FROM (VALUES (1, 2), (2, 1)) v (a, b) WHERE tenant_id = a
         UPDATE task SET tenant_id = a FROM (VALUES (1), (2)) v (a) WHERE tenant_id IN (1, 2) => task:tenant-reassigned
         UPDATE task SET tenant_id = b FROM (VALUES (1, 2), (2, 1)) v (a, b) WHERE tenant_id = a => task:tenant-reassigned",
    );
    mysql().judges("UPDATE project p JOIN task t ON t.project_id = p.id SET t.hours = 0 WHERE p.tenant_id = 1 => task");
}

#[test]
fn on_conflict_needs_the_tenant_in_its_key_or_its_where() {
    let insert = "INSERT INTO member AS m (id, tenant_id, email) VALUES (7, 1, 'a') ON CONFLICT";
    let lines = "(id) DO NOTHING
        (id) DO UPDATE SET name = 'a' => member:upsert-conflict
        (email, tenant_id) DO UPDATE SET name = 'a'
        (tenant_id, lower(email)) DO UPDATE SET name = 'a'
        ON CONSTRAINT member_tenant_id_email_idx DO UPDATE SET name = 'a'
        ON CONSTRAINT member_id_idx DO UPDATE SET name = 'a' => member:upsert-conflict
        (id) DO UPDATE SET name = 'a' WHERE m.tenant_id = EXCLUDED.tenant_id
        (id) DO UPDATE SET name = 'a' WHERE m.tenant_id = 1
        (id) DO UPDATE SET name = 'a' WHERE FALSE
        (id) DO UPDATE SET name = 'a' WHERE m.id = EXCLUDED.id => member:upsert-conflict
        (id) DO UPDATE SET name = 'a' WHERE EXCLUDED.tenant_id = 1 => member:upsert-conflict
        (id) DO UPDATE SET tenant_id = EXCLUDED.tenant_id WHERE m.tenant_id = 1
        (id) DO UPDATE SET tenant_id = EXCLUDED.tenant_id WHERE m.tenant_id = 2 => member:tenant-reassigned
        (tenant_id, email) DO UPDATE SET tenant_id = EXCLUDED.tenant_id
        (tenant_id, email) DO UPDATE SET tenant_id = 1
        (tenant_id, email) DO UPDATE SET tenant_id = 2 => member:tenant-reassigned
        (tenant_id, email) DO UPDATE SET tenant_id = EXCLUDED.id => member:tenant-reassigned
        (tenant_id, email) DO UPDATE SET tenant_id = other.tenant_id => member:tenant-reassigned
        (tenant_id, email) DO UPDATE SET name = (SELECT max(name) FROM project) => project";
    postgres().judges(&String::from_iter(lines.lines().map(|rest| format!("{insert} {rest}\n"))));
    postgres().judges(
        "INSERT INTO member VALUES (7, 1), (8, 2) ON CONFLICT (id) DO UPDATE SET name = 'a' WHERE member.tenant_id = excluded.tenant_id
         INSERT INTO member SELECT id, weight FROM priority ON CONFLICT (tenant_id, email) DO UPDATE SET tenant_id = excluded.tenant_id
         INSERT INTO first_task VALUES (7, 1) ON CONFLICT (id) DO UPDATE SET id = 8 => task:upsert-conflict
         INSERT INTO note VALUES (7, 1) ON CONFLICT (id) DO UPDATE SET body = 'a' => note:upsert-conflict
         INSERT INTO note VALUES (7, 1) ON CONFLICT (id) DO UPDATE SET body = 'a' WHERE note.task_id = excluded.task_id
         INSERT INTO note VALUES (7, 1) ON CONFLICT (task_id, body) DO UPDATE SET body = 'a'",
    );
}

#[test]
fn mysqls_upserts_need_it_in_every_key_that_can_collide() {
    mysql().judges(
        "INSERT IGNORE INTO member VALUES (7, 1, 'a', 'b')
         INSERT INTO member (tenant_id, email) VALUES (1, 'a') ON DUPLICATE KEY UPDATE tenant_id = VALUES(tenant_id)
         INSERT INTO member (tenant_id, email) VALUES (1, 'a') ON DUPLICATE KEY UPDATE tenant_id = VALUE(tenant_id)
         INSERT INTO member (tenant_id, email) VALUES (1, 'a') AS new ON DUPLICATE KEY UPDATE tenant_id = new.tenant_id
         INSERT INTO member (tenant_id, email) VALUES (1, 'a') ON DUPLICATE KEY UPDATE tenant_id = abs(tenant_id) => member:tenant-reassigned
         INSERT INTO member (tenant_id, email) VALUES (1, 'a') ON DUPLICATE KEY UPDATE tenant_id = 2 => member:tenant-reassigned
         INSERT INTO member VALUES (7, 1, 'a', 'b') ON DUPLICATE KEY UPDATE name = 'a' => member:upsert-conflict
         REPLACE INTO member VALUES (NULL, 1, 'a', 'b'), (DEFAULT, 1, 'c', 'd')
         REPLACE INTO member VALUES (NULL, 1, 'a', 'b'), (7, 1, 'c', 'd') => member:upsert-conflict
         REPLACE INTO project (tenant_id) VALUES (1) => project:upsert-conflict",
    );
    let prefixed = mysql().changing("member", |table| table.indexes[1].keys[0].prefix = Some(2));
    prefixed.judges("REPLACE INTO member (tenant_id) VALUES (1) => member:upsert-conflict");
}

#[test]
fn merge_is_a_join_that_keeps_the_rows_that_it_inserts() {
    let lines = "p.tenant_id = 1 AND m.tenant_id = 1 WHEN MATCHED THEN DELETE
        p.tenant_id = m.tenant_id AND p.tenant_id = 1 WHEN MATCHED THEN UPDATE SET tenant_id = m.tenant_id
        p.tenant_id = 1 AND m.tenant_id = 1 WHEN MATCHED THEN UPDATE SET tenant_id = 2 => project:tenant-reassigned
        p.tenant_id = 1 AND m.tenant_id = 1 WHEN NOT MATCHED THEN INSERT (tenant_id) VALUES (1) => member
        p.tenant_id = m.tenant_id WHEN MATCHED AND p.tenant_id = 1 THEN DELETE WHEN MATCHED AND m.tenant_id = 1 THEN DELETE
        p.tenant_id = m.tenant_id WHEN MATCHED AND p.tenant_id = 1 THEN DELETE WHEN MATCHED THEN DO NOTHING
        p.tenant_id = m.tenant_id WHEN MATCHED AND p.tenant_id = 1 THEN DELETE WHEN MATCHED THEN DELETE => member, project
        p.tenant_id = m.tenant_id WHEN NOT MATCHED AND m.tenant_id = 1 THEN INSERT VALUES (1, 1) => member, project
        p.tenant_id = 1 AND m.tenant_id = 1 WHEN MATCHED AND EXISTS (TABLE task) THEN DELETE => task";
    postgres().judges(&String::from_iter(
        lines.lines().map(|rest| format!("MERGE INTO project p USING member m ON {rest}\n")),
    ));
    let lines = "WHEN NOT MATCHED THEN INSERT VALUES (v.id, tenant_id)
        WHEN NOT MATCHED THEN INSERT (tenant_id, id) VALUES (1, NULL)
        WHEN NOT MATCHED THEN INSERT (id) VALUES (1) => project:missing-insert-column
        WHEN NOT MATCHED THEN INSERT DEFAULT VALUES => project:missing-insert-column
        WHEN NOT MATCHED THEN INSERT VALUES (1, 2) => project:mixed-tenants
        WHEN NOT MATCHED BY SOURCE THEN DELETE => project
        WHEN NOT MATCHED BY SOURCE AND FALSE THEN DELETE
        WHEN NOT MATCHED BY SOURCE THEN DO NOTHING
        WHEN NOT MATCHED BY SOURCE AND tenant_id = 1 THEN UPDATE SET tenant_id = (SELECT 1)
        WHEN NOT MATCHED BY SOURCE AND tenant_id = 1 THEN UPDATE SET tenant_id = 2 => project:tenant-reassigned";
    let merge = "MERGE INTO project p USING (VALUES (7, 1)) v (id, tenant_id) ON p.tenant_id = v.tenant_id";
    postgres().judges(&String::from_iter(lines.lines().map(|rest| format!("{merge} {rest}\n"))));
}

#[test]
fn a_fixture_overwrites_no_row_of_another_tenant() {
    postgres().judges(
        "INSERT INTO member VALUES (7, 1) ON CONFLICT (id) DO UPDATE SET name = 'a' WHERE member.tenant_id = 2 => member:mixed-tenants
         INSERT INTO member VALUES (7, 1), (8, 2) ON CONFLICT (id) DO UPDATE SET name = 'a' WHERE member.tenant_id = 2 => member:mixed-tenants
         INSERT INTO member VALUES (7, 1), (8, 2) ON CONFLICT (tenant_id, email) DO UPDATE SET name = 'a'",
    );
}

#[test]
fn an_insert_returns_the_tenant_that_it_writes() {
    let lines = "VALUES (7, 1)
        VALUES (7, 1), (8, 2) => task:mixed-tenants
        VALUES (7, 1) ON CONFLICT (tenant_id, email) DO UPDATE SET name = 'a'
        VALUES (7, 1), (8, 2) ON CONFLICT (tenant_id, email) DO UPDATE SET name = 'a' => task:mixed-tenants
        VALUES (7, 1) ON CONFLICT (id) DO UPDATE SET name = 'a' => member:upsert-conflict, task
        VALUES (7, DEFAULT) => member:missing-insert-column, task
        SELECT id, tenant_id FROM project WHERE tenant_id = 1
        SELECT id, weight FROM priority => task
        SELECT id, weight FROM priority ON CONFLICT (tenant_id, email) DO UPDATE SET name = 'a' => task";
    let joined = |line: &str| {
        let (rows, found) = line.split_at(line.find(" => ").unwrap_or(line.len()));
        format!(
            "WITH i AS (INSERT INTO member {rows} RETURNING *) SELECT 1 FROM i JOIN task USING (tenant_id){found}\n"
        )
    };
    postgres().judges(&String::from_iter(lines.lines().map(joined)));
    postgres().changing("member", |member| member.columns[1].auto_increment = true).judges(&joined("VALUES (7)"));
    postgres().judges(
        "WITH i AS (INSERT INTO member VALUES (7, 1) RETURNING id) SELECT 1 FROM i, task t WHERE t.tenant_id = i.id => task",
    );
}
