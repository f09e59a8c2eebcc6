package parse

// Backup is BACKUP TO, which copies all databases to the place at a URL.
type Backup struct {
	Pos
	URL    string
	Verify bool
}

func (*Backup) statement() {}

func (p *parser) backup(at Pos) *Backup {
	p.refuseAfter("BACKUP ", "snapshot", "global snapshot", "database", "table")
	p.expect("to")
	return &Backup{Pos: at, URL: p.stringLiteral().Text, Verify: p.accept("verify")}
}
