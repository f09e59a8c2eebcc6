package bind

import (
	"cmp"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// pointAt gives an error a node's position, unless it has one.
func pointAt(node parse.Node, err error) error {
	if err == nil {
		return nil
	}
	return sqlerr.From(err).At(node.Position())
}

// pointAtStart is pointAt for an error about all of an expression, and not about its operator.
func pointAtStart(node parse.Node, err error) error {
	if err == nil {
		return nil
	}
	return pointAt(parse.Start(node), err)
}

// blame points an error of converting operands at the quoted literal that it names, or else at the first.
func blame(err error, operands ...parse.Expr) error {
	if err == nil {
		return nil
	}
	if err = hintCast(err, operands); sqlerr.Is(err, sqlerr.UndefinedFunction) || sqlerr.Is(err, sqlerr.AmbiguousFunction) {
		return err
	}
	var first parse.Node
	for _, operand := range operands {
		if literal, ok := operand.(*parse.Literal); ok && literal.Kind == parse.StringLiteral {
			if strings.HasSuffix(sqlerr.From(err).Message, `"`+literal.Text+`"`) {
				return pointAt(literal, err)
			}
			first = cmp.Or[parse.Node](first, literal)
		}
	}
	if first == nil {
		return err
	}
	return pointAt(first, err)
}

// unplaced drops a position that is in another text than the statement's.
func unplaced(err error) error {
	if err == nil {
		return nil
	}
	bare := *sqlerr.From(err)
	bare.Position = 0
	return &bare
}
