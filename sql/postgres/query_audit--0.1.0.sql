-- query_audit--<version>.sql is generated from install.sql.in and the declarations in shared/src/views.
\echo Use "CREATE EXTENSION query_audit" to load this file. \quit

DO $$
DECLARE
    role text;
BEGIN
    FOREACH role IN ARRAY ARRAY['query_audit_admin', 'query_audit_reader'] LOOP
        BEGIN
            EXECUTE pg_catalog.format('CREATE ROLE %I NOLOGIN', role);
        -- Roles belong to the server, so another database may have made them, even at this moment.
        EXCEPTION WHEN duplicate_object OR unique_violation THEN
        END;
    END LOOP;
END $$;

-- The library itself decides who may see and do what.
GRANT USAGE ON SCHEMA query_audit TO PUBLIC;

CREATE FUNCTION view_rows(view_name text) RETURNS SETOF record
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'query_audit_rows';

CREATE FUNCTION begin_test(name text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE FUNCTION begin_test_in(databases text, name text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE FUNCTION end_test() RETURNS jsonb
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE FUNCTION end_test_in(databases text) RETURNS jsonb
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE FUNCTION configure(toml text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE FUNCTION configure_in(databases text, toml text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE FUNCTION reset() RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE FUNCTION reset_in(databases text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE FUNCTION assert_clean() RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE FUNCTION start_run(name text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE FUNCTION check_administrator() RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE VIEW findings AS SELECT * FROM view_rows('findings') AS view_rows (
    "severity" text,
    "rule" text,
    "table_name" text,
    "detail" text,
    "fix" text,
    "statement" text,
    "origin" text,
    "first_test" text,
    "occurrences" bigint,
    "last_seen" timestamptz,
    "column_name" text,
    "code" text,
    "fingerprint" text,
    "id" text,
    "schema_name" text,
    "parent_statement" text,
    "test_count" bigint);
COMMENT ON VIEW findings IS 'One row per open finding, worst first.';
GRANT SELECT ON findings TO PUBLIC;

CREATE VIEW test_findings AS SELECT * FROM view_rows('test_findings') AS view_rows (
    "test" text,
    "database_name" text,
    "severity" text,
    "rule" text,
    "table_name" text,
    "detail" text,
    "fix" text,
    "statement" text,
    "origin" text,
    "first_test" text,
    "occurrences" bigint,
    "last_seen" timestamptz,
    "column_name" text,
    "code" text,
    "fingerprint" text,
    "id" text,
    "schema_name" text,
    "parent_statement" text,
    "test_count" bigint);
COMMENT ON VIEW test_findings IS 'One row per test and open finding.';
GRANT SELECT ON test_findings TO PUBLIC;

CREATE VIEW all_findings AS SELECT * FROM view_rows('all_findings') AS view_rows (
    "severity" text,
    "rule" text,
    "table_name" text,
    "detail" text,
    "fix" text,
    "statement" text,
    "origin" text,
    "first_test" text,
    "occurrences" bigint,
    "last_seen" timestamptz,
    "column_name" text,
    "code" text,
    "fingerprint" text,
    "id" text,
    "schema_name" text,
    "parent_statement" text,
    "test_count" bigint,
    "state" text,
    "reason" text);
COMMENT ON VIEW all_findings IS 'One row per finding, open or not.';
GRANT SELECT ON all_findings TO PUBLIC;

CREATE VIEW statements AS SELECT * FROM view_rows('statements') AS view_rows (
    "statement" text,
    "calls" bigint,
    "errors" bigint,
    "row_count" bigint,
    "total_ms" double precision,
    "mean_ms" double precision,
    "p95_ms" double precision,
    "max_ms" double precision,
    "operation" text,
    "tables" text,
    "fingerprint" text);
COMMENT ON VIEW statements IS 'One row per statement.';
GRANT SELECT ON statements TO PUBLIC;

CREATE VIEW test_statements AS SELECT * FROM view_rows('test_statements') AS view_rows (
    "test" text,
    "database_name" text,
    "statement" text,
    "calls" bigint,
    "errors" bigint,
    "row_count" bigint,
    "total_ms" double precision,
    "mean_ms" double precision,
    "p95_ms" double precision,
    "max_ms" double precision,
    "operation" text,
    "tables" text,
    "fingerprint" text);
COMMENT ON VIEW test_statements IS 'One row per test and statement.';
GRANT SELECT ON test_statements TO PUBLIC;

CREATE VIEW tests AS SELECT * FROM view_rows('tests') AS view_rows (
    "test" text,
    "database_name" text,
    "verdict" text,
    "calls" bigint,
    "selects" bigint,
    "inserts" bigint,
    "updates" bigint,
    "deletes" bigint,
    "total_ms" double precision,
    "started_at" timestamptz,
    "problem" text);
COMMENT ON VIEW tests IS 'One row per test.';
GRANT SELECT ON tests TO PUBLIC;

CREATE VIEW schema_changes AS SELECT * FROM view_rows('schema_changes') AS view_rows (
    "executed_at" timestamptz,
    "statement" text,
    "table_name" text,
    "test" text,
    "database_name" text,
    "schema_name" text,
    "failed" boolean);
COMMENT ON VIEW schema_changes IS 'One row per DDL statement.';
GRANT SELECT ON schema_changes TO PUBLIC;

CREATE VIEW rules AS SELECT * FROM view_rows('rules') AS view_rows (
    "rule" text,
    "severity" text,
    "enabled" boolean,
    "summary" text);
COMMENT ON VIEW rules IS 'One row per rule.';
GRANT SELECT ON rules TO PUBLIC;

CREATE VIEW suppressions AS SELECT * FROM view_rows('suppressions') AS view_rows (
    "rule" text,
    "code" text,
    "table" text,
    "column" text,
    "origin" text,
    "test" text,
    "fingerprint" text,
    "reason" text,
    "matches" bigint,
    "config_source" text);
COMMENT ON VIEW suppressions IS 'One row per configured suppression.';
GRANT SELECT ON suppressions TO PUBLIC;

CREATE VIEW samples AS SELECT * FROM view_rows('samples') AS view_rows (
    "statement" text,
    "sample" text,
    "parameters" text,
    "database_name" text,
    "fingerprint" text);
COMMENT ON VIEW samples IS 'One row per example call, with its values.';
GRANT SELECT ON samples TO PUBLIC;

CREATE VIEW status AS SELECT * FROM view_rows('status') AS view_rows (
    "recording" boolean,
    "complete" boolean,
    "problem" text,
    "run" text,
    "calls" bigint,
    "dropped" bigint,
    "journal_bytes" bigint,
    "config_source" text,
    "version" text,
    "run_started_at" timestamptz,
    "unjudged_calls" bigint);
COMMENT ON VIEW status IS 'One row per server.';
GRANT SELECT ON status TO PUBLIC;

CREATE VIEW run_file AS SELECT * FROM view_rows('run_file') AS view_rows (
    "part" bigint,
    "json" text);
COMMENT ON VIEW run_file IS 'One row per piece of the JSON run file.';
GRANT SELECT ON run_file TO PUBLIC;

CREATE TABLE saved_findings (
    run text,
    run_started_at timestamptz,
    "severity" text,
    "rule" text,
    "table_name" text,
    "detail" text,
    "fix" text,
    "statement" text,
    "origin" text,
    "first_test" text,
    "occurrences" bigint,
    "last_seen" timestamptz,
    "column_name" text,
    "code" text,
    "fingerprint" text,
    "id" text,
    "schema_name" text,
    "parent_statement" text,
    "test_count" bigint);
SELECT pg_catalog.pg_extension_config_dump('saved_findings', '');
GRANT SELECT ON saved_findings TO query_audit_reader;
GRANT SELECT, INSERT, DELETE ON saved_findings TO query_audit_admin;

CREATE TABLE saved_statements (
    run text,
    run_started_at timestamptz,
    "statement" text,
    "calls" bigint,
    "errors" bigint,
    "row_count" bigint,
    "total_ms" double precision,
    "mean_ms" double precision,
    "p95_ms" double precision,
    "max_ms" double precision,
    "operation" text,
    "tables" text,
    "fingerprint" text);
SELECT pg_catalog.pg_extension_config_dump('saved_statements', '');
GRANT SELECT ON saved_statements TO query_audit_reader;
GRANT SELECT, INSERT, DELETE ON saved_statements TO query_audit_admin;

CREATE TABLE saved_tests (
    run text,
    run_started_at timestamptz,
    "test" text,
    "database_name" text,
    "verdict" text,
    "calls" bigint,
    "selects" bigint,
    "inserts" bigint,
    "updates" bigint,
    "deletes" bigint,
    "total_ms" double precision,
    "started_at" timestamptz,
    "problem" text);
SELECT pg_catalog.pg_extension_config_dump('saved_tests', '');
GRANT SELECT ON saved_tests TO query_audit_reader;
GRANT SELECT, INSERT, DELETE ON saved_tests TO query_audit_admin;


CREATE FUNCTION save_run() RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    saved record;
BEGIN
    PERFORM query_audit.check_administrator();
    SELECT run, run_started_at INTO saved FROM query_audit.status;
    DELETE FROM query_audit.saved_findings WHERE run_started_at = saved.run_started_at;
    INSERT INTO query_audit.saved_findings SELECT saved.run, saved.run_started_at, * FROM query_audit.findings;
    DELETE FROM query_audit.saved_statements WHERE run_started_at = saved.run_started_at;
    INSERT INTO query_audit.saved_statements SELECT saved.run, saved.run_started_at, * FROM query_audit.statements;
    DELETE FROM query_audit.saved_tests WHERE run_started_at = saved.run_started_at;
    INSERT INTO query_audit.saved_tests SELECT saved.run, saved.run_started_at, * FROM query_audit.tests;
    RETURN saved.run;
END $$;

-- Unless the library is preloaded, this makes new connections to this database load it.
CREATE FUNCTION switch_on() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_switch_on';
SELECT switch_on();
DROP FUNCTION switch_on();
