package parse

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// refuseTablePartitions refuses PostgreSQL's partitions, which are tables of their own.
func (p *parser) refuseTablePartitions(phrases ...string) {
	for _, phrase := range phrases {
		if p.at(phrase) {
			fail(p.pos(), sqlerr.Unsupported("%s", strings.ToUpper(phrase)).
				WithHint("A partition is no table of its own. Use ALTER TABLE t ADD PARTITION p VALUES ..., and DROP PARTITION p."))
		}
	}
}

func (p *parser) partitioning() *Partitioning {
	clause := &Partitioning{Pos: p.pos(), Auto: p.accept("auto")}
	p.expect("partition by")
	if p.at("hash") {
		fail(p.pos(), sqlerr.Unsupported("PARTITION BY HASH").WithHint("Use DISTRIBUTED BY HASH(columns) BUCKETS n."))
	}
	if clause.List = p.accept("list"); !clause.List {
		p.accept("range")
	}
	switch {
	case p.at("date_trunc ("):
		p.truncatedColumn(clause)
	case p.at("( date_trunc ("):
		p.next()
		p.truncatedColumn(clause)
		p.expect(")")
	default:
		clause.Columns = parenthesizedList(p, p.partitionColumn)
	}
	if !p.accept("( )") && p.at("(") {
		clause.Partitions = parenthesizedList(p, p.partitionDef)
	}
	return clause
}

func (p *parser) partitionColumn() Ident {
	if p.at("(") || p.peek(1).is("(") {
		refuse(p.pos(), "partitioning by an expression other than date_trunc")
	}
	return p.ident()
}

// truncatedColumn takes the arguments of date_trunc in Doris's order, or in PostgreSQL's.
func (p *parser) truncatedColumn(clause *Partitioning) {
	unit := func() { clause.Unit = &Literal{Pos: p.pos(), Kind: StringLiteral, Text: p.dorisString()} }
	column := func() { clause.Columns = []Ident{p.ident()} }
	first, second := column, unit
	if p.expect("date_trunc ("); p.token.kind == stringToken {
		first, second = unit, column
	}
	first()
	p.expect(",")
	second()
	p.expect(")")
	clause.Auto = true
}

func (p *parser) partitionDef() PartitionDef {
	if p.at("from") {
		return p.partitionSeries()
	}
	p.expect("partition")
	return p.namedPartition()
}

func (p *parser) partitionSeries() PartitionDef {
	def := PartitionDef{Pos: p.pos()}
	p.expect("from")
	def.Low = p.partitionKey()
	p.expect("to")
	def.High = p.partitionKey()
	p.expect("interval")
	def.Step = p.integerLiteral()
	if p.at("year", "quarter", "month", "week", "day", "hour") {
		def.Unit = p.label()
	}
	p.partitionOptions(&def)
	return def
}

// namedPartition reads what follows the word PARTITION.
func (p *parser) namedPartition() PartitionDef {
	def := PartitionDef{Pos: p.pos(), IfNotExists: p.accept("if not exists"), Name: p.ident()}
	switch {
	case p.accept("values less than"):
		if p.at("maxvalue") {
			def.High = []PartitionValue{p.partitionValue()}
		} else {
			def.High = p.partitionKey()
		}
	case p.accept("values ["):
		def.Low = p.partitionKey()
		p.expect(",")
		def.High = p.partitionKey()
		p.expect(")")
	case p.accept("values in ( )", "default"):
	case p.accept("values"):
		p.expect("in")
		def.Values = parenthesizedList(p, func() []PartitionValue {
			if p.at("(") {
				return p.partitionKey()
			}
			return []PartitionValue{p.partitionValue()}
		})
	}
	p.partitionOptions(&def)
	return def
}

func (p *parser) partitionOptions(def *PartitionDef) {
	if p.at("(") {
		def.Properties = parenthesizedList(p, p.property)
	}
	if p.at("distributed") {
		def.Distribution = p.distribution()
		def.Buckets = def.Distribution.Buckets
	} else if p.accept("buckets") {
		def.Buckets = p.integerLiteral()
	}
	if p.accept("properties") {
		def.Properties = append(def.Properties, parenthesizedList(p, p.property)...)
	}
}

func (p *parser) integerLiteral() *Literal {
	return &Literal{Pos: p.pos(), Kind: IntegerLiteral, Text: p.take(integerToken).text}
}

func (p *parser) partitionKey() []PartitionValue { return parenthesizedList(p, p.partitionValue) }

func (p *parser) partitionValue() PartitionValue {
	value := PartitionValue{Pos: p.pos()}
	switch {
	case p.accept("null"):
		value.Null = true
	case p.accept("minvalue", "min_value"):
		value.Min = true
	case p.accept("maxvalue", "max_value"):
		value.Max = true
	case p.token.kind == wordToken && !p.at("true", "false"):
		p.unexpected()
	case p.token.kind == doubleQuotedToken:
		value.Text = p.dorisString()
	default:
		value.Text = p.optionValue()
	}
	return value
}

// partitionAlteration returns nil if what comes next is not about partitions.
func (p *parser) partitionAlteration() Alteration {
	switch at := p.pos(); {
	case p.at("add partitions from"):
		p.expect("add partitions")
		return &AddPartition{PartitionDef: p.partitionSeries()}
	case p.accept("add partition"):
		return &AddPartition{PartitionDef: p.namedPartition()}
	case p.accept("add temporary partition"):
		return &AddPartition{PartitionDef: p.namedPartition(), Temporary: true}
	case p.accept("drop temporary partition"):
		return &DropPartition{Pos: at, Temporary: true, IfExists: p.accept("if exists"), Name: p.ident(), Force: p.accept("force")}
	case p.accept("drop partition"):
		return &DropPartition{Pos: at, IfExists: p.accept("if exists"), Name: p.ident(), Force: p.accept("force")}
	case p.atRenamePartition():
		p.expect("rename partition")
		rename := &RenamePartition{Pos: at, Name: p.ident()}
		p.accept("to")
		rename.To = p.ident()
		return rename
	case p.accept("modify partition"):
		modify := &ModifyPartitions{Pos: at}
		if !p.at("(") {
			modify.Names = []Ident{p.ident()}
		} else if !p.accept("( * )") {
			modify.Names = parenthesizedList(p, p.ident)
		}
		p.expect("set")
		modify.Properties = parenthesizedList(p, p.property)
		return modify
	case p.at("modify distribution distributed"):
		p.expect("modify distribution")
		return &ModifyDistribution{p.distribution()}
	}
	p.refuseTablePartitions("attach partition", "detach partition")
	return nil
}

// atRenamePartition is false where "partition" is the name of a column, or the table's new one.
func (p *parser) atRenamePartition() bool { return p.at("rename partition") && p.peek(2).isName() }
