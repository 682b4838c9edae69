-- mysql.sql and mariadb.sql are generated from the .in files here and the declarations in shared/src/views.
-- The plugin runs its server's script each time it loads, so every statement must be safe to run again.
-- A statement ends at a semicolon that is followed by an empty line.
SET SESSION sql_log_bin = 0;

CREATE DATABASE IF NOT EXISTS query_audit CHARACTER SET utf8mb4;

CREATE DATABASE IF NOT EXISTS query_audit_saved CHARACTER SET utf8mb4;

-- Any account can call it, so the plugin itself decides who may see and do what.
CREATE FUNCTION IF NOT EXISTS query_audit_call RETURNS STRING SONAME 'query_audit.so';

DROP FUNCTION IF EXISTS query_audit.begin_test;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.begin_test(
    `name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin)
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('begin_test', `name`);

DROP FUNCTION IF EXISTS query_audit.begin_test_in;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.begin_test_in(
    `databases` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin)
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('begin_test_in', `databases`, `name`);

DROP FUNCTION IF EXISTS query_audit.end_test;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.end_test()
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('end_test');

DROP FUNCTION IF EXISTS query_audit.end_test_in;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.end_test_in(
    `databases` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin)
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('end_test_in', `databases`);

DROP FUNCTION IF EXISTS query_audit.begin_worker_test_in;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.begin_worker_test_in(
    `databases` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `worker` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin)
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('begin_worker_test_in', `databases`, `worker`, `name`);

DROP FUNCTION IF EXISTS query_audit.configure_test;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.configure_test(
    `toml` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin)
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('configure_test', `toml`);

DROP FUNCTION IF EXISTS query_audit.configure_test_in;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.configure_test_in(
    `databases` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `toml` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin)
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('configure_test_in', `databases`, `toml`);

DROP FUNCTION IF EXISTS query_audit.join_run;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.join_run(
    `name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin)
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('join_run', `name`);

DROP FUNCTION IF EXISTS query_audit.run_report;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.run_report()
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('run_report');

DROP FUNCTION IF EXISTS query_audit.configure;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.configure(
    `toml` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin)
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('configure', `toml`);

DROP FUNCTION IF EXISTS query_audit.configure_in;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.configure_in(
    `databases` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `toml` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin)
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('configure_in', `databases`, `toml`);

DROP FUNCTION IF EXISTS query_audit.reset;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.reset()
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('reset');

DROP FUNCTION IF EXISTS query_audit.reset_in;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.reset_in(
    `databases` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin)
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('reset_in', `databases`);

DROP FUNCTION IF EXISTS query_audit.assert_clean;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.assert_clean()
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('assert_clean');

DROP FUNCTION IF EXISTS query_audit.start_run;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.start_run(
    `name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin)
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('start_run', `name`);

DROP FUNCTION IF EXISTS query_audit.set_baseline;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.set_baseline(
    `json` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin)
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('set_baseline', `json`);

DROP FUNCTION IF EXISTS query_audit.check_administrator;

CREATE DEFINER = CURRENT_USER FUNCTION query_audit.check_administrator()
RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NO SQL SQL SECURITY INVOKER
RETURN query_audit_call('check_administrator');

-- One row per open finding, worst first.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.findings AS SELECT
    cells.`severity`,
    cells.`rule`,
    cells.`table_name`,
    cells.`detail`,
    cells.`fix`,
    cells.`statement`,
    cells.`origin`,
    cells.`first_test`,
    cells.`occurrences`,
    FROM_UNIXTIME(cells.`last_seen` * 0.000001) AS `last_seen`,
    cells.`column_name`,
    cells.`code`,
    cells.`fingerprint`,
    cells.`id`,
    cells.`schema_name`,
    cells.`parent_statement`,
    cells.`test_count`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'findings') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'findings', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `severity` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[0]' ERROR ON ERROR,
    `rule` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[1]' ERROR ON ERROR,
    `table_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[2]' ERROR ON ERROR,
    `detail` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[3]' ERROR ON ERROR,
    `fix` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[4]' ERROR ON ERROR,
    `statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[5]' ERROR ON ERROR,
    `origin` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[6]' ERROR ON ERROR,
    `first_test` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[7]' ERROR ON ERROR,
    `occurrences` BIGINT PATH '$[8]' ERROR ON ERROR,
    `last_seen` BIGINT PATH '$[9]' ERROR ON ERROR,
    `column_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[10]' ERROR ON ERROR,
    `code` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[11]' ERROR ON ERROR,
    `fingerprint` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[12]' ERROR ON ERROR,
    `id` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[13]' ERROR ON ERROR,
    `schema_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[14]' ERROR ON ERROR,
    `parent_statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[15]' ERROR ON ERROR,
    `test_count` BIGINT PATH '$[16]' ERROR ON ERROR)) AS cells;

-- One row per test and open finding.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.test_findings AS SELECT
    cells.`test`,
    cells.`database_name`,
    cells.`severity`,
    cells.`rule`,
    cells.`table_name`,
    cells.`detail`,
    cells.`fix`,
    cells.`statement`,
    cells.`origin`,
    cells.`first_test`,
    cells.`occurrences`,
    FROM_UNIXTIME(cells.`last_seen` * 0.000001) AS `last_seen`,
    cells.`column_name`,
    cells.`code`,
    cells.`fingerprint`,
    cells.`id`,
    cells.`schema_name`,
    cells.`parent_statement`,
    cells.`test_count`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'test_findings') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'test_findings', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `test` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[0]' ERROR ON ERROR,
    `database_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[1]' ERROR ON ERROR,
    `severity` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[2]' ERROR ON ERROR,
    `rule` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[3]' ERROR ON ERROR,
    `table_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[4]' ERROR ON ERROR,
    `detail` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[5]' ERROR ON ERROR,
    `fix` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[6]' ERROR ON ERROR,
    `statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[7]' ERROR ON ERROR,
    `origin` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[8]' ERROR ON ERROR,
    `first_test` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[9]' ERROR ON ERROR,
    `occurrences` BIGINT PATH '$[10]' ERROR ON ERROR,
    `last_seen` BIGINT PATH '$[11]' ERROR ON ERROR,
    `column_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[12]' ERROR ON ERROR,
    `code` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[13]' ERROR ON ERROR,
    `fingerprint` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[14]' ERROR ON ERROR,
    `id` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[15]' ERROR ON ERROR,
    `schema_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[16]' ERROR ON ERROR,
    `parent_statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[17]' ERROR ON ERROR,
    `test_count` BIGINT PATH '$[18]' ERROR ON ERROR)) AS cells;

-- One row per finding, open or not.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.all_findings AS SELECT
    cells.`severity`,
    cells.`rule`,
    cells.`table_name`,
    cells.`detail`,
    cells.`fix`,
    cells.`statement`,
    cells.`origin`,
    cells.`first_test`,
    cells.`occurrences`,
    FROM_UNIXTIME(cells.`last_seen` * 0.000001) AS `last_seen`,
    cells.`column_name`,
    cells.`code`,
    cells.`fingerprint`,
    cells.`id`,
    cells.`schema_name`,
    cells.`parent_statement`,
    cells.`test_count`,
    cells.`state`,
    cells.`reason`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'all_findings') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'all_findings', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `severity` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[0]' ERROR ON ERROR,
    `rule` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[1]' ERROR ON ERROR,
    `table_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[2]' ERROR ON ERROR,
    `detail` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[3]' ERROR ON ERROR,
    `fix` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[4]' ERROR ON ERROR,
    `statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[5]' ERROR ON ERROR,
    `origin` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[6]' ERROR ON ERROR,
    `first_test` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[7]' ERROR ON ERROR,
    `occurrences` BIGINT PATH '$[8]' ERROR ON ERROR,
    `last_seen` BIGINT PATH '$[9]' ERROR ON ERROR,
    `column_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[10]' ERROR ON ERROR,
    `code` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[11]' ERROR ON ERROR,
    `fingerprint` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[12]' ERROR ON ERROR,
    `id` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[13]' ERROR ON ERROR,
    `schema_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[14]' ERROR ON ERROR,
    `parent_statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[15]' ERROR ON ERROR,
    `test_count` BIGINT PATH '$[16]' ERROR ON ERROR,
    `state` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[17]' ERROR ON ERROR,
    `reason` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[18]' ERROR ON ERROR)) AS cells;

-- One row per statement.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.statements AS SELECT
    cells.`statement`,
    cells.`calls`,
    cells.`errors`,
    cells.`row_count`,
    cells.`total_ms`,
    cells.`mean_ms`,
    cells.`p95_ms`,
    cells.`max_ms`,
    cells.`operation`,
    cells.`tables`,
    cells.`fingerprint`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'statements') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'statements', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[0]' ERROR ON ERROR,
    `calls` BIGINT PATH '$[1]' ERROR ON ERROR,
    `errors` BIGINT PATH '$[2]' ERROR ON ERROR,
    `row_count` BIGINT PATH '$[3]' ERROR ON ERROR,
    `total_ms` DOUBLE PATH '$[4]' ERROR ON ERROR,
    `mean_ms` DOUBLE PATH '$[5]' ERROR ON ERROR,
    `p95_ms` DOUBLE PATH '$[6]' ERROR ON ERROR,
    `max_ms` DOUBLE PATH '$[7]' ERROR ON ERROR,
    `operation` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[8]' ERROR ON ERROR,
    `tables` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[9]' ERROR ON ERROR,
    `fingerprint` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[10]' ERROR ON ERROR)) AS cells;

-- One row per test and statement.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.test_statements AS SELECT
    cells.`test`,
    cells.`database_name`,
    cells.`statement`,
    cells.`calls`,
    cells.`errors`,
    cells.`row_count`,
    cells.`total_ms`,
    cells.`mean_ms`,
    cells.`p95_ms`,
    cells.`max_ms`,
    cells.`operation`,
    cells.`tables`,
    cells.`fingerprint`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'test_statements') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'test_statements', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `test` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[0]' ERROR ON ERROR,
    `database_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[1]' ERROR ON ERROR,
    `statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[2]' ERROR ON ERROR,
    `calls` BIGINT PATH '$[3]' ERROR ON ERROR,
    `errors` BIGINT PATH '$[4]' ERROR ON ERROR,
    `row_count` BIGINT PATH '$[5]' ERROR ON ERROR,
    `total_ms` DOUBLE PATH '$[6]' ERROR ON ERROR,
    `mean_ms` DOUBLE PATH '$[7]' ERROR ON ERROR,
    `p95_ms` DOUBLE PATH '$[8]' ERROR ON ERROR,
    `max_ms` DOUBLE PATH '$[9]' ERROR ON ERROR,
    `operation` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[10]' ERROR ON ERROR,
    `tables` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[11]' ERROR ON ERROR,
    `fingerprint` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[12]' ERROR ON ERROR)) AS cells;

-- One row per test.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.tests AS SELECT
    cells.`test`,
    cells.`database_name`,
    cells.`verdict`,
    cells.`calls`,
    cells.`selects`,
    cells.`inserts`,
    cells.`updates`,
    cells.`deletes`,
    cells.`total_ms`,
    FROM_UNIXTIME(cells.`started_at` * 0.000001) AS `started_at`,
    cells.`problem`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'tests') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'tests', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `test` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[0]' ERROR ON ERROR,
    `database_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[1]' ERROR ON ERROR,
    `verdict` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[2]' ERROR ON ERROR,
    `calls` BIGINT PATH '$[3]' ERROR ON ERROR,
    `selects` BIGINT PATH '$[4]' ERROR ON ERROR,
    `inserts` BIGINT PATH '$[5]' ERROR ON ERROR,
    `updates` BIGINT PATH '$[6]' ERROR ON ERROR,
    `deletes` BIGINT PATH '$[7]' ERROR ON ERROR,
    `total_ms` DOUBLE PATH '$[8]' ERROR ON ERROR,
    `started_at` BIGINT PATH '$[9]' ERROR ON ERROR,
    `problem` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[10]' ERROR ON ERROR)) AS cells;

-- One row per DDL statement.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.schema_changes AS SELECT
    FROM_UNIXTIME(cells.`executed_at` * 0.000001) AS `executed_at`,
    cells.`statement`,
    cells.`table_name`,
    cells.`test`,
    cells.`database_name`,
    cells.`schema_name`,
    cells.`failed`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'schema_changes') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'schema_changes', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `executed_at` BIGINT PATH '$[0]' ERROR ON ERROR,
    `statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[1]' ERROR ON ERROR,
    `table_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[2]' ERROR ON ERROR,
    `test` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[3]' ERROR ON ERROR,
    `database_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[4]' ERROR ON ERROR,
    `schema_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[5]' ERROR ON ERROR,
    `failed` BOOLEAN PATH '$[6]' ERROR ON ERROR)) AS cells;

-- One row per statement, this run against the one before.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.run_changes AS SELECT
    cells.`kind`,
    cells.`statement`,
    cells.`previous_statement`,
    cells.`calls`,
    cells.`previous_calls`,
    cells.`rate_per_1000`,
    cells.`previous_rate_per_1000`,
    cells.`p95_ms`,
    cells.`previous_p95_ms`,
    cells.`p95_delta_ms`,
    cells.`mean_ms`,
    cells.`previous_mean_ms`,
    cells.`mean_delta_ms`,
    cells.`reliable`,
    cells.`total_ms`,
    cells.`previous_total_ms`,
    cells.`row_count`,
    cells.`previous_row_count`,
    cells.`operation`,
    cells.`tables`,
    cells.`fingerprint`,
    cells.`previous_fingerprint`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'run_changes') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'run_changes', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `kind` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[0]' ERROR ON ERROR,
    `statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[1]' ERROR ON ERROR,
    `previous_statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[2]' ERROR ON ERROR,
    `calls` BIGINT PATH '$[3]' ERROR ON ERROR,
    `previous_calls` BIGINT PATH '$[4]' ERROR ON ERROR,
    `rate_per_1000` DOUBLE PATH '$[5]' ERROR ON ERROR,
    `previous_rate_per_1000` DOUBLE PATH '$[6]' ERROR ON ERROR,
    `p95_ms` DOUBLE PATH '$[7]' ERROR ON ERROR,
    `previous_p95_ms` DOUBLE PATH '$[8]' ERROR ON ERROR,
    `p95_delta_ms` DOUBLE PATH '$[9]' ERROR ON ERROR,
    `mean_ms` DOUBLE PATH '$[10]' ERROR ON ERROR,
    `previous_mean_ms` DOUBLE PATH '$[11]' ERROR ON ERROR,
    `mean_delta_ms` DOUBLE PATH '$[12]' ERROR ON ERROR,
    `reliable` BOOLEAN PATH '$[13]' ERROR ON ERROR,
    `total_ms` DOUBLE PATH '$[14]' ERROR ON ERROR,
    `previous_total_ms` DOUBLE PATH '$[15]' ERROR ON ERROR,
    `row_count` BIGINT PATH '$[16]' ERROR ON ERROR,
    `previous_row_count` BIGINT PATH '$[17]' ERROR ON ERROR,
    `operation` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[18]' ERROR ON ERROR,
    `tables` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[19]' ERROR ON ERROR,
    `fingerprint` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[20]' ERROR ON ERROR,
    `previous_fingerprint` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[21]' ERROR ON ERROR)) AS cells;

-- One row per finding of the baseline that did not occur.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.stale_findings AS SELECT
    cells.`rule`,
    cells.`table_name`,
    cells.`column_name`,
    cells.`code`,
    cells.`statement`,
    cells.`id`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'stale_findings') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'stale_findings', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `rule` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[0]' ERROR ON ERROR,
    `table_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[1]' ERROR ON ERROR,
    `column_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[2]' ERROR ON ERROR,
    `code` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[3]' ERROR ON ERROR,
    `statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[4]' ERROR ON ERROR,
    `id` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[5]' ERROR ON ERROR)) AS cells;

-- One row per rule.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.rules AS SELECT
    cells.`rule`,
    cells.`severity`,
    cells.`enabled`,
    cells.`summary`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'rules') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'rules', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `rule` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[0]' ERROR ON ERROR,
    `severity` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[1]' ERROR ON ERROR,
    `enabled` BOOLEAN PATH '$[2]' ERROR ON ERROR,
    `summary` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[3]' ERROR ON ERROR)) AS cells;

-- One row per configured suppression.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.suppressions AS SELECT
    cells.`rule`,
    cells.`code`,
    cells.`table`,
    cells.`column`,
    cells.`origin`,
    cells.`test`,
    cells.`fingerprint`,
    cells.`reason`,
    cells.`matches`,
    cells.`config_source`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'suppressions') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'suppressions', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `rule` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[0]' ERROR ON ERROR,
    `code` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[1]' ERROR ON ERROR,
    `table` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[2]' ERROR ON ERROR,
    `column` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[3]' ERROR ON ERROR,
    `origin` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[4]' ERROR ON ERROR,
    `test` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[5]' ERROR ON ERROR,
    `fingerprint` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[6]' ERROR ON ERROR,
    `reason` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[7]' ERROR ON ERROR,
    `matches` BIGINT PATH '$[8]' ERROR ON ERROR,
    `config_source` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[9]' ERROR ON ERROR)) AS cells;

-- One row per example call, with its values.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.samples AS SELECT
    cells.`statement`,
    cells.`sample`,
    cells.`parameters`,
    cells.`database_name`,
    cells.`fingerprint`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'samples') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'samples', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[0]' ERROR ON ERROR,
    `sample` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[1]' ERROR ON ERROR,
    `parameters` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[2]' ERROR ON ERROR,
    `database_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[3]' ERROR ON ERROR,
    `fingerprint` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[4]' ERROR ON ERROR)) AS cells;

-- One row per server.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.status AS SELECT
    cells.`recording`,
    cells.`complete`,
    cells.`problem`,
    cells.`run`,
    cells.`calls`,
    cells.`dropped`,
    cells.`journal_bytes`,
    cells.`config_source`,
    cells.`version`,
    FROM_UNIXTIME(cells.`run_started_at` * 0.000001) AS `run_started_at`,
    cells.`unjudged_calls`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'status') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'status', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `recording` BOOLEAN PATH '$[0]' ERROR ON ERROR,
    `complete` BOOLEAN PATH '$[1]' ERROR ON ERROR,
    `problem` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[2]' ERROR ON ERROR,
    `run` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[3]' ERROR ON ERROR,
    `calls` BIGINT PATH '$[4]' ERROR ON ERROR,
    `dropped` BIGINT PATH '$[5]' ERROR ON ERROR,
    `journal_bytes` BIGINT PATH '$[6]' ERROR ON ERROR,
    `config_source` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[7]' ERROR ON ERROR,
    `version` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[8]' ERROR ON ERROR,
    `run_started_at` BIGINT PATH '$[9]' ERROR ON ERROR,
    `unjudged_calls` BIGINT PATH '$[10]' ERROR ON ERROR)) AS cells;

-- One row per piece of the JSON run file.
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.run_file AS SELECT
    cells.`part`,
    cells.`json`
FROM JSON_TABLE(CONVERT(query_audit_call('pages', 'run_file') USING utf8mb4), '$[*]'
    COLUMNS (number INT PATH '$')) AS pages,
JSON_TABLE(CONVERT(query_audit_call('page', 'run_file', pages.number) USING utf8mb4), '$[*]' COLUMNS (
    `part` BIGINT PATH '$[0]' ERROR ON ERROR,
    `json` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin PATH '$[1]' ERROR ON ERROR)) AS cells;

CREATE TABLE IF NOT EXISTS query_audit_saved.saved_findings (
    run LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    run_started_at DATETIME(6),
    `severity` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `rule` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `table_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `detail` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `fix` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `origin` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `first_test` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `occurrences` BIGINT,
    `last_seen` DATETIME(6),
    `column_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `code` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `fingerprint` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `id` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `schema_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `parent_statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `test_count` BIGINT) ENGINE = InnoDB;

CREATE OR REPLACE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.saved_findings AS SELECT * FROM query_audit_saved.saved_findings;

CREATE TABLE IF NOT EXISTS query_audit_saved.saved_statements (
    run LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    run_started_at DATETIME(6),
    `statement` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `calls` BIGINT,
    `errors` BIGINT,
    `row_count` BIGINT,
    `total_ms` DOUBLE,
    `mean_ms` DOUBLE,
    `p95_ms` DOUBLE,
    `max_ms` DOUBLE,
    `operation` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `tables` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `fingerprint` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin) ENGINE = InnoDB;

CREATE OR REPLACE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.saved_statements AS SELECT * FROM query_audit_saved.saved_statements;

CREATE TABLE IF NOT EXISTS query_audit_saved.saved_tests (
    run LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    run_started_at DATETIME(6),
    `test` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `database_name` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `verdict` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
    `calls` BIGINT,
    `selects` BIGINT,
    `inserts` BIGINT,
    `updates` BIGINT,
    `deletes` BIGINT,
    `total_ms` DOUBLE,
    `started_at` DATETIME(6),
    `problem` LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin) ENGINE = InnoDB;

CREATE OR REPLACE DEFINER = CURRENT_USER SQL SECURITY INVOKER
VIEW query_audit.saved_tests AS SELECT * FROM query_audit_saved.saved_tests;

DROP FUNCTION IF EXISTS query_audit.save_run;

-- With the binary log on, the server refuses a function that says that it writes.
CREATE DEFINER = CURRENT_USER FUNCTION query_audit.save_run() RETURNS LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin
READS SQL DATA SQL SECURITY INVOKER
BEGIN
    DECLARE this_run LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin DEFAULT query_audit_call('check_administrator');
    DECLARE this_start DATETIME(6);
    SELECT run, run_started_at INTO this_run, this_start FROM query_audit.status;
    DELETE FROM query_audit_saved.saved_findings WHERE run = this_run AND run_started_at = this_start;
    INSERT INTO query_audit_saved.saved_findings SELECT this_run, this_start, shown.* FROM query_audit.findings AS shown;
    DELETE FROM query_audit_saved.saved_statements WHERE run = this_run AND run_started_at = this_start;
    INSERT INTO query_audit_saved.saved_statements SELECT this_run, this_start, shown.* FROM query_audit.statements AS shown;
    DELETE FROM query_audit_saved.saved_tests WHERE run = this_run AND run_started_at = this_start;
    INSERT INTO query_audit_saved.saved_tests SELECT this_run, this_start, shown.* FROM query_audit.tests AS shown;
    RETURN this_run;
END;

CREATE ROLE IF NOT EXISTS query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.begin_test TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.begin_test_in TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.end_test TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.end_test_in TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.begin_worker_test_in TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.configure_test TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.configure_test_in TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.join_run TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.run_report TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.configure TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.configure_in TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.reset TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.reset_in TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.assert_clean TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.start_run TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.set_baseline TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.check_administrator TO query_audit_admin, query_audit_reader;

GRANT EXECUTE ON FUNCTION query_audit.save_run TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.findings TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.test_findings TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.all_findings TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.statements TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.test_statements TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.tests TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.schema_changes TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.run_changes TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.stale_findings TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.rules TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.suppressions TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.samples TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.status TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit.run_file TO query_audit_admin, query_audit_reader;

GRANT SELECT ON query_audit_saved.saved_findings TO query_audit_reader;

GRANT SELECT, INSERT, DELETE ON query_audit_saved.saved_findings TO query_audit_admin;

GRANT SELECT ON query_audit_saved.saved_statements TO query_audit_reader;

GRANT SELECT, INSERT, DELETE ON query_audit_saved.saved_statements TO query_audit_admin;

GRANT SELECT ON query_audit_saved.saved_tests TO query_audit_reader;

GRANT SELECT, INSERT, DELETE ON query_audit_saved.saved_tests TO query_audit_admin;

GRANT SELECT ON query_audit.saved_findings TO query_audit_reader;

GRANT SELECT, INSERT, DELETE ON query_audit.saved_findings TO query_audit_admin;

GRANT SELECT ON query_audit.saved_statements TO query_audit_reader;

GRANT SELECT, INSERT, DELETE ON query_audit.saved_statements TO query_audit_admin;

GRANT SELECT ON query_audit.saved_tests TO query_audit_reader;

GRANT SELECT, INSERT, DELETE ON query_audit.saved_tests TO query_audit_admin;

-- MySQL has no PUBLIC, but a row of mysql.db with no user applies to every account that has no active role.
-- GRANT would want an anonymous account too, which would change who can log in. The row covers the whole schema,
-- which is why the saved runs are kept in another.
INSERT IGNORE INTO mysql.db (Host, Db, User, Select_priv, Execute_priv)
VALUES ('%', IF(@@partial_revokes, 'query_audit', 'query\\_audit'), '', 'Y', 'Y');

SET @reload = IF(ROW_COUNT() > 0, 'FLUSH LOCAL PRIVILEGES', 'DO 0');

PREPARE reload FROM @reload;

EXECUTE reload;
