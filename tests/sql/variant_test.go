package sql

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/internal/types/jsonb/jsonbtest"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// Each table has a document as a VARIANT and as text. No path is read from a scan for raw::jsonb, which so shows what a query means.
var variantTables = []string{
	`(k int, raw text, v variant) DUPLICATE KEY(k) %s)`,
	`(k int, raw text, v variant, INDEX paths (v)) UNIQUE KEY(k) %s)`,
	`(k int, raw text, v variant) UNIQUE KEY(k) %s, "enable_unique_key_merge_on_write" = "false")`,
	`(k int, raw text REPLACE, v variant REPLACE) AGGREGATE KEY(k) %s)`,
	`(k int, raw text REPLACE_IF_NOT_NULL, v variant REPLACE_IF_NOT_NULL) AGGREGATE KEY(k) %s)`,
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// exact is a JSON text in one spelling, by other means than the server's.
func exact(t *testing.T, text string) string {
	var spell func(value any) string
	spell = func(value any) string {
		var parts []string
		switch v := value.(type) {
		case json.Number:
			n, _ := new(big.Rat).SetString(v.String())
			return n.String()
		case []any:
			for _, element := range v {
				parts = append(parts, spell(element))
			}
			return "[" + strings.Join(parts, ",") + "]"
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(v)) {
				parts = append(parts, fmt.Sprintf("%q:%s", key, spell(v[key])))
			}
			return "{" + strings.Join(parts, ",") + "}"
		default:
			return fmt.Sprintf("%#v", v)
		}
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	harness.Check(t, decoder.Decode(&value))
	return spell(value)
}

// randomPathQuery returns one in which § stands for the document.
func randomPathQuery(r *rand.Rand, documents *jsonbtest.Source) string {
	pick := func(texts ...string) string { return texts[r.IntN(len(texts))] }
	test := func() (value, condition string) {
		keys, likely := documents.Path()
		parent, subscripts, contained := "§", "(§)", likely
		for i, key := range keys {
			if i < len(keys)-1 {
				parent += "->" + quoted(key)
			}
			subscripts += "[" + quoted(key) + "]"
			contained = fmt.Sprintf("{%q: %s}", keys[len(keys)-1-i], contained)
		}
		last := quoted(keys[len(keys)-1])
		asJSON, asText, order := pick(parent+"->"+last, subscripts), parent+"->>"+last, pick(" = ", " = ", " < ", " >= ", " <> ")
		switch r.IntN(8) {
		case 0:
			return asJSON, asJSON + order + quoted(likely)
		case 1:
			return asText, asText + order + quoted(strings.Trim(likely, `"`))
		case 2:
			value = pick(asText, asJSON, "§")
			return value, value + pick(" IS NULL", " IS NOT NULL")
		case 3:
			value = parent + pick(" ? "+last, " ?| ARRAY['a', "+last+"]", " ?& ARRAY['b', "+last+"]")
			return value, value
		case 4:
			value = pick("§ @> "+quoted(contained), quoted(contained)+" <@ §", asJSON+" @> "+quoted(likely))
			return value, value
		case 5:
			value = "(" + pick(asText, asJSON) + ")::bool"
			return value, value
		default:
			value = "(" + pick(asText, asJSON) + ")::" + pick("smallint", "int", "bigint", "largeint", "numeric", "numeric(7, 1)", "real", "float8")
			return value, value + pick(order+pick("1", "3", "300", "-2.5"), " IS NOT NULL", " IN (0, 2)")
		}
	}
	value, condition := test()
	_, other := test()
	switch r.IntN(6) {
	case 0:
		return fmt.Sprintf("SELECT k, %s FROM t", value)
	case 1:
		return fmt.Sprintf("SELECT k, %s FROM t WHERE k %% 2 = 0 AND %s", value, condition)
	case 2:
		return fmt.Sprintf("SELECT k, § FROM t WHERE %s", pick(condition, "NOT ("+condition+")"))
	case 3:
		// What can fail is tested after what cannot, whatever their order, so only the second may.
		if strings.Contains(condition, "::") {
			condition = "k > 100"
		}
		return fmt.Sprintf("SELECT k FROM t WHERE %s %s %s", condition, pick("AND", "OR"), other)
	default:
		return fmt.Sprintf("SELECT count(*), sum(k) FROM t WHERE %s", condition)
	}
}

// outcome returns the sorted rows of a query, or "error". Which row fails first is not defined.
func outcome(t *testing.T, conn *pgconn.PgConn, sql string) []string {
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	if err != nil && strings.HasPrefix(harness.State(err), "22") {
		return []string{"error"}
	} else if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return slices.Sorted(slices.Values(harness.Lines(results[0].Rows)))
}

func TestVariantsReadBackEqual(t *testing.T) {
	conn := newRunner(t, configurations[0]).conn
	for seed := range len(variantTables) {
		r := rand.New(rand.NewPCG(uint64(seed), 9))
		documents := jsonbtest.NewSource(r)
		harness.Query(t, conn, "DROP TABLE IF EXISTS t; CREATE TABLE t "+fmt.Sprintf(variantTables[seed%len(variantTables)],
			`DISTRIBUTED BY HASH(k) BUCKETS 1 PROPERTIES ("storage_page_size" = "4096", "disable_auto_compaction" = "true"`))
		for step, count := range []int{500, 20, 500, 10} {
			var rows []string
			for range count {
				document := "NULL"
				if r.IntN(30) > 0 {
					document = quoted(documents.Next())
				}
				rows = append(rows, fmt.Sprintf("(%d, %s, %[2]s)", r.IntN(1000), document))
			}
			harness.Query(t, conn, "INSERT INTO t VALUES "+strings.Join(rows, ", "))
			if step == 0 || step == 2 && r.IntN(2) == 0 {
				harness.Query(t, conn, "ADMIN COMPACT TABLE t")
			}
			harness.Query(t, conn, fmt.Sprintf("DELETE FROM t WHERE k BETWEEN %d AND %[1]d + 20", r.IntN(1000)))
			for range 20 {
				query := randomPathQuery(r, documents)
				got, want := outcome(t, conn, strings.ReplaceAll(query, "§", "v")), outcome(t, conn, strings.ReplaceAll(query, "§", "raw::jsonb"))
				if !slices.Equal(got, want) {
					t.Fatalf("seed %d, step %d: %s\n got %.500s\nwant %.500s", seed, step, query, strings.Join(got, "; "), strings.Join(want, "; "))
				}
			}
			documents.Drift()
		}
		harness.Query(t, conn, "ADMIN COMPACT TABLE t")
		harness.Expect(t, conn, "SELECT count(*) > 0 FROM sys.variant_paths", "t")
		harness.Expect(t, conn, "SELECT k FROM t WHERE v::text IS DISTINCT FROM raw::jsonb::text")
		results, err := conn.Exec(t.Context(), "SELECT v, raw FROM t WHERE raw IS NOT NULL").ReadAll()
		harness.Check(t, err)
		for _, row := range results[0].Rows {
			if exact(t, string(row[0])) != exact(t, string(row[1])) {
				t.Fatalf("seed %d: %s reads back as %s", seed, row[1], row[0])
			}
		}
	}
}
