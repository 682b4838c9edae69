-- The latest update script is generated from update.sql.in and the declarations in shared/src/views.
-- CREATE EXTENSION runs the first release's script and then every update, so a released script never changes.
\echo Use "ALTER EXTENSION query_audit UPDATE" to load this file. \quit

CREATE OR REPLACE FUNCTION begin_test("name" text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION begin_test_in("databases" text, "name" text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION end_test() RETURNS jsonb
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION end_test_in("databases" text) RETURNS jsonb
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION begin_worker_test_in("databases" text, "worker" text, "name" text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION configure_test("toml" text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION configure_test_in("databases" text, "toml" text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION join_run("name" text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION run_report() RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION configure("toml" text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION configure_in("databases" text, "toml" text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION reset() RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION reset_in("databases" text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION assert_clean() RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION start_run("name" text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION set_baseline("json" text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE FUNCTION check_administrator() RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';

CREATE OR REPLACE VIEW findings AS SELECT * FROM view_rows('findings') AS view_rows (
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

CREATE OR REPLACE VIEW test_findings AS SELECT * FROM view_rows('test_findings') AS view_rows (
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

CREATE OR REPLACE VIEW all_findings AS SELECT * FROM view_rows('all_findings') AS view_rows (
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

CREATE OR REPLACE VIEW statements AS SELECT * FROM view_rows('statements') AS view_rows (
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

CREATE OR REPLACE VIEW test_statements AS SELECT * FROM view_rows('test_statements') AS view_rows (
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

CREATE OR REPLACE VIEW tests AS SELECT * FROM view_rows('tests') AS view_rows (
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

CREATE OR REPLACE VIEW schema_changes AS SELECT * FROM view_rows('schema_changes') AS view_rows (
    "executed_at" timestamptz,
    "statement" text,
    "table_name" text,
    "test" text,
    "database_name" text,
    "schema_name" text,
    "failed" boolean);
COMMENT ON VIEW schema_changes IS 'One row per DDL statement.';
GRANT SELECT ON schema_changes TO PUBLIC;

CREATE OR REPLACE VIEW run_changes AS SELECT * FROM view_rows('run_changes') AS view_rows (
    "kind" text,
    "statement" text,
    "previous_statement" text,
    "calls" bigint,
    "previous_calls" bigint,
    "rate_per_1000" double precision,
    "previous_rate_per_1000" double precision,
    "p95_ms" double precision,
    "previous_p95_ms" double precision,
    "p95_delta_ms" double precision,
    "mean_ms" double precision,
    "previous_mean_ms" double precision,
    "mean_delta_ms" double precision,
    "reliable" boolean,
    "total_ms" double precision,
    "previous_total_ms" double precision,
    "row_count" bigint,
    "previous_row_count" bigint,
    "operation" text,
    "tables" text,
    "fingerprint" text,
    "previous_fingerprint" text);
COMMENT ON VIEW run_changes IS 'One row per statement, this run against the one before.';
GRANT SELECT ON run_changes TO PUBLIC;

CREATE OR REPLACE VIEW stale_findings AS SELECT * FROM view_rows('stale_findings') AS view_rows (
    "rule" text,
    "table_name" text,
    "column_name" text,
    "code" text,
    "statement" text,
    "id" text);
COMMENT ON VIEW stale_findings IS 'One row per finding of the baseline that did not occur.';
GRANT SELECT ON stale_findings TO PUBLIC;

CREATE OR REPLACE VIEW rules AS SELECT * FROM view_rows('rules') AS view_rows (
    "rule" text,
    "severity" text,
    "enabled" boolean,
    "summary" text);
COMMENT ON VIEW rules IS 'One row per rule.';
GRANT SELECT ON rules TO PUBLIC;

CREATE OR REPLACE VIEW suppressions AS SELECT * FROM view_rows('suppressions') AS view_rows (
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

CREATE OR REPLACE VIEW samples AS SELECT * FROM view_rows('samples') AS view_rows (
    "statement" text,
    "sample" text,
    "parameters" text,
    "database_name" text,
    "fingerprint" text);
COMMENT ON VIEW samples IS 'One row per example call, with its values.';
GRANT SELECT ON samples TO PUBLIC;

CREATE OR REPLACE VIEW status AS SELECT * FROM view_rows('status') AS view_rows (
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

CREATE OR REPLACE VIEW run_file AS SELECT * FROM view_rows('run_file') AS view_rows (
    "part" bigint,
    "json" text);
COMMENT ON VIEW run_file IS 'One row per piece of the JSON run file.';
GRANT SELECT ON run_file TO PUBLIC;
