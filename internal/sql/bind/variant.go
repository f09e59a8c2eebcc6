package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/types"
)

// variantName declares a jsonb column whose frequent paths are stored apart. A value of it is a jsonb.
const variantName = "variant"

// isVariant reports whether e is a table's VARIANT column, or a path in one. It takes nil too.
func (b *binder) isVariant(e expr.Expr) bool {
	column, ok := expr.JSONRoot(e).(*expr.Column)
	return ok && b.mapping == nil && b.origins[column.Index].isVariant
}

func isCastToVariant(node parse.Node) bool {
	cast, ok := node.(*parse.Cast)
	return ok && cast.Type.Name == variantName
}

// castSubscript binds the operand of a cast. It reads a subscript of JSON as ->> does where Doris would, and
// PostgreSQL has no such cast: one to STRING, or of a VARIANT to text or to a type that jsonb cannot be cast to.
func (s scope) castSubscript(n *parse.Subscripted, name parse.TypeName, to types.Type) (expr.Expr, error) {
	whole, err := s.scalar(n.Operand)
	if err != nil {
		return nil, err
	}
	part, err := s.subscriptsOf(whole, n)
	if err != nil || whole.Type().Kind != types.JSONB {
		return part, pointAt(n, err)
	}
	if !name.IsString() {
		takesText := to.IsText() || to.Kind == types.Char || !expr.CanCast(part.Type(), to, expr.Explicit)
		if !takesText || !s.isVariant(whole) && !isCastToVariant(n.Operand) {
			return part, nil
		}
		if s.noting != nil {
			s.note(n.End, n.End.Position()-1, catalog.Mention{Kind: catalog.StringMention})
		}
	}
	return s.build.Unquoted(part)
}
