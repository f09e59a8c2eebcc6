package expr

var same = &function{name: "IS NOT DISTINCT FROM", syntax: infix, body: sameBody, seesNulls: true, total: true}

// Same builds a IS NOT DISTINCT FROM b, of two values of one type or of the operands of a Comparison.
func Same(a, b Expr) Expr { return newCall(same, boolType, OrderKey(a), OrderKey(b)) }

func sameBody(s *step) error {
	a, b, out := s.args[0], s.args[1], s.outInts()
	for _, row := range s.rows {
		aNull, bNull := a.isNull(row), b.isNull(row)
		out[row] = int64(oneIf(aNull == bNull && (aNull || compareRow(a, b, row) == 0)))
	}
	return nil
}
