package sql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

var searchTests = []string{
	"msg MATCH 'a'", "msg MATCH_ALL 'a b'", "msg MATCH_PHRASE 'b a'", "msg MATCH '?'", "plain MATCH 'b'", "plain IS NULL", "msg IS NOT NULL",
	"n = 1", "n <> 1", "n < 1.5", "n <> 1.5", "n BETWEEN 1 AND 2", "n IN (0, 2)", "n NOT IN (0, 2)", "n IN (1, NULL)", "n NOT IN (1, NULL)", "n IS NULL", "n + id > 20",
	"flag", "flag IS TRUE", "flag IS FALSE", "(n = 1) IS TRUE", "(n = 1) IS NULL", "NULL",
	"(msg MATCH 'a') IS TRUE", "(msg MATCH 'a') IS FALSE", "(msg NOT MATCH 'a') IS TRUE", "(msg MATCH 'a') = true", "(msg MATCH 'a') = false", "(msg MATCH 'a') IS NULL",
	"n IS DISTINCT FROM 1", "n IS DISTINCT FROM 1.5", "n IS DISTINCT FROM NULL", "flag IS DISTINCT FROM false", "ns IS DISTINCT FROM '{1}'", "doc->>'k' IS DISTINCT FROM 'a'",
	"url LIKE '%bc%'", "url LIKE 'ab%'", "url LIKE '%ab_d%'", "url = 'abcd'",
	"1 = ANY (ns)", "1.5 = ANY (ns)", "1 < ANY (ns)", "1 <> ANY (ns)", "1 = ALL (ns)", "NULL::int = ANY (ns)", "array_contains(ns, 2)", "array_contains(ns, NULL)",
	"ns @> '{1,2}'", "ns @> '{}'", "ns @> '{1,NULL}'", "'{2}' <@ ns", "ns <@ '{1}'", "ns && '{2,0,2}'", "'{1,NULL}' && ns", "ns && '{}'",
	"tags @> '{x}'", "'y' = ANY (tags)", "doc->>'k' = 'a'", "doc->>'k' MATCH 'b'", "doc->>'k' IS NULL",
	`doc @> '{"k": "a"}'`, `'{"o": {"b": true}}' <@ doc`, `doc->'o' @> '{"b": "true", "n": 1}'`, `doc->'k' @> '"a"'`, `doc['k'] = '"a"'`, `doc = '{"k": "a"}'`, `doc @> '{"k": null}'`,
	"msg MATCH '오류'", "msg MATCH_ALL '스크 류 a'", "msg MATCH_PHRASE '디스크 오류'", "msg MATCH_PHRASE '오류 디스크 ~1'", "msg MATCH_PHRASE_PREFIX 'a 스'", "msg MATCH 'エラー'",
}

func randomSearch(r *rand.Rand, depth int) string {
	switch choice := r.IntN(5); {
	case depth == 0 || choice == 0:
		return searchTests[r.IntN(len(searchTests))]
	case choice == 1:
		return "NOT (" + randomSearch(r, depth-1) + ")"
	case choice == 2:
		return "(" + randomSearch(r, depth-1) + " AND " + randomSearch(r, depth-1) + ")"
	default:
		return "(" + randomSearch(r, depth-1) + " OR " + randomSearch(r, depth-1) + ")"
	}
}

// An aggregate's FILTER is evaluated row by row, and so shows what a condition means where WHERE makes a search of it.
func TestSearchesKeepTheRowsOfTheirConditions(t *testing.T) {
	conn, random := newRunner(t, configurations[1]).conn, rand.New(rand.NewPCG(1, 2))
	pick := func(values ...string) string { return append(values, "NULL")[random.IntN(len(values)+1)] }
	var rows []string
	for id := range 60 {
		rows = append(rows, fmt.Sprintf("(%d, %s, %s, %s, %s, %s, %s, %s, %s)", id, pick("'a.b'", "'b a'", "'c'", "'a디스크에 오류가'", "'디스크오류 ディスクエラー'"), pick("'a.b'", "'b'"), pick("0", "1", "2"), pick("true", "false"),
			pick("'abcd'", "'xbc'", "''"), pick("'{}'", "'{1}'", "'{1,2}'", "'{NULL,2}'"), pick("'{x,y}'", "'{NULL}'"), pick(`'{"k": "a"}'`, `'{"k": "a b"}'`, `'{"k": null}'`, `'{"k": ["a"], "o": {"b": true}}'`, `'{"o": {"b": "true", "n": 1.0}}'`)))
	}
	harness.Query(t, conn, `CREATE TABLE t (id int, msg text, plain text, n int, flag bool, url text, ns int[], tags varchar(3)[], doc jsonb,
		INDEX a (msg) PROPERTIES ('parser' = 'english'), INDEX b (n, flag, ns, tags, doc), INDEX c (url) USING NGRAM_BF PROPERTIES ('gram_size' = '2'))
		PROPERTIES ('bloom_filter_columns' = 'url'); INSERT INTO t VALUES `+strings.Join(rows, ", "))
	harness.Query(t, conn, "ADMIN COMPACT TABLE t")
	var conditions []string
	for _, test := range searchTests {
		conditions = append(conditions, test, "NOT ("+test+")")
	}
	for range 300 {
		conditions = append(conditions, randomSearch(random, 3))
	}
	for _, condition := range conditions {
		got := harness.Query(t, conn, "SELECT array_agg(id ORDER BY id) FROM t WHERE "+condition)
		want := harness.Query(t, conn, "SELECT array_agg(id ORDER BY id) FILTER (WHERE "+condition+") FROM t")
		if !slices.Equal(got, want) {
			t.Errorf("%s\n got %s\nwant %s", condition, got, want)
		}
	}
}
