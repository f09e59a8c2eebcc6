package parse

// Sample is a table with TABLESAMPLE.
type Sample struct {
	Pos
	Table  *TableRef
	Method Ident
	Args   []Expr
	// Seed is that of REPEATABLE, or nil.
	Seed Expr
}

func (*Sample) relation() {}

// sampled reads the TABLESAMPLE that may follow a table.
func (p *parser) sampled(table *TableRef) Relation {
	if !p.accept("tablesample") {
		return table
	}
	if p.at("(") {
		refuse(p.pos(), "TABLESAMPLE without a method")
	}
	method := p.name(2)
	sample := &Sample{Pos: table.Pos, Table: table, Method: Ident{Pos: method.Pos, Text: builtinName(method)}}
	sample.Args = parenthesizedList(p, p.expr)
	if p.accept("repeatable (") {
		sample.Seed = p.expr()
		p.expect(")")
	}
	return sample
}
