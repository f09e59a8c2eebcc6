-- Stores every feature of docs/format.md. doc.go has the commands. A write of over 1 KiB makes a file.

-- Roles, owners and privileges.
ALTER ROLE troupe PASSWORD 'pinned';
CREATE ROLE readers;
CREATE USER ann PASSWORD 'hers' VALID UNTIL '2040-01-01' CONNECTION LIMIT 5 CREATEDB CREATEROLE;
GRANT readers TO ann WITH ADMIN OPTION;
ALTER ROLE ann SET TimeZone = 'Asia/Seoul';
CREATE DATABASE other OWNER ann;
CREATE SCHEMA s AUTHORIZATION ann;
COMMENT ON DATABASE other IS 'a database';
COMMENT ON SCHEMA s IS 'a schema';
ALTER DEFAULT PRIVILEGES IN SCHEMA s GRANT SELECT ON TABLES TO readers;
CREATE TABLE other.far (k INT);
INSERT INTO other.far VALUES (1);
REVOKE ALL ON other.far FROM troupe;

-- Every type, in a file with a row store and as a small write.
CREATE TABLE kinds (k INT PRIMARY KEY, b BOOL, i1 TINYINT, i2 SMALLINT, i8 BIGINT, i16 LARGEINT, f4 REAL, f8 FLOAT8, d DECIMAL(38,4), n NUMERIC,
  t TEXT, vc VARCHAR(9), c CHAR(4), bin BYTEA, u UUID, day DATE, ts TIMESTAMP(3), tz TIMESTAMPTZ, tm TIME, iv INTERVAL, j JSON, jb JSONB, a INT[], ta TEXT[],
  o OID, x XID, nm NAME, ch "char", tree PG_NODE_TREE, acl ACLITEM, v2 INT2VECTOR, ov OIDVECTOR)
DISTRIBUTED BY HASH (k) BUCKETS 1 PROPERTIES ("store_row_column" = "true", "row_store_page_size" = "4096", "disable_auto_compaction" = "true");
INSERT INTO kinds VALUES
  (1, true, -128, 32767, -9223372036854775808, 170141183460469231731687303715884105727, 1.5, 'NaN', -1234567890123456789012345678901234.5678, 1.50,
   'é東京', 'nine', 'ab', '\x00ff', '00112233-4455-6677-8899-aabbccddeeff', '0044-03-15 BC', '2031-04-09 12:00:00.123', '2031-04-09 12:00+09', '23:59:59.999999',
   '1 year 2 days 00:00:03', '{"b": 1,  "a": 2}', '{"a": [1, 2.50, null, true, false], "bb": {"c": "d"}}', '{{1,2},{3,NULL}}', '{a,"b c"}',
   4294967295, '7', 'name', 'c', NULL, 'ann=r/troupe', '1 2', '3 4'),
  (2, false, 0, 0, 0, -1, '-Infinity', 0.1, 0, -1e30, '', '', '', '', NULL, 'infinity', '-infinity', NULL, '00:00', '-1 month', 'null', '"s"', '{}', '{NULL}',
   0, NULL, '', NULL, NULL, NULL, NULL, NULL);
INSERT INTO kinds (k) VALUES (3);
INSERT INTO kinds (k, t) VALUES (4, repeat('left out of the row store ', 3000));
ADMIN COMPACT TABLE kinds;
INSERT INTO kinds SELECT k + 10, b, i1, i2, i8, i16, f4, f8, d, n, t, vc, c, bin, u, day, ts, tz, tm, iv, j, jb, a, ta, o, x, nm, ch, tree, acl, v2, ov FROM kinds WHERE k = 1;

-- Every form of a key's part. Each row's bucket pins the hash.
CREATE TABLE keys (i LARGEINT, t TEXT, b BYTEA, n NUMERIC, d DATE, v INT) UNIQUE KEY (i, t, b, n, d) DISTRIBUTED BY HASH (i, t) BUCKETS 2;
INSERT INTO keys VALUES (NULL, NULL, NULL, NULL, NULL, 1), (0, '', '\x000102feff', 0, '2000-01-01', 2), (221, 'a', '', 12.5, '1999-12-31', 3),
  (222, 'é', '\xff', -0.001, '2031-04-09', 4), (-300, 'b', '\x01', 1e20, NULL, 5), (-170141183460469231731687303715884105727, 'c', NULL, -7, NULL, 6);
ADMIN COMPACT TABLE keys;
CREATE TABLE floats (f FLOAT8, v INT) DUPLICATE KEY (f) DISTRIBUTED BY RANDOM BUCKETS 1;
INSERT INTO floats VALUES (NULL, 1), ('-Infinity', 2), (-1.5, 3), (0, 4), (2.5, 5), ('NaN', 6);
ADMIN COMPACT TABLE floats;

-- Every scheme of a stream and form of a page, with statistics and marks in each of Roaring's containers.
CREATE TABLE pages (k INT, same INT, packed INT, runs INT, few BIGINT, wide BIGINT, single FLOAT8, plain TEXT, coded TEXT, never INT)
DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1 PROPERTIES ("compression" = "zstd", "disable_auto_compaction" = "true");
INSERT INTO pages SELECT g, 7, g % 13, g / 500, g % 3 * 1000000007::bigint, (g % 2048 - 1024) * 9000000000000000, g % 4 / 2.0,
  CASE WHEN g <= 600 THEN 'line ' || g END, 'word' || g % 5, NULL FROM generate_series(1, 9000) g;
DELETE FROM pages WHERE k % 2 = 0 OR k % 7 = 0;
DELETE FROM pages WHERE k + 0 BETWEEN 101 AND 300;
DELETE FROM pages WHERE k + 0 IN (1, 8999);

-- Each codec. The pages of one are small enough for its key index to have two Bloom filters.
\exec SELECT format('CREATE TABLE codec_%s (k INT, v TEXT) DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1 PROPERTIES ("compression" = "%1$s")
  ; INSERT INTO codec_%1$s SELECT g, repeat(''text '', 4) || g FROM generate_series(1, 80) g', codec) FROM unnest('{lz4,zstd,snappy,zlib,no_compression}'::text[]) codec;
CREATE TABLE long_keys (k TEXT PRIMARY KEY) DISTRIBUTED BY HASH (k) BUCKETS 1 PROPERTIES ("storage_page_size" = "4096");
INSERT INTO long_keys SELECT g || repeat('x', 1000) FROM generate_series(100, 299) g;

-- A directory of two blocks.
\exec SELECT 'CREATE TABLE wide AS SELECT ' || string_agg(format('g + %s AS c%1$s', c), ', ' ORDER BY c) || ' FROM generate_series(1, 3) g' FROM generate_series(1, 130) c;

-- Merge on write: marks on a file and on a small write, and a tail.
CREATE TABLE orders (id INT, status TEXT DEFAULT 'new', amount DECIMAL(10,2)) UNIQUE KEY (id) COMMENT 'a table'
DISTRIBUTED BY HASH (id) BUCKETS 2 PROPERTIES ("disable_auto_compaction" = "true", "vertical_compaction_num_columns_per_group" = "2");
INSERT INTO orders SELECT g, 'open', g / 4.0 FROM generate_series(1, 300) g;
ADMIN COMPACT TABLE orders;
INSERT INTO orders SELECT g, 'paid', g FROM generate_series(200, 400) g;
INSERT INTO orders VALUES (1, 'small', 1), (2, 'small', 2), (3, 'small', 3);
UPDATE orders SET amount = 20 WHERE id = 2;
DELETE FROM orders WHERE id IN (3, 4, 250);
GRANT SELECT, UPDATE ON orders TO ann WITH GRANT OPTION;

-- Sequences and delete signs, with a declared column and with a hidden one.
CREATE TABLE users (id INT, name TEXT NOT NULL, lsn BIGINT) UNIQUE KEY (id) DISTRIBUTED BY HASH (id) BUCKETS 1
PROPERTIES ("function_column.sequence_col" = "lsn", "delete_sign_retention_seconds" = "86400", "disable_auto_compaction" = "true");
INSERT INTO users VALUES (1, 'one', 10), (2, 'two', 10), (3, 'three', 10);
DELETE FROM users WHERE id = 1;
ADMIN COMPACT TABLE users;
INSERT INTO users (id, lsn, __doris_delete_sign__) VALUES (2, 11, 1);
INSERT INTO users VALUES (3, 'late', 2);
CREATE TABLE on_read (k INT, v TEXT) UNIQUE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1
PROPERTIES ("enable_unique_key_merge_on_write" = "false", "function_column.sequence_type" = "int", "disable_auto_compaction" = "true");
INSERT INTO on_read (k, v, __doris_sequence_col__) SELECT g, 'first', 5 FROM generate_series(1, 100) g;
INSERT INTO on_read (k, v, __doris_sequence_col__) SELECT g, 'second', g % 10 FROM generate_series(1, 100) g;
DELETE FROM on_read WHERE k > 12;

-- Every aggregation, a sum that has passed 128 bits, sketches of each size, and states.
CREATE TABLE totals (k INT, n INT SUM, d DECIMAL(9,2) SUM, f REAL SUM, lo TEXT MIN, hi DATE MAX, last TEXT REPLACE, kept TEXT REPLACE_IF_NOT_NULL)
AGGREGATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1 PROPERTIES ("disable_auto_compaction" = "true");
INSERT INTO totals SELECT g % 5, g, g / 100.0, 0.5, 'm' || g, date '2031-01-01' + g, 'old', 'kept' FROM generate_series(1, 100) g;
ADMIN COMPACT TABLE totals;
INSERT INTO totals VALUES (1, 1, 1, 1, 'a', NULL, NULL, NULL);
DELETE FROM totals WHERE k = 4;
CREATE TABLE overflowed (k INT, n LARGEINT SUM) AGGREGATE KEY (k) DISTRIBUTED BY RANDOM BUCKETS 2;
INSERT INTO overflowed VALUES (1, 170141183460469231731687303715884105727), (1, 170141183460469231731687303715884105727), (2, 5);
CREATE TABLE sketches (k INT, people BITMAP BITMAP_UNION, agents HLL HLL_UNION) AGGREGATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1 PROPERTIES ("compression" = "zstd");
INSERT INTO sketches SELECT 1, to_bitmap(g), hll_hash(g) FROM generate_series(1, 8300) g;
INSERT INTO sketches VALUES (2, to_bitmap(-5), hll_hash('curl')), (2, to_bitmap(9000000000), hll_hash(2.50)), (2, to_bitmap(3), hll_hash(interval '1 day'));
\exec SELECT 'CREATE TABLE states (k INT, ' || string_agg(format('%s AGG_STATE<%s(%s)> GENERIC', name, f, type), ', ' ORDER BY name) || ') AGGREGATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1
  ; INSERT INTO states SELECT g / 3, ' || string_agg(format('%s_state(%s)', f, arguments), ', ' ORDER BY name) || ' FROM generate_series(2, 5) g'
FROM (SELECT 's_' || f, f, 'int', 'g' FROM unnest('{count,sum,avg,var_pop,var_samp,min,max,any_value,bit_and,bit_or,bit_xor,approx_count_distinct,array_agg}'::text[]) f
  UNION ALL SELECT 's_' || f, f, 'float8', 'g::float8' FROM unnest('{stddev_pop,stddev_samp}'::text[]) f
  UNION ALL SELECT 's_' || f, f, 'bool', 'g > 3' FROM unnest('{bool_and,bool_or}'::text[]) f
  UNION ALL SELECT 's_' || f, f, 'text, int', '''n'' || g, g' FROM unnest('{min_by,max_by}'::text[]) f
  UNION ALL VALUES ('s_string_agg', 'string_agg', 'text, text', 'g::text, '','''), ('s_hll_union', 'hll_union', 'hll', 'hll_hash(g)'),
    ('s_bitmap_union', 'bitmap_union', 'bitmap', 'to_bitmap(g)')) AS states (name, f, type, arguments);

-- Delete predicates of each test and class of value, one of them on a column that is then dropped. Added columns.
CREATE TABLE events (k INT, word TEXT, n NUMERIC, big LARGEINT, gone INT DEFAULT 3) DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1
PROPERTIES ("compaction_policy" = "time_series", "time_series_compaction_level_threshold" = "2", "disable_auto_compaction" = "true");
INSERT INTO events SELECT g, CASE WHEN g <> 5 THEN 'wé' || g END, g / 2.0, g * 100000000000000000000, g FROM generate_series(1, 40) g;
DELETE FROM events WHERE k > 20 AND k <= 40 AND word NOT IN ('wé30');
DELETE FROM events WHERE word IS NULL;
DELETE FROM events WHERE n = 1.5;
DELETE FROM events WHERE big IN (700000000000000000000, 800000000000000000000);
DELETE FROM events WHERE word LIKE 'wé1%';
DELETE FROM events WHERE gone = 9;
ALTER TABLE events DROP COLUMN gone;
ALTER TABLE events ADD COLUMN i INT NOT NULL DEFAULT -7, ADD COLUMN l LARGEINT DEFAULT 100000000000000000000, ADD COLUMN m NUMERIC DEFAULT 2.50,
  ADD COLUMN f FLOAT8 DEFAULT 0.25, ADD COLUMN t TEXT DEFAULT 'was absent', ADD COLUMN z TEXT;
INSERT INTO events VALUES (25, 'after', 1.5, NULL, 1, NULL, NULL, NULL, NULL, 'z');
ALTER TABLE events ALTER COLUMN word SET NOT NULL;
ALTER TABLE events RENAME COLUMN z TO zed;

-- A table that has been rewritten, and one that has gained a primary key.
CREATE TABLE retyped (k INT, v INT) DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1;
INSERT INTO retyped VALUES (1, 10), (2, 20);
ALTER TABLE retyped ALTER COLUMN v TYPE TEXT;
ALTER TABLE retyped ADD PRIMARY KEY (k);

-- Constraints, defaults, comments, sequences and views, which follow a rename.
CREATE SEQUENCE tickets AS INT START 5 INCREMENT 5 MINVALUE 5 MAXVALUE 15 CYCLE CACHE 2;
CREATE SEQUENCE unused START 3;
CREATE TABLE rules (id INT GENERATED ALWAYS AS IDENTITY CONSTRAINT rules_key PRIMARY KEY, n BIGSERIAL, ticket INT DEFAULT nextval('tickets'),
  v INT CONSTRAINT has_v NOT NULL CONSTRAINT positive CHECK (v > 0), at TIMESTAMPTZ DEFAULT '2031-01-01', note TEXT CHECK (NOT note MATCH 'forbidden'));
INSERT INTO rules (v) VALUES (1), (200);
ALTER TABLE rules ADD CONSTRAINT small CHECK (v < 100) NOT VALID;
ALTER TABLE rules RENAME COLUMN v TO value;
ALTER SEQUENCE unused RESTART 30;
CREATE TABLE counted (id BIGINT NOT NULL AUTO_INCREMENT(100), v INT) UNIQUE KEY (id) DISTRIBUTED BY HASH (id) BUCKETS 1;
INSERT INTO counted (v) VALUES (1);
CREATE VIEW s.grouped AS SELECT rules.*, count(*) FROM rules GROUP BY public.rules.id;
CREATE VIEW everything (a, b) AS TABLE retyped;
CREATE VIEW unstorable AS SELECT 'retyped'::regclass AS a, 'int'::regtype AS b, 'public'::regnamespace AS c, 'ann'::regrole AS d, NULL::regproc AS e,
  NULL::regprocedure AS f, NULL::regoper AS g, NULL::regoperator AS h;
COMMENT ON COLUMN rules.value IS 'a column';
COMMENT ON CONSTRAINT positive ON rules IS 'a check';
COMMENT ON CONSTRAINT rules_key ON rules IS 'a key';
COMMENT ON INDEX rules_key IS 'its index';
COMMENT ON SEQUENCE tickets IS 'a sequence';
COMMENT ON VIEW everything IS 'a view';

-- A value that is large enough for Badger's value log.
\exec SELECT format('CREATE VIEW long_text AS SELECT length(%L)', repeat('text ', 60000));

-- Indexes of every kind, with terms of every tag. One is added to a file that exists, and one has two runs.
CREATE TABLE logs (k INT, host TEXT, msg TEXT, en TEXT, tags TEXT[], doc JSONB,
  INDEX words (msg) USING INVERTED PROPERTIES ("parser" = "unicode") COMMENT 'an index',
  INDEX english (en) USING INVERTED PROPERTIES ("parser" = "english", "lower_case" = "false", "support_phrase" = "false",
    "char_filter_type" = "char_replace", "char_filter_pattern" = "0", "char_filter_replacement" = "_"),
  INDEX hosts (host) USING INVERTED PROPERTIES ("ignore_above" = "16"), INDEX tagged (tags) USING INVERTED, INDEX paths (doc) USING INVERTED,
  INDEX grams (msg) USING NGRAM_BF PROPERTIES ("gram_size" = "3", "bf_size" = "256"))
DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1 PROPERTIES ("bloom_filter_columns" = "host", "bloom_filter_fpp" = "0.01", "compression" = "zstd");
INSERT INTO logs SELECT g, CASE g WHEN 7 THEN 'a host whose name is too long' WHEN 8 THEN NULL ELSE 'db' || g % 3 END,
  CASE g WHEN 9 THEN repeat('.', 1100000) || ' huge' WHEN 10 THEN '디스크오류 東京 disk disk' ELSE 'disk ' || (ARRAY['full', 'is not full', 'failed'])[g % 3 + 1] || ' n' || g END,
  'Red0Green', CASE g WHEN 11 THEN '{NULL}' ELSE ARRAY['t' || g % 4] END, jsonb_build_object('n', g % 5, 'o', jsonb_build_object('s', 'x' || g % 2))
FROM generate_series(1, 400) g;
CREATE INDEX by_path ON logs ((doc->'o'->>'s'));
CREATE INDEX hosts_of_pages ON pages USING btree (coded text_pattern_ops DESC NULLS FIRST) INCLUDE (same) WHERE k > 0;
CREATE TABLE runs (flag BOOL, INDEX hosts (flag) USING INVERTED);
INSERT INTO runs SELECT g % 16500 = 0 FROM generate_series(1, 33000) g;
CREATE UNIQUE INDEX rules_again ON rules (id, value);

-- VARIANT, with a path of each kind and strays of each kind.
CREATE TABLE docs (k INT, v VARIANT, INDEX by_v (v) USING INVERTED) DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1;
INSERT INTO docs SELECT g, CASE g WHEN 1 THEN NULL WHEN 2 THEN '[1]' ELSE jsonb_build_object(
  's', CASE g WHEN 3 THEN '5' ELSE to_jsonb('s' || g % 3) END, 'i', CASE WHEN g <> 4 THEN g END, 'b', g % 2 = 0,
  'o', jsonb_build_object('d', g / 4.0::numeric(4,2), 'a', jsonb_build_array(g % 2)), 'w', CASE g WHEN 5 THEN to_jsonb(repeat('w', 140000)) ELSE '1' END)
  || CASE g WHEN 6 THEN '{"rare": 123456789012345678901234567890}' ELSE '{}' END::jsonb END FROM generate_series(1, 200) g;
INSERT INTO docs VALUES (201, '{"i": 201}');
CREATE VIEW big_docs AS SELECT k FROM docs WHERE v['i'] > 198;

-- Partitions of each kind.
CREATE TABLE ranges (k LARGEINT, v INT) DUPLICATE KEY (k) PARTITION BY RANGE (k) (PARTITION low VALUES LESS THAN (-100000000000000000000),
  FROM (0) TO (20) INTERVAL 10, PARTITION high VALUES [(100), (MAXVALUE))) DISTRIBUTED BY HASH (k) BUCKETS 1;
INSERT INTO ranges VALUES (NULL, 1), (5, 2), (15, 3), (1000, 4);
ALTER TABLE ranges ADD TEMPORARY PARTITION draft VALUES [(0), (10));
INSERT INTO ranges TEMPORARY PARTITION (draft) VALUES (6, 60);
CREATE TABLE lists (town TEXT, open BOOL, v INT NOT NULL CHECK (v > 0), PRIMARY KEY (town, open))
PARTITION BY LIST (town, open) (PARTITION a VALUES IN (('Oslo', true), ('Rome', false)), PARTITION rest) DISTRIBUTED BY HASH (town) BUCKETS 1;
ALTER TABLE lists ADD PARTITION b VALUES IN (('Lima', true));
INSERT INTO lists VALUES ('Oslo', true, 1), ('Lima', true, 2), ('Kyiv', true, 3);
CREATE TABLE by_month (at TIMESTAMPTZ NOT NULL, v INT) DUPLICATE KEY (at) AUTO PARTITION BY RANGE (date_trunc(at, 'month')) ()
DISTRIBUTED BY HASH (at) BUCKETS 1 PROPERTIES ("partition.time_zone" = "Asia/Seoul", "partition.retention_count" = "5");
INSERT INTO by_month VALUES ('2031-01-31 20:00+00', 1), ('2031-03-05', 2);
CREATE TABLE by_value (town TEXT, v INT) DUPLICATE KEY (town) AUTO PARTITION BY LIST (town) () DISTRIBUTED BY HASH (town) BUCKETS 1;
INSERT INTO by_value VALUES ('Oslo', 1), (NULL, 2);
CREATE TABLE daily (day DATE NOT NULL, v INT) DUPLICATE KEY (day) PARTITION BY RANGE (day) () DISTRIBUTED BY HASH (day) BUCKETS 1
PROPERTIES ("dynamic_partition.time_unit" = "DAY", "dynamic_partition.start" = "-2", "dynamic_partition.end" = "1", "dynamic_partition.prefix" = "p");
INSERT INTO daily VALUES ('2031-04-09', 1);
-- This one can neither make a partition nor drop one.
CREATE TABLE stuck (at TIMESTAMP NOT NULL) DUPLICATE KEY (at) PARTITION BY RANGE (at)
(PARTITION old VALUES LESS THAN ('2031-01-01'), PARTITION noon VALUES [('2031-04-10 12:00'), ('2031-04-10 13:00'))) DISTRIBUTED BY HASH (at) BUCKETS 1;
\stream stuck label=late two_phase_commit=true | VALUES ('2030-01-01');
ALTER TABLE stuck SET ("dynamic_partition.time_unit" = "DAY", "dynamic_partition.start" = "-1", "dynamic_partition.end" = "1", "dynamic_partition.prefix" = "p");

-- Rollups, and views of each kind.
CREATE TABLE sales (day DATE NOT NULL, shop INT, units INT) DUPLICATE KEY (day) AUTO PARTITION BY RANGE (date_trunc(day, 'month')) ()
DISTRIBUTED BY HASH (day) BUCKETS 1 ROLLUP (by_shop (shop, units));
INSERT INTO sales SELECT date '2031-02-20' + g % 20, g % 3, g FROM generate_series(1, 200) g;
CREATE MATERIALIZED VIEW shops WITH (synchronous) AS SELECT shop, sum(units), count(*), count(DISTINCT units) AS kinds FROM sales WHERE units > 1 GROUP BY shop;
ALTER TABLE users ADD ROLLUP names (name, id);
CREATE VIEW sold AS SELECT * FROM sales;
CREATE MATERIALIZED VIEW yearly REFRESH AUTO ON SCHEDULE EVERY 1 WEEK STARTS '2031-05-01 00:00:00' PARTITION BY (date_trunc(day, 'year'))
DISTRIBUTED BY RANDOM BUCKETS 1 AS SELECT day, sum(units) FROM sold GROUP BY day;
CREATE MATERIALIZED VIEW stale REFRESH COMPLETE ON MANUAL PROPERTIES ("grace_period" = "10") AS SELECT count(*) FROM counted;
CREATE UNIQUE INDEX ON stale (count);
INSERT INTO counted (v) VALUES (2);
CREATE MATERIALIZED VIEW eager REFRESH AUTO ON COMMIT AS SELECT max(v) FROM by_value;
PAUSE MATERIALIZED VIEW JOB ON eager;
CREATE MATERIALIZED VIEW later BUILD DEFERRED AS SELECT count(*) FROM floats;
CREATE MATERIALIZED VIEW empty AS SELECT count(*) FROM floats WITH NO DATA;
CREATE MATERIALIZED VIEW timed AS SELECT now() > '2031-01-01' AS is_late WITH DATA;

-- Kafka jobs: one that has paused at a bad record, and one whose table is gone.
CREATE TABLE fed (k INT, v TEXT) DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1;
\produce | VALUES ('1,a'), ('2,b'), ('3,c');
CREATE ROUTINE LOAD feed ON fed COLUMNS TERMINATED BY ",", COLUMNS (k, v) PROPERTIES ("max_batch_rows" = "1000")
FROM KAFKA ("kafka_broker_list" = "$broker", "kafka_topic" = "events", "kafka_partitions" = "0,1", "kafka_offsets" = "0,OFFSET_BEGINNING") COMMENT 'a job';
\until SELECT count(*) = 3 FROM fed;
\produce | VALUES ('bad,d');
\until SELECT state = 'paused' FROM sys.loads WHERE kind = 'routine';
CREATE TABLE unfed (k INT);
BEGIN;
CREATE ROUTINE LOAD ended ON unfed FROM KAFKA ("kafka_broker_list" = "$broker", "kafka_topic" = "events");
DROP TABLE unfed FORCE;
COMMIT;

-- A subscription.
CREATE TABLE mirrored (k INT PRIMARY KEY, mood TEXT);
INSERT INTO mirrored VALUES (1, 'glad');
\subscribe mirrored;

-- The recycle bin: a table, a schema and a database with what they hold, a partition, a default partition, and truncated rows.
CREATE TABLE dropped (id SERIAL, v INT) ROLLUP (by_v (v));
INSERT INTO dropped (v) VALUES (1);
GRANT SELECT ON dropped TO readers;
DROP TABLE dropped;
CREATE SCHEMA old;
CREATE TABLE old.t AS SELECT 1 AS k;
CREATE VIEW old.v AS SELECT k + 1 AS k FROM old.t;
DROP SCHEMA old CASCADE;
CREATE DATABASE past;
CREATE TABLE past.t AS SELECT 2 AS k;
DROP DATABASE past;
ALTER TABLE ranges DROP PARTITION p_10_20;
ALTER TABLE lists DROP PARTITION rest;
CREATE TABLE emptied (id SERIAL, v INT);
INSERT INTO emptied (v) VALUES (1), (2);
TRUNCATE emptied RESTART IDENTITY;

-- Labels: committed, and precommitted as a file, as a small write, as a partial update, as patches, and into a rollup.
\stream orders label=done | VALUES (E'500\tloaded\t5');
\stream orders label=file two_phase_commit=true | SELECT concat_ws(E'\t', g, 'waited', 0) FROM generate_series(390, 600) g;
\stream orders label=partial two_phase_commit=true partial_columns=true columns=id,amount | VALUES (E'1\t111');
\stream orders label=patches two_phase_commit=true format=json unique_key_update_mode=UPDATE_FLEXIBLE_COLUMNS | SELECT json_build_object('id', g % 100 + 1, CASE WHEN g > 100 THEN 'amount' ELSE 'status' END, g) FROM generate_series(2, 200) g;
\stream sales label=mirrored two_phase_commit=true | VALUES (E'2031-03-01\t1\t1000');

CREATE RESOURCE archive PROPERTIES ("type" = "s3", "s3.endpoint" = "http://127.0.0.1:1", "s3.region" = "nowhere", "s3.bucket" = "cold", "s3.root.path" = "old");
CREATE STORAGE POLICY soon PROPERTIES ("storage_resource" = "archive", "cooldown_datetime" = "2031-01-01 00:00:00");
CREATE STORAGE POLICY late PROPERTIES ("storage_resource" = "archive", "cooldown_ttl" = "3650d");
ALTER STORAGE POLICY late PROPERTIES ("cooldown_ttl" = "36500d");
CREATE TABLE chilled (k INT) DUPLICATE KEY (k) PARTITION BY RANGE (k) (PARTITION old VALUES LESS THAN ("1000"), PARTITION new VALUES LESS THAN ("9000"))
  DISTRIBUTED BY HASH (k) BUCKETS 1 PROPERTIES ("storage_policy" = "late");
ALTER TABLE chilled MODIFY PARTITION old SET ("storage_policy" = "soon");
INSERT INTO chilled SELECT generate_series(1, 1500);
SELECT pg_sleep(1);
INSERT INTO chilled SELECT generate_series(1501, 2000);
SELECT pg_sleep(1);
ADMIN COMPACT TABLE chilled PARTITION new;
\until SELECT sum(remote_bytes) > 0 FROM sys.rowsets WHERE table_name = 'chilled';

CREATE TABLE forgotten AS SELECT 1 AS k;
CREATE TABLE building (k INT, v INT CHECK (v > 0)) DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1;
CREATE TABLE rolling (k INT, v INT) DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1;
\restart;

-- The rest is only in the log. It leaves retired rowsets, which share files with a live one, and a dropped tablet that are yet to be forgotten.
\reclaim DROP TABLE forgotten FORCE;
INSERT INTO building VALUES (1, 1);
INSERT INTO building VALUES (2, 2);
ADMIN COMPACT TABLE building;
INSERT INTO orders VALUES (5, 'logged', 5);
CREATE TABLE linked AS SELECT g AS k FROM generate_series(1, 300) g;
INSERT INTO linked SELECT generate_series(301, 600);
ADMIN COMPACT TABLE linked;
\until SELECT linked_bytes > 0 FROM sys.compactions WHERE table_name = 'linked';
CREATE TABLE doomed AS SELECT 1 AS k;
DROP TABLE doomed FORCE;
SELECT nextval('tickets');

-- What a crash interrupts: a temporary table, a transaction with a file, and two builds that wait for it.
\open CREATE TEMP TABLE scratch AS SELECT 1 AS k;
\open BEGIN; INSERT INTO building SELECT g, g FROM generate_series(1, 300) g; INSERT INTO rolling VALUES (1, 1); SELECT count(*) FROM building, rolling;
\aside ALTER TABLE building ALTER COLUMN v TYPE NUMERIC(9,2);
\aside ALTER TABLE rolling ADD ROLLUP hidden (v);
\until SELECT count(*) = 2 FROM pg_stat_activity WHERE wait_event_type = 'Lock';
