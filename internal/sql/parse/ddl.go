package parse

import "strings"

func (p *parser) create(at Pos) Statement {
	switch {
	case p.accept("table"):
		return p.createTable(at)
	case p.accept("database"):
		create := &CreateDatabase{Pos: at, IfNotExists: p.accept("if not exists")}
		create.Name = p.ident()
		if p.accept("properties") {
			create.Properties = parenthesizedList(p, p.property)
		}
		p.accept("with")
		if p.token.kind == wordToken {
			p.refuseAfter("CREATE DATABASE ... ", p.token.text)
		}
		return create
	case p.accept("schema"):
		create := &CreateSchema{Pos: at, IfNotExists: p.accept("if not exists")}
		p.refuseAfter("CREATE SCHEMA ", "authorization")
		create.Name = p.schemaName()
		p.refuseAfter("CREATE SCHEMA ... ", "authorization", "create", "grant", "properties")
		return create
	}
	p.refuseAfter("CREATE ", objectKinds...)
	p.unexpected()
	return nil
}

func (p *parser) drop(at Pos) Statement {
	switch {
	case p.accept("table"):
		drop := &DropTable{Pos: at, IfExists: p.accept("if exists")}
		drop.Names = list(p, p.tableName)
		p.accept("cascade", "restrict", "force")
		return drop
	case p.accept("database"):
		drop := &DropDatabase{Pos: at, IfExists: p.accept("if exists")}
		drop.Name = p.ident()
		p.accept("force", "( force )", "with ( force )")
		return drop
	case p.accept("schema"):
		drop := &DropSchema{Pos: at, IfExists: p.accept("if exists")}
		drop.Names = list(p, p.schemaName)
		if drop.Cascade = p.accept("cascade"); !drop.Cascade {
			p.accept("restrict", "force")
		}
		return drop
	}
	p.refuseAfter("DROP ", objectKinds...)
	p.unexpected()
	return nil
}

func (p *parser) createTable(at Pos) *CreateTable {
	create := &CreateTable{Pos: at, IfNotExists: p.accept("if not exists")}
	create.Name = p.tableName()
	hasColumns := p.at("(")
	switch {
	case !hasColumns, p.accept("( )"):
	case p.peek(2).is(",") || p.peek(2).is(")"):
		// Names without types belong to CREATE TABLE AS.
		parenthesizedList(p, p.ident)
		hasColumns = false
	default:
		p.expect("(")
		for more := true; more; more = p.accept(",") {
			p.tableElement(create)
		}
		p.expect(")")
	}
	p.tableClauses(create)
	if !hasColumns {
		p.unexpected()
	}
	return create
}

// tableClauses reads Doris's clauses, each at most once and in any order.
func (p *parser) tableClauses(create *CreateTable) {
	seen := map[string]bool{}
	for {
		first := p.token
		clause := first.text
		switch {
		case p.accept("engine"):
			p.accept("=")
			if engine := p.label(); Fold(engine.Text) != "olap" {
				refuse(engine.Pos, "ENGINE="+engine.Text)
			}
		case p.accept("duplicate", "unique", "aggregate"):
			clause = "key"
			p.expect("key")
			create.Key = &KeyClause{Model: Ident{Pos: first.pos(), Text: first.text}, Columns: parenthesizedList(p, p.ident)}
		case p.accept("comment"):
			p.accept("=")
			create.Comment = p.dorisString()
		case p.at("distributed"):
			create.Distribution = p.distribution()
		case p.accept("properties"):
			create.Properties = parenthesizedList(p, p.property)
		default:
			p.refusePhrases("partition by", "auto partition", "partition of", "rollup", "cluster by")
			p.refuseAs("PRIMARY KEY after the column list", "primary key")
			p.refuseAfter("CREATE TABLE ... ", "as", "like", "of", "inherits", "using", "with", "without oids", "on commit",
				"tablespace", "order by", "broker")
			return
		}
		if seen[clause] {
			failSyntax(first.pos(), "multiple %s clauses not allowed", strings.ToUpper(clause))
		}
		seen[clause] = true
	}
}

func (p *parser) distribution() *Distribution {
	distribution := &Distribution{Pos: p.pos()}
	p.expect("distributed by")
	if !p.accept("random") {
		p.expect("hash")
		distribution.Columns = parenthesizedList(p, p.ident)
	}
	if p.accept("buckets") && !p.accept("auto") {
		distribution.Buckets = &Literal{Pos: p.pos(), Kind: IntegerLiteral, Text: p.take(integerToken).text}
	}
	return distribution
}

func (p *parser) property() Property {
	property := Property{Pos: p.pos(), Name: p.optionValue()}
	p.expect("=")
	property.Value = p.optionValue()
	return property
}
