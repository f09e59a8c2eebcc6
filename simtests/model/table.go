// Package model says what tables and transactions should do, in the plainest way, and checks what clients saw against that.
// It shares no code with the engine.
package model

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Null is below every value, which is also how a sequence ranks it.
const Null = math.MinInt64

// DefaultB is the default of the column b. The others have none.
const DefaultB = 7

// Row is a row of any table. In an Aggregate table A is a SUM, B is REPLACE_IF_NOT_NULL, S is a MAX and Note is REPLACE.
type Row struct {
	K, A, B int64
	// S is the sequence, in a table that has one.
	S int64
	// Note stands for a text. No two rows are loaded with the same, so it tells a Duplicate table's rows apart.
	Note int64
	// Deleted is the delete sign.
	Deleted bool
	// cells are in the places of the table's added columns.
	cells [len(AddedNames)]cell
}

// Added is what a load gives a row for the added column that it names.
func (r Row) Added() int64 { return r.Note % 6 }

func (r Row) line() string { return strings.Join(r.Fields(), " ") }

// Fields returns k, a, b, s and note as text.
func (r Row) Fields() []string {
	fields := make([]string, 5)
	for i, value := range []int64{r.K, r.A, r.B, r.S, r.Note} {
		fields[i] = Text(value)
	}
	if r.Note != Null {
		fields[4] += strings.Repeat("x", int(r.Note%5*12))
	}
	return fields
}

// Keying is what a table does with two rows of one key.
type Keying int

const (
	KeepsBoth Keying = iota
	Combines
	Replaces
	Refuses
)

// Schema is how a table behaves when it is created.
type Schema struct {
	Keying    Keying
	Sequenced bool
	Layout
	Calendar
}

// definition is what DDL has changed of a table since.
type definition struct {
	// absent are partitions.
	absent, renamed Set
	// indexes tells each from others that have had its name, and is 0 for a name that is free.
	indexes [2 * RenamedIndex]int64
	// homeless says that its schema or database is gone too.
	homeless bool
	// made tells each partition from others that have had its name.
	made, madeTemporary [mostPartitions]int64
	added               [len(AddedNames)]column
	// narrow and notNull are about the column b.
	narrow, notNull bool
	// hoursTurned are those of hoursPassed that dynamic partitions have followed.
	hoursPassed, hoursTurned int64
}

// running is what a table knows of the statement that is changing or reading it.
type running struct {
	begin int64
	// column is the added one that it names, as it found that.
	column column
	// refusal is the error for the first of its rows that the table could not take.
	refusal   Result
	overtaken bool
}

// table is a table at one moment. Only a fresh clone is ever changed.
type table struct {
	Schema
	definition
	exists bool
	// born tells it from others that have had its name.
	born int64
	// rows are sorted by key and note. Those with the delete sign stay only where a sequence needs them.
	rows []Row
	// labels is replaced, never changed. A free label may be there, as zero.
	labels   map[string]label
	position Position
	// temporary has the rows of each temporary partition. It is replaced, never changed, and so are the bins.
	temporary map[int64][]Row
	// namesakes are the dropped tables of its name, and parts what it has lost itself. All of those are newer.
	namesakes, parts []binned
	running          running
}

func newTable(schema Schema) *table {
	return &table{Schema: schema, definition: definition{absent: schema.unmade()}, exists: true}
}

func (t table) clone() *table {
	t.rows = slices.Clone(t.rows)
	return &t
}

func (t *table) equal(other *table) bool {
	return t == other || t.Schema == other.Schema && t.definition == other.definition && t.exists == other.exists && t.born == other.born && slices.Equal(t.rows, other.rows) &&
		maps.Equal(t.labels, other.labels) && t.position == other.position &&
		maps.EqualFunc(t.temporary, other.temporary, slices.Equal) &&
		slices.EqualFunc(t.namesakes, other.namesakes, binned.equal) && slices.EqualFunc(t.parts, other.parts, binned.equal)
}

// identity tells rows of equal key apart, where there are such.
func (t *table) identity(r Row) int64 {
	if t.Keying == KeepsBoth {
		return r.Note
	}
	return r.K
}

// place returns where a row is or belongs.
func (t *table) place(r Row) (int, bool) {
	return slices.BinarySearchFunc(t.rows, r, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.K, b.K), cmp.Compare(t.identity(a), t.identity(b)))
	})
}

// stored returns the row that r would meet, which may have the delete sign.
func (t *table) stored(r Row) (Row, bool) {
	if i, found := t.place(r); found {
		return t.rows[i], true
	}
	return Row{}, false
}

func (t *table) has(r Row) bool {
	old, found := t.stored(r)
	return found && !old.Deleted
}

// holds reports whether the rows are all there, as they are.
func (t *table) holds(rows ...Row) bool {
	return !slices.ContainsFunc(rows, func(r Row) bool {
		stored, found := t.stored(r)
		return !found || stored != r
	})
}

// refusal returns the error for a row that the table cannot have, if it is one.
func (t *table) refusal(r Row) Result {
	switch {
	case t.narrow && r.B == Wide:
		return OutOfRange
	case t.notNull && r.B == Null && !r.Deleted:
		return NullRefused
	case !t.hasPartition(t.Of(r.K)):
		return FitsNowhere
	default:
		return ""
	}
}

// put writes a row over the one that it meets, unless that has the greater sequence.
func (t *table) put(r Row) {
	t.running.refusal = cmp.Or(t.running.refusal, t.refusal(r))
	i, found := t.place(r)
	if r.Deleted {
		r = Row{K: r.K, S: r.S, Deleted: true}
	}
	switch gone := r.Deleted && !t.Sequenced; {
	case found && t.Sequenced && t.rows[i].S > r.S:
	case found && gone:
		t.rows = slices.Delete(t.rows, i, i+1)
	case found:
		t.rows[i] = r
	case !gone:
		t.rows = slices.Insert(t.rows, i, r)
	}
}

func (t *table) matching(where Where) (rows []Row) {
	for _, r := range t.rows {
		if !r.Deleted && where.holds(r) && (where.BelowAdded == 0 || isBelow(t.namedValue(r), where.BelowAdded)) {
			rows = append(rows, r)
		}
	}
	return rows
}

// Where is a condition: k from Low to High, and whichever of the others are set.
type Where struct {
	Low, High int64
	EvenA     bool
	// BelowB, unless 0, is a bound that b must be below, and BelowAdded one for the call's Column.
	BelowB, BelowAdded int64
}

// Everything is the condition that all rows meet.
var Everything = Where{Low: math.MinInt32, High: math.MaxInt32}

func (w Where) holds(r Row) bool {
	return r.K >= w.Low && r.K <= w.High && (!w.EvenA || r.A != Null && r.A%2 == 0) && (w.BelowB == 0 || isBelow(r.B, w.BelowB))
}

func isBelow(value, bound int64) bool { return value != Null && value < bound }

// Result is what a statement gave its client, in a form that can be compared.
type Result string

// The errors that the model can foresee.
const (
	NoTable      Result = "error 42P01"
	DuplicateKey Result = "error 23505"
	SecondKey    Result = "error 42P16"
	// NotSerializable is right only in a transaction.
	NotSerializable Result = "error 40001"
)

// done is the result of DDL.
var done = Success(0, nil)

// lostWrite is never right.
const lostWrite Result = "error: another write has come between a transaction's own and the rows that it was made from"

// Failed reports whether the result is an error.
func (r Result) Failed() bool { return strings.HasPrefix(string(r), "error") }

// IsConflict reports whether the result is one that a transaction may get once another has changed the catalog.
func (r Result) IsConflict() bool { return r == NotSerializable || r == NoTable }

// Success is the result of a statement that counted some rows and returned some, in any order.
func Success(count int, rows []string) Result {
	return Result(strings.Join(append([]string{strconv.Itoa(count) + " rows"}, slices.Sorted(slices.Values(rows))...), "\n"))
}

// success returns the rows if asked to, and in any case counts them.
func success(rows []Row, returning bool) Result {
	var lines []string
	if returning {
		for _, r := range rows {
			lines = append(lines, r.line())
		}
	}
	return Success(len(rows), lines)
}
