package source

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/replication"
)

// transaction is one that is being worked out.
type transaction struct {
	*Server
	*State
	id uint32
}

// step is a statement's arguments: the words after its table, and those as numbers where they are any.
type step struct {
	words   []string
	numbers []int
}

// statements have so many arguments, and change the version of their table that they are given.
var statements = map[string]struct {
	arguments int
	do        func(*transaction, *Table, step)
}{
	"insert": {2, (*transaction).insert}, "update": {2, (*transaction).update}, "replace": {2, (*transaction).replace},
	"move": {2, (*transaction).move}, "delete": {1, (*transaction).delete}, "truncate": {0, (*transaction).truncate},
	"add": {2, (*transaction).add}, "drop": {1, (*transaction).drop}, "rename": {2, (*transaction).rename},
	"add-part": {0, (*transaction).addPart}, "truncate-part": {1, (*transaction).truncatePart},
	"attach-part": {1, (*transaction).attachPart}, "drop-part": {0, (*transaction).dropPart},
	"widen": {1, (*transaction).widen}, "remake": {0, (*transaction).remake},
	"vacuum": {0, (*transaction).vacuum}, "publish": {0, func(_ *transaction, t *Table, _ step) { t.IsPublished = true }},
}

// Commit runs statements, with "; " between them, as one transaction. One that would fail or find no row does
// nothing, so any of a run's may be left out. With none at all the log moves, as for a table of another database.
//
//	insert T K N           a row with the key K, whose other values are made of the number N
//	update T K N           likewise changes the first such row, but for its note
//	replace T K N          and its note too
//	move T K K2            changes its key
//	delete T K
//	truncate T
//	add T NAME DEFAULT     an integer column. DEFAULT is a number, null, or random, which rewrites the table
//	drop T NAME
//	rename T NAME NAME2
//	widen T NAME           makes it a bigint
//	add-part T
//	attach-part T N        one that has a row
//	drop-part T            the last
//	truncate-part T I
//	vacuum T               rewrites it, as VACUUM FULL does
//	remake T               drops it, and creates it as it began
//	publish T
func (s *Server) Commit(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.last()
	// With no gap, the commit lies just where a stream or a snapshot may begin.
	at := last.End + replication.LSN(s.chance.IntN(2)*64)
	x := &transaction{s, &State{At: at, End: at + 32, time: s.Now(), tables: slices.Clone(last.tables)}, s.nextID()}
	for statement := range strings.SplitSeq(text, "; ") {
		if words := strings.Fields(statement); len(words) > 0 && !x.run(words) {
			return fmt.Errorf("the source does not understand %q", statement)
		}
	}
	s.log = append(s.log, x.State)
	return nil
}

func (x *transaction) run(words []string) (isUnderstood bool) {
	statement, exists := statements[words[0]]
	if !exists || len(words) != 2+statement.arguments || x.Table(words[1]) == nil {
		return false
	}
	s := step{words: words[2:]}
	for _, word := range s.words {
		n, _ := strconv.ParseUint(word, 10, 16)
		s.numbers = append(s.numbers, int(n))
	}
	at := slices.Index(x.tables, x.Table(words[1]))
	if x.tables[at] = x.tables[at].next(); !slices.Contains([]string{"insert", "update", "replace", "move", "delete"}, words[0]) {
		x.tables[at].alterations++
	}
	statement.do(x, x.tables[at], s)
	return true
}

// record puts a change in the log, unless its table is not published.
func (x *transaction) record(c change) {
	if c.table.behind = nil; c.table.IsPublished {
		x.changes = append(x.changes, c)
	}
}

func (t *Table) takes(key int) bool {
	return t.partOf(key) < len(t.parts) && (t.Name == Bag || t.find(key) < 0)
}

func (x *transaction) insert(t *Table, s step) {
	if key := s.numbers[0]; t.takes(key) {
		x.put(t, t.newRow(key, s.numbers[1]))
	}
}

func (x *transaction) put(t *Table, r row) {
	t.rows = append(t.rows, r)
	x.record(change{table: t, verb: replication.Insert, new: r})
}

func (x *transaction) update(t *Table, s step) {
	if at := t.find(s.numbers[0]); at >= 0 {
		r := t.newRow(s.numbers[0], s.numbers[1])
		delete(r.values, noteNumber)
		if note, has := t.rows[at].values[noteNumber]; has {
			r.values[noteNumber] = note
		}
		x.set(t, at, r, true)
	}
}

func (x *transaction) replace(t *Table, s step) {
	if at := t.find(s.numbers[0]); at >= 0 {
		x.set(t, at, t.newRow(s.numbers[0], s.numbers[1]), false)
	}
}

func (x *transaction) set(t *Table, at int, r row, keepsNote bool) {
	x.record(change{table: t, verb: replication.Update, old: t.rows[at], new: r, keepsNote: keepsNote})
	t.rows[at] = r
}

func (x *transaction) move(t *Table, s step) {
	from, to := s.numbers[0], s.numbers[1]
	at := t.find(from)
	if at < 0 || !t.takes(to) {
		return
	}
	if r := t.withKey(t.rows[at], to); t.partOf(from) == t.partOf(to) {
		x.set(t, at, r, true)
	} else {
		x.delete(t, s)
		x.put(t, r)
	}
}

func (x *transaction) delete(t *Table, s step) {
	if at := t.find(s.numbers[0]); at >= 0 {
		x.record(change{table: t, verb: replication.Delete, old: t.rows[at]})
		t.rows = slices.Delete(t.rows, at, at+1)
	}
}
