-- "faster R": the advice makes the query at least R times as fast. "none": it gets no advice.

-- name: tickets_of_customer
-- expect: faster 4
-- Every customer is expected to pass the filter, so the join starts at the smallest table.
SELECT t.id, a.name
FROM customer c JOIN ticket t ON t.customer_id = c.id JOIN agent a ON a.id = t.agent_id
WHERE substring_index(c.email, '@', 1) = 'person.424';

-- name: oldest_in_queue
-- expect: faster 3
-- The primary key is read in order, in the hope of an early match.
SELECT id, reference FROM ticket WHERE queue = 0 ORDER BY id LIMIT 1;

-- name: ticket_by_reference
-- expect: faster 3
SELECT id, minutes FROM ticket WHERE reference IN ('T-4242', 'T-17');

-- name: ticket_by_id
-- expect: none
SELECT minutes FROM ticket WHERE id = 4242;

-- name: some_tickets
-- expect: none
-- Another join order is faster and also returns 15 rows, but other ones.
SELECT t.id, a.name
FROM customer c JOIN ticket t ON t.customer_id = c.id JOIN agent a ON a.id = t.agent_id
WHERE substring_index(c.email, '@', 1) IN ('person.7', 'person.2024', 'person.2999')
LIMIT 15;

-- name: prize_draw
-- expect: none
SELECT id FROM customer ORDER BY rand() LIMIT 1;

-- name: close_ticket
-- expect: none
UPDATE ticket SET minutes = minutes + 1 WHERE reference = 'T-4242';
