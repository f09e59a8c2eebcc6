package parse

// These functions find where something ends in a text that has been parsed. The ends are 0-based offsets.

func parserAt(sql string, at Pos) *parser {
	p := &parser{lexer: lexer{source: sql, offset: at.Position() - 1}}
	p.next()
	return p
}

// NameAt returns at most so many parts of a dotted name, and their end.
func NameAt(sql string, at Pos, parts int) (name []string, end int) {
	p := parserAt(sql, at)
	for name = []string{p.next().text}; len(name) < parts && p.accept("."); {
		name = append(name, p.next().text)
	}
	return name, p.previousEnd
}

// End returns that of the name and the alias.
func (t *TableRef) End(sql string) int {
	p := parserAt(sql, t.Name.Pos)
	if p.tableName(); t.Alias.Text != "" {
		p.alias()
	}
	return p.previousEnd
}

// End returns that of * or t.*, unless the parser has made the node up.
func (s *Star) End(sql string) (end int, isWritten bool) {
	p := parserAt(sql, s.Pos)
	for range s.Table {
		p.next()
		p.accept(".")
	}
	isWritten = p.accept("*")
	return p.previousEnd, isWritten
}

// RegClassEnd returns that of a string, and of the cast to regclass that may follow it.
func RegClassEnd(sql string, at Pos) int {
	p := parserAt(sql, at)
	p.next()
	p.accept(":: regclass", ":: pg_catalog . regclass")
	return p.previousEnd
}
