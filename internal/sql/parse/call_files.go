package parse

// ReadsFiles reports whether a function is one of those that read the server's files in FROM.
func ReadsFiles(function string) bool {
	return function == "read_csv" || function == "read_json" || function == "read_parquet"
}

// fileArgument also reads DuckDB's spellings of a list, [a, b], and of a map, {a: b}, which stands for ARRAY[[a, b]].
func (p *parser) fileArgument() Expr {
	at := p.pos()
	if p.at("[") {
		return p.array(at)
	}
	if !p.accept("{") {
		return p.expr()
	}
	pairs := &Array{Pos: at, Items: list(p, p.mapEntry)}
	p.expect("}")
	return pairs
}

func (p *parser) mapEntry() Expr {
	at := p.pos()
	var key Expr
	if p.token.isLabel() {
		key = &Literal{Pos: at, Kind: StringLiteral, Text: p.label().Text}
	} else {
		key = p.expr()
	}
	p.expect(":")
	return &Array{Pos: at, Items: []Expr{key, p.expr()}}
}
