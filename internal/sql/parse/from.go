package parse

// fromList reads relations with commas between them, as cross joins.
func (p *parser) fromList() Relation {
	defer p.ascend(p.descend())
	from := p.joins(p.relation())
	for at := p.pos(); p.accept(","); at = p.pos() {
		p.deepen()
		from = &Join{Pos: at, Kind: InnerJoin, Left: from, Right: p.joined()}
	}
	return from
}

// joined reads a relation and all that is joined to it.
func (p *parser) joined() Relation {
	defer p.ascend(p.descend())
	return p.joins(p.relation())
}

func (p *parser) joins(left Relation) Relation {
	for p.at("join", "inner", "left", "right", "full", "cross", "natural") {
		p.deepen()
		join := &Join{Pos: p.pos(), Kind: InnerJoin, Left: left}
		cross := p.accept("cross")
		if !cross {
			join.Natural = p.accept("natural")
			join.Kind = p.joinKind()
		}
		p.expect("join")
		if cross || join.Natural {
			join.Right = p.relation()
		} else {
			// Until its condition comes, further joins belong to the right side.
			join.Right = p.joined()
			p.joinCondition(join)
		}
		left = join
	}
	return left
}

func (p *parser) joinKind() JoinKind {
	for _, kind := range [...]JoinKind{LeftSemi, RightSemi, LeftAnti, RightAnti, InnerJoin} {
		if p.accept(string(kind)) {
			return kind
		}
	}
	for _, kind := range [...]JoinKind{LeftJoin, RightJoin, FullJoin} {
		if p.accept(string(kind)) {
			p.accept("outer")
			return kind
		}
	}
	return InnerJoin
}

func (p *parser) joinCondition(join *Join) {
	if !p.accept("using") {
		p.expect("on")
		join.On = p.expr()
		return
	}
	join.Using = parenthesizedList(p, p.ident)
	if p.accept("as") {
		join.UsingAlias = p.ident()
	}
}

// relation reads one that has no join outside parentheses.
func (p *parser) relation() Relation {
	p.refusePhrases("json_table (", "xmltable (")
	var relation Relation
	switch lateral := p.accept("lateral"); {
	case lateral && p.at("("):
		relation = &Subquery{Pos: p.pos(), Lateral: true, Query: p.parenthesizedQuery(), Alias: p.alias()}
	case p.at("("):
		relation = p.parenthesizedRelation()
	case lateral || p.atTableCall():
		relation = p.functions()
	default:
		table := p.tableRef()
		table.Alias = p.alias()
		relation = p.sampled(table)
	}
	p.refusePhrases("lateral view")
	return relation
}

func (p *parser) parenthesizedRelation() Relation {
	at := p.pos()
	if p.atSubquery() {
		return &Subquery{Pos: at, Query: p.parenthesizedQuery(), Alias: p.alias()}
	}
	// Only what follows tells a query in more parentheses from a join in them.
	p.next()
	switch inner := p.joined().(type) {
	case *Subquery:
		if inner.Alias.Text == "" && !inner.Lateral {
			query := p.queryFrom(inner.Query)
			p.expect(")")
			return &Subquery{Pos: at, Query: query, Alias: p.alias()}
		}
	case *Join:
		if inner.Alias.Text == "" {
			p.expect(")")
			inner.Alias = p.alias()
			return inner
		}
	}
	p.unexpected()
	return nil
}

func (p *parser) atTableCall() bool {
	if _, ok := currentFunctions[p.token.text]; ok && p.token.kind == wordToken || p.at("rows from") {
		return true
	}
	return p.token.isLabel() && !p.at("only") && (p.peek(1).is("(") || p.peek(1).is(".") && p.peek(3).is("("))
}

func (p *parser) functions() *Functions {
	f := &Functions{Pos: p.pos()}
	if p.accept("rows from") {
		f.Calls = parenthesizedList(p, func() TableCall {
			call := p.tableCall()
			if p.accept("as") {
				call.Columns, call.Types = p.definedColumns(true)
			}
			return call
		})
	} else {
		f.Calls = []TableCall{p.tableCall()}
	}
	f.Ordinality = p.accept("with ordinality")
	if !p.at("as (") {
		if f.Alias.Ident = p.aliasName(); f.Alias.Text == "" || !p.at("(") {
			return f
		}
	}
	unnamed := p.accept("as")
	at, call := p.pos(), &f.Calls[0]
	switch columns, types := p.definedColumns(unnamed); {
	case types == nil:
		f.Alias.Columns = columns
	case len(f.Calls) > 1 || call.Types != nil || f.Ordinality:
		failSyntax(at, "this column definition list must go inside ROWS FROM(), after its function")
	default:
		call.Columns, call.Types = columns, types
	}
	return f
}

func (p *parser) tableCall() TableCall {
	defer p.ascend(p.descend())
	call := p.primary()
	switch call.(type) {
	case *Call, *Current, *Cast:
	default:
		p.unexpected()
	}
	return TableCall{Call: call}
}

// definedColumns reads a list of names, which either all have types or, unless they must, have none.
func (p *parser) definedColumns(typed bool) (columns []Ident, types []TypeName) {
	typed = typed || !p.peek(2).is(",") && !p.peek(2).is(")")
	columns = parenthesizedList(p, func() Ident {
		name := p.ident()
		if typed {
			types = append(types, p.typeName())
		}
		return name
	})
	return columns, types
}

func (p *parser) tableRef() *TableRef {
	// No table inherits from another, so ONLY always holds.
	p.accept("only")
	table := &TableRef{Pos: p.pos(), Name: p.tableName(), Partitions: p.partitionChoice()}
	p.refusePhrases("tablet (")
	return table
}

func (p *parser) aliasName() Ident {
	if !p.accept("as") && (!p.token.isName() || p.at("minus select") || p.at("qualify") && p.peek(1).isName()) {
		return Ident{}
	}
	return p.ident()
}

func (p *parser) alias() Alias {
	alias := Alias{Ident: p.aliasName()}
	if alias.Text != "" && p.at("(") {
		alias.Columns = parenthesizedList(p, p.ident)
	}
	return alias
}
