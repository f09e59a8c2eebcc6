package parse

import "strings"

// materializedKind is the Kind of an Object that is a materialized view.
const materializedKind = "materialized view"

// Refresh recomputes the rows of a materialized view.
type Refresh struct {
	Pos
	Name Name
	// Method is "complete" or "auto", unless it is left to the view or there are Partitions.
	Method     string
	Partitions []Ident
	NoData     bool
}

// AlterMaterializedView changes how a view is refreshed. One of the clauses is set.
type AlterMaterializedView struct {
	Pos
	Object
	Refresh    *RefreshPolicy
	Properties []Property
	// Verb is "PAUSE" or "RESUME", for the statements about the view's job.
	Verb string
}

func (*Refresh) statement()               {}
func (*AlterMaterializedView) statement() {}

// refreshStatement returns nil if what comes next is not about the upkeep of a materialized view.
func (p *parser) refreshStatement(at Pos) Statement {
	switch {
	case p.accept("refresh materialized view"):
		return p.refresh(at)
	case p.accept("alter materialized view"):
		return p.alterMaterializedView(at)
	case p.at("pause materialized", "resume materialized"):
		verb := strings.ToUpper(p.next().text)
		p.expect("materialized view job on")
		return &AlterMaterializedView{Pos: at, Object: Object{Kind: materializedKind, Name: p.tableName()}, Verb: verb}
	}
	return nil
}

func (p *parser) refresh(at Pos) *Refresh {
	// No refresh holds up a reader, with or without this word.
	concurrently := p.accept("concurrently")
	refresh := &Refresh{Pos: at, Name: p.tableName()}
	if p.at("complete", "auto") {
		refresh.Method = p.next().text
	} else if p.accept("partitions", "partition") {
		refresh.Partitions = parenthesizedList(p, p.label)
	}
	end := p.pos()
	switch refresh.NoData = p.accept("with no data"); {
	case !refresh.NoData:
		p.accept("with data")
	case concurrently:
		failSyntax(end, "CONCURRENTLY and WITH NO DATA options cannot be used together")
	case refresh.Method == "auto" || refresh.Partitions != nil:
		failSyntax(end, "WITH NO DATA empties the whole view, and cannot follow AUTO or PARTITIONS")
	}
	return refresh
}

func (p *parser) alterMaterializedView(at Pos) Statement {
	object := Object{Kind: materializedKind, IfExists: p.accept("if exists"), Name: p.tableName()}
	switch clause := p.pos(); {
	case p.accept("rename"):
		return p.rename(&Rename{Pos: at, Object: object})
	case p.accept("set schema"):
		return &SetSchema{Pos: at, Object: object, Schema: p.name(1)}
	case p.accept("owner to"):
		return &AlterOwner{Pos: at, Kind: object.Kind, IfExists: object.IfExists, Name: object.Name, To: p.roleName()}
	case p.accept("refresh"):
		if p.at("complete", "auto", "on") {
			return &AlterMaterializedView{Pos: at, Object: object, Refresh: p.refreshPolicy(clause)}
		}
	case p.at("set ("):
		p.next()
		return &AlterMaterializedView{Pos: at, Object: object, Properties: parenthesizedList(p, p.storageParameter)}
	case p.token.kind == wordToken:
		p.refuseAfter("ALTER MATERIALIZED VIEW ... ", p.token.text)
	}
	p.unexpected()
	return nil
}
