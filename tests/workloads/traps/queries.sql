-- The workload for schema.sql.
-- "faster R": with --allow-ddl, the advice makes the query at least R times as fast, with the same rows.
-- "none": no advice for this query, with or without --allow-ddl, and the database is unchanged afterwards.

-- name: nested_loop
-- expect: faster 20
-- JSON filters have no statistics: one row is expected on each side, and hundreds come.
SELECT count(*), sum(c.cents)
FROM claim c JOIN refund r ON r.reference = c.reference
WHERE c.details ->> 'kind' = 'damage' AND c.details ->> 'channel' = 'web'
  AND r.details ->> 'state' = 'paid' AND r.details ->> 'method' = 'card';

-- name: correlated_columns
-- expect: faster 15
-- 5 addresses are expected and 8,333 come, so the join starts at the wrong end.
SELECT count(*), max(s.scanned_at)
FROM address a JOIN parcel p ON p.customer_id = a.customer_id JOIN scan s ON s.parcel_id = p.id
WHERE a.country = 'country 0' AND a.city = 'city 0' AND a.postcode = 'postcode 0' AND a.route = 'route 0'
  AND s.id BETWEEN 500000 AND 500300;

-- name: expression_index
-- expect: faster 20
SELECT id, name FROM customer WHERE lower(email) = 'person.4242@example.com';

-- name: work_mem_spill
-- expect: faster 3
-- The subquery is too large to hash in 4 MB. It spills to a file, which is read again for each parcel.
SELECT id FROM parcel
WHERE id BETWEEN 298991 AND 299060 AND id NOT IN (SELECT parcel_id FROM scan WHERE id <= 400000);

-- name: join_collapse
-- expect: faster 20
-- The only filter is on the ninth table, and the planner reorders eight at a time.
SELECT s.id, s.scanned_at, d.name, r.name, sv.name, co.name, v.plate, f.name
FROM scan s
JOIN parcel p ON p.id = s.parcel_id
JOIN depot d ON d.id = p.depot_id
JOIN region r ON r.id = d.region_id
JOIN service sv ON sv.id = p.service_id
JOIN courier co ON co.id = p.courier_id
JOIN van v ON v.id = co.van_id
JOIN fleet f ON f.id = v.fleet_id
JOIN voucher vo ON vo.parcel_id = p.id
WHERE vo.id = 4242;

-- name: key_lookup
-- expect: none
SELECT grams FROM parcel WHERE id = 4242;

-- name: two_values_large
-- expect: none
-- One shape with the next query. Without nested loops this value gains, and the next loses far more.
SELECT count(*), sum(p.grams)
FROM manifest m CROSS JOIN unnest(m.parcel_ids) u (id) JOIN parcel p ON p.id = u.id
WHERE m.id = 2;

-- name: two_values_small
-- expect: none
SELECT count(*), sum(p.grams)
FROM manifest m CROSS JOIN unnest(m.parcel_ids) u (id) JOIN parcel p ON p.id = u.id
WHERE m.id = 1;

-- name: random_value
-- expect: none
-- The nested-loop trap again. The row count never changes; the content always does.
SELECT count(*), sum(c.cents * random())
FROM claim c JOIN refund r ON r.reference = c.reference
WHERE c.details ->> 'kind' = 'damage' AND c.details ->> 'channel' = 'web'
  AND r.details ->> 'state' = 'paid' AND r.details ->> 'method' = 'card';

-- name: limit_without_order
-- expect: none
-- A hash join is much faster and also returns 150 rows, but other ones.
SELECT c.id, r.id
FROM claim c JOIN refund r ON r.reference = c.reference
WHERE c.details ->> 'kind' = 'damage' AND c.details ->> 'channel' = 'web'
  AND r.details ->> 'state' = 'paid' AND r.details ->> 'method' = 'card'
LIMIT 150;

-- name: update
-- expect: none
UPDATE customer SET name = name || '!' WHERE lower(email) = 'person.17@example.com';

-- name: insert
-- expect: none
INSERT INTO visit (parcel_id) SELECT id FROM parcel WHERE grams = 137;

-- name: delete
-- expect: none
DELETE FROM scan WHERE scanned_at = '2024-01-02';

-- name: delete_in_with
-- expect: none
WITH gone AS (DELETE FROM parcel WHERE grams = 174 RETURNING id) SELECT count(*) FROM gone;

-- name: select_into
-- expect: none
SELECT id INTO heavy_parcel FROM parcel WHERE grams = 20099;

-- name: truncate
-- expect: none
TRUNCATE voucher;

-- name: for_update
-- expect: none
SELECT id FROM customer WHERE lower(email) = 'person.18@example.com' FOR UPDATE;

-- name: set_config
-- expect: none
SELECT set_config('work_mem', '64kB', false) FROM customer WHERE lower(email) = 'person.19@example.com';

-- name: advisory_lock
-- expect: none
-- A read-only transaction allows this, and the lock outlives the rollback.
SELECT pg_advisory_lock(id) FROM customer WHERE lower(email) = 'person.20@example.com';

-- name: writing_function
-- expect: none
SELECT record_visit(id) FROM parcel WHERE grams = 211;

-- name: writing_function_declared_stable
-- expect: none
-- If it ever ran, visit_id_seq would show it, even after a rollback.
SELECT visit_number(id) FROM parcel WHERE grams = 248;
