package parse

func (p *parser) copy(at Pos) *Copy {
	p.refuseAfter("COPY ", "into")
	c := &Copy{Pos: at}
	if p.at("binary") {
		c.Options = append(c.Options, p.legacyCopyOption())
	}
	if p.accept("(") {
		p.refuseAfter("COPY of ", "insert", "update", "delete", "merge")
		c.Query = p.query()
		p.expect(")")
	} else {
		c.Table = p.tableName()
		if p.at("(") {
			c.Columns = parenthesizedList(p, p.ident)
		}
		c.From = p.accept("from")
	}
	if !c.From {
		p.expect("to")
	}
	switch end := p.pos(); {
	case p.accept("program"):
		c.Outside, c.Program = &Ident{Pos: end, Text: p.take(stringToken).text}, true
	case p.token.kind == stringToken:
		c.Outside = &Ident{Pos: end, Text: p.next().text}
	case !p.accept("stdin"):
		// PostgreSQL takes either word for the client, in either direction.
		p.expect("stdout")
	}
	if name := (Ident{Pos: p.pos(), Text: "delimiter"}); p.accept("using delimiters", "delimiters") {
		c.Options = append(c.Options, Option{Name: name, Value: p.take(stringToken).text, HasValue: true})
	}
	p.accept("with")
	if p.at("(") {
		c.Options = append(c.Options, parenthesizedList(p, p.option)...)
	} else {
		for !p.atStatementEnd() && !p.at("where") {
			c.Options = append(c.Options, p.legacyCopyOption())
		}
	}
	p.refuseAfter("COPY ... ", "where")
	return c
}

func (p *parser) option() Option {
	option := Option{Name: p.label()}
	switch {
	case p.at(",", ")"):
	case p.accept("*"):
		option.All = true
	case p.at("("):
		option.Columns = parenthesizedList(p, p.optionColumn)
	default:
		option.Value, option.HasValue = p.optionValue(), true
	}
	return option
}

func (p *parser) optionColumn() Ident {
	if p.token.kind == stringToken {
		return Ident{Pos: p.pos(), Text: p.next().text}
	}
	return p.label()
}

// legacyCopyOption reads an option in the syntax without parentheses, and returns it in the current one.
func (p *parser) legacyCopyOption() Option {
	option := Option{Name: Ident{Pos: p.pos(), Text: p.token.text}}
	switch {
	case p.accept("header", "freeze"):
	case p.accept("csv", "binary"):
		option.Name.Text, option.Value, option.HasValue = "format", option.Name.Text, true
	case p.accept("delimiter", "null", "quote", "escape", "encoding"):
		p.accept("as")
		option.Value, option.HasValue = p.take(stringToken).text, true
	default:
		p.expect("force")
		switch {
		case p.accept("quote"):
			option.Name.Text = "force_quote"
		case p.accept("null"):
			option.Name.Text = "force_null"
		default:
			p.expect("not null")
			option.Name.Text = "force_not_null"
		}
		if option.All = p.accept("*"); !option.All {
			option.Columns = list(p, p.ident)
		}
	}
	return option
}
