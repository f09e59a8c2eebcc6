package parse

// PartitionChoice is [TEMPORARY] PARTITION (...) after a table's name. It has no Names for PARTITION (*).
type PartitionChoice struct {
	Pos
	Temporary bool
	Names     []Ident
}

// ReplacePartition is REPLACE PARTITION (...) WITH TEMPORARY PARTITION (...).
type ReplacePartition struct {
	Pos
	Old, New   *PartitionChoice
	Force      bool
	Properties []Property
}

// ReplaceTable is REPLACE WITH TABLE.
type ReplaceTable struct {
	Pos
	With       Name
	Force      bool
	Properties []Property
}

func (*ReplacePartition) alteration() {}
func (*ReplaceTable) alteration()     {}

// ShowStorage is SHOW PARTITIONS or SHOW TABLETS.
type ShowStorage struct {
	Pos
	Tablets, Temporary bool
	Table              *TableRef
	// Clauses has only those from WHERE on.
	Clauses *Select
}

// ShowDynamicPartitions is SHOW DYNAMIC PARTITION TABLES. From may have no Parts.
type ShowDynamicPartitions struct {
	Pos
	From Name
}

func (*ShowStorage) statement()           {}
func (*ShowDynamicPartitions) statement() {}

// partitionChoice returns nil if none comes next. PARTITION alone may be an alias.
func (p *parser) partitionChoice() *PartitionChoice {
	choice := &PartitionChoice{Pos: p.pos(), Temporary: p.at("temporary partition", "temporary partitions")}
	if choice.Temporary {
		p.next()
	} else if !p.at("partition (", "partitions (") && !(p.at("partition") && p.peek(1).isName() && !p.peek(1).is("set")) {
		return nil
	}
	if p.next(); p.at("(") {
		choice.Names = parenthesizedList(p, p.ident)
	} else {
		choice.Names = []Ident{p.ident()}
	}
	return choice
}

// replacement follows REPLACE in ALTER TABLE. Doris has FORCE before or after the properties.
func (p *parser) replacement(at Pos) Alteration {
	options := func() (force bool, properties []Property) {
		force, properties = p.accept("force"), p.jobProperties()
		return force || p.accept("force"), properties
	}
	if p.accept("with table") {
		replace := &ReplaceTable{Pos: at, With: p.tableName()}
		replace.Force, replace.Properties = options()
		return replace
	}
	choice := func(phrases ...string) *PartitionChoice {
		if p.at(phrases...) {
			if chosen := p.partitionChoice(); chosen != nil {
				return chosen
			}
		}
		p.unexpected()
		return nil
	}
	replace := &ReplacePartition{Pos: at, Old: choice("partition", "partitions")}
	p.expect("with")
	replace.New = choice("temporary")
	replace.Force, replace.Properties = options()
	return replace
}

// showPartitions follows SHOW, and returns nil if that is about something else.
func (p *parser) showPartitions(at Pos) Statement {
	if p.accept("dynamic partition tables") {
		show := &ShowDynamicPartitions{Pos: at}
		if p.accept("from", "in") {
			show.From = p.schemaName()
		}
		return show
	}
	show := &ShowStorage{Pos: at, Tablets: p.at("tablets"), Temporary: p.at("temporary")}
	if !p.accept("partitions from", "temporary partitions from", "tablets from") {
		return nil
	}
	show.Table = &TableRef{Pos: p.pos(), Name: p.tableName()}
	if show.Tablets {
		show.Table.Partitions = p.partitionChoice()
	}
	show.Clauses = p.reportClauses()
	return show
}

// reportClauses reads those from WHERE on, in a SHOW statement of Doris's.
func (p *parser) reportClauses() *Select {
	clauses := &Select{Pos: p.pos()}
	if p.accept("where") {
		clauses.Where = p.loadCondition()
	}
	p.queryTail(clauses)
	return clauses
}
