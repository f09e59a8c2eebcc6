package models

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

var (
	twinSeeds     = flag.Uint64("twin-seeds", 1, "how many seeds to run on each model's twins")
	firstTwinSeed = flag.Uint64("first-twin-seed", 0, "the first of them")
)

const (
	twinKeys          = 3000
	twinSteps         = 12
	conditionsPerStep = 12
)

// twinColumns follow the key, k and tag. The plain twin has a jsonb where the other has a VARIANT.
var twinColumns = []string{
	"serial INT", "body TEXT", "title TEXT", "n BIGINT", "price DECIMAL(10,2)", "ratio DOUBLE", "stamp TIMESTAMP",
	"labels TEXT[]", "amounts BIGINT[]", "doc JSONB", "shredded VARIANT",
}

type twinModel struct {
	name, key, property string
	// combines follows each value column.
	combines     string
	mergesOnRead bool
}

var twinModels = []twinModel{
	{name: "keyless"},
	{name: "duplicate", key: "DUPLICATE KEY(k, tag)"},
	{name: "merge_on_write", key: "UNIQUE KEY(k, tag)"},
	{name: "merge_on_read", key: "UNIQUE KEY(k, tag)", property: `, "enable_unique_key_merge_on_write" = "false"`, mergesOnRead: true},
	{name: "aggregate", key: "AGGREGATE KEY(k, tag)", combines: " REPLACE", mergesOnRead: true},
}

// keyIndexes suit every model, and valueIndexes those whose reads do not merge. The first has the words of tags.
var (
	keyIndexes = []string{
		`(tag) USING INVERTED PROPERTIES ("parser" = "unicode")`, `(tag) USING INVERTED`, `(tag) USING NGRAM_BF`, `(k)`,
	}
	valueIndexes = []string{
		`(body) USING INVERTED PROPERTIES ("parser" = "unicode")`, `(body) USING INVERTED PROPERTIES ("ignore_above" = "8")`,
		`(body) USING NGRAM_BF PROPERTIES ("gram_size" = "3", "bf_size" = "256")`,
		`(title) USING INVERTED PROPERTIES ("parser" = "english", "support_phrase" = "false")`, `(title)`,
		`(n)`, `(price) USING INVERTED`, `(ratio)`, `(stamp)`, `(labels) USING INVERTED`, `(amounts) USING INVERTED`,
		`(doc) USING INVERTED`, `((doc->>'a'))`, `(shredded) USING INVERTED`, `(shredded) USING INVERTED PROPERTIES ("parser" = "unicode")`,
	}
)

// twins are the tables indexed and plain, which get the same writes.
type twins struct {
	*session
	*twinDice
	twinModel
	indexes []string
	done    []string
}

func TestIndexesChangeNoAnswer(t *testing.T) {
	for seed := *firstTwinSeed; seed < *firstTwinSeed+*twinSeeds; seed++ {
		for i, m := range twinModels {
			t.Run(fmt.Sprint(m.name, ",seed=", seed), func(t *testing.T) {
				t.Parallel()
				r := rand.New(rand.NewPCG(seed, uint64(i)))
				w := &twins{session: newSession(t, randomConfig(t, r)), twinDice: &twinDice{Rand: r}, twinModel: m, indexes: keyIndexes}
				if !m.mergesOnRead {
					w.indexes = slices.Concat(keyIndexes, valueIndexes)
				}
				w.create()
				w.makeIndexes(2)
				w.load(twinKeys / 2)
				found := 0
				for step := range twinSteps {
					if w.change(); step == twinSteps/3 {
						w.makeIndexes(1)
					}
					for range conditionsPerStep {
						found += min(w.compare(w.condition(w.IntN(4))), 1)
					}
				}
				if found < twinSteps*conditionsPerStep/3 {
					t.Errorf("only %d conditions found a row", found)
				}
				w.comparePages()
				harness.ExpectNoFailedCompaction(t, w.conn)
			})
		}
	}
}

func (w *twins) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\nwith %+v\nafter:\n%s", strings.ReplaceAll(fmt.Sprintf(format, args...), overlong[:256], "<256 bytes>"), w.config.Limits, strings.Join(w.done, "\n"))
}

func (w *twins) query(sql string) []string {
	w.t.Helper()
	results, err := w.conn.Exec(w.t.Context(), sql).ReadAll()
	if err != nil {
		w.fail("%s: %v", sql, err)
	}
	return harness.Lines(results[len(results)-1].Rows)
}

func (w *twins) do(format string, args ...any) {
	w.t.Helper()
	sql := fmt.Sprintf(format, args...)
	w.query(sql)
	w.done = append(w.done, sql+";")
}

// both runs a statement that has $t for its table.
func (w *twins) both(sql string) {
	w.t.Helper()
	w.do("%s", strings.ReplaceAll(sql, "$t", "indexed"))
	w.query(strings.ReplaceAll(sql, "$t", "plain"))
}

func (w *twins) create() {
	definition := fmt.Sprintf(`(k INT, tag TEXT, %s%s) %s DISTRIBUTED BY HASH(k) BUCKETS %d PROPERTIES ("storage_page_size" = "4096", "disable_auto_compaction" = "%t"%s)`,
		strings.Join(twinColumns, w.combines+", "), w.combines, w.key, 1+w.IntN(2), w.IntN(2) == 0, w.property)
	w.do("CREATE TABLE indexed %s", definition)
	w.query("CREATE TABLE plain " + strings.Replace(definition, "VARIANT", "JSONB", 1))
}

// makeIndexes makes about one in so many.
func (w *twins) makeIndexes(oneIn int) {
	var statements []string
	for i := range w.indexes {
		if w.IntN(oneIn) == 0 {
			statements = append(statements, w.creating(i))
		}
	}
	w.do("BEGIN; %s; COMMIT", strings.Join(statements, "; "))
}

func (w *twins) creating(index int) string {
	return fmt.Sprintf("CREATE INDEX IF NOT EXISTS i%d ON indexed %s", index, w.indexes[index])
}

func (w *twins) load(rows int) {
	var csv strings.Builder
	for _, key := range w.Perm(twinKeys)[:rows] {
		csv.WriteString(w.row(key))
	}
	for _, name := range []string{"indexed", "plain"} {
		if _, err := w.conn.CopyFrom(w.t.Context(), strings.NewReader(csv.String()), "COPY "+name+" FROM STDIN (FORMAT csv)"); err != nil {
			w.fail("loading %s: %v", name, err)
		}
	}
	w.done = append(w.done, fmt.Sprintf("-- %d rows are loaded", rows))
}

func (w *twins) change() {
	first := w.IntN(twinKeys)
	switch choice := w.IntN(13); {
	case choice < 2:
		w.both(fmt.Sprintf("DELETE FROM $t WHERE k >= %d AND k < %d", first, first+w.IntN(200)))
	case choice == 2 && w.combines == "":
		w.both(fmt.Sprintf("DELETE FROM $t WHERE k %% 4 = %d AND %s", w.IntN(4), w.condition(1)))
	case choice == 3 && w.combines == "":
		w.both(fmt.Sprintf("UPDATE $t SET body = title, title = NULL, n = k WHERE k %% 4 = %d AND %s", w.IntN(4), w.condition(1)))
	case choice == 4:
		w.both(fmt.Sprintf("ADMIN COMPACT TABLE $t WHERE TYPE = '%s'", w.even([]string{"CUMULATIVE", "FULL"})))
	case choice == 5:
		w.do("DROP INDEX IF EXISTS i%d ON indexed; %s", w.IntN(len(w.indexes)), w.creating(w.IntN(len(w.indexes))))
	case choice == 6 && w.mergesOnRead:
		w.do(`ALTER TABLE indexed SET ("bloom_filter_columns" = "k, tag")`)
	case choice == 6:
		w.do(`ALTER TABLE indexed SET ("bloom_filter_columns" = "%s")`, w.even([]string{"tag, n", "body, title, n, price, stamp"}))
	case choice == 8 && w.name == "merge_on_write":
		w.both(fmt.Sprintf(`SET enable_unique_key_partial_update = on;
			INSERT INTO $t (k, tag, title, shredded) SELECT k, tag, NULL, doc->'o' FROM $t WHERE k %% 4 = %d; RESET enable_unique_key_partial_update`, w.IntN(4)))
	case choice == 7:
		w.restart()
		w.done = append(w.done, "-- restart")
	default:
		w.load(pick(w.Rand, []int{3, 40, 500}))
	}
}

// compare returns how many rows meet a condition. Only a count can do without pages, so it is asked apart.
func (w *twins) compare(condition string) int {
	want := w.query("SELECT serial FROM plain WHERE " + condition + " ORDER BY 1")
	if got := w.query("SELECT serial FROM indexed WHERE " + condition + " ORDER BY 1"); !slices.Equal(got, want) {
		all := slices.Concat(want, got)
		odd := slices.IndexFunc(all, func(serial string) bool { return slices.Contains(got, serial) != slices.Contains(want, serial) })
		w.fail("WHERE %s\ngot %d rows, want %d; they differ in %q", condition, len(got), len(want), w.query("SELECT * FROM plain WHERE serial = "+all[max(odd, 0)]))
	}
	if got := w.query("SELECT count(*) FROM indexed WHERE " + condition); got[0] != strconv.Itoa(len(want)) {
		w.fail("WHERE %s\ncounted %s rows, want %d", condition, got[0], len(want))
	}
	if w.IntN(4) == 0 {
		last := "SELECT k, serial, body, n, labels, shredded, shredded->>'a' FROM $t WHERE " + condition + " ORDER BY k DESC, serial LIMIT 5"
		if got, want := w.query(strings.Replace(last, "$t", "indexed", 1)), w.query(strings.Replace(last, "$t", "plain", 1)); !slices.Equal(got, want) {
			w.fail("%s\ngot %q\nwant %q", last, got, want)
		}
	}
	return len(want)
}

var pagesRead = regexp.MustCompile(`pages read=(\d+)`)

// comparePages looks for a word that one key has.
func (w *twins) comparePages() {
	w.load(twinKeys)
	w.do("%s", w.creating(0))
	w.both("ADMIN COMPACT TABLE $t")
	condition := fmt.Sprintf("tag MATCH_ANY 'key%d'", w.IntN(twinKeys))
	pages := func(table string) int {
		plan := strings.Join(w.query("EXPLAIN ANALYZE SELECT serial FROM "+table+" WHERE "+condition), "\n")
		read, err := strconv.Atoi(pagesRead.FindStringSubmatch(plan)[1])
		harness.Check(w.t, err)
		return read
	}
	if indexed, plain := pages("indexed"), pages("plain"); w.compare(condition) == 0 || 2*indexed > plain {
		w.fail("WHERE %s\nread %d pages with the index and %d without, or found nothing", condition, indexed, plain)
	}
}
