//! The functions that PostgreSQL inlines.

use super::*;
use crate::statement::Body;

const FUNCTIONS: &[(&str, &str)] = &[
    ("tasks_of(t)", "SELECT * FROM task WHERE tenant_id = t"),
    ("tasks_of(state, t)", "SELECT * FROM task WHERE status = state AND tenant_id = tasks_of.t"),
    ("numbered($1, $2)", "SELECT * FROM open_task WHERE hours = $1 AND owner = $2"),
    ("among(ts)", "SELECT * FROM task WHERE tenant_id = ANY (ts)"),
    ("listed(VARIADIC ts)", "SELECT * FROM task WHERE tenant_id = ANY (ts)"),
    ("beside(p)", "SELECT * FROM task WHERE tenant_id = p.tenant_id"),
    ("by_slug(slug)", "SELECT * FROM task WHERE tenant_id = tenant_of(slug)"),
    ("wrapped(u)", "SELECT * FROM tasks_of(u)"),
    ("firsts()", "SELECT * FROM task WHERE tenant_id = 1"),
    ("everyones()", "SELECT x.* FROM priority p, tasks_of(p.weight) x"),
    ("in_state(state)", "SELECT * FROM task WHERE status = state"),
];

fn problems(sql: &str) -> Vec<Problem> {
    let tracker = postgres().with("allowed_functions = ['tenant_of']");
    let tracker = tracker.with_view("called", "id", "SELECT x.id FROM priority p, LATERAL tasks_of(p.weight) x(id)");
    let (shape, values) = Normalised::with_values(sql, &Syntax::new(tracker.shop.server), &[]);
    let (mut tables, mut bodies, mut reached) = (Vec::new(), Vec::new(), sql.replace("called", "tasks_of("));
    tracker.bind(&shape, false, &mut tables);
    for (title, body) in FUNCTIONS.iter().rev() {
        if reached.contains(title.split_inclusive('(').next().unwrap()) {
            reached += body;
            let (statement, values) = tracker.statement(body);
            tracker.bind(&statement.shape, true, &mut tables);
            bodies.push(Body { routine: format!("function {title}"), statement, values });
        }
    }
    let statement = Statement { bodies, ..Statement::analyse(Rc::new(shape), tables, Vec::new()) };
    tracker.analysis(&statement).judge(&values, &mut History::default(), RAN)
}

#[test]
fn a_parameter_is_what_its_argument_is() {
    postgres().plays(
        "SELECT * FROM tasks_of(1)
         SELECT * FROM tasks_of($1) x JOIN project p ON p.tenant_id = $1
         SELECT x.* FROM priority p, tasks_of(p.weight) x => task
         SELECT x.* FROM priority p, public.tasks_of((p.weight)::int) x WHERE FALSE
         SELECT x.* FROM priority p, ROWS FROM (tasks_of(p.weight)) x => task
         SELECT x.* FROM project p LEFT JOIN LATERAL tasks_of(p.tenant_id) x ON TRUE WHERE p.tenant_id = 1
         SELECT x.* FROM project p, tasks_of(p.id) x WHERE p.tenant_id = 1 => task
         SELECT 1 FROM priority p WHERE EXISTS (SELECT FROM tasks_of(p.weight)) => task
         SELECT x.* FROM generate_series(1, 2) n, tasks_of(n) x => task
         SELECT * FROM tasks_of(unknown()) => task
         SELECT * FROM tasks_of(tenant_of('a'))
         SELECT x.* FROM priority p, tasks_of(p.name, 1) x
         SELECT x.* FROM priority p, tasks_of(lower('A'), p.weight) x => task
         SELECT x.* FROM priority p, tasks_of(t=>1, state := p.name) x
         SELECT x.* FROM priority p, tasks_of(t=>p.weight, state=>'a') x => task
         SELECT x.* FROM priority p, numbered(p.weight, 1) x
         SELECT x.* FROM priority p, numbered(1, p.weight) x => task
         SELECT x.* FROM project p, beside(p) x WHERE p.tenant_id = 1
         SELECT x.* FROM project p, beside(p::project) x WHERE p.tenant_id = 1
         SELECT x.* FROM project p, beside(\"p\"::\"public\".\"project\") x WHERE p.tenant_id = 1
         SELECT x.* FROM project p, beside(p::other) x WHERE p.tenant_id = 1 => task
         SELECT x.* FROM audit_event e, beside(e) x => task
         SELECT x.* FROM (SELECT * FROM audit_event) e, beside(e.*) x => task
         SELECT x.* FROM (SELECT * FROM project WHERE tenant_id = 1) p, beside(p) x
         SELECT * FROM beside($1)
         SELECT * FROM by_slug('a')
         SELECT x.* FROM priority p, by_slug(p.name) x => task
         SELECT * FROM wrapped(1)
         SELECT x.* FROM priority p, wrapped(p.weight) x => task
         SELECT * FROM everyones() => task
         SELECT * FROM called => task
         UPDATE priority p SET name = x.status FROM priority q, tasks_of(q.weight) x => task
         SELECT tasks_of(p.weight) FROM priority p",
        problems,
    );
}

#[test]
fn the_caller_and_its_functions_name_one_tenant() {
    postgres().plays(
        "SELECT * FROM tasks_of(1) UNION ALL SELECT * FROM tasks_of(1)
         SELECT * FROM tasks_of(1) UNION ALL SELECT * FROM wrapped(2) => task:mixed-tenants
         SELECT * FROM (VALUES (1), (2)) v (n), tasks_of(v.n) => task:mixed-tenants
         SELECT * FROM firsts(), project p WHERE p.tenant_id = 1
         SELECT * FROM firsts(), project p WHERE p.tenant_id = 2 => project:mixed-tenants, task:mixed-tenants
         INSERT INTO project (tenant_id, name) SELECT 2, status FROM tasks_of(1) => project:mixed-tenants, task:mixed-tenants
         SELECT * FROM among(ARRAY[1])
         SELECT * FROM among(ARRAY[1, 2]) => task:mixed-tenants
         SELECT * FROM among('{1,2}') => task
         SELECT * FROM among('{1,2}'::int[]) => task
         SELECT * FROM listed('1')
         SELECT * FROM listed(1, 2) => task:mixed-tenants
         SELECT * FROM listed(VARIADIC ARRAY[1, 2]) => task:mixed-tenants",
        problems,
    );
}

#[test]
fn a_finding_names_the_function() {
    let [open] = &problems("SELECT * FROM in_state('a')")[..] else { panic!() };
    assert!(open.detail.starts_with("in function in_state(state), \"task\" is read") && open.span.is_none());
    assert_eq!(open.fix, "add task.tenant_id = ? to the WHERE");
    let [passed] = &problems("SELECT x.* FROM priority p, numbered(1, p.weight) x")[..] else { panic!() };
    assert!(passed.detail.starts_with("in function numbered($1, $2), \"task\"") && passed.span.is_none());
    assert!(passed.fix.ends_with("pass that a value or a fenced table's tenant"), "{}", passed.fix);
}
