package parse

import "strings"

// unsupportedAlterations follow ALTER TABLE t. Longer phrases come first.
var unsupportedAlterations = []string{
	"add column", "add partition", "add temporary partition", "add rollup", "add index", "add", "alter", "attach", "cluster",
	"detach", "disable", "drop column", "drop constraint", "drop partition", "drop", "enable", "force", "inherit", "modify", "no",
	"not of", "of", "order by", "rename", "replace", "replica", "reset", "set schema", "set", "validate",
}

func (p *parser) alterTable(at Pos) *AlterTable {
	alter := &AlterTable{Pos: at, IfExists: p.accept("if exists")}
	p.accept("only")
	alter.Table = p.tableName()
	switch {
	case p.at("set ("):
		p.next()
		alter.Set = parenthesizedList(p, p.property)
	case p.at("add constraint", "add primary", "add unique", "add check", "add foreign"):
		p.next()
		alter.AddPrimaryKey = p.tableConstraint()
	default:
		p.refuseAfter("ALTER TABLE ... ", unsupportedAlterations...)
		p.unexpected()
	}
	p.refuseAs("more than one action in ALTER TABLE", ",")
	return alter
}

func (p *parser) compact(at Pos) *Compact {
	p.expect("table")
	compact := &Compact{Pos: at, Table: p.tableName(), Kind: "FULL"}
	if p.at("partition (") {
		p.next()
		compact.Partitions = parenthesizedList(p, p.ident)
	} else if p.accept("partition") {
		compact.Partitions = []Ident{p.ident()}
	}
	if p.accept("where") {
		p.expect("type =")
		at := p.pos()
		compact.Kind = strings.ToUpper(p.dorisString())
		if compact.Kind != "CUMULATIVE" && compact.Kind != "BASE" && compact.Kind != "FULL" {
			failSyntax(at, "the type of a compaction must be 'CUMULATIVE', 'BASE' or 'FULL'")
		}
	}
	return compact
}
