-- A help desk, built so that PostgreSQL plans the queries of queries.sql badly. Every load gives the same data.

CREATE TABLE customer AS
SELECT i AS id, 'Person.' || i || '@Example.com' AS email,
       -- Any one of these three decides the other two. One customer in ten lives in town 0.
       'country ' || k AS country, 'town ' || k AS town, 'postcode ' || k AS postcode
FROM generate_series(1, 30000) i, LATERAL (SELECT CASE WHEN i % 10 = 0 THEN 0 ELSE 1 + i % 97 END) place (k);

CREATE TABLE ticket AS
SELECT i AS id, 1 + i * 7919 % 30000 AS customer_id, 'T-' || i * 31 % 120000 AS reference, i * 37 % 500 AS minutes
FROM generate_series(1, 120000) i;

CREATE TABLE phone_call AS
SELECT i AS id, 'case ' || i AS topic,
       jsonb_build_object('line', (ARRAY['sales', 'repairs'])[1 + i % 2], 'shift', 'day') AS details
FROM generate_series(1, 700) i;

CREATE TABLE survey AS
SELECT i AS id, 'case ' || 1 + i * 7 % 699 AS topic,
       jsonb_build_object('mood', (ARRAY['glad', 'sad'])[1 + i % 2], 'by', 'mail') AS details
FROM generate_series(1, 900) i;

ALTER TABLE customer ADD PRIMARY KEY (id);
ALTER TABLE ticket ADD PRIMARY KEY (id);
ALTER TABLE phone_call ADD PRIMARY KEY (id);
ALTER TABLE survey ADD PRIMARY KEY (id);
CREATE INDEX ON ticket (customer_id);

VACUUM ANALYZE;
