package parse

// DefineStorage creates, alters or drops a resource or a storage policy.
type DefineStorage struct {
	Pos
	// Verb is "CREATE", "ALTER" or "DROP". No resource is altered.
	Verb     string
	IsPolicy bool
	Name     Ident
	// Excused is IF EXISTS, or IF NOT EXISTS.
	Excused    bool
	Properties []Property
}

// ShowResources is SHOW RESOURCES.
type ShowResources struct{ Pos }

// ShowStoragePolicy lists the policies or, with Using, the tables that follow them. For may be empty.
type ShowStoragePolicy struct {
	Pos
	Using bool
	For   Ident
}

func (*DefineStorage) statement()     {}
func (*ShowResources) statement()     {}
func (*ShowStoragePolicy) statement() {}

// storageStatement returns nil if what comes next is not about resources or storage policies.
func (p *parser) storageStatement(at Pos) Statement {
	define := &DefineStorage{Pos: at, IsPolicy: p.at("create storage policy", "alter storage policy", "drop storage policy")}
	switch {
	case p.accept("create resource", "create external resource", "create storage policy"):
		define.Verb, define.Excused = "CREATE", p.accept("if not exists")
	case p.accept("alter storage policy"):
		define.Verb = "ALTER"
	case p.accept("drop resource", "drop storage policy"):
		define.Verb, define.Excused, define.Name = "DROP", p.accept("if exists"), p.storageName()
		return define
	case p.accept("show resources"):
		p.refuseAfter("SHOW RESOURCES ", "where", "like", "order by", "limit")
		return &ShowResources{at}
	case p.accept("show storage policy"):
		show := &ShowStoragePolicy{Pos: at, Using: p.accept("using")}
		if show.Using && p.accept("for") {
			show.For = p.storageName()
		}
		return show
	default:
		return nil
	}
	define.Name = p.storageName()
	p.expect("properties")
	define.Properties = parenthesizedList(p, p.property)
	return define
}

// storageName reads an identifier or a string, as Doris does.
func (p *parser) storageName() Ident {
	if p.token.kind == stringToken && p.token.text != "" {
		return Ident{Pos: p.pos(), Text: p.next().text}
	}
	return p.ident()
}
