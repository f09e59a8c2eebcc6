package parse

import "strings"

func (p *parser) createMaterializedView(at Pos) *CreateMaterializedView {
	create := &CreateMaterializedView{Pos: at, IfNotExists: p.accept("if not exists"), Name: p.tableName()}
	if p.at("(") {
		create.Columns = parenthesizedList(p, func() Ident {
			name, comment := p.ident(), ""
			if p.accept("comment") {
				comment = p.dorisString()
			}
			create.ColumnComments = append(create.ColumnComments, comment)
			return name
		})
	}
	builds := p.materializedClauses(create)
	p.expect("as")
	start := p.pos()
	create.Query = p.query()
	create.QuerySQL = p.textFrom(start)
	end := p.pos()
	create.NoData = p.accept("with no data")
	saysData := create.NoData || p.accept("with data")
	if builds && saysData {
		failSyntax(end, "BUILD and WITH [NO] DATA cannot be used together")
	}
	create.Asynchronous = builds || saysData || create.Refresh != nil
	return create
}

// materializedClauses reads those before AS, each at most once and in any order, and reports whether BUILD is one.
func (p *parser) materializedClauses(create *CreateMaterializedView) (builds bool) {
	for seen := map[string]bool{}; ; {
		first := p.token
		clause := first.text
		switch {
		case p.accept("build"):
			if create.Deferred = p.accept("deferred"); !create.Deferred {
				p.expect("immediate")
			}
		case p.accept("refresh"):
			create.Refresh = p.refreshPolicy(first.pos())
		case p.at("key", "duplicate key"):
			clause = "key"
			p.accept("key", "duplicate key")
			create.Key = &KeyClause{Model: Ident{Pos: first.pos(), Text: "duplicate"}, Columns: parenthesizedList(p, p.ident)}
		case p.accept("comment"):
			create.Comment = p.dorisString()
		case p.accept("partition by"):
			p.expect("(")
			create.PartitionBy = p.expr()
			p.expect(")")
		case p.at("distributed"):
			create.Distribution = p.distribution()
		case p.accept("properties"):
			create.Properties = append(create.Properties, parenthesizedList(p, p.property)...)
		case p.at("with ("):
			p.next()
			create.Properties = append(create.Properties, parenthesizedList(p, p.storageParameter)...)
		default:
			p.refuseAfter("CREATE MATERIALIZED VIEW ... ", "using", "tablespace", "unique key", "aggregate key")
			return seen["build"]
		}
		if seen[clause] {
			failSyntax(first.pos(), "multiple %s clauses not allowed", strings.ToUpper(clause))
		}
		seen[clause] = true
	}
}

func (p *parser) refreshPolicy(at Pos) *RefreshPolicy {
	policy := &RefreshPolicy{Pos: at}
	if p.at("complete", "auto") {
		policy.Method = p.next().text
	}
	if !p.accept("on") {
		return policy
	}
	if !p.at("manual", "commit", "schedule") {
		p.unexpected()
	}
	if policy.Trigger = p.next().text; policy.Trigger != "schedule" {
		return policy
	}
	p.expect("every")
	policy.Every = &Literal{Pos: p.pos(), Kind: IntegerLiteral, Text: p.take(integerToken).text}
	if !p.at("second", "minute", "hour", "day", "week") {
		p.unexpected()
	}
	if policy.Unit = p.label(); p.accept("starts") {
		policy.Starts = &Literal{Pos: p.pos(), Kind: StringLiteral, Text: p.dorisString()}
	}
	return policy
}

func (p *parser) dropMaterializedViews(at Pos) *DropMaterializedViews {
	drop := &DropMaterializedViews{Pos: at, IfExists: p.accept("if exists"), Names: list(p, p.tableName)}
	if p.accept("on") {
		drop.Table = p.tableName()
	}
	if drop.Cascade = p.accept("cascade"); !drop.Cascade {
		p.accept("restrict")
	}
	return drop
}

func (p *parser) showCreateMaterializedView(at Pos) *ShowCreateMaterializedView {
	show := &ShowCreateMaterializedView{Pos: at, Name: p.tableName()}
	if p.accept("on") {
		show.Table = p.tableName()
	}
	return show
}
