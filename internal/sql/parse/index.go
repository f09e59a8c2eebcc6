package parse

// createIndex takes CONCURRENTLY and ONLY as read: no index holds up a writer, and no table has children.
func (p *parser) createIndex(at Pos) *CreateIndex {
	create := &CreateIndex{Pos: at, Unique: p.accept("unique")}
	p.expect("index")
	p.accept("concurrently")
	if create.IfNotExists = p.accept("if not exists"); create.IfNotExists || !p.at("on") {
		create.Name = p.ident()
	}
	p.expect("on")
	p.accept("only")
	create.Table = p.tableName()
	if p.accept("using") {
		create.Method = p.ident()
	}
	create.Keys = parenthesizedList(p, p.indexKey)
	if p.accept("include") {
		create.Include = parenthesizedList(p, p.ident)
	}
	p.accept("nulls distinct")
	if p.accept("with") {
		create.Properties = parenthesizedList(p, p.storageParameter)
	}
	p.refuseAfter("CREATE INDEX ... ", "nulls not distinct", "tablespace", "using", "properties", "comment")
	if p.accept("where") {
		start := p.pos()
		create.Where = p.expr()
		create.WhereSQL = p.textFrom(start)
	}
	return create
}

func (p *parser) indexKey() (key IndexKey) {
	switch start := p.pos(); {
	case p.accept("("):
		start = p.pos()
		key.Expr = p.expr()
		key.SQL = p.textFrom(start)
		p.expect(")")
	case p.peek(1).is("(") || p.peek(1).is("."):
		key.Expr = p.primary()
		key.SQL = p.textFrom(start)
	default:
		name := p.ident()
		key.Expr = &ColumnRef{Pos: name.Pos, Column: name.Text}
	}
	p.refuseAs("COLLATE in an index", "collate")
	if p.token.isName() && !p.at("nulls first", "nulls last") {
		p.accept("pg_catalog .")
		key.Class = p.ident()
		p.refuseAs("a parameter of an operator class", "(")
	}
	key.Ordered = p.at("asc", "desc", "nulls")
	if key.Descending = p.accept("desc"); !key.Descending {
		p.accept("asc")
	}
	key.NullsFirst = p.accept("nulls first") || !p.accept("nulls last") && key.Descending
	return key
}
