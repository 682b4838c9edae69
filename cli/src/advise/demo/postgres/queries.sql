-- "faster R": the advice makes the query at least R times as fast. "none": it gets no advice.

-- name: calls_with_surveys
-- expect: faster 5
-- JSON filters have no statistics: one row is expected on each side, and hundreds come.
SELECT count(*) FROM phone_call c JOIN survey s ON s.topic = c.topic
WHERE c.details ->> 'line' = 'repairs' AND c.details ->> 'shift' = 'day'
  AND s.details ->> 'mood' = 'glad' AND s.details ->> 'by' = 'mail';

-- name: sign_in
-- expect: faster 3
SELECT id FROM customer WHERE lower(email) = 'person.4242@example.com';

-- name: ticket_by_reference
-- expect: faster 3
SELECT id, minutes FROM ticket WHERE reference IN ('T-4242', 'T-17');

-- name: ticket_by_id
-- expect: none
SELECT minutes FROM ticket WHERE id = 4242;

-- name: some_calls
-- expect: none
-- A hash join is faster and also returns 100 rows, but other ones.
SELECT c.id, s.id FROM phone_call c JOIN survey s ON s.topic = c.topic
WHERE c.details ->> 'line' = 'repairs' AND c.details ->> 'shift' = 'day'
  AND s.details ->> 'mood' = 'glad' AND s.details ->> 'by' = 'mail'
LIMIT 100;

-- name: prize_draw
-- expect: none
SELECT id FROM customer ORDER BY random() LIMIT 1;

-- name: close_ticket
-- expect: none
UPDATE ticket SET minutes = minutes + 1 WHERE reference = 'T-4242';
