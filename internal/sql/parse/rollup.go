package parse

// RollupDef declares a rollup, in CREATE TABLE or as ALTER TABLE ... ADD ROLLUP. Key and From are optional.
type RollupDef struct {
	Name       Ident
	Columns    []Ident
	Key        []Ident
	From       Ident
	Properties []Property
}

// AddRollups is ALTER TABLE ... ADD ROLLUP.
type AddRollups struct {
	Pos
	Rollups []RollupDef
}

// DropRollups is ALTER TABLE ... DROP ROLLUP.
type DropRollups struct {
	Pos
	Names    []Ident
	IfExists bool
}

// RenameRollup is ALTER TABLE ... RENAME ROLLUP.
type RenameRollup struct {
	Pos
	Table    Object
	From, To Ident
}

func (*AddRollups) alteration()  {}
func (*DropRollups) alteration() {}
func (*RenameRollup) statement() {}

func (p *parser) rollupDef() RollupDef {
	def := RollupDef{Name: p.ident(), Columns: parenthesizedList(p, p.ident)}
	if p.accept("duplicate key") {
		def.Key = parenthesizedList(p, p.ident)
	}
	if p.accept("from") {
		def.From = p.ident()
	}
	if p.accept("properties") {
		def.Properties = parenthesizedList(p, p.property)
	}
	return def
}

// rollupAlteration returns nil unless one comes next. A column may be called rollup too.
func (p *parser) rollupAlteration() Alteration {
	at := p.pos()
	switch {
	case p.at("add rollup") && p.peek(3).is("(") && !p.peek(4).isNumber():
		p.expect("add rollup")
		add := &AddRollups{Pos: at, Rollups: []RollupDef{p.rollupDef()}}
		for p.at(",") && p.peek(2).is("(") && !p.at(", set", ", add", ", reset") {
			p.next()
			add.Rollups = append(add.Rollups, p.rollupDef())
		}
		return add
	case p.at("drop rollup") && p.peek(2).isName() && !p.at("drop rollup cascade", "drop rollup restrict"):
		p.expect("drop rollup")
		drop := &DropRollups{Pos: at, IfExists: p.accept("if exists"), Names: []Ident{p.ident()}}
		for p.at(",") && (p.peek(2).is(",") || p.peek(2).is(";") || p.peek(2).kind == endToken) {
			p.next()
			drop.Names = append(drop.Names, p.ident())
		}
		return drop
	default:
		return nil
	}
}

func (p *parser) renameRollup(at Pos, table Object) *RenameRollup {
	rename := &RenameRollup{Pos: at, Table: table, From: p.ident()}
	p.accept("to")
	rename.To = p.ident()
	return rename
}
