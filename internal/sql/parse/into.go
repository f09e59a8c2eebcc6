package parse

// selectInto is the INTO clause of the SELECT at a position.
type selectInto struct {
	selection Pos
	create    *CreateTable
}

// intoClause notes one, if it comes next. Only a statement's first SELECT may have it.
func (p *parser) intoClause(selection Pos) {
	p.refuseAfter("SELECT ", "into outfile")
	if !p.accept("into") {
		return
	}
	p.refuseAfter("SELECT INTO ", "unlogged")
	create := &CreateTable{Temporary: !p.atTableNamedTemp() && p.temporary()}
	p.accept("table")
	create.Name = p.tableName()
	if p.into != nil {
		misplacedInto(create)
	}
	p.into = &selectInto{selection, create}
}

func (p *parser) atTableNamedTemp() bool {
	return p.at("temp", "temporary") && !p.peek(1).isName() && !p.peek(1).is("table")
}

func misplacedInto(create *CreateTable) {
	failSyntax(create.Name.Pos, "SELECT ... INTO is not allowed here")
}

// withInto turns a SELECT ... INTO into the CREATE TABLE AS that it stands for.
func (p *parser) withInto(statement Statement) Statement {
	into := p.into
	if p.into = nil; into == nil {
		return statement
	}
	switch s := statement.(type) {
	case *Select:
		// A set operation has the position of its first operand.
		if s.Pos == into.selection {
			into.create.Pos, into.create.Query = s.Pos, s
			return into.create
		}
	case *Explain:
		refuse(into.create.Name.Pos, "EXPLAIN of SELECT INTO")
	case *CreateView:
		refuse(into.create.Name.Pos, "SELECT INTO in a view")
	}
	misplacedInto(into.create)
	return nil
}
