package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Index is the definition of an index.
type Index struct {
	ID   ID
	Name string
	// Alias is the name that it was given, if it has to go by another in its schema.
	Alias   string `json:",omitzero"`
	Comment string `json:",omitzero"`
	// Unique is set only if the table's primary key enforces it, or each refresh of a view does.
	Unique  bool `json:",omitzero"`
	Method  string
	Keys    []IndexKey
	Include []ColumnID `json:",omitzero"`
	// Where is a condition, or zero.
	Where Text `json:",omitzero"`
	// Properties are as written. Structures are what segments store for it.
	Properties []Property  `json:",omitzero"`
	Structures []Structure `json:",omitzero"`
}

// These methods are Doris's, and the others PostgreSQL's.
const (
	InvertedMethod = "inverted"
	NGramMethod    = "ngram_bf"
)

// IsDoris reports whether the index has one of Doris's methods, and so a name that need differ only from the table's other indexes'.
func (index *Index) IsDoris() bool {
	return index.Method == InvertedMethod || index.Method == NGramMethod
}

// LocalName is what statements that name the table call the index.
func (index *Index) LocalName() string { return cmp.Or(index.Alias, index.Name) }

// IndexNamed finds one by either of its names, or returns nil.
func (t *Table) IndexNamed(name string) *Index {
	if at := slices.IndexFunc(t.Indexes, func(index Index) bool { return index.Name == name || index.LocalName() == name }); at >= 0 {
		return &t.Indexes[at]
	}
	return nil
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
	switch isTaken := e.Catalog.KindOf(table.Schema, index.Name) != ""; {
	case index.Name == "":
		index.Name = e.freeName(&table, edit.Labels, "idx")
	case table.IndexNamed(index.Name) != nil, isTaken && !index.IsDoris():
		return e.exists(edit.IfNotExists, Duplicated(index.Name))
	case isTaken:
		index.Alias, index.Name = index.Name, e.freeName(&table, []string{index.Name}, "idx")
	}
	for _, s := range index.Structures {
		if err := table.admitParser(s); err != nil {
			return err
		}
	}
	index.ID = e.takeIDs(1)
	if table.Indexes = append(slices.Clip(table.Indexes), index); len(index.Structures) > 0 {
		table.Indexed++
	}
	if err := e.Catalog.tables[edit.Table].checkParsers(&table); err != nil {
		return err
	}
	e.putTable(&table)
	return nil
}

// DropIndex removes an index by the name that its table knows.
type DropIndex struct {
	Table    ID
	Name     string
	IfExists bool
}

func (edit DropIndex) apply(e *editor) error {
	table := e.Catalog.tables[edit.Table]
	if table == nil {
		return dropped("table")
	}
	id := table.KeyObjects.Index
	if index := table.IndexNamed(edit.Name); index != nil {
		id = index.ID
	} else if edit.Name != table.PrimaryKey {
		return e.missing(edit.IfExists, table.UndefinedIndex(edit.Name))
	}
	if err := e.Catalog.checkDroppable(id); err != nil {
		return err
	}
	e.removeRelation(id)
	return nil
}

// UndefinedIndex is the error of a name that IndexNamed does not find.
func (t *Table) UndefinedIndex(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, `index "%s" of table "%s" does not exist`, name, t.Name)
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

func (t *Table) withoutIndex(id ID) *Table {
	table, at := *t, t.indexAt(id)
	table.Indexes = slices.Concat(t.Indexes[:at], t.Indexes[at+1:])
	return &table
}

func (e *editor) removeIndex(id ID) {
	table := e.Catalog.tables[e.Catalog.indexed[id]]
	e.remove(id, Path{table.Schema, table.Indexes[table.indexAt(id)].Name})
	e.putTable(table.withoutIndex(id))
}
