package source

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/types"
)

// The tables that a server may have. Each begins with the columns k, v and note.
const (
	// Keyed has k as its primary key.
	Keyed = "keyed"
	// Whole has that too, and REPLICA IDENTITY FULL.
	Whole = "whole"
	// Bag has no key, and REPLICA IDENTITY FULL.
	Bag = "bag"
	// Floats has a primary key of a type that a mirror's key cannot have.
	Floats = "floats"
	// Parted is keyed, and has a partition for every KeysPerPart keys. Rooted is the same, published by way of its root.
	Parted = "parted"
	Rooted = "rooted"
)

// Names lists them all, in order.
var Names = []string{Bag, Floats, Keyed, Parted, Rooted, Whole}

const (
	KeysPerPart = 3
	firstParts  = 2

	keyNumber, noteNumber = 1, 3
	// largeBytes is the length from which an update leaves out a value that it keeps.
	largeBytes = 40

	bigintOID, integerOID, textOID, floatOID = 20, 23, 25, 701
)

var kinds = map[uint32]types.Kind{bigintOID: types.BigInt, integerOID: types.Int, textOID: types.Text, floatOID: types.Double}

// Table is one version of a table. It never changes.
type Table struct {
	Name        string
	IsPublished bool
	// IsBlurred is set by DDL after which the stream's changes seem to fit and do not, or are of a relation that no survey
	// knows. Until its next survey, a mirror that lags or not may then have rows that the table never had together.
	IsBlurred bool
	// WasRemade says that it has taken the place of another of its name.
	WasRemade bool

	oid        uint32
	columns    []column
	lastNumber int16
	// formerNames are those that columns have given up.
	formerNames []string
	parts       []part
	rows        []row
	// alterations counts the statements other than those on rows.
	alterations int
	// behind, unless nil, is the version before, and the stream has nothing to tell the two apart.
	behind *Table
}

type column struct {
	catalog.SourceColumn
	// missing has, by part, what the rows from before the column read as.
	missing map[uint32]string
}

type part struct {
	oid, file  uint32
	beganEmpty bool
}

type row struct {
	key int
	// values are by the number of their column. There is no entry for NULL.
	values map[int16]string
}

func (s *Server) newTable(name string) *Table {
	t := &Table{Name: name, IsPublished: true, oid: s.nextID()}
	t.addColumn("k", t.keyType(), 1)
	t.addColumn("v", integerOID, 1)
	t.addColumn("note", textOID, 1)
	if t.parts = []part{{oid: t.oid, file: t.oid}}; t.isPartitioned() {
		t.parts = nil
		for range firstParts {
			t.parts = append(t.parts, s.newPart())
		}
	}
	return t
}

func (s *Server) newPart() part { return part{oid: s.nextID(), file: s.nextID(), beganEmpty: true} }

func (t *Table) keyType() uint32 {
	if t.Name == Floats {
		return floatOID
	}
	return integerOID
}

func (t *Table) isPartitioned() bool { return t.Name == Parted || t.Name == Rooted }
func (t *Table) isFull() bool        { return t.Name == Bag || t.Name == Whole }

func (t *Table) addColumn(name string, typeOID, version uint32) *column {
	t.lastNumber++
	c := catalog.SourceColumn{Name: name, Number: t.lastNumber, TypeOID: typeOID, Modifier: -1, Type: types.Type{Kind: kinds[typeOID]}, Version: version}
	t.columns = append(t.columns, column{SourceColumn: c})
	return &t.columns[len(t.columns)-1]
}

// next returns a copy to be changed. Rows and maps are still shared.
func (t *Table) next() *Table {
	n := *t
	n.columns, n.parts, n.rows, n.behind = slices.Clone(t.columns), slices.Clone(t.parts), slices.Clone(t.rows), t
	return &n
}

func (t *Table) column(name string) int {
	return slices.IndexFunc(t.columns, func(c column) bool { return c.Name == name })
}

func (t *Table) find(key int) int {
	return slices.IndexFunc(t.rows, func(r row) bool { return r.key == key })
}

// partOf returns an index past the parts if none takes the key.
func (t *Table) partOf(key int) int {
	if t.isPartitioned() {
		return key / KeysPerPart
	}
	return 0
}

var (
	floatKeys = []string{"0", "NaN", "-1.5", "1e+300", "0.1", "-Infinity"}
	notes     = []string{"", "a\tb", `\N`, "two\nlines", `\.`, "é"}
)

func (t *Table) withKey(r row, key int) row {
	r = row{key, maps.Clone(r.values)}
	switch {
	case t.Name == Bag && key == 0:
		delete(r.values, keyNumber)
	case t.Name == Floats && key < len(floatKeys):
		r.values[keyNumber] = floatKeys[key]
	default:
		r.values[keyNumber] = strconv.Itoa(key)
	}
	return r
}

// newRow makes all values of one number. An odd one gives a large note.
func (t *Table) newRow(key, n int) row {
	r := row{values: map[int16]string{}}
	for _, c := range t.columns[1:] {
		switch {
		case (n+int(c.Number))%7 == 0:
		case c.Number != noteNumber:
			r.values[c.Number] = strconv.Itoa(n + 100*int(c.Number))
		case n%2 == 1:
			r.values[c.Number] = notes[n/2%len(notes)] + strings.Repeat(strconv.Itoa(n), largeBytes)
		default:
			r.values[c.Number] = notes[n/2%len(notes)]
		}
	}
	return t.withKey(r, key)
}

// WasAltered reports whether any statement has done more to it than insert, update or delete.
func (t *Table) WasAltered() bool { return t.alterations > 0 }

// Columns returns their names.
func (t *Table) Columns() (names []string) {
	for _, c := range t.columns {
		names = append(names, c.Name)
	}
	return names
}

// Rows returns some columns of all rows, sorted, with spaces between the values and NULL as that word.
func (t *Table) Rows(columns []string) (rows []string) {
	for _, r := range t.rows {
		values := make([]string, len(columns))
		for i, name := range columns {
			var has bool
			if values[i], has = r.values[t.columns[t.column(name)].Number]; !has {
				values[i] = "NULL"
			}
		}
		rows = append(rows, strings.Join(values, " "))
	}
	slices.Sort(rows)
	return rows
}

// Is reports whether the table has just those columns and rows, each in any order.
func (t *Table) Is(columns, rows []string) bool {
	return len(rows) == len(t.rows) && len(columns) == len(t.columns) && !slices.ContainsFunc(columns, func(name string) bool { return t.column(name) < 0 }) &&
		slices.Equal(t.Rows(columns), slices.Sorted(slices.Values(rows)))
}

// MayShowAs is Is for a mirror, which learns a little late of what the stream does not tell.
func (t *Table) MayShowAs(columns, rows []string) bool {
	return t.Is(columns, rows) || t.behind != nil && t.behind.MayShowAs(columns, rows)
}

func (t *Table) describe() *replication.Published {
	p := &replication.Published{
		SourceTable: catalog.SourceTable{
			OID: t.oid, Schema: catalog.PublicSchema, Name: t.Name, LastNumber: t.lastNumber, Identity: []string{"k"},
			Terms: "all", HasAllChanges: true, ViaRoot: t.Name == Rooted,
		},
		Missing: map[string]map[uint32]string{}, BeganEmpty: map[uint32]bool{}, Rows: int64(len(t.rows)), Bytes: 8192,
	}
	if t.isFull() {
		p.Identity = t.Columns()
	}
	if t.Name != Bag {
		p.Key = []string{"k"}
	}
	for _, c := range t.columns {
		if p.Columns = append(p.Columns, c.SourceColumn); len(c.missing) > 0 {
			p.Missing[c.Name] = maps.Clone(c.missing)
		}
	}
	for i, part := range t.parts {
		described := catalog.SourcePart{OID: part.oid, Schema: catalog.PublicSchema, Name: t.Name, File: part.file}
		if t.isPartitioned() {
			described.Name, p.BeganEmpty[part.oid] = fmt.Sprint(t.Name, "_", i), part.beganEmpty
			described.Bounds = &catalog.Bounds{Column: "k", From: strconv.Itoa(i * KeysPerPart), To: strconv.Itoa((i + 1) * KeysPerPart)}
		}
		p.Parts = append(p.Parts, described)
	}
	return p
}
