package parse

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

func (p *parser) createTable(create *CreateTable) *CreateTable {
	create.IfNotExists = p.accept("if not exists")
	create.Name = p.tableName()
	if p.accept("like") {
		create.Like = p.tableName()
		if create.WithRollups = p.accept("with rollup"); create.WithRollups && p.at("(") {
			create.LikeRollups = parenthesizedList(p, p.ident)
		}
		return create
	}
	hasColumns := p.at("(")
	switch {
	case !hasColumns, p.accept("( )"):
	case p.peek(2).is(",") || p.peek(2).is(")"):
		// Names without types belong to CREATE TABLE AS.
		create.Names, hasColumns = parenthesizedList(p, p.ident), false
	default:
		p.expect("(")
		for more := true; more; more = p.accept(",") {
			p.tableElement(create)
		}
		p.expect(")")
	}
	if p.tableClauses(create); hasColumns {
		return create
	}
	p.expect("as")
	p.refuseAfter("CREATE TABLE ... AS ", "execute")
	create.Query = p.query()
	if create.NoData = p.accept("with no data"); !create.NoData {
		p.accept("with data")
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
		case p.accept("on commit"):
			clause = "on commit"
			if !create.Temporary {
				fail(first.pos(), sqlerr.New(sqlerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables"))
			}
			p.refuseAfter("ON COMMIT ", "delete rows", "drop")
			p.expect("preserve rows")
		case p.at("partition by", "auto partition"):
			clause = "partition by"
			create.Partitioning = p.partitioning()
		case p.at("distributed"):
			create.Distribution = p.distribution()
		case p.accept("rollup"):
			create.Rollups = parenthesizedList(p, p.rollupDef)
		case p.accept("properties"):
			create.Properties = append(create.Properties, parenthesizedList(p, p.property)...)
		case p.at("with ("):
			p.next()
			create.Properties = append(create.Properties, parenthesizedList(p, p.storageParameter)...)
		default:
			p.refuseTablePartitions("partition of")
			p.refusePhrases("cluster by")
			p.refuseAs("PRIMARY KEY after the column list", "primary key")
			p.refuseAfter("CREATE TABLE ... ", "of", "inherits", "using", "with", "without oids", "tablespace", "order by", "broker")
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
		distribution.Buckets = p.integerLiteral()
	}
	return distribution
}

func (p *parser) property() Property {
	property := Property{Pos: p.pos(), Name: p.optionValue()}
	p.expect("=")
	property.Value = p.optionValue()
	return property
}

// storageParameter reads a property as PostgreSQL also writes one: after "toast.", or with no value.
func (p *parser) storageParameter() Property {
	property := Property{Pos: p.pos(), Name: p.optionValue(), Value: "true"}
	if p.accept(".") {
		property.Name += "." + p.label().Text
	}
	if p.accept("=") {
		property.Value = p.optionValue()
	}
	return property
}

// likeClause reads what follows LIKE among a table's columns. Troupe's tables have none of the other things that it can copy.
func (p *parser) likeClause(before int) LikeClause {
	like := LikeClause{Source: p.tableName(), Before: before}
	for p.at("including", "excluding") {
		including := p.next().text == "including"
		if !p.at("all", "comments", "compression", "constraints", "defaults", "generated", "identity", "indexes", "statistics", "storage") {
			p.unexpected()
		}
		switch p.next().text {
		case "all":
			like.Comments, like.Constraints, like.Defaults, like.Identity, like.Indexes = including, including, including, including, including
		case "constraints":
			like.Constraints = including
		case "comments":
			like.Comments = including
		case "defaults":
			like.Defaults = including
		case "identity":
			like.Identity = including
		case "indexes":
			like.Indexes = including
		}
	}
	return like
}
