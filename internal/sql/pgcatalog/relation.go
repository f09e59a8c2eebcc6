// Package pgcatalog shows a catalog as the schemas pg_catalog and information_schema do in PostgreSQL,
// and answers the functions that go with them. It stores nothing: a statement makes the columns that it reads.
package pgcatalog

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/types"
)

// The two schemas are in every database, and in no catalog.
const (
	CatalogSchema     catalog.ID = 11
	InformationSchema catalog.ID = 13333
)

// TemporarySchema is how the catalogs show the connection's own. Tools know such schemas by the number at the end.
const TemporarySchema = catalog.TemporarySchema + "_1"

// SchemaNamed returns one of the two schemas, or 0.
func SchemaNamed(name string) catalog.ID {
	switch name {
	case "pg_catalog":
		return CatalogSchema
	case "information_schema":
		return InformationSchema
	default:
		return 0
	}
}

// Relation is a table or a view of the two schemas.
type Relation struct {
	OID, Schema catalog.ID
	Name        string
	Columns     []catalog.Column
	// Unlisted follow Columns. A query can name them, but * leaves them out.
	Unlisted []catalog.Column
	IsView   bool
	// IsSecret keeps it from all but superusers.
	IsSecret bool
	isShared bool
	// fixed has the value of each column that nothing fills.
	fixed []types.Value
}

//go:embed relations.txt
var relationsText string

type directory struct {
	all    []*Relation
	byPath map[catalog.Path]*Relation
	byOID  map[catalog.ID]*Relation
}

var relations = sync.OnceValue(func() directory {
	d := directory{byPath: map[catalog.Path]*Relation{}, byOID: map[catalog.ID]*Relation{}}
	var schema catalog.ID
	for line := range strings.Lines(relationsText) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || line[0] == '#':
		case line[0] == '[':
			schema = SchemaNamed(strings.Trim(words[0], "[]"))
		case line[0] == '\t':
			for _, word := range words {
				d.all[len(d.all)-1].addColumn(word)
			}
		default:
			r := &Relation{
				OID: catalog.ID(must(strconv.Atoi(words[1]))), Schema: schema, Name: words[0],
				IsView: slices.Contains(words, "view"), IsSecret: slices.Contains(words, "secret"), isShared: slices.Contains(words, "shared"),
			}
			d.all, d.byPath[catalog.Path{Parent: schema, Name: r.Name}], d.byOID[r.OID] = append(d.all, r), r, r
		}
	}
	for _, r := range d.all {
		if !r.IsView {
			r.addColumn(fmt.Sprintf("(tableoid:oid=%d)", r.OID))
		}
	}
	return d
})

func (r *Relation) addColumn(word string) {
	declaration, literal, hasValue := strings.Cut(strings.Trim(word, "()"), "=")
	name, typeName, _ := strings.Cut(declaration, ":")
	typeName, isOptional := strings.CutSuffix(typeName, "?")
	t, _ := pgtype.TypeOf(pgtype.ByName(typeName).OID)
	column, value := catalog.Column{Name: name, Type: t, NotNull: !isOptional && !r.IsView}, types.Value{}
	switch {
	case hasValue && t.Kind != types.NodeTree:
		value = must(types.ParseText(t, []byte(must(strconv.Unquote(`"`+literal+`"`)))))
	case hasValue:
		value = text(literal)
	case !column.NotNull:
		value = types.Null
	case t.IsReference():
		value = types.Clock{}.ReferenceTo(t.Kind, 0)
	}
	if r.fixed = append(r.fixed, value); word[0] == '(' {
		r.Unlisted = append(r.Unlisted, column)
	} else {
		r.Columns = append(r.Columns, column)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("pgcatalog: %v", err))
	}
	return value
}

// Named returns the relation that has a name in a schema, or nil.
func Named(schema catalog.ID, name string) *Relation {
	if schema != InformationSchema && (schema != CatalogSchema || !strings.HasPrefix(name, "pg_")) {
		return nil
	}
	return relations().byPath[catalog.Path{Parent: schema, Name: name}]
}

// ByOID returns a relation, or nil.
func ByOID(oid catalog.ID) *Relation {
	if !oid.IsBuiltIn() {
		return nil
	}
	return relations().byOID[oid]
}

// The oids of the catalogs that others refer to.
const (
	pgAttrdef    catalog.ID = 2604
	pgAuthid     catalog.ID = 1260
	pgClass      catalog.ID = 1259
	pgConstraint catalog.ID = 2606
	pgDatabase   catalog.ID = 1262
	pgDefaultACL catalog.ID = 826
	pgNamespace  catalog.ID = 2615
	pgRewrite    catalog.ID = 2618
)
