-- Gives query_audit_admin to the accounts named @query_audit_user, as their default role unless they have one.
-- An init file runs as no account, and only a role's administrator can GRANT it, so this writes the rows itself.
CREATE ROLE IF NOT EXISTS query_audit_admin WITH ADMIN `mariadb.sys`@localhost;
UPDATE mysql.global_priv SET priv = JSON_SET(priv, '$.default_role', 'query_audit_admin')
WHERE CAST(user AS BINARY) = @query_audit_user AND COALESCE(JSON_VALUE(priv, '$.default_role'), '') = '';
INSERT IGNORE INTO mysql.roles_mapping (host, user, role)
SELECT host, user, 'query_audit_admin' FROM mysql.global_priv WHERE CAST(user AS BINARY) = @query_audit_user;
