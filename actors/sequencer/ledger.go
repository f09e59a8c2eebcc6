package sequencer

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/sequence"
)

// ledger is the sequences of one term, on its leader.
type ledger struct {
	term  uint64
	store *sequence.Store
	// answers are those that may have been lost, by the asker's address. An ask that comes again moves nothing.
	answers map[string][]answer
}

// carryOut passes over an ask of another term, whose sender is about to hear of this one.
func (e *Env) carryOut(m ask) (_ answer, leads bool) {
	if view := e.Seat.View(); !view.Leads() || view.Term != m.Term {
		return answer{}, false
	}
	if e.ledger == nil || e.ledger.term != m.Term {
		// The roster that names this leader follows every record of an earlier one that will ever apply.
		e.ledger = &ledger{term: m.Term, store: sequence.NewStore(e.Meta.Counters()), answers: map[string][]answer{}}
	}
	return e.ledger.answer(m), true
}

func (l *ledger) answer(m ask) answer {
	asker := m.ReplyTo.Address
	given := slices.DeleteFunc(l.answers[asker], func(a answer) bool { return a.ID < m.Oldest })
	at := slices.IndexFunc(given, func(a answer) bool { return a.ID == m.ID })
	if at < 0 {
		// The asker meets any error itself, as it works the values out.
		before, _ := l.store.Do(sequence.Op{Sequence: m.Op.Sequence}, nil)
		l.store.Do(m.Op, nil)
		before.Term = l.term
		at, given = len(given), append(given, answer{ID: m.ID, Before: before})
	}
	l.answers[asker] = given
	return given[at]
}
