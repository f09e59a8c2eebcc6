package parse

// Merge changes a table's rows, and adds to them, by how they pair with those of a source. With may be nil.
type Merge struct {
	Pos
	With      *With
	Table     *TableRef
	Source    Relation
	On        Expr
	Clauses   []MergeClause
	Returning []SelectItem
	Hints     []Hint
}

func (*Merge) statement() {}

// Pairing says which of a MERGE's two rows are there.
type Pairing uint8

const (
	Matched Pairing = iota
	// SourceOnly is NOT MATCHED BY TARGET, and TargetOnly is NOT MATCHED BY SOURCE.
	SourceOnly
	TargetOnly
)

// MergeAction is what follows THEN.
type MergeAction string

const (
	MergeInsert  MergeAction = "INSERT"
	MergeUpdate  MergeAction = "UPDATE"
	MergeDelete  MergeAction = "DELETE"
	MergeNothing MergeAction = "DO NOTHING"
)

// MergeClause is one WHEN. Its Condition may be nil.
type MergeClause struct {
	Pos
	Pairing   Pairing
	Condition Expr
	Action    MergeAction
	// Set is that of an update. Columns, Overriding and Values are those of an insert, and all empty for DEFAULT VALUES.
	Set        []Assignment
	Columns    []Ident
	Overriding Overriding
	Values     []Expr
}

func (p *parser) merge(at Pos, with *With) *Merge {
	p.expect("into")
	merge := &Merge{Pos: at, With: with, Table: p.changedTable()}
	p.expect("using")
	merge.Source = p.joined()
	p.expect("on")
	merge.On = p.expr()
	for more := true; more; more = p.at("when") {
		merge.Clauses = append(merge.Clauses, p.mergeClause())
	}
	merge.Returning = p.returning()
	return merge
}

func (p *parser) mergeClause() MergeClause {
	clause := MergeClause{Pos: p.pos()}
	p.expect("when")
	switch {
	case p.accept("not matched by source"):
		clause.Pairing = TargetOnly
	case p.accept("not matched by target", "not matched"):
		clause.Pairing = SourceOnly
	default:
		p.expect("matched")
	}
	if p.accept("and") {
		clause.Condition = p.expr()
	}
	p.expect("then")
	switch {
	case p.accept("do nothing"):
		clause.Action = MergeNothing
	case clause.Pairing == SourceOnly:
		p.mergeInsert(&clause)
	case p.accept("delete"):
		clause.Action = MergeDelete
	default:
		p.expect("update")
		clause.Action, clause.Set = MergeUpdate, p.assignments()
	}
	return clause
}

func (p *parser) mergeInsert(clause *MergeClause) {
	p.expect("insert")
	if clause.Action = MergeInsert; p.accept("default values") {
		return
	}
	if p.at("(") {
		clause.Columns = parenthesizedList(p, p.assignedColumn)
	}
	clause.Overriding = p.overriding()
	p.expect("values")
	clause.Values = parenthesizedList(p, p.expr)
}
