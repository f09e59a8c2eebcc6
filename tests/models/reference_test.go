package models

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// model is a kind of table, with the rules that tell it from the others.
type model struct {
	name, clause                             string
	unique, mergesOnRead, sequenced, primary bool
}

var (
	keyless      = model{name: "keyless"}
	duplicate    = model{name: "duplicate", clause: "DUPLICATE KEY"}
	aggregate    = model{name: "aggregate", clause: "AGGREGATE KEY", mergesOnRead: true}
	mergeOnWrite = model{name: "merge_on_write", clause: "UNIQUE KEY", unique: true}
	mergeOnRead  = model{name: "merge_on_read", clause: "UNIQUE KEY", unique: true, mergesOnRead: true}

	models = []model{
		keyless, duplicate, aggregate, mergeOnWrite, mergeOnRead,
		{name: "sequenced_on_write", clause: "UNIQUE KEY", unique: true, sequenced: true},
		{name: "sequenced_on_read", clause: "UNIQUE KEY", unique: true, sequenced: true, mergesOnRead: true},
		{name: "primary_key", unique: true, primary: true},
	}
)

type (
	// row has a code for each of its table's columns.
	row []int
	key [2]int
)

// table is a random table and the rows that it should hold. Its key columns come first.
type table struct {
	model
	ddl string
	// columns are the declared ones, then those of the hidden ones that a write may name.
	columns        []column
	keys, declared int
	// sequence and sign are positions in columns, or 0 for none.
	sequence, sign int
	keySpace       int

	// stored includes the rows that have the delete sign.
	stored []row
	byKey  map[key]int
}

func newTable(r *rand.Rand, m model) *table {
	t := &table{model: m, keys: 1 + r.IntN(2), keySpace: []int{4, 60, 3000}[r.IntN(3)], byKey: map[key]int{}}
	t.declared = t.keys + 2 + r.IntN(4)
	for i := range t.declared {
		c := column{columnType: pick(r, columnTypes), name: fmt.Sprint("c", i), fallback: null}
		switch {
		case i < t.keys:
			c.columnType = pick(r, columnTypes[:len(columnTypes)-1])
		case m == aggregate && c.numeric && r.IntN(2) == 0:
			c.aggregation = "SUM"
		case m == aggregate:
			c.aggregation = pick(r, []string{"MIN", "MAX", "REPLACE", "REPLACE_IF_NOT_NULL"})
		case r.IntN(3) == 0:
			c.fallback = r.IntN(9)
		}
		t.columns = append(t.columns, c)
	}
	properties := []string{
		fmt.Sprintf(`"compression" = %q`, pick(r, []string{"lz4", "zstd", "snappy", "zlib", "no_compression"})),
		fmt.Sprintf(`"storage_page_size" = "%d"`, 4096<<r.IntN(4)),
		randomUpkeep(r),
	}
	if m.sequenced {
		properties = append(properties, t.addSequence(r))
	}
	if m.unique {
		t.addSign()
		properties = append(properties, fmt.Sprintf(`"enable_unique_key_merge_on_write" = "%t"`, !m.mergesOnRead))
	} else if r.IntN(4) == 0 {
		properties = append(properties, `"compaction_policy" = "time_series", "time_series_compaction_file_count_threshold" = "10"`)
	}
	t.ddl = fmt.Sprintf("CREATE TABLE %s %s DISTRIBUTED BY %s BUCKETS %d PROPERTIES (%s)",
		m.name, t.definition(), t.randomDistribution(r), 1+r.IntN(3), strings.Join(properties, ", "))
	return t
}

// randomUpkeep chooses between vertical and horizontal merges, and whether any starts by itself.
func randomUpkeep(r *rand.Rand) string {
	return fmt.Sprintf(`"vertical_compaction_num_columns_per_group" = "%d", "disable_auto_compaction" = "%t"`, pick(r, []int{1, 2, 50}), r.IntN(4) == 0)
}

// addSequence makes a declared or a hidden column the sequence, and returns the property that says so.
func (t *table) addSequence(r *rand.Rand) string {
	c := column{columnType: pick(r, sequenceTypes), name: "__DORIS_SEQUENCE_COL__", fallback: null}
	if r.IntN(2) == 0 {
		t.sequence, t.columns = len(t.columns), append(t.columns, c)
		return fmt.Sprintf(`"function_column.sequence_type" = %q`, c.sql)
	}
	t.sequence = t.keys + r.IntN(t.declared-t.keys)
	c.name = t.columns[t.sequence].name
	t.columns[t.sequence] = c
	return fmt.Sprintf(`"function_column.sequence_col" = %q`, c.name)
}

func (t *table) addSign() {
	t.sign, t.columns = len(t.columns), append(t.columns, column{columnType: columnTypes[0], name: "__DORIS_DELETE_SIGN__"})
	for i := range t.stored {
		t.stored[i] = append(t.stored[i], 0)
	}
}

func (t *table) definition() string {
	var parts []string
	for _, c := range t.columns[:t.declared] {
		part := strings.TrimSpace(c.name + " " + c.sql + " " + c.aggregation)
		if c.fallback != null {
			part += " DEFAULT " + c.literal(c.fallback)
		}
		parts = append(parts, part)
	}
	columns, keys := strings.Join(parts, ", "), "("+t.names(upTo(t.keys))+")"
	switch {
	case t.primary:
		return "(" + columns + ", PRIMARY KEY " + keys + ")"
	case t.model == keyless:
		return "(" + columns + ")"
	default:
		return "(" + columns + ") " + t.clause + keys
	}
}

func (t *table) randomDistribution(r *rand.Rand) string {
	replaces := slices.ContainsFunc(t.columns, func(c column) bool { return strings.HasPrefix(c.aggregation, "REPLACE") })
	if !t.unique && !replaces && r.IntN(2) == 0 {
		return "RANDOM"
	}
	return "HASH(" + t.columns[r.IntN(t.keys)].name + ")"
}

func (t *table) keyOf(of row) (k key) {
	copy(k[:], of[:t.keys])
	return k
}

func (t *table) deleted(r row) bool { return t.unique && r[t.sign] == 1 }

// live returns the rows that a query sees.
func (t *table) live() []row { return slices.DeleteFunc(slices.Clone(t.stored), t.deleted) }

// find returns the live row with the key of another, or nil.
func (t *table) find(like row) row {
	if at, found := t.byKey[t.keyOf(like)]; found && !t.deleted(t.stored[at]) {
		return t.stored[at]
	}
	return nil
}

// write is the model's rule, a row at a time.
func (t *table) write(rows []row) {
	for _, next := range rows {
		at, found := t.byKey[t.keyOf(next)]
		switch {
		case !found || t.model == keyless || t.model == duplicate:
			t.byKey[t.keyOf(next)], t.stored = len(t.stored), append(t.stored, slices.Clone(next))
		case t.sequenced && next[t.sequence] < t.stored[at][t.sequence]:
		default:
			for c := t.keys; c < len(next); c++ {
				t.stored[at][c] = combine(t.columns[c].aggregation, t.stored[at][c], next[c])
			}
		}
	}
}

// remove deletes the live rows that match. With a sequence they leave their signs behind.
func (t *table) remove(matches func(row) bool) {
	before := t.stored
	t.stored, t.byKey = nil, map[key]int{}
	for _, r := range before {
		if matches(r) {
			if !t.sequenced {
				continue
			}
			r[t.sign] = 1
		}
		t.byKey[t.keyOf(r)], t.stored = len(t.stored), append(t.stored, r)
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

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func upTo(n int) []int {
	positions := make([]int, n)
	for i := range positions {
		positions[i] = i
	}
	return positions
}
