-- Writes that depend on what is stored. Every table is read after them.

-- Labels.
COMMIT PREPARED 'file';
COMMIT PREPARED 'patches';
COMMIT PREPARED 'partial';
COMMIT PREPARED 'mirrored';
SELECT * FROM orders WHERE id IN (1, 2, 3, 100, 390, 600);
COPY orders FROM STDIN (LABEL 'done');

-- New rows meet the old ones of their keys, in the same buckets.
INSERT INTO keys SELECT i, t, b, n, d, -v FROM keys;
INSERT INTO long_keys VALUES ('250' || repeat('x', 1000));
INSERT INTO orders SELECT g, 'again', 0 FROM generate_series(1, 600, 2) g;
UPDATE kinds SET i2 = 1 WHERE k IN (1, 11);
INSERT INTO users VALUES (1, 'stale', 9), (2, 'back', 12), (3, 'stale', 9);
INSERT INTO on_read (k, v, __doris_sequence_col__) VALUES (1, 'stale', 4), (2, 'third', 6), (13, 'stale', 4);
INSERT INTO totals VALUES (1, 1, 1, 1, NULL, '2040-01-01', 'new', 'new'), (4, 1, 1, 1, NULL, NULL, NULL, NULL);
INSERT INTO sketches VALUES (1, to_bitmap(8300), hll_hash(8300)), (2, to_bitmap(4), hll_hash('curl')), (2, to_bitmap(3), hll_hash(2.5));
SELECT k, bitmap_count(people), hll_cardinality(agents) FROM sketches;
INSERT INTO states SELECT * FROM states;
INSERT INTO events (k, word) VALUES (26, 'wé1');
DELETE FROM pages WHERE k % 3 = 0;
INSERT INTO logs (k, msg) VALUES (401, 'disk full');
SELECT count(*) FROM logs WHERE msg MATCH_PHRASE 'disk full';

-- Constraints, defaults and sequences.
INSERT INTO rules (value) VALUES (2) RETURNING *;
INSERT INTO rules (value) VALUES (0);
INSERT INTO rules (value) VALUES (100);
INSERT INTO rules (value) VALUES (NULL);
INSERT INTO rules (value, note) VALUES (1, 'Forbidden words');
INSERT INTO retyped VALUES (1, 'taken');
INSERT INTO counted (v) VALUES (3) RETURNING id;
SELECT nextval('unused');
CREATE TABLE s.new (k INT);
\login ann hers | TABLE s.new;

-- Partitions.
INSERT INTO by_month VALUES ('2031-02-10', 3), ('2031-03-31 20:00+00', 4);
INSERT INTO by_value VALUES ('Oslo', 3), ('Rome', 4);
INSERT INTO ranges VALUES (50, 0);
ALTER TABLE ranges REPLACE PARTITION (p_0_10) WITH TEMPORARY PARTITION (draft);
SELECT table_name, partition_name FROM sys.partitions WHERE table_name IN ('by_month', 'by_value');

-- The recycle bin.
RECOVER TABLE dropped;
INSERT INTO dropped (v) VALUES (2);
RECOVER SCHEMA old;
TABLE old.v;
RECOVER DATABASE past;
RECOVER PARTITION p_10_20 FROM ranges;
RECOVER PARTITION rest FROM lists;
RECOVER TABLE emptied;
INSERT INTO emptied (v) VALUES (3);

-- A mirror.
DELETE FROM mirrored;
ALTER TABLE mirrored DROP mood;
ALTER TABLE mirrored ALTER k TYPE BIGINT;

-- Views, and the builds that the crash ended.
TABLE shops;
REFRESH MATERIALIZED VIEW yearly;
REFRESH MATERIALIZED VIEW stale;
REFRESH MATERIALIZED VIEW later;
REFRESH MATERIALIZED VIEW empty;
ALTER TABLE building ALTER COLUMN v TYPE NUMERIC(9,2);
ALTER TABLE rolling ADD ROLLUP hidden (v);
