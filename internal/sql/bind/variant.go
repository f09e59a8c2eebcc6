package bind

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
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

// subscriptsVariant reports whether n, which is bound as part, takes that from a VARIANT.
func (b *binder) subscriptsVariant(n *parse.Subscripted, part expr.Expr) bool {
	return b.isVariant(part) || isCastToVariant(n.Operand)
}

func (b *binder) noteCast(n *parse.Subscripted, typeName string) {
	if b.noting != nil {
		b.note(n.End, n.End.Position()-1, catalog.Mention{Kind: catalog.CastMention, Name: typeName})
	}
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
		if !takesText || !s.subscriptsVariant(n, part) {
			return part, nil
		}
		s.noteCast(n, "string")
	}
	return s.build.Unquoted(part)
}

var comparisons = []string{"=", "<>", "<", "<=", ">", ">=", isDistinct}

// operatorArgs binds an operator's. Where it compares a VARIANT's subscript with numbers, booleans
// or text, which PostgreSQL does for no jsonb, the subscript is read as one of those.
func (s scope) operatorArgs(operator string, nodes ...parse.Expr) ([]expr.Expr, error) {
	args, err := s.scalars(nodes...)
	var kind types.Kind
	for i := 0; i < len(args) && err == nil; i++ {
		n, ok := nodes[i].(*parse.Subscripted)
		if !ok || !s.subscriptsVariant(n, args[i]) {
			continue
		}
		if kind == types.Unknown {
			if kind = comparedKind(operator, args); kind == types.Unknown {
				break
			}
		}
		switch kind {
		case types.Text:
			s.noteCast(n, "string")
			args[i], err = s.build.Unquoted(args[i])
		default:
			s.noteCast(n, types.Of(kind).Name())
			args[i], err = s.build.Cast(args[i], types.Of(kind), expr.Explicit)
		}
	}
	return args, err
}

// comparedKind returns what an operator's other operands call for. A quoted literal calls for nothing:
// it is JSON beside a jsonb, and were 'x' a string because it is not, '5' would silently miss the string "5".
func comparedKind(operator string, args []expr.Expr) (kind types.Kind) {
	if _, isNegatedLike := negatedLikes[operator]; isNegatedLike || operator == "~~" || operator == "~~*" {
		return types.Text
	} else if !slices.Contains(comparisons, operator) {
		return types.Unknown
	}
	for _, arg := range args {
		switch t := arg.Type(); {
		case t.Kind == types.Real || t.Kind == types.Double:
			return types.Double
		case t.IsNumber():
			kind = types.Numeric // An integer would round 5.4 to 5.
		case t.Kind == types.Bool:
			kind = types.Bool
		case t.IsText() && t.Kind != types.Unknown:
			kind = types.Text
		}
	}
	return kind
}

// hintCast adds the remedy to the error of an operator or a function that a subscript of JSON does not suit.
func hintCast(err error, operands []parse.Expr) error {
	e := sqlerr.From(err)
	isNoJSON := e.State == sqlerr.InvalidTextRepresentation && strings.HasSuffix(e.Message, "type json")
	if !isNoJSON && (e.State != sqlerr.UndefinedFunction || !strings.Contains(e.Message, "jsonb")) || !slices.ContainsFunc(operands, subscriptsByKey) {
		return err
	}
	hinted := *e
	return hinted.WithHint(`A subscript gives JSON. Cast it, as in v['a']::string = 'x' or sum(v['n']::numeric).`)
}

func subscriptsByKey(node parse.Expr) bool {
	n, ok := node.(*parse.Subscripted)
	return ok && slices.ContainsFunc(n.Subscripts, func(s parse.Subscript) bool {
		key, ok := s.Low.(*parse.Literal)
		return ok && key.Kind == parse.StringLiteral
	})
}
