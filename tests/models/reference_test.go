package models

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A value is a small integer that each column prints in its own way, in the same order. Sums of codes print as sums.
const null = -1 << 62

type columnType struct {
	sql     string
	print   func(code int) string
	numeric bool
}

var columnTypes = []columnType{
	{"INT", strconv.Itoa, true},
	{"BIGINT", func(code int) string { return scaled(code, 11, "") }, true},
	{"DECIMAL(36,2)", func(code int) string { return scaled(code, 22, ".00") }, true},
	{"DATE", func(code int) string { return time.Date(2000, 1, code, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) }, false},
	{"TEXT", func(code int) string { return fmt.Sprintf("a_long_shared_prefix_%07d", code+1_000_000) }, false},
	{"DOUBLE", strconv.Itoa, true},
}

func scaled(code, zeros int, fraction string) string {
	if code == 0 {
		return "0" + fraction
	}
	return strconv.Itoa(code) + strings.Repeat("0", zeros) + fraction
}

type column struct {
	columnType
	name, aggregation string
}

func (c column) text(code int, nullText string) string {
	if code == null {
		return nullText
	}
	return c.print(code)
}

func (c column) literal(code int) string {
	if code == null {
		return "NULL"
	}
	return "'" + c.print(code) + "'"
}

var models = []string{"keyless", "duplicate", "aggregate", "merge_on_write", "merge_on_read"}

// table is a random table and the rows that it should hold. Its key columns come first.
type table struct {
	name, model string
	columns     []column
	keys        int
	keySpace    int
	ddl         string

	rows  [][]int
	byKey map[[2]int]int
}

func newTable(r *rand.Rand, name, model string) *table {
	t := &table{name: name, model: model, keys: 1 + r.IntN(2), keySpace: []int{4, 60, 3000}[r.IntN(3)], byKey: map[[2]int]int{}}
	var definitions, keys []string
	replaces := false
	for i := range t.keys + 2 + r.IntN(4) {
		c := column{columnType: columnTypes[r.IntN(len(columnTypes))], name: fmt.Sprint("c", i)}
		if i < t.keys {
			c.columnType = columnTypes[r.IntN(len(columnTypes)-1)]
			keys = append(keys, c.name)
		} else if model == "aggregate" {
			if c.aggregation = []string{"MIN", "MAX", "REPLACE", "REPLACE_IF_NOT_NULL"}[r.IntN(4)]; c.numeric && r.IntN(2) == 0 {
				c.aggregation = "SUM"
			}
			replaces = replaces || strings.HasPrefix(c.aggregation, "REPLACE")
		}
		t.columns, definitions = append(t.columns, c), append(definitions, c.name+" "+c.sql+" "+c.aggregation)
	}
	key := " KEY(" + strings.Join(keys, ", ") + ")"
	distribution := "HASH(" + keys[r.IntN(len(keys))] + ")"
	if !strings.HasPrefix(model, "merge") && !replaces && r.IntN(2) == 0 {
		distribution = "RANDOM"
	}
	properties := fmt.Sprintf(`"compression" = %q, "storage_page_size" = "%d"`,
		[]string{"lz4", "zstd", "snappy", "zlib", "no_compression"}[r.IntN(5)], 4096<<r.IntN(4))
	clause := map[string]string{"keyless": "", "duplicate": "DUPLICATE" + key, "aggregate": "AGGREGATE" + key}[model]
	if strings.HasPrefix(model, "merge") {
		clause = "UNIQUE" + key
		properties += fmt.Sprintf(`, "enable_unique_key_merge_on_write" = "%t"`, model == "merge_on_write")
	}
	t.ddl = fmt.Sprintf("CREATE TABLE %s (%s) %s DISTRIBUTED BY %s BUCKETS %d PROPERTIES (%s)",
		name, strings.Join(definitions, ", "), clause, distribution, 1+r.IntN(3), properties)
	return t
}

func (t *table) randomCode(r *rand.Rand, column int) int {
	switch {
	case r.IntN(12) == 0:
		return null
	case column < t.keys:
		return r.IntN(t.keySpace) - t.keySpace/3
	default:
		return r.IntN(200) - 50
	}
}

func (t *table) randomRows(r *rand.Rand, n int) [][]int {
	rows := make([][]int, n)
	for i := range rows {
		for c := range t.columns {
			rows[i] = append(rows[i], t.randomCode(r, c))
		}
	}
	return rows
}

// apply is the model's rule, a row at a time.
func (t *table) apply(rows [][]int) {
	for _, row := range rows {
		var key [2]int
		copy(key[:], row[:t.keys])
		at, found := t.byKey[key]
		if !found || t.model == "keyless" || t.model == "duplicate" {
			t.byKey[key], t.rows = len(t.rows), append(t.rows, slices.Clone(row))
			continue
		}
		for c := t.keys; c < len(row); c++ {
			t.rows[at][c] = combine(t.columns[c].aggregation, t.rows[at][c], row[c])
		}
	}
}

func combine(aggregation string, held, next int) int {
	switch {
	case aggregation == "" || aggregation == "REPLACE" || held == null:
		return next
	case next == null:
		return held
	case aggregation == "SUM":
		return held + next
	case aggregation == "MIN":
		return min(held, next)
	case aggregation == "MAX":
		return max(held, next)
	default:
		return next
	}
}

func (t *table) insertSQL(rows [][]int) string {
	tuples := make([]string, len(rows))
	for i, row := range rows {
		values := make([]string, len(row))
		for c, code := range row {
			values[c] = t.columns[c].literal(code)
		}
		tuples[i] = "(" + strings.Join(values, ", ") + ")"
	}
	return "INSERT INTO " + t.name + " VALUES " + strings.Join(tuples, ", ")
}

func (t *table) csv(rows [][]int) string {
	var text strings.Builder
	for _, row := range rows {
		for c, code := range row {
			if c > 0 {
				text.WriteByte(',')
			}
			text.WriteString(t.columns[c].text(code, ""))
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// randomQuery returns a query of some columns under some conditions, and its rows in the order of their text.
func (t *table) randomQuery(r *rand.Rand) (sql string, want []string) {
	picked := r.Perm(len(t.columns))[:1+r.IntN(len(t.columns))]
	where, rows := []string{"true"}, slices.Clone(t.rows)
	for range r.IntN(3) {
		condition, holds := t.randomCondition(r)
		where, rows = append(where, condition), slices.DeleteFunc(rows, func(row []int) bool { return !holds(row) })
	}
	from := " FROM " + t.name + " WHERE " + strings.Join(where, " AND ")
	if r.IntN(5) == 0 {
		return "SELECT count(*)" + from, []string{strconv.Itoa(len(rows))}
	}
	var names []string
	for _, c := range picked {
		names = append(names, t.columns[c].name)
	}
	return "SELECT " + strings.Join(names, ", ") + from, t.lines(rows, picked)
}

func (t *table) randomCondition(r *rand.Rand) (sql string, holds func(row []int) bool) {
	at := r.IntN(len(t.columns))
	c, a, b := t.columns[at], t.randomCode(r, at), t.randomCode(r, at)
	switch choice := r.IntN(4); {
	case a == null || b == null:
		return c.name + " IS NULL", func(row []int) bool { return row[at] == null }
	case choice == 0:
		return fmt.Sprintf("%s IN (%s, %s)", c.name, c.literal(a), c.literal(b)), func(row []int) bool { return row[at] == a || row[at] == b }
	case choice == 1:
		return c.name + " = " + c.literal(a), func(row []int) bool { return row[at] == a }
	case choice == 2:
		return c.name + " < " + c.literal(a), func(row []int) bool { return row[at] != null && row[at] < a }
	default:
		return c.name + " >= " + c.literal(a), func(row []int) bool { return row[at] >= a }
	}
}

func (t *table) lines(rows [][]int, columns []int) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		values := make([]string, len(columns))
		for j, c := range columns {
			values[j] = t.columns[c].text(row[c], "NULL")
		}
		lines[i] = strings.Join(values, " ")
	}
	slices.Sort(lines)
	return lines
}

func (t *table) wholeQuery() (sql string, want []string) {
	columns := make([]int, len(t.columns))
	for i := range columns {
		columns[i] = i
	}
	return "SELECT * FROM " + t.name, t.lines(t.rows, columns)
}
