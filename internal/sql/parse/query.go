package parse

import "slices"

// atSubquery reports whether a query in parentheses comes next.
func (p *parser) atSubquery() bool {
	return p.at("(") && p.at("( select", "( values (", "( table", "( with")
}

func (p *parser) query() *Select {
	defer p.ascend(p.descend())
	p.refusePhrases("with")
	var query *Select
	switch at := p.pos(); {
	case p.accept("("):
		query = p.query()
		p.expect(")")
	case p.accept("values"):
		query = selectAll(at, p.values(at))
	case p.accept("table"):
		query = selectAll(at, p.tableRef())
	default:
		query = p.selectClauses()
	}
	p.queryTail(query)
	return query
}

func selectAll(at Pos, from Relation) *Select {
	return &Select{Pos: at, Items: []SelectItem{{Expr: &Star{Pos: at}}}, From: from}
}

func (p *parser) values(at Pos) *Values {
	values := &Values{Pos: at}
	for more := true; more; more = p.accept(",") {
		first := p.peek(1).pos()
		values.Rows = append(values.Rows, parenthesizedList(p, p.expr))
		if len(values.Rows[len(values.Rows)-1]) != len(values.Rows[0]) {
			failSyntax(first, "VALUES lists must all be the same length")
		}
	}
	return values
}

func (p *parser) selectClauses() *Select {
	query := &Select{Pos: p.pos()}
	p.expect("select")
	p.refusePhrases("distinct on")
	if query.Distinct = p.accept("distinct"); !query.Distinct {
		p.accept("all")
	}
	if query.Distinct || !p.atStatementEnd() &&
		!p.at(")", "from", "into", "where", "group", "having", "order", "limit", "offset", "fetch", "union", "intersect", "except") {
		query.Items = list(p, p.selectItem)
	}
	p.refuseAfter("SELECT ", "into")
	if p.accept("from") {
		query.From = p.relation()
	}
	if p.accept("where") {
		query.Where = p.expr()
	}
	if p.accept("group") {
		p.expect("by")
		p.refuseAfter("GROUP BY ", "all", "distinct")
		query.GroupBy = list(p, p.groupKey)
		p.refusePhrases("with rollup")
	}
	if p.accept("having") {
		query.Having = p.expr()
	}
	p.refusePhrases("window", "qualify")
	return query
}

func (p *parser) selectItem() SelectItem {
	if at := p.pos(); p.accept("*") {
		if !p.at("except ( select") {
			p.refuseAfter("* ", "except (", "replace (")
		}
		return SelectItem{Expr: &Star{Pos: at}}
	}
	item := SelectItem{Expr: p.exprOrStar(orLevel)}
	if p.accept("as") || p.token.isLabel() && !slices.ContainsFunc(labelsNeedingAS, p.token.is) {
		item.Alias = p.label().Text
	}
	return item
}

func (p *parser) groupKey() Expr {
	p.refusePhrases("rollup (", "cube (", "grouping sets")
	p.refuseAs("an empty grouping set", "( )")
	return p.expr()
}

// queryTail adds the clauses that may follow a query, also one in parentheses.
func (p *parser) queryTail(query *Select) {
	p.refusePhrases("union", "intersect", "except", "minus")
	if at := p.pos(); p.accept("order") {
		if query.OrderBy != nil {
			failSyntax(at, "multiple ORDER BY clauses not allowed")
		}
		p.expect("by")
		query.OrderBy = list(p, p.orderItem)
	}
	for limited := query.Limit != nil; ; {
		switch at := p.pos(); {
		case p.at("limit", "fetch"):
			if limited {
				failSyntax(at, "multiple LIMIT clauses not allowed")
			}
			query.Limit, limited = p.limit(), true
		case p.accept("offset"):
			if query.Offset != nil {
				failSyntax(at, "multiple OFFSET clauses not allowed")
			}
			query.Offset = p.expr()
			p.accept("row", "rows")
		default:
			p.refusePhrases("for update", "for no key update", "for share", "for key share", "for read only", "into outfile")
			return
		}
	}
}

func (p *parser) orderItem() OrderItem {
	item := OrderItem{Expr: p.expr()}
	p.refuseAfter("ORDER BY ... ", "using")
	if item.Descending = p.accept("desc"); !item.Descending {
		p.accept("asc")
	}
	item.NullsFirst = p.accept("nulls first") || !p.accept("nulls last") && item.Descending
	return item
}

func (p *parser) limit() Expr {
	if p.accept("limit all") {
		return nil
	}
	if p.accept("limit") {
		count := p.expr()
		p.refuseAs("LIMIT offset, count", ",")
		return count
	}
	p.expect("fetch")
	if !p.accept("first") {
		p.expect("next")
	}
	var count Expr = &Literal{Pos: p.pos(), Kind: IntegerLiteral, Text: "1"}
	if !p.at("row", "rows") {
		count = p.exprFrom(signLevel)
	}
	if !p.accept("row") {
		p.expect("rows")
	}
	p.refusePhrases("with ties")
	p.expect("only")
	return count
}

func (p *parser) relation() Relation {
	p.refusePhrases("lateral", "rows from")
	var relation Relation
	if p.at("(") {
		subquery := p.subquery()
		subquery.Alias = p.alias()
		relation = subquery
	} else {
		table := p.tableRef()
		table.Alias = p.alias()
		relation = table
	}
	p.refusePhrases("tablesample", "lateral view")
	p.refuseAs("JOIN", "join", "inner", "left", "right", "full", "cross", "natural")
	p.refuseAs("more than one table in FROM", ",")
	return relation
}

func (p *parser) subquery() *Subquery {
	defer p.ascend(p.descend())
	subquery := &Subquery{Pos: p.pos()}
	if p.atSubquery() {
		p.next()
		subquery.Query = p.query()
	} else {
		// Only what follows tells a query in more parentheses from a join in them.
		p.next()
		inner, ok := p.relation().(*Subquery)
		if !ok || inner.Alias.Text != "" {
			p.unexpected()
		}
		subquery.Query = inner.Query
		p.queryTail(subquery.Query)
	}
	p.expect(")")
	return subquery
}

func (p *parser) tableRef() *TableRef {
	// No table inherits from another, so ONLY always holds.
	p.accept("only")
	table := &TableRef{Pos: p.pos()}
	if _, ok := currentFunctions[p.token.text]; ok && p.token.kind == wordToken {
		refuse(table.Pos, "a function in FROM")
	}
	table.Name = p.tableName()
	if p.at("(") {
		refuse(table.Pos, "a function in FROM")
	}
	if p.at("partition") && p.peek(1).isName() {
		p.refusePhrases("partition")
	}
	p.refusePhrases("partition (", "partitions (", "temporary partition", "tablet (")
	return table
}

func (p *parser) alias() Alias {
	if !p.accept("as") && (!p.token.isName() || p.at("minus select") || p.at("qualify") && p.peek(1).isName()) {
		return Alias{}
	}
	alias := Alias{Ident: p.ident()}
	if p.at("(") {
		alias.Columns = parenthesizedList(p, p.ident)
	}
	return alias
}
