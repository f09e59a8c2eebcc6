package parse

import "strings"

// truncate takes ONLY and CASCADE as read: no table has children, and none refers to another.
func (p *parser) truncate(at Pos) *Truncate {
	p.accept("table")
	truncate := &Truncate{Pos: at, Tables: list(p, p.tableWithoutChildren)}
	if len(truncate.Tables) == 1 && p.accept("partition", "partitions") {
		if p.at("(") {
			truncate.Partitions = parenthesizedList(p, p.ident)
		} else {
			truncate.Partitions = []Ident{p.ident()}
		}
	}
	if truncate.RestartIdentity = p.accept("restart identity"); !truncate.RestartIdentity {
		p.accept("continue identity")
	}
	_, truncate.Force = p.dropOptions()
	return truncate
}

func (p *parser) tableWithoutChildren() Name {
	p.accept("only")
	name := p.tableName()
	p.accept("*")
	return name
}

func (p *parser) maintain(at Pos) *Maintain {
	maintain := &Maintain{Pos: at, Vacuum: p.next().is("vacuum")}
	if p.at("(") {
		maintain.Options = parenthesizedList(p, p.option)
	} else {
		for p.at("full", "freeze", "verbose", "analyze", "analyse") {
			maintain.Options = append(maintain.Options, Option{Name: p.label()})
		}
	}
	if !maintain.Vacuum {
		p.accept("table") // As Doris writes it.
	}
	if !p.atStatementEnd() {
		maintain.Targets = list(p, func() MaintainTarget {
			target := MaintainTarget{Table: p.tableWithoutChildren()}
			if p.at("(") {
				target.Columns = parenthesizedList(p, p.ident)
			}
			return target
		})
	}
	p.refuseAfter("ANALYZE ... ", "with", "partition")
	return maintain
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
