package unparse

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sql/parse"
)

// level is how tightly an expression holds together, in the parser's order.
type level uint8

const (
	orLevel level = iota
	andLevel
	notLevel
	isLevel
	comparisonLevel
	patternLevel
	otherLevel
	sumLevel
	productLevel
	powerLevel
	collateLevel
	signLevel
	primaryLevel
)

func operatorLevel(operator string) level {
	switch operator {
	case "=", "<>", "<", "<=", ">", ">=":
		return comparisonLevel
	case "+", "-":
		return sumLevel
	case "*", "/", "%":
		return productLevel
	case "^":
		return powerLevel
	default:
		return otherLevel
	}
}

func isIn(e *parse.Quantified) bool { return e.Op == "=" && !e.All && e.Subquery != nil }

func levelOf(e parse.Expr) level {
	switch e := e.(type) {
	case *parse.Logical:
		if e.And {
			return andLevel
		}
		return orLevel
	case *parse.Not:
		return notLevel
	case *parse.Is, *parse.IsJSON, *parse.IsDistinct:
		return isLevel
	case *parse.Like, *parse.Match, *parse.In, *parse.Between:
		return patternLevel
	case *parse.Binary:
		return operatorLevel(e.Op)
	case *parse.Quantified:
		if isIn(e) {
			return patternLevel
		}
		return operatorLevel(e.Op)
	case *parse.Collate:
		return collateLevel
	case *parse.Unary:
		if operatorLevel(e.Op) == sumLevel {
			return signLevel
		}
		return otherLevel
	default:
		return primaryLevel
	}
}

func (w *writer) expr(e parse.Expr) { w.operand(e, orLevel) }

func (w *writer) exprs(all []parse.Expr) { list(w, all, w.expr) }

// operand writes an expression where one of at least a level may stand bare.
func (w *writer) operand(e parse.Expr, least level) {
	own := levelOf(e)
	enclosed := own < least || own < primaryLevel && !w.Pretty
	if literal, ok := e.(*parse.Literal); ok && literal.Kind != parse.StringLiteral && strings.HasPrefix(literal.Text, "-") {
		enclosed = least > signLevel
	}
	w.putIf(enclosed, "(")
	if own == primaryLevel {
		w.primary(e)
	} else {
		w.operation(e, own)
	}
	w.putIf(enclosed, ")")
}

// infix writes a left operand and the words after it. Up to patterns, operators do not chain.
func (w *writer) infix(left parse.Expr, own level, words ...string) {
	if own <= patternLevel {
		own++
	}
	w.operand(left, own)
	w.put(" ")
	w.put(words...)
}

func negation(not bool) string {
	if not {
		return "NOT "
	}
	return ""
}

func (w *writer) operation(e parse.Expr, own level) {
	switch e := e.(type) {
	case *parse.Logical:
		for i, operand := range e.Operands {
			w.putIf(i > 0 && e.And, " AND ")
			w.putIf(i > 0 && !e.And, " OR ")
			w.operand(operand, own+1)
		}
	case *parse.Not:
		w.put("NOT ")
		w.operand(e.Operand, own)
	case *parse.Unary:
		w.put(e.Op, " ")
		w.operand(e.Operand, own+1)
	case *parse.Binary:
		w.infix(e.Left, own, e.Op, " ")
		w.operand(e.Right, own+1)
	case *parse.Is:
		w.infix(e.Operand, own, "IS ", negation(e.Not), string(e.Test))
	case *parse.IsJSON:
		w.infix(e.Operand, own, "IS ", negation(e.Not), "JSON ", strings.ToUpper(e.Sort))
	case *parse.IsDistinct:
		w.infix(e.Left, own, "IS ", negation(e.Not), "DISTINCT FROM ")
		w.operand(e.Right, own+1)
	case *parse.Like:
		w.like(e)
	case *parse.Match:
		w.infix(e.Operand, own, negation(e.Not), e.Op, " ")
		w.operand(e.Query, primaryLevel)
	case *parse.In:
		w.infix(e.Operand, own, negation(e.Not), "IN (")
		w.exprs(e.List)
		w.put(")")
	case *parse.Between:
		w.infix(e.Operand, own, negation(e.Not), "BETWEEN ")
		w.putIf(e.Symmetric, "SYMMETRIC ")
		// PostgreSQL takes no COLLATE in the lower bound.
		if levelOf(e.Low) == collateLevel {
			w.operand(e.Low, primaryLevel)
		} else {
			w.operand(e.Low, own+1)
		}
		w.put(" AND ")
		w.operand(e.High, own+1)
	case *parse.Quantified:
		w.quantified(e, own)
	case *parse.Collate:
		w.infix(e.Operand, own, "COLLATE ", Name(e.Name))
	}
}

func (w *writer) like(e *parse.Like) {
	w.infix(e.Operand, patternLevel, negation(e.Not))
	w.putIf(e.IgnoreCase, "I")
	w.put("LIKE ")
	if w.operand(e.Pattern, otherLevel); e.Escape != nil {
		w.put(" ESCAPE ")
		w.operand(e.Escape, otherLevel)
	}
}

func (w *writer) quantified(e *parse.Quantified, own level) {
	switch {
	case isIn(e):
		w.infix(e.Left, own, "IN ")
	case e.All:
		w.infix(e.Left, own, e.Op, " ALL ")
	default:
		w.infix(e.Left, own, e.Op, " ANY ")
	}
	if e.Subquery != nil {
		w.subquery(e.Subquery.Query)
	} else {
		w.enclosed(e.Array)
	}
}

func (w *writer) enclosed(all ...parse.Expr) {
	w.put("(")
	w.exprs(all)
	w.put(")")
}
