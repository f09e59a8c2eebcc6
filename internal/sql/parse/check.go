package parse

// CheckTable is ADMIN CHECK TABLE. Partitions is nil for all of them.
type CheckTable struct {
	Pos
	Table      Name
	Partitions *PartitionChoice
	AsRows     bool
}

func (*CheckTable) statement() {}

func (p *parser) checkTable(at Pos) *CheckTable {
	return &CheckTable{Pos: at, Table: p.tableName(), Partitions: p.partitionChoice(), AsRows: p.accept("as rows")}
}
