package supervision

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// localNetwork hands frames straight to the nodes of this process.
type localNetwork struct{ nodes sync.Map }

func (l *localNetwork) Send(address string, frame []byte) {
	if n, isThere := l.nodes.Load(address); isThere {
		n.(*Node).Deliver(frame)
	}
}

// onNodeAndCluster runs a test on one node, and again on the leader of two that share every scan.
func onNodeAndCluster(t *testing.T, test func(t *testing.T, n *Node)) {
	t.Parallel()
	t.Run("node", func(t *testing.T) { test(t, startNode(t, t.TempDir(), DefaultLimits()).Node) })
	t.Run("cluster", func(t *testing.T) {
		c, network := newCloud(t), new(localNetwork)
		c.limits = DefaultLimits()
		c.limits.Spread.LeastBytes = 0
		start := func(address, join string) *Node {
			config := c.config(t.TempDir(), storeURL)
			config.Cluster = &Cluster{Address: address, Join: join, Observer: join != "", Network: network, Groups: 4}
			n, err := Start(config)
			must(t, err)
			network.nodes.Store(address, n)
			t.Cleanup(func() { must(t, n.Stop()) })
			must(t, n.AwaitAdmission())
			return n
		}
		leader := start("a", "")
		start("b", "a")
		eventually(t, "both nodes own tablets", func() bool {
			view := leader.Seat().View()
			return slices.ContainsFunc(span(1, 64, 1), func(id int64) bool { return view.Group(catalog.TabletID(id)).Owner != view.Self })
		})
		test(t, leader)
	})
}

func idents(names string) (list []parse.Ident) {
	for name := range strings.FieldsSeq(names) {
		list = append(list, parse.Ident{Text: name})
	}
	return list
}

// naming names, by some columns of a table, the rows of a query, which it casts to their types.
func (c client) naming(table, columns, query string) parse.Matching {
	c.t.Helper()
	definition := c.tableNamed(table)
	var casts []string
	for name := range strings.FieldsSeq(columns) {
		casts = append(casts, fmt.Sprintf("CAST(%s AS %s)", name, definition.Columns[catalog.FindColumn(definition.Columns, name)].Type))
	}
	e, err := c.start(fmt.Sprintf("SELECT %s FROM (%s) q(%s)", strings.Join(casts, ", "), query, strings.Join(strings.Fields(columns), ", ")))
	must(c.t, err)
	defer e.Close()
	m := parse.Matching{Table: parse.Name{Parts: []string{table}}, Columns: idents(columns), Rows: &vector.Batch{}}
	for _, column := range e.Columns {
		m.Rows.Columns = append(m.Rows.Columns, vector.New(column.Type))
	}
	for {
		batch, err := e.Next()
		if must(c.t, err); batch == nil {
			return m
		}
		m.Rows.Append(batch)
	}
}

func (c client) expectRemoved(m parse.Matching, want int) {
	c.t.Helper()
	e, err := c.Execute(&parse.Remove{Matching: m}, nil)
	must(c.t, err)
	result, err := e.Finish()
	if must(c.t, err); result.Rows != int64(want) {
		c.t.Fatalf("%d rows are removed from %s, want %d", result.Rows, m.Table, want)
	}
}

func (c client) startFind(m parse.Matching, wanted string) *Execution {
	c.t.Helper()
	e, err := c.Execute(&parse.Find{Matching: m, Wanted: idents(wanted)}, nil)
	must(c.t, err)
	return e
}

// find returns the rows in the order of their text.
func (c client) find(m parse.Matching, wanted string) string {
	c.t.Helper()
	text, err := drain(c.startFind(m, wanted))
	must(c.t, err)
	return strings.Join(slices.Sorted(strings.SplitSeq(text, "|")), "|")
}

func TestOnlyTheVeryValuesMatch(t *testing.T) {
	t.Parallel()
	c := startNode(t, t.TempDir(), DefaultLimits()).client()
	// Many in a list are equal in SQL, and no two are alike.
	for i, kind := range [][]string{
		{"numeric", "1.0", "1.00", "1", "0", "0.0", "99999999999999999999999999999999999999"},
		{"decimal(38,2)", "1", "-1", "184467440737095516.17", "0.01"},
		{"float8", "0", "-0", "NaN", "Infinity", "1e-320"},
		{"real", "0", "-0", "NaN", "0.1"},
		{"interval", "1 day", "24 hours", "1 mon", "30 days"},
		{"text", "", " ", "a", "A", strings.Repeat("long", 1000)},
		{"bpchar", "a", "a ", ""},
		{"char(3)", "a", " a", ""},
		{"bytea", `\x`, `\x00`, `\x0000`},
		{"json", `{"a":1}`, `{"a": 1}`, `{"a":1,"a":1}`, "null"},
		{"jsonb", `{"a": 1.0}`, `{"a": 1.00}`, "null", "[]"},
		{"int[]", "{}", "{1}", "[0:0]={1}", "{{1}}", "{NULL}"},
		{"numeric[]", "{1.0}", "{1.00}"},
		{"float8[]", "{0}", "{-0}", "{NaN}", "{NULL}", "{}", "[2:2]={0}"},
		{"json[]", `{"1"}`, `{" 1"}`},
		{"bool", "t", "f"},
		{"uuid", "00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"},
		{"timestamptz", "infinity", "-infinity", "2026-01-01 00:00:00.000001+00"},
	} {
		table, literals := fmt.Sprint("t", i), []string{"NULL"}
		for _, text := range kind[1:] {
			literals = append(literals, "'"+text+"'")
		}
		c.run(fmt.Sprintf("CREATE TABLE %s (n INT, v %s)", table, kind[0]))
		for n, literal := range literals {
			c.run(fmt.Sprintf("INSERT INTO %s VALUES (%d, %s), (%[2]d, %[3]s)", table, n, literal))
		}
		// One of each pair goes from the tail, and the other from a file.
		for left := range 2 {
			c.run("BEGIN")
			for n, literal := range literals {
				named := c.naming(table, "v", "SELECT "+literal)
				if got, want := c.find(named, "n"), fmt.Sprint(0, n); got != want {
					t.Fatalf("%s %.20s finds %q, want %q", kind[0], literal, got, want)
				}
				c.expectRemoved(named, 1)
				c.expect(fmt.Sprintf("SELECT count(*) FROM %s WHERE n = %d", table, n), fmt.Sprint(1-left))
			}
			c.run("COMMIT")
			c.run("ADMIN COMPACT TABLE " + table)
		}
	}
	c.run("CREATE TABLE nans (f float8, a float8[])")
	c.run("INSERT INTO nans SELECT f, ARRAY[f] FROM (SELECT -x * 0 FROM (VALUES ('Infinity'::float8)) v(x)) q(f)")
	c.expectRemoved(c.naming("nans", "f a", "SELECT 'NaN', '{NaN}'"), 1)

	c.run("CREATE TABLE keyed (k numeric PRIMARY KEY, v INT)")
	c.run("INSERT INTO keyed VALUES (1.0, 7)")
	if got := c.find(c.naming("keyed", "k", "VALUES (1.00), (1.0), (1)"), "v k"); got != "1 7 1.0" {
		t.Fatalf("the key finds %q", got)
	}
	_, err := c.Execute(&parse.Remove{Matching: c.naming("keyed", "k", "SELECT 1.0")}, nil)
	expectState(t, err, sqlerr.WrongObjectType)
	mistyped := c.naming("keyed", "k", "SELECT 1")
	mistyped.Columns = idents("v")
	_, err = c.Execute(&parse.Find{Matching: mistyped}, nil)
	expectState(t, err, sqlerr.DatatypeMismatch)
}

func TestRemoveTakesOneRowForEachThatItNames(t *testing.T) {
	onNodeAndCluster(t, func(t *testing.T, n *Node) {
		c, random := connectMirror(t, n, 0), rand.New(rand.NewPCG(1, 2))
		for i, layout := range []string{
			"",
			"DUPLICATE KEY(a) DISTRIBUTED BY HASH(a) BUCKETS 4",
			"DUPLICATE KEY(a) PARTITION BY RANGE(a) (PARTITION low VALUES LESS THAN (1000), PARTITION high VALUES LESS THAN (MAXVALUE)) DISTRIBUTED BY HASH(b) BUCKETS 2",
		} {
			table, stored := fmt.Sprint("t", i), map[[2]int]int{}
			c.run(fmt.Sprintf("CREATE TABLE %s (a INT, b TEXT) %s", table, layout))
			c.run(fmt.Sprintf("CREATE INDEX ON %s (b) USING INVERTED", table))
			c.run(fmt.Sprintf("CREATE MATERIALIZED VIEW %s_sums AS SELECT b, count(*), sum(a) FROM %[1]s GROUP BY b", table))
			// values returns random rows, in which b is NULL for 0.
			values := func(count int, each func(row [2]int)) string {
				var rows []string
				for range count {
					row := [2]int{random.IntN(2000), random.IntN(3)}
					each(row)
					rows = append(rows, fmt.Sprintf("(%d, %s)", row[0], []string{"NULL", "'x'", "'y'"}[row[1]]))
				}
				return "VALUES " + strings.Join(rows, ", ")
			}
			insert := func(count int) {
				c.run("INSERT INTO " + table + " " + values(count, func(row [2]int) { stored[row]++ }))
			}
			check := func() {
				count, sum := 0, 0
				for row, copies := range stored {
					count, sum = count+copies, sum+copies*row[0]
				}
				c.expect(fmt.Sprintf("SELECT count(*), sum(a + 0) FROM %s", table), fmt.Sprint(count, sum))
				c.expect(fmt.Sprintf("SELECT sum(n), sum(s) FROM %s_sums q(b, n, s)", table), fmt.Sprint(count, sum))
			}
			insert(12000)
			c.run("BEGIN")
			for _, count := range []int{1, 1, 5, 100, 4000} {
				insert(20)
				there := 0
				named := values(count, func(row [2]int) {
					if stored[row] > 0 {
						stored[row], there = stored[row]-1, there+1
					}
				})
				c.expectRemoved(c.naming(table, "a b", named), there)
				check()
			}
			c.run("COMMIT")
			check()
			c.expect("ADMIN CHECK TABLE "+table+" AS ROWS", "")
		}
	})
}

func TestASearchReadsNoMoreThanItsRowsNeed(t *testing.T) {
	t.Parallel()
	const rows = 400_000
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run("CREATE TABLE same (a INT, b TEXT)")
	c.run("CREATE TABLE log (a INT, b TEXT)")
	c.run("CREATE TABLE keyed (a INT PRIMARY KEY, b TEXT)")
	c.run(fmt.Sprintf("INSERT INTO same SELECT 1, 'x' FROM generate_series(1, %d)", rows))
	for _, table := range []string{"log", "keyed"} {
		c.run(fmt.Sprintf("INSERT INTO %s SELECT i, i::text FROM generate_series(1, %d) i", table, rows))
	}
	expectRead := func(statement parse.Statement, count, most int64) {
		t.Helper()
		e, err := c.Execute(statement, nil)
		must(t, err)
		result, err := e.Finish()
		if must(t, err); result.Rows != count || e.outlook.query.progress.RowsRead() > most {
			t.Fatalf("it reads %d rows, and finds %d", e.outlook.query.progress.RowsRead(), result.Rows)
		}
	}
	expectRead(&parse.Remove{Matching: c.naming("same", "a b", "VALUES (1, 'x'), (1, 'x')")}, 2, rows/10)
	c.expect("SELECT count(*) FROM same", strconv.Itoa(rows-2))
	// Each list has a row that is not there, so that no search can stop early.
	expectRead(&parse.Remove{Matching: c.naming("log", "a b", "VALUES (7, '7'), (399000, '399000'), (7, '399000')")}, 2, rows/10)
	expectRead(&parse.Remove{Matching: c.naming("log", "a b", "SELECT i, i FROM generate_series(1, 5000) i")}, 4999, rows/10)
	expectRead(&parse.Find{Matching: c.naming("keyed", "a", "SELECT generate_series(0, 400000, 80)"), Wanted: idents("b")}, 5000, 5000)
}

func TestFindStreamsLargeValuesAsItsTransactionHasThem(t *testing.T) {
	onNodeAndCluster(t, func(t *testing.T, n *Node) {
		const valueBytes = 200_000
		c := connectMirror(t, n, 0)
		for i, layout := range []string{"UNIQUE KEY(k, j) DISTRIBUTED BY HASH(k) BUCKETS 6", "", `UNIQUE KEY(k, j) PROPERTIES ("enable_unique_key_merge_on_write" = "false")`} {
			table := fmt.Sprint("t", i)
			c.run(fmt.Sprintf("CREATE TABLE %s (k INT, j TEXT, big TEXT) %s", table, layout))
			c.run(fmt.Sprintf("INSERT INTO %s SELECT i, 'j', i || repeat('.', %d) FROM generate_series(0, 59) i", table, valueBytes))
			c.run("BEGIN")
			c.run(fmt.Sprintf("DELETE FROM %s WHERE k < 10", table))
			c.run(fmt.Sprintf("INSERT INTO %s VALUES (3, 'j', '3.'), (4, 'other', '')", table))
			c.run(fmt.Sprintf("ALTER TABLE %s ADD COLUMN later INT DEFAULT 5", table))
			e, found := c.startFind(c.naming(table, "j k", "SELECT 'j', i FROM generate_series(0, 69) i ORDER BY i"), "big later"), []int64{}
			for {
				batch, err := e.Next()
				if must(t, err); batch == nil {
					break
				} else if size := len(batch.Columns[1].Bytes); size > 12*valueBytes {
					t.Fatalf("a batch of %s has %d bytes", table, size)
				}
				for row, number := range batch.Columns[0].Ints {
					if found = append(found, number); strings.TrimRight(string(batch.Columns[1].Text(row)), ".") != fmt.Sprint(number) || batch.Columns[2].Ints[row] != 5 {
						t.Fatalf("row %d of %s has %.10q and %d", number, table, batch.Columns[1].Text(row), batch.Columns[2].Ints[row])
					}
				}
			}
			if slices.Sort(found); !slices.Equal(found, append([]int64{3}, span(10, 60, 1)...)) {
				t.Fatalf("%s has %v", table, found)
			}
			c.startFind(c.naming(table, "k j", "SELECT generate_series(0, 69), 'j'"), "big").Close()
			if got := c.find(c.naming(table, "k j", "SELECT 1, 'j' WHERE false"), "big"); got != "" {
				t.Fatalf("no row finds %.20q", got)
			}
			c.run("COMMIT")
		}
	})
}
