package parse

// columnAlteration returns nil unless an action adds, drops, restates or orders columns.
func (p *parser) columnAlteration(at Pos) (action Alteration) {
	switch {
	case p.accept("add column"), p.at("add") && !p.atOtherObject() && p.accept("add"):
		action = p.addColumns(at)
	case p.accept("drop column"), p.at("drop") && !p.atOtherObject() && p.accept("drop"):
		action = &DropColumn{Pos: at, IfExists: p.accept("if exists"), Column: p.ident(), Cascade: p.cascades()}
	case p.accept("modify comment"):
		action = &ModifyComment{Pos: at, Text: p.dorisString()}
	case p.accept("modify column"):
		action = p.modifyColumn(at)
	case p.accept("order by"):
		action = &OrderColumns{Pos: at, Columns: parenthesizedList(p, p.ident)}
	default:
		return nil
	}
	p.refuseAs("changing the columns of a rollup", "to", "in", "from")
	p.refuseAs("PROPERTIES of a change of columns", "properties")
	return action
}

// atOtherObject tells ADD PARTITION from the ADD of a column without that word. A column of such a name needs it.
func (p *parser) atOtherObject() bool {
	next := p.peek(1)
	return next.is("partition") || next.is("partitions") || next.is("temporary") && p.peek(2).is("partition") || next.is("rollup") || next.is("index")
}

func (p *parser) addColumns(at Pos) *AddColumns {
	add := &AddColumns{Pos: at, IfNotExists: p.accept("if not exists")}
	if !p.accept("(") {
		p.columnDef(&add.Elements, p.atColumnEnd)
		add.Placement = p.placement()
		return add
	}
	for more := true; more; more = p.accept(",") {
		p.columnDef(&add.Elements, p.atElementEnd)
	}
	p.expect(")")
	return add
}

func (p *parser) modifyColumn(at Pos) Alteration {
	if p.peek(1).is("comment") {
		modify := &ModifyComment{Pos: at, Column: p.ident()}
		p.next()
		modify.Text = p.dorisString()
		return modify
	}
	var elements CreateTable
	if p.columnDef(&elements, p.atColumnEnd); elements.hasConstraints() {
		refuse(at, "a named constraint, a CHECK or a PRIMARY KEY in MODIFY COLUMN")
	}
	return &ModifyColumn{Pos: at, Column: elements.Columns[0], Placement: p.placement()}
}

func (c *CreateTable) hasConstraints() bool {
	return len(c.PrimaryKeys)+len(c.Checks)+len(c.NotNulls) > 0
}

func (p *parser) atColumnEnd() bool {
	return p.atStatementEnd() || p.at(",", "first", "after", "to", "in", "from", "properties")
}

func (p *parser) placement() Placement {
	if p.accept("after") {
		return Placement{After: p.ident()}
	}
	return Placement{First: p.accept("first")}
}

func (p *parser) setType(at Pos, column Ident) *SetType {
	set := &SetType{Pos: at, Column: column, Type: p.typeName()}
	if p.refusePhrases("collate"); p.accept("using") {
		from := p.pos()
		set.Using = p.expr()
		set.UsingSQL = p.textFrom(from)
	}
	return set
}
