package parse

// atConstraint reports whether a table's constraint begins n tokens on.
func (p *parser) atConstraint(n int) bool {
	first, second := p.peek(n), p.peek(n+1)
	return first.is("constraint") || first.is("primary") || first.is("unique") || first.is("check") || first.is("foreign") ||
		first.is("not") || first.is("exclude") && (second.is("(") || second.is("using"))
}

func (p *parser) constraintName() Ident {
	if p.accept("constraint") {
		return p.ident()
	}
	return Ident{}
}

func (p *parser) tableConstraint() Constraint {
	at, name := p.pos(), p.constraintName()
	switch {
	case p.accept("check"):
		check := p.check(at, name)
		check.NotValid = p.accept("not valid")
		return check
	case p.accept("not null"):
		notNull := &NotNull{Pos: at, Name: name, Column: p.ident()}
		p.refuseAfter("NOT NULL ... ", "not valid", "no inherit")
		return notNull
	}
	p.refusePhrases("foreign key", "exclude")
	p.refuseAs("a UNIQUE constraint", "unique")
	p.expect("primary key")
	p.refuseAfter("PRIMARY KEY ", "using index")
	key := &PrimaryKey{Pos: at, Name: name, Columns: parenthesizedList(p, p.ident)}
	p.primaryKeyOptions()
	return key
}

func (p *parser) check(at Pos, name Ident) *Check {
	p.expect("(")
	start := p.pos()
	check := &Check{Pos: at, Name: name, Condition: p.expr()}
	check.SQL = p.textFrom(start)
	p.expect(")")
	p.accept("enforced")
	p.refuseAfter("CHECK ... ", "no inherit", "not enforced", "deferrable", "initially deferred")
	return check
}

// primaryKeyOptions takes only those that ask for the default.
func (p *parser) primaryKeyOptions() {
	p.accept("not deferrable")
	p.accept("initially immediate")
	p.refuseAfter("PRIMARY KEY ... ", "include", "with", "using index", "deferrable", "initially deferred")
}

func (c *CreateTable) add(constraint Constraint) {
	switch constraint := constraint.(type) {
	case *PrimaryKey:
		c.PrimaryKeys = append(c.PrimaryKeys, constraint)
	case *Check:
		c.Checks = append(c.Checks, constraint)
	case *NotNull:
		c.NotNulls = append(c.NotNulls, constraint)
	}
}
