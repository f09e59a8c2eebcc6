-- What a folder holds besides the rows of its tables. None of these changes it, and no answer changes with compaction.

-- Definitions.
SHOW DATABASES;
SELECT n.nspname, c.relname, c.relkind, pg_get_userbyid(c.relowner), c.relacl FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname IN ('public', 's') AND c.relkind IN ('v', 'm', 'S');
SELECT table_name, count(*), string_agg(column_name, ',' ORDER BY ordinal_position) FROM information_schema.columns WHERE table_name IN ('events', 'rules', 'users', 'retyped', 'building') GROUP BY 1;
SELECT attname, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute WHERE attrelid IN ('kinds'::regclass, 'building'::regclass) AND attnum > 0;
SELECT conname, contype, convalidated FROM pg_constraint WHERE conrelid = 'rules'::regclass;
SELECT * FROM (SELECT description FROM pg_description UNION ALL SELECT description FROM pg_shdescription) d WHERE description ~ '^(an?|its) \w+$';
SELECT table_name, index_name, is_unique, method FROM sys.indexes;
SELECT DISTINCT table_name, index_name FROM sys.tablets WHERE table_name <> index_name;
SELECT table_name, partition_name, is_temporary, bounds, buckets FROM sys.partitions WHERE bounds <> '';
SELECT sequencename, start_value, min_value, max_value, increment_by, cycle, cache_size, last_value FROM pg_sequences;
\only TableName Enable TimeUnit Start End Prefix | SHOW DYNAMIC PARTITION TABLES;
\only Name State TableName Progress Comment | SHOW ALL ROUTINE LOAD;
SELECT subname, subowner::regrole, subenabled, subconninfo, subslotname, subpublications, srrelid::regclass, srsubstate FROM pg_subscription JOIN pg_subscription_rel ON srsubid = oid;
\only Type Name Location | SHOW CATALOG RECYCLE BIN;

-- Roles and privileges.
SELECT rolname, rolsuper, rolcreaterole, rolcreatedb, rolcanlogin, rolconnlimit, rolvaliduntil FROM pg_roles WHERE rolname IN ('troupe', 'ann', 'readers');
SELECT roleid::regrole, member::regrole, admin_option FROM pg_auth_members WHERE member = 'ann'::regrole;
SELECT relname, relacl FROM pg_class WHERE relname = 'orders';
\login ann hers | SELECT current_setting('TimeZone'), count(*) FROM orders;
\login ann hers | TABLE users;

-- Rows, by their keys and partitions.
SELECT * FROM kinds WHERE k IN (1, 2, 3, 11);
SELECT length(t) FROM kinds WHERE k = 4;
SELECT * FROM orders WHERE id IN (1, 2, 3, 4, 5, 6, 200, 250, 400, 500, 600);
SELECT v FROM keys WHERE i = 222 AND t = 'é' AND b = '\xff' AND n = -0.001 AND d = '2031-04-09';
SELECT v FROM keys WHERE i = -300 AND t = 'b';
SELECT v FROM floats WHERE f > 0;
SELECT left(k, 3) FROM long_keys WHERE k IN ('100' || repeat('x', 1000), '299' || repeat('x', 1000), '300');
SELECT count(*), sum(packed), sum(runs), sum(few), min(wide), sum(single), count(plain), max(coded) FROM pages WHERE k > 50;
SELECT c1, c130 FROM wide;
SELECT k FROM overflowed;
SELECT n FROM overflowed WHERE k = 2;
SELECT * FROM ranges TEMPORARY PARTITION (draft);
SELECT v FROM by_month WHERE at < '2031-03-01';

-- Sketches and states.
SELECT k, bitmap_count(people), bitmap_min(people), bitmap_max(people), hll_cardinality(agents) FROM sketches;
SELECT count_merge(s_count), sum_merge(s_sum), avg_merge(s_avg), var_pop_merge(s_var_pop), var_samp_merge(s_var_samp),
  round(stddev_pop_merge(s_stddev_pop)::numeric, 6), round(stddev_samp_merge(s_stddev_samp)::numeric, 6), min_merge(s_min), max_merge(s_max),
  min_by_merge(s_min_by), max_by_merge(s_max_by), any_value_merge(s_any_value), bool_and_merge(s_bool_and), bool_or_merge(s_bool_or),
  bit_and_merge(s_bit_and), bit_or_merge(s_bit_or), bit_xor_merge(s_bit_xor), string_agg_merge(s_string_agg), array_agg_merge(s_array_agg),
  approx_count_distinct_merge(s_approx_count_distinct), hll_cardinality(hll_union_merge(s_hll_union)), bitmap_to_string(bitmap_union_merge(s_bitmap_union))
FROM states GROUP BY k;

-- Indexes.
SELECT count(*) FROM logs WHERE msg MATCH_PHRASE 'disk full';
SELECT count(*) FROM logs WHERE msg MATCH_ALL 'disk full';
SELECT k FROM logs WHERE msg MATCH_ANY 'n399 huge 오류';
SELECT k FROM logs WHERE msg LIKE '%l n12%';
SELECT count(*) FROM logs WHERE en MATCH 'Green';
SELECT count(*) FROM logs WHERE en MATCH 'green';
SELECT count(*) FROM logs WHERE host = 'db1';
SELECT k FROM logs WHERE host = 'a host whose name is too long' OR host IS NULL;
SELECT count(*) FROM logs WHERE 't2' = ANY (tags);
SELECT count(*) FROM logs WHERE doc->'o'->>'s' = 'x1' AND doc->>'n' = '3';
SELECT count(*) FROM pages WHERE coded = 'word3';
SELECT count(*) FROM runs WHERE flag = true;

-- VARIANT.
SELECT k, v->'s', v->'i', v->'b', v->'o', length(v->>'w'), v->'rare' FROM docs WHERE k < 9 OR k > 199;
SELECT k FROM docs WHERE v['i']::int = 77;

-- Views and rollups.
TABLE s.grouped;
TABLE everything;
TABLE unstorable;
TABLE long_text;
TABLE big_docs;
TABLE shops;
SELECT /*+ USE_MV(sales.by_shop) */ sum(units) FROM sales WHERE shop = 1;
SELECT /*+ USE_MV(users.names) */ name, id FROM users;
SELECT view_name, is_fresh FROM sys.materialized_views;
