//! Subqueries, set operations, derived tables, CTEs, views, and the statements that are no plain query.

use super::*;
use crate::rules::Severity;
use crate::statement::Body;

#[test]
fn a_subquery_fences_its_own_tables_and_may_link_them_outside() {
    for tracker in both() {
        tracker.judges(
            "SELECT (SELECT sum(hours) FROM task t WHERE t.tenant_id = p.tenant_id) FROM project p WHERE tenant_id = 1
             SELECT (SELECT 1 FROM task t WHERE t.tenant_id = 1 AND p.tenant_id = 1) FROM project p => project
             SELECT 1 FROM project p WHERE tenant_id = 1 ORDER BY (SELECT max(hours) FROM task) => task
             SELECT 1 FROM project WHERE tenant_id = 1 AND hours > ALL (SELECT hours FROM task) => task
             SELECT 1 FROM project p WHERE tenant_id = 1 AND NOT EXISTS (SELECT 1 FROM task WHERE tenant_id = p.tenant_id)
             SELECT 1 FROM project p WHERE tenant_id = 1 AND EXISTS (SELECT 1 FROM task WHERE tenant_id = tenant_id) => task
             SELECT 1 FROM project p WHERE (tenant_id = 1 AND EXISTS (SELECT 1 FROM task WHERE tenant_id = p.tenant_id)) OR name = '' => project
             SELECT 1 FROM task WHERE tenant_id = (SELECT tenant_id FROM member WHERE tenant_id = 1 LIMIT 1)
             SELECT 1 FROM task WHERE (id, tenant_id) = (SELECT id, tenant_id FROM member WHERE tenant_id = 1)
             SELECT 1 FROM task WHERE tenant_id = (SELECT tenant_id FROM member WHERE name = '') => member, task
             SELECT 1 FROM task WHERE tenant_id = 1 AND tenant_id = (SELECT tenant_id FROM member) => member
             SELECT name FROM milestone UNION SELECT name FROM project WHERE tenant_id = 1 => milestone",
        );
    }
}

#[test]
fn exists_and_in_count_as_inner_joins() {
    let exists = |select: &str, rest: &str| {
        format!(
            "SELECT 1 FROM note n WHERE EXISTS (SELECT {select} FROM task t WHERE t.id = n.task_id AND t.tenant_id = 1 {rest})"
        )
    };
    for tracker in both() {
        tracker.judges(&format!("{}\n{}", exists("*", ""), exists("1 AS a", "LIMIT 1")));
        for (select, rest) in [
            ("count(*)", ""),
            ("own_aggregate(hours)", ""),
            ("(SELECT count(t.id))", ""),
            ("rank() OVER ()", ""),
            ("1", "GROUP BY status"),
            ("1", "UNION SELECT 1"),
        ] {
            tracker.judges(&format!("{} => note", exists(select, rest)));
        }
        tracker.judges(&format!("{} => note", exists("1", "").replace("EXISTS", "NOT EXISTS")));
        tracker.judges(&format!("{} OR body = '' => note", exists("1", "")));
        tracker.judges(
            "DELETE FROM note WHERE task_id IN (SELECT id FROM task WHERE tenant_id = 1)
             DELETE FROM note WHERE task_id IN (SELECT id FROM task WHERE tenant_id = 1 LIMIT 5)
             DELETE FROM note WHERE task_id NOT IN (SELECT id FROM task WHERE tenant_id = 1) => note
             DELETE FROM task WHERE id IN (SELECT id FROM task WHERE tenant_id = 1)
             SELECT 1 FROM task WHERE tenant_id = 1 AND id IN (SELECT task_id FROM note)
             SELECT 1 FROM task WHERE tenant_id = 1 AND id IN (SELECT task_id FROM note LIMIT 5) => note
             SELECT 1 FROM task WHERE tenant_id = 1 AND id NOT IN (SELECT task_id FROM note) => note
             SELECT 1 FROM task WHERE tenant_id = 1 AND (hours = 1 OR id IN (SELECT task_id FROM note))
             SELECT 1 FROM task WHERE (hours, tenant_id) IN (SELECT id, tenant_id FROM member WHERE tenant_id = 1)
             SELECT 1 FROM task t WHERE hours IN (SELECT id FROM member WHERE tenant_id = 1 AND t.tenant_id = 1)
             SELECT 1 FROM task t WHERE hours IN (SELECT id FROM member WHERE tenant_id = 1 AND t.tenant_id = 1 LIMIT 1) => task
             SELECT 1 FROM task t WHERE EXISTS (SELECT 1 FROM priority LEFT JOIN member m ON m.tenant_id = 1 AND t.tenant_id = 1) => task
             SELECT 1 FROM task t WHERE EXISTS (SELECT 1 FROM priority a LEFT JOIN (priority b JOIN priority c ON t.tenant_id = 1) ON TRUE) => task
             SELECT 1 FROM task t LEFT JOIN priority p ON EXISTS (SELECT 1 FROM member WHERE tenant_id = 1 AND t.tenant_id = 1) => task",
        );
    }
}

#[test]
fn a_filter_passes_into_a_derived_table_unless_rows_of_several_tenants_meet_there() {
    let around = |inner: &str| {
        let (inner, wanted) =
            inner.split_once(" => ").map_or((inner, String::new()), |(sql, tables)| (sql, format!(" => {tables}")));
        format!("SELECT 1 FROM ({inner}) d WHERE d.tenant_id = 1{wanted}\n")
    };
    let judges = |tracker: Tracker, inner: &str| tracker.judges(&String::from_iter(inner.lines().map(around)));
    for tracker in both() {
        judges(
            tracker,
            "SELECT DISTINCT * FROM task
             SELECT * FROM (SELECT hours, tenant_id AS org FROM task) e JOIN project p ON p.tenant_id = e.org
             SELECT hours AS tenant_id FROM task => task
             SELECT tenant_id + 0 AS tenant_id FROM task => task
             SELECT tenant_id FROM task LIMIT 3 => task
             SELECT tenant_id FROM task LIMIT 3 OFFSET 1 => task
             SELECT tenant_id, sum(hours) FROM task GROUP BY status, tenant_id
             SELECT tenant_id, sum(hours) FROM task GROUP BY id
             SELECT tenant_id, sum(hours) FROM task GROUP BY status => task
             SELECT tenant_id FROM task GROUP BY status => task
             SELECT tenant_id, sum(hours) FROM task => task
             SELECT tenant_id, (SELECT sum(t.hours)) FROM task t => task
             SELECT tenant_id, (SELECT sum(weight) FROM priority WHERE id = t.id) FROM task t
             SELECT t.tenant_id FROM task t, priority p GROUP BY p.id => task
             SELECT tenant_id, rank() OVER (PARTITION BY tenant_id) FROM task
             SELECT tenant_id, rank() OVER (PARTITION BY id) FROM (SELECT * FROM task) e
             SELECT tenant_id, rank() OVER (w ORDER BY hours) FROM task WINDOW w AS (PARTITION BY tenant_id)
             SELECT tenant_id, rank() OVER (PARTITION BY status ORDER BY tenant_id) FROM task => task
             SELECT tenant_id, rank() OVER (PARTITION BY tenant_id), count(*) OVER () FROM task => task
             SELECT tenant_id FROM task UNION SELECT tenant_id FROM project
             SELECT tenant_id FROM task EXCEPT SELECT name FROM project => project
             SELECT tenant_id FROM task UNION (SELECT tenant_id FROM project LIMIT 1) => project
             SELECT tenant_id FROM task UNION SELECT tenant_id FROM project LIMIT 1 => project, task
             SELECT t.tenant_id FROM project p LEFT JOIN task t ON t.tenant_id = p.tenant_id
             SELECT * FROM project JOIN task USING (tenant_id) UNION SELECT tenant_id FROM member
             SELECT * FROM project JOIN task USING (tenant_id) UNION SELECT name, tenant_id FROM member => member",
        );
    }
    judges(
        postgres(),
        "SELECT tenant_id FROM task OFFSET 1 => task
         SELECT tenant_id FROM task GROUP BY ROLLUP (tenant_id) => task
         SELECT DISTINCT ON (tenant_id, status) * FROM task
         SELECT DISTINCT ON (status) * FROM task => task
         SELECT tenant_id, ctid FROM task
         SELECT tenant_id, odd(hours STRANGE sum(1) OVER ()) FROM task => task
         SELECT 1, tenant_id FROM task UNION SELECT f.*, p.tenant_id FROM f(), project p => project",
    );
    judges(mysql(), "SELECT tenant_id, @n := @n + 1 FROM task => task");
}

#[test]
fn having_is_such_a_filter() {
    for tracker in both() {
        tracker.judges(
            "SELECT count(*) FROM task GROUP BY tenant_id HAVING tenant_id = 1 LIMIT 5
             SELECT count(*) FROM task GROUP BY status HAVING tenant_id = 1 => task
             SELECT count(*) FROM task GROUP BY tenant_id HAVING max(tenant_id) = 1 => task",
        );
    }
    mysql().judges(
        "SELECT tenant_id, hours FROM task HAVING tenant_id = 1
         SELECT 1 AS tenant_id, hours FROM task HAVING tenant_id = 1 => task
         SELECT 1 AS tenant_id FROM task GROUP BY task.tenant_id HAVING tenant_id = 1
         SELECT tenant_id FROM task GROUP BY tenant_id WITH ROLLUP HAVING tenant_id = 1 => task
         SELECT p.id, (SELECT max(id) FROM note WHERE task_id = t.id) AS n FROM priority p, task t HAVING (t.tenant_id = 1 AND n = 1) OR p.id = 1 => note, task",
    );
}

#[test]
fn a_fenced_column_links_outwards() {
    for tracker in both() {
        tracker.judges(
            "SELECT 1 FROM (SELECT id, tenant_id FROM task WHERE tenant_id = 1 LIMIT 4) d JOIN project p USING (tenant_id) JOIN note n ON n.task_id = d.id
             SELECT 1 FROM (SELECT id FROM task WHERE tenant_id = 1 UNION SELECT id FROM priority) d JOIN note n ON n.task_id = d.id => note
             SELECT 1 FROM (SELECT max(id) AS id FROM task WHERE tenant_id = 1) d JOIN note n ON n.task_id = d.id => note
             SELECT 1 FROM project p LEFT JOIN (SELECT * FROM task WHERE tenant_id = 1 LIMIT 5) d USING (tenant_id) WHERE d.tenant_id = 1
             SELECT 1 FROM (SELECT t.tenant_id FROM project p LEFT JOIN task t ON t.tenant_id = p.tenant_id AND t.tenant_id = 1 LIMIT 5) d WHERE tenant_id = 1 => project
             SELECT 1 FROM project p LEFT JOIN LATERAL (SELECT * FROM task WHERE tenant_id = p.tenant_id LIMIT 3) d ON TRUE WHERE p.tenant_id = 1
             SELECT 1 FROM project p LEFT JOIN LATERAL (SELECT 1 FROM task WHERE tenant_id = 1 AND p.tenant_id = 1) d ON TRUE => project",
        );
    }
}

#[test]
fn a_cte_is_judged_at_each_reference() {
    for tracker in both() {
        tracker.judges(
            "WITH a AS (SELECT * FROM task), b AS (SELECT * FROM a) SELECT 1 FROM b WHERE tenant_id = 1
             WITH a AS (SELECT * FROM task) SELECT (SELECT max(hours) FROM a) FROM a WHERE tenant_id = 1 => task
             WITH a AS (SELECT * FROM task) SELECT 1 FROM priority
             WITH task AS (SELECT id FROM priority) SELECT id FROM task
             WITH task AS (SELECT id FROM task) SELECT id FROM task => task",
        );
    }
    postgres().judges(
        "WITH a AS (UPDATE task SET hours = 0 RETURNING *) SELECT 1 FROM a WHERE tenant_id = 1 => task
         WITH a AS (DELETE FROM task RETURNING *) SELECT 1 FROM a WHERE FALSE => task
         WITH task AS (SELECT * FROM task WHERE tenant_id = 1) DELETE FROM task => task
         WITH a AS (DELETE FROM task) SELECT 1 => task
         WITH a AS (DELETE FROM task WHERE tenant_id = 1 RETURNING id) DELETE FROM note WHERE task_id IN (SELECT id FROM a)",
    );
}

#[test]
fn what_a_recursion_assumes_of_itself_must_be_proved() {
    let tree = |first: &str, step: &str, rest: &str| {
        format!("WITH RECURSIVE tree (id, org) AS (SELECT {first} UNION ALL SELECT {step}) SELECT 1 FROM tree {rest}")
    };
    let (root, from) =
        ("id, tenant_id FROM task WHERE tenant_id = 1", "FROM tree JOIN task t ON t.tenant_id = tree.org");
    let lines = [
        tree(root, &format!("t.id, t.tenant_id {from}"), ""),
        tree(root, &format!("t.id, tree.org {from}"), "JOIN note ON task_id = tree.id"),
        tree(root, &format!("t.id, t.hours {from}"), "=> task"),
        tree(root, &format!("t.id, m.tenant_id {from}, member m"), "=> member, task"),
        tree(root, "t.id, t.tenant_id FROM tree JOIN task t ON t.parent_id = tree.id", "=> task"),
        tree("id, tenant_id FROM task", &format!("t.id, t.tenant_id {from}"), "WHERE org = 1 => task"),
        tree("1, 2", &format!("t.id, t.tenant_id {from}"), "=> task"),
        tree(root, "t.id, tree.id FROM tree JOIN task t ON t.tenant_id = tree.org", "=> task"),
    ];
    both().iter().for_each(|tracker| tracker.judges(&lines.join("\n")));
}

#[test]
fn a_view_is_its_definition() {
    for tracker in both() {
        tracker.judges(
            "SELECT id FROM long_task WHERE owner = 1
             SELECT id FROM long_task => task
             SELECT n FROM status_count WHERE status = 'open' => task
             SELECT id FROM card WHERE tenant_id = 1 => project
             SELECT id FROM first_task
             SELECT 1 FROM first_task f JOIN note n ON n.task_id = f.id
             SELECT 1 FROM open_task a, open_task b WHERE a.owner = 1 => task
             WITH task AS (SELECT 1) SELECT id FROM open_task => task",
        );
    }
}

#[test]
fn statements_that_are_no_plain_query() {
    postgres().judges(
        "TRUNCATE task, note, priority => note:truncate, task:truncate
         COPY task TO STDOUT => task
         COPY task (id, hours) TO STDOUT WITH CSV => task
         COPY (SELECT id FROM task WHERE tenant_id = 1) TO STDOUT
         COPY task FROM STDIN
         COPY public.task (id, tenant_id) FROM STDIN
         COPY task (id, hours) FROM STDIN => task:missing-insert-column
         TABLE task => task
         CREATE TABLE copy AS SELECT id FROM task => task
         CREATE TABLE task AS EXECUTE plan => task:unanalysed
         DECLARE c CURSOR FOR SELECT id FROM task => task
         EXPLAIN ANALYZE SELECT id FROM task => task
         EXPLAIN SELECT id FROM task
         CREATE VIEW v AS SELECT id FROM task
         ALTER TABLE task ADD x int
         LOCK TABLE task
         VACUUM task",
    );
    mysql().judges(
        "HANDLER task READ FIRST => task:unanalysed
         HANDLER priority READ FIRST
         LOAD DATA INFILE 'x' INTO TABLE task => task:unanalysed
         LOAD INDEX INTO CACHE task
         SET @most = (SELECT max(hours) FROM task) => task
         SHOW COLUMNS FROM task",
    );
}

#[test]
fn what_may_hide_a_table_is_unanalysed() {
    postgres().judges(
        "SELECT id FROM open_task, priority WHERE AND => task:unanalysed
         SELECT sum(hours) OVER (ROWS (SELECT max(hours) FROM task) PRECEDING) FROM task WHERE tenant_id = 1 => task:unanalysed
         SELECT odd(a STRANGE (SELECT max(hours) FROM task)) FROM task WHERE tenant_id = 1 => task:unanalysed
         SELECT odd(task.id STRANGE task.hours) FROM task WHERE tenant_id = 1
         WITH RECURSIVE a AS (SELECT * FROM b), b AS (SELECT * FROM task) SELECT * FROM a => task:unanalysed
         SELECT id AS task FROM priority => task:unanalysed",
    );
    postgres()
        .changing("open_task", |view| view.definition = None)
        .judges("SELECT 1 FROM task, open_task => task:unanalysed");
    postgres()
        .with_view("circle", "id", "SELECT id FROM circle, task")
        .judges("SELECT 1 FROM circle => task:unanalysed");
    let severity = |tracker: Tracker| tracker.problems("HANDLER task READ FIRST")[0].severity;
    assert_eq!(severity(mysql()), Some(Severity::Error));
    assert_eq!(severity(mysql().with("unanalysed = 'warning'")), Some(Severity::Warning));
}

#[test]
fn a_statement_that_grows_too_large_is_unanalysed_and_a_long_one_is_not() {
    let doubling: Vec<_> = (1..40).map(|at| format!("c{at} AS (SELECT 1 FROM c{0} a, c{0} b)", at - 1)).collect();
    postgres()
        .judges(&format!("WITH c0 AS (TABLE task), {} SELECT 1 FROM c39 => task:unanalysed", doubling.join(", ")));
    let exists = vec!["EXISTS (SELECT 1 FROM note WHERE task_id = t.id)"; 400].join(" OR ");
    postgres().judges(&format!("SELECT 1 FROM task t WHERE tenant_id = 1 AND ({exists})"));
    let nested = (0..50).fold("tenant_id = 1".to_owned(), |inner, _| format!("(FALSE OR hours = 1 AND {inner})"));
    postgres().judges(&format!("SELECT 1 FROM task WHERE {nested}"));
}

#[test]
fn a_table_that_a_routine_reads_is_left_to_that_routine() {
    let tracker = mysql();
    let judged = |sql: &str, adjust: fn(&mut BoundTable)| {
        let (mut statement, values) = tracker.statement(sql);
        statement.tables.iter_mut().for_each(adjust);
        summary(&tracker.analysis(&statement).judge(&values, &mut History::default(), RAN))
    };
    assert_eq!(judged("CALL task()", |_| {}), "task:unanalysed");
    assert_eq!(judged("CALL task()", |table| table.indirect = true), "");
    assert_eq!(judged("CALL task()", |table| table.only_refers = true), "");
    assert_eq!(judged("SELECT task()", |table| table.indirect = true), "");
    assert_eq!(judged("SELECT f() FROM task", |table| table.indirect = true), "task");
    assert_eq!(judged("SELECT f() FROM task WHERE AND", |table| table.indirect = true), "task:unanalysed");
}

#[test]
fn a_routines_body_is_judged_with_its_own_values() {
    let tracker = postgres();
    let judged = |body: &str| {
        let ((mut caller, values), (statement, own)) = (tracker.statement("SELECT f(1, 1)"), tracker.statement(body));
        caller.bodies.push(Body { routine: "function f".into(), statement, values: own });
        tracker.analysis(&caller).judge(&values, &mut History::default(), RAN)
    };
    assert_eq!(summary(&judged("SELECT 1 FROM task WHERE tenant_id = $1")), "");
    let problems = judged("SELECT 1 FROM task t, project p WHERE t.tenant_id = 1 AND p.tenant_id = 2");
    assert_eq!(summary(&problems), "project:mixed-tenants, task:mixed-tenants");
    assert!(problems[0].detail.starts_with("in function f, \"task\"") && problems[0].span.is_none());
}

#[test]
fn a_subquery_that_has_a_row_whatever_it_finds_is_no_join() {
    for rest in ["GROUP BY ()", "GROUP BY DISTINCT (), ()", "ORDER BY my_aggregate(p.id)"] {
        let inner = "SELECT FROM project p WHERE p.tenant_id = 1 AND p.tenant_id = t.tenant_id";
        postgres().judges(&format!("SELECT 1 FROM task t WHERE EXISTS ({inner} {rest}) => task"));
    }
}

#[test]
fn a_filter_is_too_late_once_the_rows_are_numbered() {
    mysql().judges(
        "SELECT * FROM (SELECT tenant_id, rownum() n FROM task) x WHERE tenant_id = 1 => task
         SELECT * FROM (SELECT tenant_id FROM task WHERE ROWNUM <= 5) x WHERE tenant_id = 1 => task
         SELECT * FROM (SELECT tenant_id FROM task WHERE (@n := @n + 1) <= 5) x WHERE tenant_id = 1 => task
         SELECT tenant_id, rownum() FROM task HAVING tenant_id = 1 => task
         SELECT tenant_id, @n := @n + 1 FROM task HAVING tenant_id = 1 => task
         SELECT 1 FROM priority WHERE 1 IN (SELECT tenant_id FROM task WHERE rownum() <= 5) => task
         SELECT rownum() FROM task WHERE tenant_id = 1 AND rownum() <= 5",
    );
}

#[test]
fn on_postgres_only_a_window_can_hide_in_an_output_that_is_not_understood() {
    let judges = |output: &str, found: &str| {
        let view =
            postgres().with_view("wide", "tenant_id, e", &format!("SELECT t.tenant_id, {output} AS e FROM task t"));
        view.judges(&format!("SELECT 1 FROM wide WHERE tenant_id = 1{found}"));
    };
    judges("t.*::task", "");
    judges("JSON_OBJECT('a' : id, 'b' : status ABSENT ON NULL RETURNING jsonb)", "");
    judges("JSON_VALUE(status, '$.a' RETURNING integer DEFAULT 0 ON ERROR)", "");
    judges("XMLELEMENT(NAME a, XMLATTRIBUTES(id AS b), status)", "");
    judges("XMLELEMENT(NAME a, XMLATTRIBUTES(rank()over(ORDER BY id) AS b), status)", " => task");
    judges("JSON_OBJECT('a' : count(*) OVER () ABSENT ON NULL RETURNING jsonb)", " => task");
    postgres().judges(
        "SELECT 1 FROM (SELECT t.tenant_id, u.a FROM task t, LATERAL JSON_TABLE(t.status, '$[*]' AS json_table_path_0 COLUMNS (a integer PATH '$.a')) u) x WHERE tenant_id = 1",
    );
}
