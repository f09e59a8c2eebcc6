package parse

import "strconv"

// keywordTypes are the spellings that are SQL's own, each with PostgreSQL's name for it. Longer phrases come first.
var keywordTypes = []struct{ phrase, name string }{
	{"double precision", "float8"},
	{"national character varying", "varchar"}, {"national char varying", "varchar"},
	{"character varying", "varchar"}, {"char varying", "varchar"}, {"nchar varying", "varchar"},
	{"national character", "bpchar"}, {"national char", "bpchar"}, {"character", "bpchar"}, {"char", "bpchar"}, {"nchar", "bpchar"},
	{"bit varying", "varbit"},
}

// atKeywordType reports whether a typed literal comes next whose type is more than a name.
func (p *parser) atKeywordType() bool {
	switch p.token.text {
	case "double", "national":
		return p.at("double precision", "national character", "national char")
	case "bit", "char", "character", "nchar":
		return p.peek(1).is("(") || p.peek(1).is("varying") || p.peek(1).kind == stringToken
	case "time", "timestamp":
		return p.peek(1).is("(") || p.peek(2).is("time") && (p.peek(1).is("with") || p.peek(1).is("without"))
	case "dec", "decimal", "float", "numeric", "varchar":
		return p.peek(1).is("(")
	default:
		return false
	}
}

func (p *parser) typeName() TypeName {
	spelledBpchar := !p.at("char", "character", "nchar", "national")
	t := p.elementType()
	if t.Name == "bpchar" && t.Modifiers == nil && !spelledBpchar {
		t.Modifiers = []int{1}
	}
	if t.Name == "interval" && p.atIntervalField() {
		refuse(p.pos(), "a column of an interval type with fields")
	}
	// As in PostgreSQL, the sizes and the number of dimensions bind nothing.
	t.Array = p.accept("array")
	for p.accept("[") {
		if t.Array = true; !p.at("]") {
			p.integer()
		}
		p.expect("]")
	}
	return t
}

func (p *parser) elementType() TypeName {
	p.refuseAfter("type ", "array", "setof", "map", "struct")
	p.refuseAs("VARIANT<…>, with declared paths or properties,", "variant <")
	t := TypeName{Pos: p.pos(), Name: p.baseTypeName()}
	if t.Name == "agg_state" && p.accept("<") {
		t.State = &StateName{Func: p.label().Text, Args: parenthesizedList(p, p.stateArgument)}
		p.expect(">")
		return t
	}
	// Doris writes varchar(*) for the longest there is.
	if (t.Name != "varchar" || !p.accept("( * )")) && p.at("(") {
		t.Modifiers = parenthesizedList(p, p.typeModifier)
	}
	if t.Name == "time" || t.Name == "timestamp" {
		if p.accept("with time zone") {
			t.Name += "tz"
		} else {
			p.accept("without time zone")
		}
	}
	return t
}

// stateArgument passes over NULL or NOT NULL, by which Doris picks how a state is laid out.
func (p *parser) stateArgument() TypeName {
	t := TypeName{Pos: p.pos()}
	if p.at("agg_state") || p.peek(1).is(".") {
		refuse(t.Pos, "a state of this type")
	}
	if t = p.typeName(); !p.accept("not null") {
		p.accept("null")
	}
	return t
}

func (p *parser) baseTypeName() string {
	for _, keyword := range keywordTypes {
		if p.accept(keyword.phrase) {
			return keyword.name
		}
	}
	return builtinName(p.qualify(p.ident()))
}

func (p *parser) typeModifier() int {
	if p.accept("-") {
		return -p.integer()
	}
	return p.integer()
}

func (p *parser) integer() int {
	n, err := strconv.ParseInt(p.token.text, 10, 32)
	if err != nil {
		p.unexpected()
	}
	p.take(integerToken)
	return int(n)
}

// IsString reports whether the type is written as Doris's STRING, a cast to which unquotes a subscript of JSON.
func (t TypeName) IsString() bool { return t.Name == "string" && !t.Array }
