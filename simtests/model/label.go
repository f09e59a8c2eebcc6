package model

// The errors of labels.
const (
	LabelTaken      Result = "error 42710"
	NoLabel         Result = "error 42704"
	NotPrecommitted Result = "error 55000"
	HasPrecommit    Result = "error 55006"
)

// label is held by a load that has committed, or that waits to.
type label struct {
	load  *Labelled
	waits bool
	// column is the added one that the load named.
	column column
}

// Labelled is a load with a label, which is used on no other table. Its Load is a Load or a Partial.
type Labelled struct {
	Label     string
	Load      Op
	Precommit bool
}

func (op *Labelled) apply(t *table) Result {
	if t.labels[op.Label].load != nil {
		return LabelTaken
	}
	if t.labels = with(t.labels, op.Label, label{op, op.Precommit, t.running.column}); op.Precommit {
		_, result := t.run(op.Load, t.running)
		return result
	}
	return op.Load.apply(t)
}

// Settle is COMMIT PREPARED or ROLLBACK PREPARED.
type Settle struct {
	Label string
	Abort bool
}

func (op Settle) apply(t *table) Result {
	switch held := t.labels[op.Label]; {
	case held.load == nil:
		return NoLabel
	case !held.waits:
		return NotPrecommitted
	case op.Abort:
		t.labels = with(t.labels, op.Label, label{})
	default:
		t.labels = with(t.labels, op.Label, label{load: held.load})
		t.running.column = held.column
		held.load.Load.apply(t)
	}
	return done
}

// Stranding is DDL after which a precommitted load could not commit.
type Stranding struct{ DDL Op }

func (op Stranding) apply(t *table) Result {
	for _, held := range t.labels {
		if held.waits {
			return HasPrecommit
		}
	}
	return op.DDL.apply(t)
}
