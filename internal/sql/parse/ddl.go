package parse

import "strings"

func (p *parser) create(at Pos) Statement {
	orReplace := p.accept("or replace")
	temporary := p.temporary()
	switch {
	case p.at("view", "recursive view"):
		return p.createView(&CreateView{Pos: at, OrReplace: orReplace, Temporary: temporary})
	case orReplace:
		p.refuseAfter("CREATE OR REPLACE ", append([]string{"table"}, objectKinds...)...)
		p.unexpected()
	case p.accept("table"):
		return p.createTable(&CreateTable{Pos: at, Temporary: temporary})
	case p.accept("sequence"):
		return p.createSequence(at, temporary)
	case temporary:
		p.unexpected()
	case p.at("index", "unique index"):
		return p.createIndex(at)
	case p.accept("materialized view"):
		return p.createMaterializedView(at)
	case p.accept("database"):
		return p.createDatabase(at)
	case p.accept("schema"):
		create := &CreateSchema{Pos: at, IfNotExists: p.accept("if not exists")}
		if !p.at("authorization") {
			create.Name = p.schemaName()
		}
		if p.accept("authorization") {
			create.Owner = new(p.roleName())
		}
		p.refuseAfter("CREATE SCHEMA ... ", "create", "grant", "properties")
		return create
	}
	p.refuseAfter("CREATE ", objectKinds...)
	p.unexpected()
	return nil
}

func (p *parser) temporary() bool {
	return p.accept("temp", "temporary", "local temp", "local temporary", "global temp", "global temporary")
}

func (p *parser) drop(at Pos) Statement {
	switch {
	case p.at("table", "view", "index", "sequence"):
		drop := &DropRelations{Pos: at, Kind: p.next().text}
		if drop.Kind == "index" {
			p.accept("concurrently")
		}
		drop.IfExists = p.accept("if exists")
		drop.Names = list(p, p.tableName)
		if drop.Kind == "index" && p.accept("on") {
			return p.dropIndexOn(drop)
		}
		p.refuseAfter("DROP "+strings.ToUpper(drop.Kind)+" ... ", "on")
		drop.Cascade, drop.Force = p.dropOptions()
		return drop
	case p.accept("materialized view"):
		return p.dropMaterializedViews(at)
	case p.accept("database"):
		drop := &DropDatabase{Pos: at, IfExists: p.accept("if exists")}
		drop.Name = p.ident()
		// PostgreSQL's option is about connections, which never stand in the way.
		p.accept("( force )", "with ( force )")
		drop.Force = p.accept("force")
		return drop
	case p.accept("schema"):
		drop := &DropSchema{Pos: at, IfExists: p.accept("if exists")}
		drop.Names = list(p, p.schemaName)
		drop.Cascade, drop.Force = p.dropOptions()
		return drop
	}
	p.refuseAfter("DROP ", objectKinds...)
	p.unexpected()
	return nil
}
