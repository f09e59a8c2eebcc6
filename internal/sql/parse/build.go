package parse

// ShowBuilds is SHOW ALTER TABLE. From may have no Parts.
type ShowBuilds struct {
	Pos
	// Rewrites asks for those of columns, in place of rollups and views.
	Rewrites bool
	From     Name
	// Clauses has only those from WHERE on.
	Clauses *Select
}

// CancelBuild is CANCEL ALTER TABLE. Jobs, unless nil, are the only ones that it may cancel.
type CancelBuild struct {
	Pos
	Rewrites bool
	Table    Name
	Jobs     []uint64
}

func (*ShowBuilds) statement()  {}
func (*CancelBuild) statement() {}

// buildStatement returns nil if the statement is not about builds.
func (p *parser) buildStatement(at Pos) Statement {
	switch {
	case p.accept("show alter table"):
		show := &ShowBuilds{Pos: at, Rewrites: p.isOfColumns()}
		if p.accept("from", "in") {
			show.From = p.schemaName()
		}
		show.Clauses = p.reportClauses()
		return show
	case p.accept("build index"):
		return p.buildIndex(at)
	case p.accept("show build index"):
		return p.showBuildIndex(at)
	case p.accept("cancel alter table"):
		cancel := &CancelBuild{Pos: at, Rewrites: p.isOfColumns()}
		p.expect("from")
		if cancel.Table = p.tableName(); p.at("(") {
			cancel.Jobs = parenthesizedList(p, p.objectID)
		}
		return cancel
	}
	return nil
}

func (p *parser) isOfColumns() bool {
	if p.accept("rollup", "materialized view") {
		return false
	}
	p.expect("column")
	return true
}
