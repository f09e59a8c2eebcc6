package parse

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// atSubquery reports whether a query in one pair of parentheses comes next.
func (p *parser) atSubquery() bool {
	return p.at("(") && p.at("( select", "( values (", "( table", "( with")
}

// atQueryTail reports whether what comes next can only go on with a query.
func (p *parser) atQueryTail() bool {
	return p.at("union", "intersect", "except", "order", "limit", "offset", "fetch", "for")
}

func (p *parser) query() *Select { return p.queryAfter(p.with()) }

// queryAfter reads a query whose WITH clause, which may be nil, has been read.
func (p *parser) queryAfter(with *With) *Select {
	defer p.ascend(p.descend())
	query := p.queryFrom(p.queryTerm())
	if with != nil {
		if query.With != nil {
			failSyntax(with.Pos, "multiple WITH clauses not allowed")
		}
		query.With = with
	}
	p.hinted = &query.Hints
	return query
}

// queryFrom reads the rest of a query that begins with first.
func (p *parser) queryFrom(first *Select) *Select {
	query := p.combined(p.intersected(first), func() *Select { return p.intersected(p.queryTerm()) }, "union", "except")
	p.queryTail(query)
	return query
}

func (p *parser) intersected(first *Select) *Select {
	return p.combined(first, p.queryTerm, "intersect")
}

// combined reads a chain of set operations of one precedence. A run of one operator is one flat list.
func (p *parser) combined(query *Select, operand func() *Select, operators ...string) *Select {
	for run := (*SetOperation)(nil); p.at(operators...); {
		operator, all := SetOperator(strings.ToUpper(p.next().text)), p.accept("all")
		if !all {
			p.accept("distinct")
		}
		if run == nil || run.Operator != operator || run.All != all {
			p.deepen()
			run = &SetOperation{Operator: operator, All: all, Operands: []*Select{query}}
			query = &Select{Pos: query.Pos, Combined: run}
		}
		run.Operands = append(run.Operands, operand())
	}
	return query
}

func (p *parser) queryTerm() *Select {
	switch at := p.pos(); {
	case p.at("("):
		return p.parenthesizedQuery()
	case p.accept("values"):
		return selectAll(at, p.values(at))
	case p.accept("table"):
		table := p.tableRef()
		table.Pos = at
		return selectAll(at, table)
	default:
		return p.selectClauses()
	}
}

func (p *parser) parenthesizedQuery() *Select {
	p.expect("(")
	query := p.query()
	p.expect(")")
	return query
}

// with returns nil if no WITH clause comes next.
func (p *parser) with() *With {
	at := p.pos()
	if !p.accept("with") {
		return nil
	}
	defer p.ascend(p.descend())
	recursive := !p.at("recursive as", "recursive (") && p.accept("recursive")
	return &With{Pos: at, Recursive: recursive, Queries: list(p, p.cte)}
}

func (p *parser) cte() *CTE {
	defer p.ascend(p.descend())
	cte := &CTE{Name: p.ident()}
	if p.at("(") {
		cte.Columns = parenthesizedList(p, p.ident)
	}
	p.expect("as")
	cte.Materialized = p.accept("materialized")
	cte.NotMaterialized = !cte.Materialized && p.accept("not materialized")
	p.expect("(")
	with := p.with()
	p.refuseAs("a data-modifying statement in WITH", "insert", "update", "delete", "merge")
	cte.Query = p.queryAfter(with)
	cte.Depth = p.deepest - p.depth
	p.expect(")")
	p.refuseAfter("WITH ... ", "search", "cycle")
	return cte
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
	if p.accept("distinct on") {
		query.DistinctOn = parenthesizedList(p, p.expr)
	} else if query.Distinct = p.accept("distinct"); !query.Distinct {
		p.accept("all")
	}
	if query.Distinct || query.DistinctOn != nil ||
		!p.atStatementEnd() && !p.at(")", "from", "into", "where", "group", "having", "window") && !p.atQueryTail() {
		query.Items = list(p, p.selectItem)
	}
	p.intoClause(query.Pos)
	if p.accept("from") {
		query.From = p.fromList()
	}
	if p.accept("where") {
		query.Where = p.expr()
	}
	if p.accept("group") {
		p.groupBy(query)
	}
	if p.accept("having") {
		query.Having = p.expr()
	}
	if p.accept("window") {
		query.Windows = list(p, p.namedWindow)
	}
	p.refusePhrases("qualify")
	return query
}

func (p *parser) selectItem() SelectItem {
	if at := p.pos(); p.accept("*") {
		if !p.at("except ( select", "except ( (", "except ( values", "except ( with", "except ( table") {
			p.refuseAfter("* ", "except (", "replace (")
		}
		return SelectItem{Expr: &Star{Pos: at}}
	}
	item := SelectItem{Expr: p.expr()}
	if p.accept("as") || p.token.isLabel() && !slices.ContainsFunc(labelsNeedingAS, p.token.is) {
		item.Alias = p.label().Text
	}
	return item
}

func (p *parser) groupBy(query *Select) {
	p.expect("by")
	if at := p.pos(); p.accept("all") {
		// Alone, it is Doris's way to group by all that is not aggregated.
		if p.atStatementEnd() || p.atQueryTail() || p.at(")", "having", "window") {
			refuse(at, "GROUP BY ALL")
		}
	} else {
		query.DistinctSets = p.accept("distinct")
	}
	query.GroupBy = list(p, p.groupKey)
	if at := p.pos(); p.accept("with rollup") {
		for _, key := range query.GroupBy {
			if sets, ok := key.(*GroupingSets); ok {
				failSyntax(sets.Pos, "%s cannot be used together with WITH ROLLUP", sets.Kind)
			}
		}
		query.GroupBy = []Expr{&GroupingSets{Pos: at, Kind: Rollup, Items: query.GroupBy}}
	}
}

func (p *parser) groupKey() Expr {
	switch at := p.pos(); {
	case p.accept("( )"):
		return &Row{Pos: at}
	case p.at("rollup (", "cube ("):
		return &GroupingSets{Pos: at, Kind: GroupingKind(strings.ToUpper(p.next().text)), Items: parenthesizedList(p, p.expr)}
	case p.accept("grouping sets"):
		defer p.ascend(p.descend())
		return &GroupingSets{Pos: at, Kind: Sets, Items: parenthesizedList(p, p.groupKey)}
	default:
		return p.expr()
	}
}

// queryTail adds the clauses that may follow a query, also one in parentheses.
func (p *parser) queryTail(query *Select) {
	p.refusePhrases("minus")
	if at := p.pos(); p.at("order") {
		if query.OrderBy != nil {
			failSyntax(at, "multiple ORDER BY clauses not allowed")
		}
		query.OrderBy = p.orderBy()
	}
	for limited := query.Limit != nil; ; {
		switch at := p.pos(); {
		case p.at("limit", "fetch"):
			if limited {
				failSyntax(at, "multiple LIMIT clauses not allowed")
			}
			p.limit(query)
			limited = true
		case p.accept("offset"):
			if query.Offset != nil {
				failSyntax(at, "multiple OFFSET clauses not allowed")
			}
			query.Offset = p.expr()
			p.accept("row", "rows")
		default:
			p.refusePhrases("into outfile")
			locks := p.rowLocks()
			if query.Locks = append(query.Locks, locks...); locks == nil {
				return
			}
		}
	}
}

// orderBy returns nil if no ORDER BY comes next.
func (p *parser) orderBy() []OrderItem {
	if !p.accept("order") {
		return nil
	}
	p.expect("by")
	return list(p, p.orderItem)
}

func (p *parser) orderItem() OrderItem {
	item := OrderItem{Expr: p.expr()}
	if p.accept("using") {
		operator := p.take(operatorToken)
		if item.Descending = operator.is(">"); !item.Descending && !operator.is("<") {
			fail(operator.pos(), sqlerr.New(sqlerr.WrongObjectType, "operator %s is not a valid ordering operator", operator.text))
		}
	} else if item.Descending = p.accept("desc"); !item.Descending {
		p.accept("asc")
	}
	item.NullsFirst = p.accept("nulls first") || !p.accept("nulls last") && item.Descending
	return item
}

func (p *parser) limit(query *Select) {
	if p.accept("limit all") {
		return
	}
	if p.accept("limit") {
		query.Limit = p.expr()
		p.refuseAs("LIMIT offset, count", ",")
		return
	}
	p.expect("fetch")
	if !p.accept("first") {
		p.expect("next")
	}
	query.Limit = &Literal{Pos: p.pos(), Kind: IntegerLiteral, Text: "1"}
	if !p.at("row", "rows") {
		query.Limit = p.exprFrom(signLevel)
	}
	if !p.accept("row") {
		p.expect("rows")
	}
	at := p.pos()
	if query.WithTies = p.accept("with ties"); !query.WithTies {
		p.expect("only")
	} else if query.OrderBy == nil {
		failSyntax(at, "WITH TIES cannot be specified without ORDER BY clause")
	}
}
