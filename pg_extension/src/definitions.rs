//! The SQL in a table's definition: a view's query, and the policies of row-level security.

use pgrx::pg_sys::{self, Oid, RowSecurityPolicy};
use query_audit_shared::capture::{Fragment, ValueKey};
use query_audit_shared::schema::{Bypass, Policy, PolicyCommand, RowSecurity, Table, TableKind};

use crate::catalog::Relation;
use crate::{server, tree};

/// What a statement's binding needs of them, beside the table's facts.
#[derive(Default)]
pub struct Definitions {
    pub view_reads: Vec<Oid>,
    pub policies_read: Vec<Oid>,
    /// One could not be read: it names a table that is locked, and that the statement has no need of.
    pub is_partial: bool,
    /// For a view that reads its tables as its owner.
    pub view_owner: Option<Oid>,
    /// If it is enabled: each policy's name and roles.
    policies: Option<Vec<(String, Vec<Oid>)>>,
}

/// Adds them to `facts`.
pub fn read(relation: &Relation, facts: &mut Table, key: ValueKey) -> Definitions {
    let mut found = Definitions::default();
    if facts.kind == TableKind::View {
        // SAFETY: it is an open view, and its query is copied before anything can rebuild it.
        let sql = unsafe {
            let query = tree::copy(pg_sys::get_view_query(relation.raw()));
            found.view_reads = tree::relations(query.cast());
            tree::query_sql(query)
        };
        facts.definition = sql.map(|sql| Fragment::of_statement(sql, &server::syntax(), key));
        found.view_owner = (!is_security_invoker(relation)).then_some(relation.class().relowner);
        facts.runs_as = found.view_owner.map(server::role_name);
        found.is_partial = sql.is_none();
    } else if facts.kind != TableKind::System && relation.class().relrowsecurity {
        let mut condition = |expression: *mut pg_sys::Expr| {
            // SAFETY: it is a policy's, of this open table.
            let sql = (!expression.is_null()).then(|| unsafe {
                found.policies_read.extend(tree::relations(expression.cast()));
                tree::expression_sql(expression.cast(), relation.oid())
            })?;
            found.is_partial |= sql.is_none();
            Some(Fragment::of_expression(sql.unwrap_or(b"TRUE"), &server::syntax(), key))
        };
        let (policies, roles) = stored_policies(relation)
            .into_iter()
            .map(|(stored, name, roles)| {
                let (using, with_check) = (condition(stored.qual), condition(stored.with_check_qual));
                let (command, restrictive) = (command(stored.polcmd as u8), !stored.permissive);
                (Policy { name: name.clone(), command, restrictive, using, with_check }, (name, roles))
            })
            .unzip();
        (facts.policies, found.policies) = (policies, Some(roles));
    }
    found
}

#[cfg(feature = "pg14")]
fn is_security_invoker(_: &Relation) -> bool {
    false
}

#[cfg(not(feature = "pg14"))]
fn is_security_invoker(view: &Relation) -> bool {
    // SAFETY: an open view's options are null or of this type.
    unsafe { (*view.raw()).rd_options.cast::<pg_sys::ViewOptions>().as_ref() }.is_some_and(|it| it.security_invoker)
}

/// Each with its name and roles, and with copies of its conditions.
fn stored_policies(relation: &Relation) -> Vec<(RowSecurityPolicy, String, Vec<Oid>)> {
    let stored = |policy: &RowSecurityPolicy| {
        // SAFETY: each is null or an expression, and the name is a C string.
        let (qual, with_check_qual, name) = unsafe {
            (tree::copy(policy.qual), tree::copy(policy.with_check_qual), server::string(policy.policy_name))
        };
        // SAFETY: the roles are a plain list with no null. After its header come the length, the lower bound and the items.
        let roles = unsafe {
            let length = policy.roles.add(1).cast::<u32>();
            std::slice::from_raw_parts(length.add(2).cast::<Oid>(), *length as usize)
        };
        (RowSecurityPolicy { qual, with_check_qual, ..*policy }, name, roles.to_vec())
    };
    // SAFETY: it is open, and nothing here makes the server rebuild it.
    let policies = unsafe { (*relation.raw()).rd_rsdesc.as_ref().map(|all| server::nodes(all.policies)) };
    policies.into_iter().flatten().map(stored).collect()
}

fn command(letter: u8) -> PolicyCommand {
    match letter {
        b'r' => PolicyCommand::Select,
        b'a' => PolicyCommand::Insert,
        b'w' => PolicyCommand::Update,
        b'd' => PolicyCommand::Delete,
        _ => PolicyCommand::All,
    }
}

impl Definitions {
    /// Their SQL is written for one search path, and with the names that other tables have now.
    pub fn has_sql(&self) -> bool {
        !self.view_reads.is_empty() || self.policies.is_some()
    }

    /// For the current role and for each of `view_owners`. Call it inside a transaction.
    pub fn row_security(&self, table: Oid, view_owners: &[Oid]) -> Vec<RowSecurity> {
        let Some(policies) = &self.policies else { return Vec::new() };
        let for_role = |owner: Option<Oid>| {
            let role = owner.unwrap_or_else(|| server::GetUserId());
            // SAFETY: they take no pointer, and raise no error for a role or table that is gone.
            let (state, is_superuser, has_attribute) = unsafe {
                (
                    pg_sys::check_enable_rls(table, role, true),
                    pg_sys::superuser_arg(role),
                    pg_sys::has_bypassrls_privilege(role),
                )
            };
            let bypass = match () {
                () if state == pg_sys::CheckEnableRlsResult::RLS_ENABLED as i32 => None,
                () if is_superuser => Some(Bypass::Superuser),
                () if has_attribute => Some(Bypass::Attribute),
                () => Some(Bypass::Owner),
            };
            // SAFETY: as above. No OID stands for PUBLIC.
            let includes_role =
                |&group: &Oid| group == Oid::INVALID || unsafe { pg_sys::has_privs_of_role(role, group) };
            let applying = policies.iter().filter(|(_, roles)| roles.iter().any(includes_role));
            let policies = applying.map(|(name, _)| name.clone()).collect();
            RowSecurity { role: owner.map(server::role_name), bypass, policies }
        };
        [None].into_iter().chain(view_owners.iter().copied().map(Some)).map(for_role).collect()
    }
}
