package parse

// BuildIndex is BUILD INDEX. Index may have no Text, and Partitions may be nil.
type BuildIndex struct {
	Pos
	Index      Ident
	Table      Name
	Partitions *PartitionChoice
}

// ShowBuildIndex is SHOW BUILD INDEX. From may have no Parts.
type ShowBuildIndex struct {
	Pos
	From Name
	// Clauses has only those from WHERE on.
	Clauses *Select
}

func (*BuildIndex) statement()     {}
func (*ShowBuildIndex) statement() {}

func (p *parser) buildIndex(at Pos) *BuildIndex {
	build := &BuildIndex{Pos: at}
	if !p.at("on") {
		build.Index = p.ident()
	}
	p.expect("on")
	build.Table = p.tableName()
	build.Partitions = p.partitionChoice()
	return build
}

func (p *parser) showBuildIndex(at Pos) *ShowBuildIndex {
	show := &ShowBuildIndex{Pos: at}
	if p.accept("from", "in") {
		show.From = p.schemaName()
	}
	show.Clauses = p.reportClauses()
	return show
}
