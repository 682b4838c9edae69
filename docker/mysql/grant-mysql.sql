-- Gives query_audit_admin to the accounts named @query_audit_user, as their default role unless they have one.
-- GRANT would fail for an account that does not exist, so this writes the rows itself.
CREATE ROLE IF NOT EXISTS query_audit_admin;
INSERT INTO mysql.default_roles (host, user, default_role_host, default_role_user)
SELECT host, user, '%', 'query_audit_admin' FROM mysql.user
WHERE CAST(user AS BINARY) = @query_audit_user AND (host, user) NOT IN (SELECT host, user FROM mysql.default_roles);
INSERT IGNORE INTO mysql.role_edges (from_host, from_user, to_host, to_user)
SELECT '%', 'query_audit_admin', host, user FROM mysql.user WHERE CAST(user AS BINARY) = @query_audit_user;
