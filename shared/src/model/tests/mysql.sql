SELECT id FROM orders WHERE (id = 1 || id = 2) && {filter}
SELECT id FROM orders WHERE (id = 1 XOR id = 2) AND !(total > 5) AND {filter}
SELECT id FROM orders WHERE coupon_code LIKE BINARY 'a' AND BINARY coupon_code = 'a' AND {filter}
SELECT id FROM orders WHERE total<@cap AND total > @`my cap` AND total = @'a' AND (@a := total) > @@session.x AND {filter}
SELECT id FROM orders WHERE total MOD 2 = MOD(id, 2) AND id DIV 2 = ~id ^ 1 << 2 AND coupon_code SOUNDS LIKE 'a' AND {filter}
SELECT id FROM orders WHERE 1 MEMBER OF ('[1]') AND coupon_code NOT REGEXP 'a' AND coupon_code->>'$.a' <=> 'a' AND id IS UNKNOWN AND {filter}
SELECT id FROM orders WHERE MATCH (status) AGAINST (CONCAT('a', '*') IN NATURAL LANGUAGE MODE WITH QUERY EXPANSION) AND {filter}
SELECT id FROM orders WHERE placed_at > NOW() - INTERVAL '1 2' DAY_HOUR AND placed_at < INTERVAL (id + 1) WEEK + NOW() AND INTERVAL(1, 2, 3) AND {filter}
SELECT id FROM orders WHERE placed_at > {d '2024-01-01'} AND placed_at > DATE '2024-01-01' AND coupon_code = _utf8mb4'a' COLLATE utf8mb4_bin AND {filter}
SELECT DISTINCTROW HIGH_PRIORITY STRAIGHT_JOIN SQL_NO_CACHE SQL_CALC_FOUND_ROWS id 'name', total AS "n" FROM orders WHERE {filter}
SELECT top, start, end, offset, `from`, full, user, rows, cast FROM orders sample WHERE {filter}
SELECT CAST(status AS CHAR(5) CHARACTER SET utf8mb4), CAST(id AS UNSIGNED INTEGER), CONVERT(id, SIGNED), CONVERT(status USING latin1) FROM orders WHERE {filter}
SELECT CAST(placed_at AT TIME ZONE '+00:00' AS DATETIME), CHAR(65 USING utf8mb4), WEIGHT_STRING(status AS CHAR(2)), DEFAULT(total) FROM orders WHERE {filter}
SELECT EXTRACT(YEAR_MONTH FROM placed_at), TIMESTAMPDIFF(DAY, placed_at, NOW()), GET_FORMAT(DATE, 'EUR'), TRIM(LEADING FROM status) FROM orders WHERE {filter}
SELECT GROUP_CONCAT(DISTINCT status ORDER BY id SEPARATOR ',' LIMIT 2), IF(id, LEFT(status, 1), INSERT(status, 1, 1, 'a')), DATE(placed_at) FROM orders WHERE {filter}
SELECT JSON_VALUE('{}', '$.a' RETURNING SIGNED DEFAULT 0 ON EMPTY), NEXT VALUE FOR ticket, PREVIOUS VALUE FOR shop.ticket FROM orders WHERE {filter}
SELECT NTH_VALUE(id, 1) RESPECT NULLS OVER w FROM orders WHERE {filter} WINDOW w AS (ORDER BY id RANGE INTERVAL 1 DAY PRECEDING)
SELECT 1 FROM (orders) WHERE {filter}
SELECT 1 FROM ((orders o), coupons k) LEFT JOIN (payments p, reviews r) ON p.id = o.id WHERE {filter}
SELECT 1 FROM { OJ orders o LEFT OUTER JOIN coupons k ON k.id = o.id } WHERE {filter}
SELECT 1 FROM orders PARTITION (p0, p1) o USE INDEX FOR ORDER BY (PRIMARY) STRAIGHT_JOIN coupons k ON k.id = o.id WHERE {filter}
SELECT 1 FROM orders FOR SYSTEM_TIME BETWEEN NOW() - INTERVAL 1 DAY AND NOW() o WHERE o.{filter}
SELECT 1 FROM orders FOR SYSTEM_TIME AS OF TIMESTAMP '2024-01-01' AS o WHERE o.{filter}
SELECT 1 FROM orders FOR SYSTEM_TIME FROM '2024-01-01' TO '2025-01-01' WHERE {filter}
SELECT 1 FROM orders, JSON_TABLE('[]', '$[*]' COLUMNS (n FOR ORDINALITY, a int EXISTS PATH '$', NESTED PATH '$' COLUMNS (b int PATH '$'))) j WHERE {filter}
SELECT 1 FROM orders JOIN (VALUES ROW(1), ROW(2)) v (n) ON v.n = id WHERE {filter}
SELECT id FROM orders WHERE {filter} GROUP BY id DESC, total ASC WITH ROLLUP LIMIT 5 ROWS EXAMINED 100 LOCK IN SHARE MODE WAIT 1
SELECT id INTO @a FROM orders WHERE {filter} LIMIT 1, 1 FOR UPDATE OF orders SKIP LOCKED
SELECT id FROM orders WHERE {filter} LIMIT 1 INTO OUTFILE 'a' FIELDS TERMINATED BY ',' FOR UPDATE
SELECT id FROM orders WHERE {filter} LIMIT 1 PROCEDURE ANALYSE(1, 2)
INSERT LOW_PRIORITY IGNORE payments (id) SELECT id FROM orders WHERE {filter} ON DUPLICATE KEY UPDATE id := VALUES(id), payments.amount = 1
INSERT INTO payments PARTITION (p0) (id) WITH o AS (SELECT id FROM orders WHERE {filter}) SELECT id FROM o
INSERT INTO payments SET id = (SELECT id FROM orders WHERE {filter}) AS new ON DUPLICATE KEY UPDATE id = new.id
REPLACE DELAYED payments VALUE ((SELECT id FROM orders WHERE {filter}), DEFAULT)
UPDATE LOW_PRIORITY IGNORE orders o, coupons k JOIN payments p ON p.id = k.id SET o.total := 0, k.code = 'a' WHERE {filter}
WITH k AS (SELECT id FROM coupons) UPDATE orders, k SET total = 0 WHERE {filter}
UPDATE orders FOR PORTION OF valid FROM '2024-01-01' TO '2025-01-01' SET total = 0 WHERE {filter} ORDER BY id LIMIT 1
DELETE LOW_PRIORITY QUICK IGNORE FROM orders PARTITION (p0) WHERE {filter} ORDER BY id LIMIT 1 RETURNING id
DELETE o.*, k FROM orders o, coupons k WHERE {filter}
DELETE FROM o.*, k USING orders o JOIN coupons k USING (id) WHERE {filter}
SELECT ALL COUNT(DISTINCT id, total), COUNT(ALL *), CURRENT_USER(), UTC_DATE, @a := 1, N'a', 0x1F, b'01', x'1F', 'a' 'b' FROM shop.orders WHERE shop.orders.{filter}
SELECT DATE_ADD(placed_at, INTERVAL -1 SQL_TSI_DAY), ADDDATE(placed_at, INTERVAL id * 2 MINUTE_SECOND), COLUMN_GET(status, 'a' AS int) FROM orders WHERE {filter}
SELECT SUBSTRING(status FROM -1), CONVERT(total, DECIMAL(10, 2)), CONVERT(status, CHAR(5) CHARSET latin1), CAST(status AS CHAR ASCII), CAST(id AS YEAR) FROM orders WHERE {filter}
SELECT 1 FROM orders WHERE MATCH coupon_code AGAINST ('a') AND {filter}
SELECT 1 FROM orders WHERE ROW(id, total) <> ROW(1, 2) AND id = SOME (SELECT 1) AND id <=> ANY (SELECT 1) AND id NOT IN (TABLE ids) AND {filter}
SELECT 1 FROM orders WHERE NOT id BETWEEN 1 AND 2 IS NOT UNKNOWN AND coupon_code NOT LIKE 'a' ESCAPE '!' AND !!id AND ! EXISTS (SELECT 1) AND {filter}
SELECT 1 FROM orders WHERE CAST(coupon_code AS CHAR CHARACTER SET utf8mb4) COLLATE 'utf8mb4_bin' > BINARY(coupon_code) AND {filter}
SELECT 1 FROM orders STRAIGHT_JOIN coupons NATURAL RIGHT OUTER JOIN payments INNER JOIN reviews CROSS JOIN shipments s ON s.id = 1 WHERE {filter}
SELECT 1 FROM orders NATURAL INNER JOIN coupons, LATERAL (SELECT 1) d (a), ((SELECT 1) UNION (SELECT 2)) u, (TABLE coupons) t WHERE {filter}
SELECT 1 FROM orders AS o FORCE KEY (PRIMARY, a) IGNORE INDEX FOR GROUP BY (b) WHERE {filter}
SELECT id FROM orders WHERE {filter} PROCEDURE ANALYSE()
SELECT id FROM orders WHERE {filter} INTO @a, @b
SELECT id FROM orders WHERE {filter} LIMIT ROWS EXAMINED 100
SELECT id FROM orders WHERE {filter} ORDER BY id WITH ROLLUP OFFSET 1 ROWS FETCH FIRST 2 ROWS WITH TIES
SELECT id FROM orders WHERE {filter} UNION DISTINCT VALUES ROW(1) UNION TABLE coupons LIMIT 1 INTO DUMPFILE 'a'
(SELECT id FROM orders WHERE {filter} LIMIT 1 LOCK IN SHARE MODE) ORDER BY 1 LIMIT 1 INTO @a
WITH RECURSIVE c (id) AS (SELECT id FROM orders WHERE {filter} UNION SELECT id FROM c) CYCLE id RESTRICT SELECT id FROM c
INSERT HIGH_PRIORITY INTO payments (payments.id) (SELECT id FROM orders WHERE {filter}) RETURNING id
INSERT INTO payments VALUES ROW((SELECT id FROM orders WHERE {filter})) AS n (a) ON DUPLICATE KEY UPDATE id = VALUE(id)
REPLACE INTO payments SET id = (SELECT id FROM orders WHERE {filter})
UPDATE (orders, coupons) SET total = DEFAULT WHERE {filter}
UPDATE (SELECT 1 AS n) d, shop.orders SET shop.orders.total = (@a := @a + 1) WHERE {filter}
DELETE FROM orders AS o WHERE {filter} LIMIT 1
WITH k AS (SELECT 1 AS id) DELETE o.* FROM orders o JOIN k USING (id) WHERE {filter}
DELETE shop.orders.* FROM shop.orders USE INDEX (a) WHERE {filter}
DO (SELECT id FROM orders WHERE {filter})
SET @a := (SELECT id FROM orders WHERE {filter}), SESSION sql_mode = ''
CREATE TEMPORARY TABLE IF NOT EXISTS copy (KEY (id)) ENGINE = InnoDB IGNORE (SELECT id FROM orders WHERE {filter})
EXPLAIN ANALYZE FORMAT = TREE SELECT id FROM orders WHERE {filter}
