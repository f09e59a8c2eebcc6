package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// field is a column under one of its names.
type field struct {
	name string
	id   logical.ID
	// hidden keeps it out of *.
	hidden bool
	// isSign marks the delete sign, which reads as 0 where NULL is stored.
	isSign bool
}

// fieldList finds fields by name.
type fieldList struct {
	fields   []field
	searches int
	// index is made once searches show that it will pay.
	index map[string]int
}

const (
	searchesBeforeIndex = 16
	noField             = -1
	ambiguousField      = -2
)

// find returns a position, noField or ambiguousField.
func (l *fieldList) find(name string) int {
	if l.searches++; l.searches == searchesBeforeIndex && len(l.fields) > searchesBeforeIndex {
		l.index = make(map[string]int, len(l.fields))
		for i, f := range l.fields {
			if _, repeated := l.index[f.name]; repeated {
				i = ambiguousField
			}
			l.index[f.name] = i
		}
	}
	if position, ok := l.index[name]; ok {
		return position
	} else if l.index != nil {
		return noField
	}
	found := noField
	for i := range l.fields {
		if l.fields[i].name == name {
			if found != noField {
				return ambiguousField
			}
			found = i
		}
	}
	return found
}

// starred returns the fields that * stands for.
func (l *fieldList) starred() []field {
	return slices.DeleteFunc(slices.Clone(l.fields), func(f field) bool { return f.hidden })
}

// source is a relation that a name can qualify a column by.
type source struct {
	fieldList
	// name is empty for a subquery without an alias.
	name    string
	aliased bool
	// relation is set if the source is one. stored has a column for each of the table's, but in a partialItem only for its key.
	relation
	stored []logical.ID
	// within is set for a subquery, a view, and a join with an alias.
	within *lockable
	// isScalar marks a function of one column, whose whole row is that column.
	isScalar bool

	level *level
	// slot is where a join holds the source's node, and nullable says whether an outer join can leave its rows out.
	slot     *logical.Node
	nullable bool
	// row, unless nil, has the whole row of a nullable source.
	row *expr.Column
}

// namespace is the sources that a place can name, and the fields that need no qualifier there.
type namespace struct {
	fieldList
	sources []*source
}

func namespaceOf(sources ...*source) *namespace {
	names := &namespace{sources: sources}
	for _, source := range sources {
		names.fields = append(names.fields, source.fields...)
	}
	return names
}

// checkDistinct refuses a name that both have, unless it is that of two tables in different schemas.
func (n *namespace) checkDistinct(other *namespace) error {
	for _, b := range other.sources {
		for _, a := range n.sources {
			if a.name == b.name && a.name != "" && (a.aliased || b.aliased || a.relation == relation{} || b.relation == relation{} || a.relation == b.relation) {
				return sqlerr.New(sqlerr.DuplicateAlias, `table name "%s" specified more than once`, a.name)
			}
		}
	}
	return nil
}

// findSource returns the nearest one that a qualifier names, or nil.
func (s scope) findSource(parts []string) (found *source, err error) {
	name := parts[len(parts)-1]
	var named relation
	if len(parts) > 1 {
		if named, err = s.lookUp(parse.Name{Parts: parts}); err != nil {
			return nil, nil
		}
	}
	for at := &s; at != nil && (found == nil || at.level == found.level); at = at.outer {
		if at.names == nil {
			continue
		}
		for _, source := range at.names.sources {
			switch {
			case source.name != name || len(parts) > 1 && (source.aliased || source.relation != named):
			case found != nil:
				return nil, sqlerr.New(sqlerr.AmbiguousAlias, `table reference "%s" is ambiguous`, name)
			case at.barred:
				return nil, barredReference(name)
			default:
				found = source
			}
		}
	}
	return found, nil
}

func barredReference(table string) error {
	return sqlerr.New(sqlerr.InvalidColumnReference, `invalid reference to FROM-clause entry for table "%s"`, table).
		WithDetail("A LATERAL reference can only cross an inner or a left join.")
}

// source is findSource for a qualifier that must name one.
func (s scope) source(parts []string) (*source, error) {
	if found, err := s.findSource(parts); found != nil || err != nil {
		return found, err
	}
	name := parts[len(parts)-1]
	invalid := sqlerr.New(sqlerr.UndefinedTable, `invalid reference to FROM-clause entry for table "%s"`, name)
	for at := &s; at != nil; at = at.outer {
		for _, source := range at.level.sources {
			if source.name == name {
				return nil, invalid.WithDetail("It cannot be seen from this part of the query.")
			} else if _, path := source.identity(); path.Name == name {
				return nil, invalid.WithHint(`Use its alias "%s".`, source.name)
			}
		}
	}
	missing := sqlerr.New(sqlerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name)
	for _, part := range parts {
		if f, _ := s.findField(part); f != nil && s.columns.Type(f.id).Kind == types.JSONB {
			return nil, missing.WithHint("Dots do not lead into JSON. Write %[1]s['key'] or %[1]s->>'key'.", parse.QuoteName(part))
		}
	}
	return nil, missing
}

// findField returns the nearest one of a name, or nil.
func (s scope) findField(name string) (found *field, err error) {
	var foundIn *level
	for at := &s; at != nil && (found == nil || at.level == foundIn); at = at.outer {
		if at.names == nil {
			continue
		}
		switch position := at.names.find(name); {
		case position == noField:
		case position == ambiguousField || found != nil:
			return nil, ambiguousColumn(name)
		case at.barred:
			return nil, barredReference(s.origins[at.names.fields[position].id].sourceName())
		default:
			found, foundIn = &at.names.fields[position], at.level
		}
	}
	return found, nil
}

func (o *origin) sourceName() string {
	if o.source == nil {
		return "unnamed_join"
	}
	return cmp.Or(o.source.name, "unnamed_subquery")
}

func ambiguousColumn(name string) error {
	return sqlerr.New(sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name)
}

func (b *binder) useField(f field, at parse.Node) expr.Expr {
	column := b.use(f.id, at)
	if f.isSign {
		return expr.Coalesce([]expr.Expr{column, &expr.Const{Value: types.IntValue(0), T: column.T}})
	}
	return column
}

func (s scope) columnRef(n *parse.ColumnRef) (expr.Expr, error) {
	if s.clause == defaultClause {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot use column reference in DEFAULT expression")
	}
	if len(n.Table) > 0 {
		source, err := s.source(n.Table)
		if err != nil {
			return nil, err
		}
		s.noteQualifier(source, n.Pos, n.Table)
		return s.sourceField(source, n.Column, n)
	}
	f, err := s.findField(n.Column)
	if f != nil {
		return s.useField(*f, n), nil
	} else if err != nil {
		return nil, err
	}
	source, err := s.findSource([]string{n.Column})
	if source != nil {
		return s.sourceRow(source, n)
	}
	return nil, cmp.Or[error](err, sqlerr.New(sqlerr.UndefinedColumn, `column "%s" does not exist`, n.Column))
}

func (s scope) sourceField(source *source, name string, at parse.Node) (expr.Expr, error) {
	switch position := source.find(name); position {
	case noField:
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %s.%s does not exist", source.name, name)
	case ambiguousField:
		return nil, ambiguousColumn(name)
	default:
		return s.useField(source.fields[position], at), nil
	}
}
