package tablet

import (
	"slices"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// change is the one round or swap that a tablet has outstanding.
type change struct {
	id ChangeID
	// after is a commit number that the change is sure to come after.
	after meta.CommitNumber

	// A swap has none of these.
	round   *rowset.Round
	attempt int
	writes  []Write
}

type workedOut struct {
	change  *change
	refused meta.TxnID
	err     error
}

func (t *tablet) publish(m Publish) {
	switch {
	case t.change != nil && t.change.round == nil:
		t.dropDeferredPublishes()
		t.deferred = append(t.deferred, m)
		return
	case t.change != nil && t.change.id != m.Round:
		// The publisher of the outstanding round is dead, and may have committed it.
		t.startRecall()
		return
	}
	c := &change{id: m.Round, after: m.After, round: t.history.NewRound(), attempt: m.Attempt, writes: m.Writes}
	t.change = c
	searches := make([]*rowset.Search, len(m.Writes))
	for i, write := range m.Writes {
		var err error
		if searches[i], err = t.addToRound(c.round, write); err != nil {
			t.workedOut(workedOut{c, write.Txn, err})
			return
		}
	}
	if !slices.ContainsFunc(searches, func(s *rowset.Search) bool { return !s.Done() }) {
		t.workedOut(workedOut{change: c})
		return
	}
	next := 0
	t.self.Compute(func() host.Message {
		for next < len(searches) && searches[next].Done() {
			next++
		}
		if next == len(searches) {
			return workedOut{change: c}
		}
		if err := searches[next].Step(); err != nil {
			return workedOut{c, m.Writes[next].Txn, err}
		}
		return nil
	})
}

func (t *tablet) addToRound(round *rowset.Round, write Write) (*rowset.Search, error) {
	if rowset.IsSmall(write.Segments) {
		if err := t.checkTailRoom(); err != nil {
			return nil, err
		}
	}
	var pending rowset.Pending
	if l := t.loads[write.Txn]; l != nil {
		pending = l.pending
	}
	return round.Add(write.Segments, pending)
}

func (t *tablet) workedOut(m workedOut) {
	if m.change != t.change {
		return
	}
	proposal := Proposal{Address: t.Address, Round: m.change.id, Attempt: m.change.attempt, Err: m.err, Refused: m.refused}
	if m.err == nil {
		proposal.Changes = m.change.round.Changes()
	}
	t.self.Send(t.env.Publisher, proposal)
}

func (t *tablet) settle(m Outcome) {
	if t.change == nil || t.change.id != m.Change {
		t.settleUnexpected(m)
		return
	}
	settled := t.change
	t.change = nil
	for _, committed := range m.Committed {
		if err := t.history.Apply(committed.Change, committed.Number); err != nil {
			t.startRecall() // That will fail likewise, and tell those who ask.
			return
		}
		t.history.Trim(m.Horizon, committed.Marks)
	}
	t.chargeTails()
	if len(m.Committed) > 0 {
		for _, write := range settled.writes {
			delete(t.loads, write.Txn)
		}
	}
	if settled.round != nil {
		t.flushIfDue()
	}
	t.resume()
}

// settleUnexpected takes the outcome of a round that is queued here, or of a predecessor's change.
func (t *tablet) settleUnexpected(m Outcome) {
	t.deferred = slices.DeleteFunc(t.deferred, func(message host.Message) bool {
		publish, isPublish := message.(Publish)
		return isPublish && publish.Round == m.Change
	})
	if len(m.Committed) > 0 && m.Committed[0].Base >= t.history.Revision() {
		t.startRecall()
	}
}
