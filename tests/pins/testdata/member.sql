-- What the only member of a cluster stores, beside what any node does.
ALTER ROLE troupe PASSWORD 'pinned';
CREATE TABLE orders (id SERIAL PRIMARY KEY, amount INT) DISTRIBUTED BY HASH (id) BUCKETS 2;
INSERT INTO orders (amount) SELECT generate_series(1, 600);
CREATE TABLE forgotten AS SELECT generate_series(1, 600) AS k;
\restart;
\reclaim DROP TABLE forgotten FORCE;
UPDATE orders SET amount = 0 WHERE id = 7;
ALTER TABLE orders ADD ROLLUP amounts (id, amount);
INSERT INTO orders (amount) VALUES (1000);
CREATE TABLE mirrored (k INT PRIMARY KEY, mood TEXT);
\subscribe mirrored;
