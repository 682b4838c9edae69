-- A help desk, built so that MySQL and MariaDB plan the queries of queries.sql badly. Every load gives the same data.

CREATE TABLE digit (d int PRIMARY KEY);
INSERT INTO digit VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE counter (i int PRIMARY KEY)
SELECT 1 + a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d AS i
FROM digit a, digit b, digit c, digit d, digit e WHERE e.d < 3 ORDER BY i;

CREATE TABLE agent (id int PRIMARY KEY, name varchar(40) NOT NULL);
INSERT INTO agent SELECT i, concat('agent ', i) FROM counter WHERE i <= 20;

CREATE TABLE customer (id int PRIMARY KEY, email varchar(80) NOT NULL);
INSERT INTO customer SELECT i, concat('person.', i, '@example.com') FROM counter WHERE i <= 3000;

-- Queue 0 is new: its tickets are the last 600. Every page is sampled, or each load could be planned otherwise.
CREATE TABLE ticket (
  id int PRIMARY KEY,
  customer_id int NOT NULL,
  agent_id int NOT NULL,
  queue int NOT NULL,
  minutes int NOT NULL,
  reference varchar(20) NOT NULL
) STATS_SAMPLE_PAGES = 1000;
INSERT INTO ticket
SELECT i, 1 + i * 7919 % 3000, 1 + i % 20, IF(i > 29400, 0, 1 + i % 9), i * 37 % 500, concat('T-', i * 31 % 30000)
FROM counter;
ALTER TABLE ticket ADD KEY by_customer (customer_id), ADD KEY by_agent (agent_id), ADD KEY by_queue (queue, minutes);

DROP TABLE counter, digit;
ANALYZE TABLE agent, customer, ticket;
