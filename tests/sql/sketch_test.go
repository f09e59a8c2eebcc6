package sql

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// The states go through their text, several writes and a compaction. The floats are quarters, so only their variances round.
func TestStoredStatesGiveWhatTheirRowsDo(t *testing.T) {
	t.Parallel()
	conn := newRunner(t, configurations[0]).conn
	harness.Query(t, conn, `CREATE TABLE raw AS SELECT id, id % 7 AS k, (n % 100)::tinyint AS tiny, n::int AS whole, n * 9000000000000 AS big,
		n::largeint * 1000000000000000 AS large, (n / 100.0)::decimal(9,2) AS fixed, round(n / 7.0, id % 4) AS free, (n / 4.0)::real AS single, (n / 4.0)::float8 AS twice,
		n % 3 <> 0 AS flag, 'w' || n % 40 AS word, (n % 9)::varchar(3) AS short, date '2031-01-01' + n::int AS day, timestamptz '2031-01-01' + n * interval '1 s' AS at,
		md5(n::text)::uuid AS tag FROM (SELECT id, CASE WHEN id % 7 > 0 AND id % 5 > 0 AND (id % 7 > 1 OR id = 1) THEN id::bigint * 7919 % 2003 - 1000 END n FROM generate_series(1, 300) id) s`)
	const numbers = "tiny whole big large fixed free single twice"
	for functions, arguments := range map[string]string{
		"sum avg": numbers,
		"var_pop var_samp stddev_pop stddev_samp": "tiny whole fixed free single twice",
		"count min max ndv":                       numbers + " word short day at tag",
		"bit_and bit_or bit_xor":                  "whole big",
		"bool_and bool_or count":                  "flag",
		"min_by max_by":                           "word,whole flag,at id,twice",
	} {
		var states, merged, direct []string
		for function := range strings.FieldsSeq(functions) {
			for args := range strings.FieldsSeq(arguments) {
				rounding := ""
				if strings.HasPrefix(functions, "var") && (args == "single" || args == "twice") {
					rounding = "::real"
				}
				merged = append(merged, fmt.Sprintf("%s_merge(c%d)%s", function, len(states), rounding))
				direct = append(direct, function+"("+args+")"+rounding)
				states = append(states, function+"_state("+args+")")
			}
		}
		harness.Query(t, conn, "CREATE TABLE typed AS SELECT "+aliased(states)+" FROM raw LIMIT 0")
		var columns, reread []string
		for i, declared := range harness.Query(t, conn, "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'typed'::regclass AND attnum > 0 ORDER BY attnum") {
			columns, reread = append(columns, fmt.Sprintf("c%d %s GENERIC", i, declared)), append(reread, states[i]+"::text::"+declared)
		}
		harness.Query(t, conn, "CREATE TABLE kept (k int, "+strings.Join(columns, ", ")+") AGGREGATE KEY (k)")
		for part := range 3 {
			harness.Query(t, conn, fmt.Sprintf("INSERT INTO kept SELECT k, %s FROM raw WHERE id %% 3 = %d", strings.Join(reread, ", "), part))
		}
		harness.Query(t, conn, "ADMIN COMPACT TABLE kept")
		answer := func(calls []string, table string) []string {
			return harness.Query(t, conn, "SELECT "+strings.Join(calls, ", ")+" FROM "+table+" GROUP BY ROLLUP (k) ORDER BY k")
		}
		if got, want := answer(merged, "kept"), answer(direct, "raw"); len(want) != 8 || !slices.Equal(got, want) {
			t.Errorf("%s of %s:\n%s\nwant:\n%s", functions, arguments, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		harness.Query(t, conn, "DROP TABLE typed, kept")
	}
}

func TestSketchesComeBackFromEveryFormat(t *testing.T) {
	t.Parallel()
	conn := newRunner(t, configurations[0]).conn
	harness.Query(t, conn, `CREATE TABLE t (k INT, b BITMAP BITMAP_UNION, h HLL HLL_UNION, s AGG_STATE<sum(int)> GENERIC) AGGREGATE KEY (k);
		INSERT INTO t SELECT 1, to_bitmap(i), hll_hash(i), sum_state(i) FROM generate_series(1, 100) i; CREATE TABLE back LIKE t`)
	for _, format := range []string{"text", "csv", "binary", "json", "parquet"} {
		file := fmt.Sprintf("'%s' (FORMAT %s)", filepath.Join(t.TempDir(), "t"), format)
		harness.Query(t, conn, "TRUNCATE back; COPY t TO "+file+"; COPY back FROM "+file)
		harness.Expect(t, conn, "SELECT bitmap_union_count(b), hll_union_agg(h), sum_merge(s) FROM back", "100 100 5050")
	}
}

func aliased(exprs []string) string {
	items := make([]string, len(exprs))
	for i, e := range exprs {
		items[i] = fmt.Sprintf("%s AS c%d", e, i)
	}
	return strings.Join(items, ", ")
}
