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
	p.refuseAfter("CREATE INDEX ... ", "nulls not distinct", "tablespace")
	p.indexClauses(create)
	if p.accept("where") {
		start := p.pos()
		create.Where = p.expr()
		create.WhereSQL = p.textFrom(start)
	}
	return create
}

// indexClauses reads what Doris has after the keys.
func (p *parser) indexClauses(create *CreateIndex) {
	if create.Method.Text == "" && p.accept("using") {
		create.Method = p.ident()
	}
	if p.accept("properties") {
		create.Properties = append(create.Properties, parenthesizedList(p, p.property)...)
	}
	if p.accept("comment") {
		create.Comment = p.dorisString()
	}
}

// tableIndex reads INDEX within CREATE TABLE or ALTER TABLE. It has no Table.
func (p *parser) tableIndex() *CreateIndex {
	create := &CreateIndex{Pos: p.pos()}
	p.expect("index")
	create.IfNotExists, create.Name, create.Keys = p.accept("if not exists"), p.ident(), parenthesizedList(p, p.indexKey)
	if p.indexClauses(create); create.Method.Text == "" {
		create.Method = Ident{Pos: create.Pos, Text: "inverted"}
	}
	return create
}

// dropIndexOn reads the end of Doris's form of a DROP INDEX.
func (p *parser) dropIndexOn(drop *DropRelations) *DropIndex {
	name := drop.Names[0]
	if len(drop.Names) > 1 || len(name.Parts) > 1 {
		failSyntax(name.Pos, "DROP INDEX ... ON takes one name, without a schema")
	}
	return &DropIndex{Pos: drop.Pos, Name: Ident{name.Pos, name.Last()}, IfExists: drop.IfExists, Table: p.tableName()}
}

// showIndexes returns nil if the statement is another SHOW.
func (p *parser) showIndexes(at Pos) *ShowIndexes {
	if !p.at("index", "indexes", "key", "keys") || !p.peek(1).is("from") && !p.peek(1).is("in") {
		return nil
	}
	p.next()
	p.next()
	show := &ShowIndexes{Pos: at, Table: p.tableName()}
	if len(show.Table.Parts) == 1 && p.accept("from", "in") {
		show.Table.Parts = append(p.schemaName().Parts, show.Table.Last())
	}
	return show
}

func (p *parser) indexKey() (key IndexKey) {
	switch start := p.pos(); {
	case p.accept("("):
		start = p.pos()
		key.Expr = p.expr()
		key.SQL = p.textFrom(start)
		p.expect(")")
	case p.peek(1).is("["):
		key.Expr = p.expr()
		key.SQL = p.textFrom(start)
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
