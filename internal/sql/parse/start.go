package parse

// Start returns where a node's text begins, which is before its own position if it has a left operand.
func Start(node Node) Pos {
	var left Expr
	switch n := node.(type) {
	case *Binary:
		left = n.Left
	case *Logical:
		left = n.Operands[0]
	case *Not:
		left = n.Operand
	case *Is:
		left = n.Operand
	case *IsJSON:
		left = n.Operand
	case *IsDistinct:
		left = n.Left
	case *Like:
		left = n.Operand
	case *Match:
		left = n.Operand
	case *In:
		left = n.Operand
	case *Between:
		left = n.Operand
	case *Cast:
		left = n.Operand
	case *Collate:
		left = n.Operand
	case *Quantified:
		left = n.Left
	default:
		return Pos(node.Position())
	}
	return min(Pos(node.Position()), Start(left))
}
