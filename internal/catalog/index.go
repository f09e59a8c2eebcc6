package catalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Index is a definition, and nothing more: no read uses it, and no write keeps it up.
type Index struct {
	ID   ID
	Name string
	// Unique is set only if the table's primary key enforces it.
	Unique  bool `json:",omitzero"`
	Method  string
	Keys    []IndexKey
	Include []ColumnID `json:",omitzero"`
	// Where is the SQL text of a condition, or empty.
	Where string `json:",omitzero"`
}

// IndexKey is a column or else the SQL text of an expression.
type IndexKey struct {
	Column     ColumnID `json:",omitzero"`
	Expr       string   `json:",omitzero"`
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
	isTaken := func(name string) bool { return e.Catalog.KindOf(table.Schema, name) != "" || name == table.PrimaryKey }
	if index.Name == "" {
		for try := 0; try == 0 || isTaken(index.Name); try++ {
			index.Name = indexName(table.Name, edit.Labels, numbered("idx", try))
		}
	} else if isTaken(index.Name) {
		return e.exists(edit.IfNotExists, Duplicated(index.Name))
	}
	index.ID = e.takeIDs(1)
	table.Indexes = append(slices.Clip(table.Indexes), index)
	e.putTable(&table)
	e.Notices = append(e.Notices, sqlerr.Noticef(sqlerr.Success, `index "%s" is kept in the catalog, but builds nothing yet`, index.Name))
	return nil
}

// indexName is the name that PostgreSQL would give, so that scripts which go on to use it work.
func indexName(table string, labels []string, suffix string) string {
	const mostBytes = 63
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
	at := slices.IndexFunc(table.Indexes, func(index Index) bool { return index.ID == id })
	e.remove(id, Path{table.Schema, table.Indexes[at].Name})
	table.Indexes = slices.Concat(table.Indexes[:at], table.Indexes[at+1:])
	e.putTable(&table)
}
