package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/types"
)

// Column is one column of a result.
type Column struct {
	Name string
	Type types.Type
	Base
}

// Base says where a result's column comes from.
type Base struct {
	// Relation is the table or the view whose column it repeats, or 0. Number counts the declared ones from 1.
	Relation catalog.ID
	Number   int16
	// Inferred says that nobody declared the type's modifiers, as with the digits of a sum.
	Inferred bool
}

// Modifier returns PostgreSQL's typmod, which only tells of declared modifiers.
func (c Column) Modifier() int32 {
	if c.Inferred {
		return pgtype.NoModifier
	}
	return pgtype.Modifier(c.Type)
}

func (b *binder) columnsOf(items []selectItem) []Column {
	columns := make([]Column, len(items))
	for i, item := range items {
		columns[i] = Column{Name: item.name, Type: item.value.Type(), Base: b.baseOf(item)}
	}
	return columns
}

func (b *binder) baseOf(item selectItem) (base Base) {
	if infersModifiers(item.node) {
		return Base{Inferred: true}
	}
	if column, ok := item.value.(*expr.Column); ok {
		base = b.origins[column.Index].base
	}
	if _, isCast := item.node.(*parse.Cast); isCast {
		base.Inferred = false
	}
	return base
}

// infersModifiers reports whether an expression's own kind loses the modifiers of its operands.
func infersModifiers(node parse.Node) bool {
	switch n := node.(type) {
	case *parse.Literal, *parse.Param, *parse.Unary, *parse.Binary:
		return true
	case *parse.Case:
		return n.Else == nil || infersModifiers(n.Else) || slices.ContainsFunc(n.Whens, func(w parse.When) bool { return infersModifiers(w.Result) })
	case *parse.Call:
		if n.Name == "nullif" && len(n.Args) > 0 {
			return infersModifiers(n.Args[0])
		}
		return unifyingForms[n.Name] == nil || slices.ContainsFunc(n.Args, func(arg parse.Expr) bool { return infersModifiers(arg) })
	default:
		return false
	}
}

// noteBase makes a relation's declared columns the base of the source's.
func (s scope) noteBase(source *source) {
	id, _ := source.identity()
	if id == 0 {
		return
	}
	for i := range min(len(source.fields), len(source.columns())) {
		s.origins[source.fields[i].id].base = Base{Relation: id, Number: int16(i + 1)}
	}
}
