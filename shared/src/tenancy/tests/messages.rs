//! What a finding says, and where it points.

use super::*;

impl Tracker {
    /// Each case has four lines: a statement, and its first finding's part of the text, detail and fix.
    #[track_caller]
    fn says(&self, cases: &str) {
        let lines: Vec<_> = cases.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let said = lines.chunks(4).filter_map(|case| {
            let Problem { span, detail, fix, .. } = self.problems(case[0]).remove(0);
            let part = self.statement(case[0]).0.shape.text[span.unwrap_or_default()].to_owned();
            let said = [case[0].to_owned(), format!("at {part}").trim().to_owned(), detail, fix];
            (said != case).then(|| said.join("\n"))
        });
        let wrong: Vec<_> = said.collect();
        assert!(wrong.is_empty(), "it says:\n{}", wrong.join("\n\n"));
    }
}

#[test]
fn each_code_has_its_words() {
    postgres().says(
        r#"
        SELECT 1 FROM task t WHERE hours > 1
        at task
        "task" is read across tenants: nothing limits t.tenant_id to one tenant
        add t.tenant_id = ? to the WHERE

        DELETE FROM task WHERE id = 1 AND tenant_id = hours
        at task
        "task" is deleted from by its key (id) alone, and another tenant's can be guessed
        add task.tenant_id = ? to the WHERE

        UPDATE note SET body = '' WHERE task_id = 1
        at note
        "note" is updated by its parent's key (task_id) alone, and another tenant's can be guessed
        add note.task_id IN (SELECT id FROM task WHERE <its tenant>) to the WHERE; if the parent is always loaded under a fence first, set trust_loaded_parents = true

        INSERT INTO project (id) VALUES (1)
        at project
        a new row of "project" belongs to no tenant: "tenant_id" is left out, NULL or DEFAULT
        give tenant_id a value in every row

        INSERT INTO project VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET name = ''
        at project
        an upsert into "project" can overwrite another tenant's row: the key (id) lacks tenant_id
        add tenant_id to the key (id), or add WHERE project.tenant_id = EXCLUDED.tenant_id to the DO UPDATE

        UPDATE task SET tenant_id = hours WHERE tenant_id = 1
        at hours
        a row of "task" can move to another tenant: "tenant_id" is not set to the one that fences it
        leave tenant_id out of SET

        SELECT 1 FROM task WHERE tenant_id > hours AND tenant_id IN (1, 2)
        at tenant_id IN (?)
        "task" is read in a statement that names more than one tenant
        bind the same tenant throughout the statement

        TRUNCATE task
        at
        TRUNCATE empties "task" for every tenant
        DELETE only one tenant's rows of task; for fixtures, suppress code = "truncate"
        "#,
    );
    mysql().says(
        r#"
        REPLACE INTO project VALUES (1, 1, 'a')
        at project
        an upsert into "project" can overwrite another tenant's row: the key "project_id_idx" lacks tenant_id
        add tenant_id to the key "project_id_idx"

        HANDLER task READ FIRST
        at
        "task" is used in a way that cannot be checked for tenants: which rows HANDLER reaches is not known
        rewrite the statement, or suppress this with a reason; and report the SQL to query_audit

        SELECT 1 FROM api_key k WHERE tenant_id = 0
        at tenant_id = ?
        "api_key" is read across tenants: k.tenant_id is text and is compared with a number, which many texts equal
        bind the tenant as a string
        "#,
    );
}

#[test]
fn it_names_what_defeated_the_nearest_miss() {
    postgres().says(
        r#"
        SELECT 1 FROM task t WHERE tenant_id > 0 AND (tenant_id = 1 OR hours = 1)
        at tenant_id = ?
        "task" is read across tenants: the filter on t.tenant_id is in only some branches of an OR
        move the filter out of the OR: WHERE t.tenant_id = ? AND (... OR ...)

        SELECT 1 FROM task t WHERE id = 1 AND hours > 1 AND tenant_id > 0
        at tenant_id > ?
        "task" is read by its key (id) alone, and another tenant's can be guessed: the filter on t.tenant_id is not a plain = or IN
        add t.tenant_id = ? to the WHERE

        SELECT 1 FROM task t WHERE tenant_id = org()
        at tenant_id = org()
        "task" is read across tenants: t.tenant_id is compared with org(), which is not in allowed_functions
        if org() gives the current tenant, add it to allowed_functions; else bind the tenant

        SELECT 1 FROM task t WHERE tenant_id = abs(hours)
        at tenant_id = abs(hours)
        "task" is read across tenants: t.tenant_id is compared with neither a value nor a fenced table's tenant
        add t.tenant_id = ? to the WHERE

        SELECT 1 FROM task t LEFT JOIN priority p ON t.tenant_id = 1
        at t.tenant_id = ?
        "task" is read across tenants: the filter on t.tenant_id is in the ON of an outer join that keeps its rows anyway
        add t.tenant_id = ? to the WHERE

        SELECT 1 FROM priority p LEFT JOIN task t ON t.hours = p.weight
        at t.hours = p.weight
        "task" is read across tenants: it is joined on a column that does not keep both rows in one tenant
        add t.tenant_id = ? to the ON of its outer join

        SELECT 1 FROM priority p FULL JOIN task t ON t.tenant_id = 1
        at t.tenant_id = ?
        "task" is read across tenants: the filter on t.tenant_id is in the ON of a full join, which keeps the rows of both sides
        put the table in a subquery with WHERE t.tenant_id = ?, and join that

        SELECT 1 FROM task t JOIN project p ON p.tenant_id = t.tenant_id
        at p.tenant_id = t.tenant_id
        "task" is read across tenants: it is linked to "p", which is not fenced either
        add t.tenant_id = ? to the WHERE

        SELECT 1 FROM task t JOIN project p ON p.id = t.project_id WHERE t.tenant_id = 1
        at p.id = t.project_id
        "project" is read across tenants: it is joined on a column that does not keep both rows in one tenant
        add p.tenant_id = ? to the WHERE

        SELECT 1 FROM task t WHERE status = 'open' AND hours = 1 + 1
        at task
        "task" is read across tenants: nothing limits t.tenant_id to one tenant
        add t.tenant_id = ? to the WHERE

        SELECT 1 FROM (SELECT * FROM task t LIMIT 1) d WHERE d.tenant_id = 1
        at d.tenant_id = ?
        "task" is read across tenants: the filter on t.tenant_id applies only after a LIMIT or OFFSET, which counts every tenant's rows
        add t.tenant_id = ? to the WHERE of the subquery that uses it

        SELECT 1 FROM task t WHERE tenant_id STRANGE 1 AND hours = 1
        at tenant_id
        "task" is read across tenants: a part of the statement that may filter it was not understood
        add t.tenant_id = ? to the WHERE

        INSERT INTO priority SELECT id FROM task
        at task
        "task" is read across tenants: nothing limits task.tenant_id to one tenant
        add task.tenant_id = ? to the WHERE

        SELECT 1 FROM long_task v
        at long_task
        "task" is read across tenants, through the view "long_task": nothing limits task.tenant_id to one tenant
        add v.owner = ? to the WHERE

        SELECT 1 FROM card WHERE tenant_id = 1
        at card
        "project" is read across tenants, through the view "card": it is joined on a column that does not keep both rows in one tenant
        make the view "card" pass p.tenant_id through, or link it to a table that it does; then filter

        MERGE INTO task t USING priority p ON TRUE WHEN MATCHED THEN DELETE
        at task
        "task" is updated across tenants: nothing limits t.tenant_id to one tenant
        add t.tenant_id = ? to the MERGE's ON, or to a subquery in USING for its source

        MERGE INTO task t USING priority p ON tenant_id = 1 WHEN NOT MATCHED BY SOURCE THEN DELETE
        at task
        "task" is deleted from across tenants, in WHEN NOT MATCHED BY SOURCE: nothing limits t.tenant_id to one tenant
        write WHEN NOT MATCHED BY SOURCE AND t.tenant_id = ?
        "#,
    );
    postgres().with_view("page", "org", "SELECT tenant_id FROM task LIMIT 5").says(
        r#"
        SELECT 1 FROM page
        at page
        "task" is read across tenants, through the view "page": nothing limits task.tenant_id to one tenant
        make the view "page" pass task.tenant_id through, or link it to a table that it does; then filter
        "#,
    );
    postgres().configured("column = 'tenant_id'\nvia = ['reaction.note_id']").says(
        r#"
        SELECT 1 FROM reaction
        at reaction
        "reaction" is read across tenants: nothing limits reaction.note_id to one tenant
        name the parent of reaction.note_id in via, as in "reaction.note_id -> parent.id"
        "#,
    );
}
