package parse

import (
	"slices"
	"strconv"
	"strings"
)

// Recover brings something back from the recycle bin.
type Recover struct {
	Pos
	// Kind is "database", "schema", "table" or "partition".
	Kind string
	Name Name
	// ID is 0 for the latest drop, and As has no text if the name stays.
	ID uint64
	As Ident
	// From is a partition's table.
	From Name
}

// ShowBin is SHOW CATALOG RECYCLE BIN. Unless Operator is empty, it lists the names that are "=" or "LIKE" to Name.
type ShowBin struct {
	Pos
	Operator, Name string
}

// FreeBin is DROP CATALOG RECYCLE BIN. Column is "name", which must equal Name, or that of an id in lower case, which must equal ID.
type FreeBin struct {
	Pos
	Column, Name string
	ID           uint64
}

func (*Recover) statement() {}
func (*ShowBin) statement() {}
func (*FreeBin) statement() {}

// binStatement returns nil if the statement is not about the recycle bin.
func (p *parser) binStatement(at Pos) Statement {
	switch {
	case p.accept("recover"):
		return p.recover(at)
	case p.accept("show catalog recycle bin"):
		show := &ShowBin{Pos: at}
		if p.accept("where") {
			if p.expect("name"); !p.at("=", "like") {
				p.unexpected()
			}
			show.Operator, show.Name = strings.ToUpper(p.next().text), p.dorisString()
		}
		return show
	case p.accept("drop catalog recycle bin"):
		return p.freeBin(at)
	}
	return nil
}

func (p *parser) recover(at Pos) *Recover {
	if !p.at("database", "schema", "table", "partition") {
		p.unexpected()
	}
	s := &Recover{Pos: at, Kind: p.next().text}
	switch s.Kind {
	case "table":
		s.Name = p.tableName()
	case "schema":
		s.Name = p.schemaName()
	default:
		s.Name = p.name(1)
	}
	if p.token.isNumber() {
		s.ID = p.objectID()
	}
	if p.accept("as") {
		s.As = p.ident()
	}
	if s.Kind == "partition" {
		p.expect("from")
		s.From = p.tableName()
	}
	return s
}

// freeBin takes the column in quotes, as Doris writes it, or bare.
func (p *parser) freeBin(at Pos) *FreeBin {
	p.expect("where")
	free := &FreeBin{Pos: at, Column: strings.ToLower(p.token.text)}
	if !slices.Contains([]string{"dbid", "tableid", "partitionid", "id", "name"}, free.Column) {
		failSyntax(p.pos(), "DROP CATALOG RECYCLE BIN needs a condition on DbId, TableId, PartitionId, Id or Name")
	}
	p.next()
	if p.expect("="); free.Column == "name" {
		free.Name = p.dorisString()
	} else {
		free.ID = p.objectID()
	}
	return free
}

func (p *parser) objectID() uint64 {
	id, err := strconv.ParseUint(p.token.text, 10, 63)
	if err != nil || id == 0 {
		p.failHere("invalid id")
	}
	p.next()
	return id
}

// dropOptions reads PostgreSQL's CASCADE or RESTRICT and Doris's FORCE, in either order.
func (p *parser) dropOptions() (cascade, force bool) {
	force = p.accept("force")
	cascade = p.cascades()
	return cascade, force || p.accept("force")
}
