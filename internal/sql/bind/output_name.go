package bind

import (
	"cmp"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/types"
)

// castNames are PostgreSQL's own names of types, after which it names a cast's column.
var castNames = map[types.Kind]string{
	types.Bool: "bool", types.SmallInt: "int2", types.Int: "int4", types.BigInt: "int8", types.Real: "float4",
	types.Double: "float8", types.Varchar: "varchar", types.Char: "bpchar", types.InternalChar: "char",
	types.Timestamp: "timestamp", types.TimestampTZ: "timestamptz", types.Time: "time",
}

// outputName names a column that has no alias, once it is bound. A strong name outlasts the casts around it.
func (b *binder) outputName(node parse.Expr) (name string, strong bool) {
	switch n := node.(type) {
	case *parse.ColumnRef:
		return n.Column, true
	case *parse.Field:
		return n.Name, true
	case *parse.Star:
		if len(n.Table) > 0 {
			return n.Table[len(n.Table)-1], true
		}
		return b.outputName(n.Of)
	case *parse.Call:
		return n.Name, true
	case *parse.Current:
		return n.Name, true
	case *parse.Nested:
		return b.nestedNames[n], true
	case *parse.Array:
		return "array", true
	case *parse.Row:
		return "row", true
	case *parse.Interval:
		if n.IsCast {
			return b.outputName(n.Value)
		}
		return "interval", false
	case *parse.Collate:
		return b.outputName(n.Operand)
	case *parse.Subscripted:
		return b.outputName(n.Operand)
	case *parse.Case:
		if name, strong := b.outputName(n.Else); strong {
			return name, true
		}
		return "case", false
	case *parse.Cast:
		if name, strong := b.outputName(n.Operand); strong {
			return name, true
		}
		t, err := resolveType(n.Type)
		if err != nil {
			return n.Type.Name, false
		}
		kind := cmp.Or(t.Of, t.Kind)
		return cmp.Or(castNames[kind], kind.String()), false
	default:
		return "?column?", false
	}
}
