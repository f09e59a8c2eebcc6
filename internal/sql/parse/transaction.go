package parse

// Transaction begins or ends one, sets its modes, or is about a savepoint.
type Transaction struct {
	Pos
	Verb  Verb
	Modes []Mode
	// Chain says that another begins as this one ends.
	Chain     bool
	Savepoint Ident
}

func (*Transaction) statement() {}

// Settle commits or aborts a precommitted load.
type Settle struct {
	Pos
	Label string
	// Txn, unless 0, is the transaction that must have the label. It has no spelling in SQL.
	Txn   uint64
	Abort bool
}

func (*Settle) statement() {}

// Verb is what a Transaction does, in its usual spelling.
type Verb string

const (
	Begin              Verb = "BEGIN"
	StartTransaction   Verb = "START TRANSACTION"
	Commit             Verb = "COMMIT"
	Rollback           Verb = "ROLLBACK"
	Savepoint          Verb = "SAVEPOINT"
	Release            Verb = "RELEASE SAVEPOINT"
	RollbackTo         Verb = "ROLLBACK TO SAVEPOINT"
	SetTransaction     Verb = "SET TRANSACTION"
	SetCharacteristics Verb = "SET SESSION CHARACTERISTICS"
)

// Mode is a transaction mode, as the variable that holds it.
type Mode struct{ Variable, Value string }

func (p *parser) atTransaction() bool {
	return p.at("begin", "start transaction", "commit", "end", "rollback", "abort", "savepoint", "release",
		"set transaction", "set local transaction", "set session transaction", "set session characteristics")
}

func (p *parser) transaction(at Pos) Statement {
	if abort := p.at("rollback prepared"); p.accept("commit prepared", "rollback prepared") {
		return &Settle{Pos: at, Label: p.stringLiteral().Text, Abort: abort}
	}
	p.refusePhrases("set transaction snapshot")
	t := &Transaction{Pos: at}
	switch {
	case p.accept("begin"):
		p.accept("work", "transaction")
		p.refuseAs("BEGIN WITH LABEL", "with label")
		t.Verb, t.Modes = Begin, p.modes("", false)
	case p.accept("start transaction"):
		t.Verb, t.Modes = StartTransaction, p.modes("", false)
	case p.accept("set session characteristics"):
		p.expect("as transaction")
		t.Verb, t.Modes = SetCharacteristics, p.modes("default_", true)
	case p.accept("set transaction", "set local transaction", "set session transaction"):
		t.Verb, t.Modes = SetTransaction, p.modes("", true)
	case p.accept("savepoint"):
		t.Verb, t.Savepoint = Savepoint, p.ident()
	case p.accept("release"):
		t.Verb, t.Savepoint = Release, p.savepointName()
	default:
		first := p.next()
		if t.Verb = Rollback; first.is("commit") || first.is("end") {
			t.Verb = Commit
		}
		if p.accept("work", "transaction"); first.is("rollback") && p.accept("to") {
			t.Verb, t.Savepoint = RollbackTo, p.savepointName()
		} else if !p.accept("and no chain") {
			t.Chain = p.accept("and chain")
		}
	}
	return t
}

func (p *parser) savepointName() Ident {
	if p.peek(1).isLabel() {
		p.accept("savepoint")
	}
	return p.ident()
}

// modes reads a list whose commas may be left out. Its variables begin with prefix.
func (p *parser) modes(prefix string, required bool) (modes []Mode) {
	for ; required || !p.atStatementEnd(); required = p.accept(",") {
		mode := p.mode()
		modes = append(modes, Mode{prefix + "transaction_" + mode.Variable, mode.Value})
	}
	return modes
}

func (p *parser) mode() Mode {
	switch {
	case p.accept("read only"):
		return Mode{"read_only", "on"}
	case p.accept("read write"):
		return Mode{"read_only", "off"}
	case p.accept("deferrable"):
		return Mode{"deferrable", "on"}
	case p.accept("not deferrable"):
		return Mode{"deferrable", "off"}
	}
	p.expect("isolation level")
	for _, level := range []string{"serializable", "repeatable read", "read committed", "read uncommitted"} {
		if p.accept(level) {
			return Mode{"isolation", level}
		}
	}
	p.unexpected()
	return Mode{}
}
