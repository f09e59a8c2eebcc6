package parse

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
)

// CreateRoutineLoad starts a job that loads a Kafka topic into a table.
type CreateRoutineLoad struct {
	Pos
	Name, Table Name
	// Clauses have the names and the values that Load.Set takes.
	Clauses, Properties, Source []Property
	Comment                     string
}

// AlterRoutineLoad changes the options of a paused job.
type AlterRoutineLoad struct {
	Pos
	Name               Name
	Properties, Source []Property
}

// ControlRoutineLoad pauses, resumes or stops a job or, if Name has no Parts, all of the current database's.
type ControlRoutineLoad struct {
	Pos
	// Verb is "PAUSE", "RESUME" or "STOP".
	Verb string
	Name Name
	// Failure has no spelling in SQL. It is how a job pauses itself, and takes the place of Name.
	Failure *catalog.SetJobState
}

// ShowRoutineLoad lists the jobs of a name or, if that has no Parts, of the current database.
type ShowRoutineLoad struct {
	Pos
	Name Name
	// All includes those that have ended. Create asks for their statements, in place of their states.
	All, Create bool
}

func (*CreateRoutineLoad) statement()  {}
func (*AlterRoutineLoad) statement()   {}
func (*ControlRoutineLoad) statement() {}
func (*ShowRoutineLoad) statement()    {}

// routineStatement returns nil if what comes next is not about routine loads.
func (p *parser) routineStatement(at Pos) Statement {
	switch {
	case p.accept("create routine load"):
		return p.createRoutineLoad(at)
	case p.accept("alter routine load"):
		alter := &AlterRoutineLoad{Pos: at, Name: p.forJob()}
		p.refuseAfter("ALTER ROUTINE LOAD ... ", "columns", "preceding filter", "where", "partition", "delete on", "order by", "on")
		if alter.Properties = p.jobProperties(); alter.Properties == nil || p.at("from") {
			alter.Source = p.jobSource()
		}
		return alter
	case p.at("pause routine", "resume routine", "stop routine"):
		verb := strings.ToUpper(p.next().text)
		p.expect("routine load")
		return &ControlRoutineLoad{Pos: at, Verb: verb, Name: p.forJob()}
	case p.at("pause all", "resume all"):
		verb := strings.ToUpper(p.next().text)
		p.expect("all routine load")
		return &ControlRoutineLoad{Pos: at, Verb: verb}
	case p.at("show routine load", "show all routine load", "show create routine load", "show all create routine load"):
		p.next()
		show := &ShowRoutineLoad{Pos: at, All: p.accept("all"), Create: p.accept("create")}
		p.expect("routine load")
		if p.refuseAfter("SHOW ROUTINE LOAD ", "task", "like", "from", "where"); show.Create || p.at("for") {
			show.Name = p.forJob()
		}
		return show
	}
	return nil
}

func (p *parser) forJob() Name {
	p.expect("for")
	return p.name(2)
}

func (p *parser) createRoutineLoad(at Pos) *CreateRoutineLoad {
	create := &CreateRoutineLoad{Pos: at, Name: p.name(2)}
	p.refuseAs("a routine load into several tables", "with", "properties", "from")
	p.expect("on")
	create.Table = p.tableName()
	if p.accept("with") {
		if !p.at("append", "merge", "delete") {
			p.unexpected()
		}
		create.Clauses = append(create.Clauses, Property{p.pos(), "merge_type", strings.ToUpper(p.next().text)})
	}
	for !p.at("properties", "from") {
		clause := p.jobClause()
		if slices.ContainsFunc(create.Clauses, func(earlier Property) bool { return earlier.Name == clause.Name }) {
			failSyntax(clause.Pos, "conflicting or redundant options")
		}
		create.Clauses = append(create.Clauses, clause)
		p.accept(",")
	}
	create.Properties = p.jobProperties()
	if create.Source = p.jobSource(); p.accept("comment") {
		create.Comment = p.dorisString()
	}
	return create
}

func (p *parser) jobClause() Property {
	at := p.pos()
	written := func(name string, read func()) Property {
		start := p.token.start
		read()
		return Property{at, name, p.lexer.source[start:p.previousEnd]}
	}
	enclosed := func(name string, read func()) Property {
		clause := written(name, read)
		p.expect(")")
		return clause
	}
	condition := func() { p.loadCondition() }
	switch {
	case p.accept("columns terminated by"):
		return Property{at, "column_separator", p.dorisString()}
	case p.accept("columns ("):
		return enclosed("columns", func() { p.loadColumns() })
	case p.accept("preceding filter"):
		return written("preceding_filter", condition)
	case p.accept("where"):
		return written("where", condition)
	case p.accept("partition (", "partitions ("):
		return enclosed("partitions", func() { list(p, p.ident) })
	case p.accept("temporary partition (", "temporary partitions ("):
		return enclosed("temporary_partitions", func() { list(p, p.ident) })
	case p.accept("delete on"):
		return written("delete", condition)
	case p.accept("order by"):
		return written("function_column.sequence_col", func() { p.ident() })
	}
	p.unexpected()
	return Property{}
}

func (p *parser) jobProperties() []Property {
	if !p.accept("properties") {
		return nil
	}
	return parenthesizedList(p, p.property)
}

func (p *parser) jobSource() []Property {
	if p.expect("from"); p.token.kind == wordToken && !p.at("kafka") {
		p.refuseAfter("a routine load FROM ", p.token.text)
	}
	p.expect("kafka")
	return parenthesizedList(p, p.property)
}
