package model

// A table's home is a schema or a database that holds nothing else. Errors about it count as those about a table.
type (
	// CreateHome has IF NOT EXISTS, and DropHome IF EXISTS.
	CreateHome struct{}
	DropHome   struct{ Force bool }
)

func (CreateHome) apply(t *table) Result {
	t.homeless = false
	return done
}

func (op DropHome) apply(t *table) Result {
	if !t.homeless && !op.Force {
		t.namesakes = t.shelve(t.namesakes, Home)
	}
	*t = table{namesakes: t.namesakes, definition: definition{homeless: true}}
	return done
}

// Swap is REPLACE WITH TABLE, outside a transaction and between tables that are never recovered.
type Swap struct {
	// With is the other table's place. Drops leaves its name free.
	With  int
	Drops bool
}

func (Swap) apply(*table) Result { panic("a swap needs both tables") }

func (s state) swap(call *Call, op Swap) (state, Result) {
	old, next := s.tables[call.Table], s.tables[op.With]
	if !old.exists || !next.exists {
		return s, NoTable
	}
	if op.Drops {
		old = &table{}
	}
	return s.publish(call, next).publish(&Call{Table: op.With, Op: op}, old), done
}
