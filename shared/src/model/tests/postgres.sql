SELECT id, placed_at end FROM orders WHERE {filter}
SELECT id desc, total case FROM orders WHERE {filter}
SELECT o.order, o.from AS select, o.id AS "end" FROM orders o WHERE {filter}
SELECT top, sample.id, start FROM orders sample WHERE {filter} AND total>=-1
SELECT index, key, position, value, match, interval, time, date FROM orders view WHERE {filter}
SELECT FROM ONLY orders WHERE {filter} FOR KEY SHARE OF orders NOWAIT FOR NO KEY UPDATE
SELECT 1 FROM orders * WHERE {filter}
SELECT 1 FROM orders TABLESAMPLE bernoulli (10) REPEATABLE (1) WHERE {filter}
SELECT 1 FROM orders o, ROWS FROM (generate_series(1, 2), unnest(ARRAY[1]) AS (a int)) WITH ORDINALITY g WHERE {filter}
SELECT 1 FROM orders o, jsonb_to_record('{}') AS (a int, b text[]) WHERE {filter}
SELECT 1 FROM orders o, LATERAL jsonb_to_recordset('[]') AS r (a int, b numeric(10, 2)) WHERE {filter}
SELECT 1 FROM orders o, XMLTABLE('/a' PASSING '<a/>' COLUMNS n int PATH '@n' DEFAULT 1) x WHERE {filter}
SELECT 1 FROM orders, JSON_TABLE('[]', '$[*]' AS p PASSING 1 AS a COLUMNS (n int PATH '$' DEFAULT 0 ON ERROR)) j WHERE {filter}
SELECT 1 FROM orders JOIN coupons USING (id) AS j WHERE {filter}
SELECT 1 FROM ((orders o JOIN coupons k ON k.id = o.id)) WHERE {filter}
SELECT 1 FROM orders o JOIN coupons k JOIN payments p ON p.id = k.id ON k.id = o.id WHERE {filter}
SELECT 1 FROM orders WHERE coupon_code ISNULL AND id NOTNULL AND {filter}
SELECT 1 FROM orders WHERE total BETWEEN SYMMETRIC 9 AND 1 AND {filter}
SELECT 1 FROM orders WHERE '{}'::jsonb @> ANY (ARRAY['{}'::jsonb]) AND {filter}
SELECT 1 FROM orders WHERE coupon_code NOT ILIKE ALL (ARRAY['a']) AND coupon_code ~ ANY ('{a}') AND {filter}
SELECT 1 FROM orders WHERE id = ANY (VALUES (1), (2)) AND id IN (VALUES (1)) AND {filter}
SELECT 1 FROM orders WHERE id = ANY ((SELECT ARRAY[1])::bigint[]) AND id IN (TABLE ids) AND {filter}
SELECT 1 FROM orders WHERE id OPERATOR(pg_catalog.=) 1 AND @ total < |/ 4 AND {filter}
SELECT 1 FROM orders WHERE (placed_at, placed_at) OVERLAPS (now(), interval '1' day) AND {filter}
SELECT 1 FROM orders WHERE coupon_code IS NOT JSON OBJECT AND coupon_code IS NFC NORMALIZED AND 'a'::xml IS DOCUMENT AND {filter}
SELECT 1 FROM orders WHERE coupon_code SIMILAR TO 'a' ESCAPE '#' AND coupon_code COLLATE "C" > U&'a' UESCAPE '!' AND {filter}
SELECT ((SELECT 1) UNION (SELECT 1)), ((SELECT 1) LIMIT 1), (VALUES (1)) FROM orders WHERE {filter}
SELECT (o).*, (o).id, (ARRAY[1])[1:], ROW(o.*), (f(id)).a FROM orders o WHERE {filter}
SELECT placed_at AT LOCAL, placed_at AT TIME ZONE 'UTC' FROM orders WHERE {filter}
SELECT inet '::1', timestamp with time zone '2024-01-01', double precision '1', interval(3) '1', bit varying '1' FROM orders WHERE {filter}
SELECT id::double precision, id::pg_catalog.varchar(5)[], '1'::interval day to second(3), CAST(id AS int ARRAY[2]) FROM orders WHERE {filter}
SELECT f(VARIADIC ARRAY['a']), f(a => 1, b := 2), COLLATION FOR (status), normalize(status, NFC) FROM orders WHERE {filter}
SELECT sum(total) OVER (ORDER BY id GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE TIES) FROM orders WHERE {filter}
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total) FILTER (WHERE id > 1) FROM orders WHERE {filter}
SELECT SUBSTRING(status SIMILAR 'a' ESCAPE '#'), SUBSTRING(status FOR 1 FROM 2), TRIM(BOTH FROM status, 'a') FROM orders WHERE {filter}
SELECT EXTRACT('dow' FROM placed_at), OVERLAY(status PLACING 'a' FROM 1 FOR 2), POSITION('a' IN status) FROM orders WHERE {filter}
SELECT JSON_VALUE('{}', '$.a' RETURNING int DEFAULT 0 ON ERROR), JSON_OBJECT('a': id ABSENT ON NULL WITH UNIQUE KEYS) FROM orders WHERE {filter}
SELECT JSON_QUERY('{}', '$' WITH CONDITIONAL WRAPPER), JSON_ARRAY(SELECT 1), JSON_OBJECTAGG(status VALUE id) FROM orders WHERE {filter}
SELECT XMLELEMENT(NAME item, XMLATTRIBUTES(id AS n), status), XMLPARSE(DOCUMENT status), XMLEXISTS('a' PASSING BY REF 'a') FROM orders WHERE {filter}
SELECT CASE WHEN id IS OF (int) THEN placed_at AT LOCAL ELSE NULL END FROM orders WHERE {filter}
SELECT 1 FROM coupons WHERE id IN (SELECT (o).* FROM (SELECT placed_at AT LOCAL FROM orders WHERE {filter}) o)
SELECT id INTO TEMP TABLE copy FROM orders WHERE {filter}
SELECT id FROM orders WHERE {filter} GROUP BY DISTINCT ROLLUP (id), GROUPING SETS ((id), (), CUBE (total)), ()
SELECT id FROM orders WHERE {filter} ORDER BY id USING >, total USING OPERATOR(pg_catalog.<) NULLS LAST OFFSET 1 LIMIT ALL
SELECT id FROM orders WHERE {filter} ORDER BY id FETCH FIRST (1 + 1) ROWS WITH TIES OFFSET 1 ROW FOR READ ONLY
(SELECT id FROM orders WHERE {filter} FOR SHARE) UNION DISTINCT (TABLE coupons) ORDER BY 1
WITH RECURSIVE c AS (SELECT id FROM orders WHERE {filter} UNION ALL SELECT id FROM c) SEARCH DEPTH FIRST BY id SET n CYCLE id SET seen TO true DEFAULT false USING path SELECT id FROM c
WITH gone AS NOT MATERIALIZED (DELETE FROM orders WHERE {filter} RETURNING *) INSERT INTO payments (id) OVERRIDING SYSTEM VALUE SELECT id FROM gone
INSERT INTO coupons AS k (code) SELECT status FROM orders WHERE {filter} ON CONFLICT (lower(code) COLLATE "C" text_ops) WHERE id > 0 DO UPDATE SET (code, id) = ROW(EXCLUDED.code, DEFAULT) WHERE k.id > 1
INSERT INTO coupons (tags[1], code.field) (SELECT id, status FROM orders WHERE {filter}) ON CONFLICT ON CONSTRAINT c DO NOTHING
UPDATE orders SET tags[1] = 'a', tags[2:3] = '{}', (id, total) = (SELECT 1, 2) WHERE {filter} RETURNING WITH (OLD AS o) o.total
UPDATE ONLY orders o SET total = 0 FROM coupons k, payments p WHERE k.id = o.id AND {filter}
DELETE FROM ONLY orders AS o USING coupons k, (payments p JOIN reviews r USING (id)) WHERE {filter}
MERGE INTO coupons k USING (SELECT * FROM orders WHERE {filter}) o ON k.id = o.id WHEN MATCHED AND o.total > 1 THEN DELETE WHEN NOT MATCHED THEN INSERT DEFAULT VALUES RETURNING merge_action()
SELECT 1 FROM orders o (n, c), current_date d, CAST(1 AS int) e, coalesce(1) WITH ORDINALITY f WHERE {filter}
SELECT id::"char", int '1', national character 'a', B'1', ARRAY[]::int[], o.*::text, varchar(3) 'a', pg_catalog.int4 '1' FROM orders o WHERE {filter}
SELECT pg_catalog.substring(status, 1), pg_catalog.extract('day', placed_at), TREAT(id AS int), GROUPING(id), CURRENT_SCHEMA, CURRENT_TIME(2) FROM orders WHERE {filter}
SELECT id FROM public.orders WHERE NOT coupon_code IS NULL AND - - id ^ 2 # 1 > 0 AND coupon_code ^@ 'a' AND public.orders.{filter}
SELECT id FROM orders o WHERE {filter} ORDER BY o.*, (o).id FOR UPDATE LIMIT (SELECT 1)
SELECT id FROM orders WHERE {filter} FOR READ ONLY
SELECT id FROM orders WHERE {filter} FETCH NEXT 1 + 1 ROWS ONLY
SELECT id FROM orders WHERE {filter} WINDOW a AS (), b AS (a ORDER BY id RANGE CURRENT ROW EXCLUDE GROUP)
SELECT id FROM orders WHERE {filter} EXCEPT ALL TABLE ONLY coupons INTERSECT VALUES (1)
SELECT id FROM orders WHERE (SELECT 1) = ALL (TABLE ids) AND EXISTS ((SELECT 1)) AND ARRAY(VALUES (1)) && ARRAY[1] AND {filter}
SELECT id FROM orders WHERE total::numeric(10, -1) > 1_000 AND placed_at > timestamp(3) without time zone 'now' AND {filter}
SELECT id AS as, total AS from, id left, total table, 1 "a""b" FROM orders WHERE {filter}
SELECT SUBSTRING(status FROM 'a' FOR '#'), TRIM(TRAILING status), TRIM(FROM status), OVERLAY(status, 'a', 1), floor(total) AS floor, convert(status, 'a', 'b') FROM orders WHERE {filter}
SELECT id FROM orders WHERE convert_to(coupon_code, 'UTF8') > '' AND position('a' IN coupon_code || 'b') > 0 AND {filter}
SELECT 1 FROM orders NATURAL LEFT JOIN coupons FULL OUTER JOIN LATERAL (SELECT 1) ON true CROSS JOIN unnest(ARRAY[1], ARRAY[2]) u (a, b) WHERE {filter}
INSERT INTO coupons WITH o AS (SELECT id FROM orders WHERE {filter}) TABLE o
INSERT INTO coupons (id) OVERRIDING USER VALUE VALUES ((SELECT id FROM orders WHERE {filter})) ON CONFLICT ((id + 1), code) DO UPDATE SET tags[1] = 'a' RETURNING *
UPDATE orders * AS o SET (total) = ROW(1), address.city = DEFAULT WHERE {filter}
UPDATE orders SET total = 1 WHERE {filter} RETURNING WITH (NEW AS n, OLD AS o) n.*, old.id
WITH a AS (SELECT id FROM orders WHERE {filter}) MERGE INTO ONLY coupons USING a JOIN payments p USING (id) ON coupons.id = a.id WHEN NOT MATCHED BY SOURCE THEN DO NOTHING WHEN NOT MATCHED THEN INSERT (id) OVERRIDING SYSTEM VALUE VALUES (1)
DECLARE c BINARY INSENSITIVE SCROLL CURSOR WITHOUT HOLD FOR (SELECT id FROM orders WHERE {filter}) FOR READ ONLY
COPY (DELETE FROM orders WHERE {filter} RETURNING id) TO STDOUT WITH (FORMAT csv)
EXPLAIN ANALYZE VERBOSE CREATE TABLE copy AS SELECT id FROM orders WHERE {filter}
CREATE MATERIALIZED VIEW IF NOT EXISTS m (a) WITH (fillfactor = 50) AS (SELECT id FROM orders WHERE {filter})
