package catalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Index is the definition of an index.
type Index struct {
	ID      ID
	Name    string
	Comment string `json:",omitzero"`
	// Unique is set only if the table's primary key enforces it, or each refresh of a view does.
	Unique  bool `json:",omitzero"`
	Method  string
	Keys    []IndexKey
	Include []ColumnID `json:",omitzero"`
	// Where is a condition, or zero.
	Where Text `json:",omitzero"`
	// Structures are what segments store for it.
	Structures []Structure `json:",omitzero"`
}

// IndexKey is a column or else an expression.
type IndexKey struct {
	Column     ColumnID `json:",omitzero"`
	Expr       Text     `json:",omitzero"`
	Class      string   `json:",omitzero"`
	Descending bool     `json:",omitzero"`
	NullsFirst bool     `json:",omitzero"`
}

// CreateIndex adds an index to the table as it is at commit.
type CreateIndex struct {
	Table ID
	Index Index
	// Labels name the keys and the included columns. An index without a name is named after them.
	Labels      []string
	IfNotExists bool
}

func (edit CreateIndex) apply(e *editor) error {
	if e.Catalog.tables[edit.Table] == nil {
		return sqlerr.New(sqlerr.UndefinedTable, "the table to index has been dropped")
	}
	table, index := *e.Catalog.tables[edit.Table], edit.Index
	if err := table.requireColumns(index.columns()...); err != nil {
		return err
	}
	if index.Name == "" {
		index.Name = e.freeName(&table, edit.Labels, "idx")
	} else if e.Catalog.KindOf(table.Schema, index.Name) != "" {
		return e.exists(edit.IfNotExists, Duplicated(index.Name))
	}
	index.ID = e.takeIDs(1)
	table.Indexes = append(slices.Clip(table.Indexes), index)
	e.putTable(&table)
	e.Notices = append(e.Notices, sqlerr.Noticef(sqlerr.Success, `index "%s" is kept in the catalog, but builds nothing yet`, index.Name))
	return nil
}

// allIndexes has the primary key's too, with only its id and name.
func (t *Table) allIndexes() []Index {
	if t.KeyObjects.Index == 0 {
		return t.Indexes
	}
	return append(slices.Clip(t.Indexes), Index{ID: t.KeyObjects.Index, Name: t.PrimaryKey})
}

func (t *Table) indexAt(id ID) int {
	return slices.IndexFunc(t.Indexes, func(index Index) bool { return index.ID == id })
}

// freeName returns a derivedName that no relation beside a table has.
func (e *editor) freeName(table *Table, labels []string, suffix string) (name string) {
	for try := 0; try == 0 || e.Catalog.KindOf(table.Schema, name) != ""; try++ {
		name = derivedName(table.Name, labels, numbered(suffix, try))
	}
	return name
}

// derivedName is the name that PostgreSQL would give, so that scripts which go on to use it work.
func derivedName(table string, labels []string, suffix string) string {
	const mostBytes = 63
	if len(labels) == 0 {
		return strings.ToValidUTF8(table[:min(len(table), mostBytes-len("_")-len(suffix))]+"_"+suffix, "")
	}
	var distinct []string
	for _, label := range labels {
		n := 0
		for slices.Contains(distinct, numbered(label, n)) {
			n++
		}
		distinct = append(distinct, numbered(label, n))
	}
	columns, room := strings.Join(distinct, "_"), mostBytes-len("__")-len(suffix)
	// The longer of the two parts gives way.
	table = table[:min(len(table), max(room-len(columns), (room+1)/2))]
	columns = columns[:min(len(columns), room-len(table))]
	return strings.ToValidUTF8(table+"_"+columns+"_"+suffix, "")
}

func numbered(name string, n int) string {
	if n == 0 {
		return name
	}
	return name + strconv.Itoa(n)
}

func (e *editor) removeIndex(id ID) {
	table := *e.Catalog.tables[e.Catalog.indexed[id]]
	at := table.indexAt(id)
	e.remove(id, Path{table.Schema, table.Indexes[at].Name})
	table.Indexes = slices.Concat(table.Indexes[:at], table.Indexes[at+1:])
	e.putTable(&table)
}
