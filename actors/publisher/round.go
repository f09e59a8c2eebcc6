package publisher

import (
	"cmp"
	"slices"
	"time"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/sequence"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// maxRestartsPerRound ends a round whose Publish makes a tablet panic every time.
const maxRestartsPerRound = 16

type txn struct {
	Commit
	// sent are its steps as they came. Steps lacks those that are not to be published.
	sent []Step
	// edited is what the transaction does to the catalog, if anything.
	edited   *catalog.Edited
	counters []meta.Counter
}

// round is the transactions that will share a sync.
type round struct {
	id   tablet.ChangeID
	txns []*txn
	// shares are in the order of their first write.
	shares     []*share
	byTablet   map[catalog.TabletID]*share
	unanswered int
	restarts   int
	// sealed is set once the round is being synced.
	sealed bool
}

// share is one tablet's part in a round.
type share struct {
	tablet.Address
	writes  []tablet.Write
	attempt int
	// changes has an entry for each write, or none until the tablet has answered.
	changes              []meta.Change
	fileDelay, tailDelay time.Duration
}

func (p *publisher) startRound() {
	r := &round{id: tablet.ChangeID(p.self.Unique()), byTablet: map[catalog.TabletID]*share{}}
	for len(p.queue) > 0 && r.admits(p.queue[0]) {
		t := p.queue[0]
		p.queue = p.queue[1:]
		if err := p.check(t); err != nil {
			p.fail(t, err)
			continue
		}
		if t.Label != nil && t.Label.Precommit != nil {
			t.Steps = nil
		}
		r.add(t)
	}
	if len(r.txns) == 0 {
		return
	}
	p.round, r.unanswered = r, len(r.shares)
	for _, s := range r.shares {
		p.ask(s)
	}
}

func (p *publisher) check(t *txn) error {
	if !p.env.Rowsets.Writing(uint64(t.Txn)) {
		return errAbandoned
	}
	t.Steps = t.sent
	if err := cmp.Or(p.checkLabel(t), p.checkAdvance(t.Advance, t.Steps), p.checkMoves(t.Moves), p.checkBuild(t)); err != nil {
		return err
	}
	if err := t.check(p.catalog, func(table *catalog.Table, step Step) bool { return p.keeps(t, table, step) }); err != nil || t.edited == nil {
		return err
	}
	return p.checkStranded(t.edited.Catalog)
}

// checkMoves refuses values of an earlier leader's. This one's sequences went on from what was saved, and may have given them again.
func (p *publisher) checkMoves(moves []sequence.Move) error {
	if p.env.Seat != nil && slices.ContainsFunc(moves, func(m sequence.Move) bool { return m.Term != p.env.Seat.View().Term }) {
		return sequence.ErrLapsed
	}
	return nil
}

// admits gives DDL, and each step of a build, a round of its own. Every transaction is then checked against a committed
// catalog, and on a full disk a DROP is not refused for the writes beside it.
func (r *round) admits(t *txn) bool {
	return len(r.txns) == 0 || !r.editsCatalog() && r.txns[0].Build == nil && t.Build == nil && !r.hasLabel(t.Label) && !r.advances(t.Advance) &&
		!slices.ContainsFunc(t.Steps, func(s Step) bool { return s.Edit != nil })
}

func (r *round) editsCatalog() bool { return r.txns[0].edited != nil }

// check works out what the transaction does to a catalog and its sequences.
func (t *txn) check(c *catalog.Catalog, keeps func(*catalog.Table, Step) bool) (err error) {
	if t.edited, t.Steps, err = siftSteps(c, t.Steps, keeps); err != nil {
		return err
	} else if t.BoundIn != nil && t.hasLostName(c) {
		return sqlerr.New(sqlerr.SerializationFailure, "the table lost its name while the statement ran")
	} else if t.NeedsColumns && slices.ContainsFunc(t.Steps, func(step Step) bool { return isRedefined(c, step.Table) }) {
		return sqlerr.New(sqlerr.SerializationFailure, "the table was altered while the statement ran")
	} else if t.edited != nil {
		c = t.edited.Catalog
	}
	t.counters = nil
	for _, move := range t.Moves {
		if move.IsIn(c) {
			t.counters = append(t.counters, meta.Counter{ID: move.State, Progress: move.Progress})
		}
	}
	return nil
}

func isRedefined(c *catalog.Catalog, table *catalog.Table) bool {
	now := c.TableByID(table.ID)
	return now == nil || now.Version != table.Version
}

func (t *txn) hasLostName(c *catalog.Catalog) bool {
	if t.edited == nil {
		return slices.ContainsFunc(t.Steps, func(step Step) bool {
			return step.Table.Base == 0 && (c.Supersedes(step.Table) || c.HasRenamed(step.Table))
		})
	}
	return slices.ContainsFunc(t.edited.Diff.Added.Tables, func(altered *catalog.Table) bool {
		bound := t.BoundIn.TableByID(altered.ID)
		return bound != nil && c.HasRenamed(bound)
	})
}

func (r *round) add(t *txn) {
	r.txns = append(r.txns, t)
	for _, step := range t.Steps {
		if step.Edit != nil {
			continue
		}
		s := r.byTablet[step.Tablet]
		if s == nil {
			s = &share{Address: step.Address}
			r.shares, r.byTablet[step.Tablet] = append(r.shares, s), s
		}
		s.writes = append(s.writes, step.Write)
	}
}

// void forgets the tablet's answer, and any that is on its way.
func (r *round) void(s *share) {
	if s.changes != nil {
		r.unanswered++
	}
	s.changes = nil
	s.attempt++
}

func (p *publisher) ask(s *share) {
	p.round.void(s)
	s.Table = p.definitionAfter(s)
	p.self.Pass(p.env.Tablets, tablet.Publish{Address: s.Address, Epoch: p.epoch(), Round: p.round.id, Attempt: s.attempt, After: p.last, Writes: s.writes})
}

// openShare returns a tablet's part in the round that is collecting answers, or nil.
func (p *publisher) openShare(id catalog.TabletID) *share {
	if p.round == nil || p.round.sealed {
		return nil
	}
	return p.round.byTablet[id]
}

func (p *publisher) withdraw(id catalog.TabletID) {
	if s := p.openShare(id); s != nil {
		p.round.void(s)
	}
}

func (p *publisher) askAgain(id catalog.TabletID) {
	if s := p.openShare(id); s != nil {
		p.ask(s)
	}
}

func (p *publisher) askUnanswered(after host.Restarted) {
	r := p.round
	if r == nil {
		return
	}
	r.restarts += after.Panics()
	for _, s := range slices.Clone(r.shares) {
		switch {
		case s.changes != nil || len(s.writes) == 0:
		case r.restarts > maxRestartsPerRound:
			p.drop(s.writes[0].Txn, sqlerr.New(sqlerr.InternalError, "tablet %d keeps failing; the server's log has the cause", s.Tablet))
		default:
			p.ask(s)
		}
	}
}

func (p *publisher) collect(m tablet.Proposal) {
	if p.round == nil || p.round.id != m.Round {
		// A predecessor asked, and so never had this answer. The tablet waits to hear that.
		p.self.Send(p.env.Tablets, tablet.Outcome{Address: m.Address, Change: m.Round})
		return
	}
	s := p.openShare(m.Tablet)
	switch {
	case s == nil || s.attempt != m.Attempt:
	case m.Err != nil && m.Refused != s.writes[0].Txn && dependsOnRows(m.Err):
		// The row that is in its way may be of an earlier write in the round, which may yet fail.
		p.queue = slices.Insert(p.queue, 0, p.leave(m.Refused))
	case m.Err != nil:
		p.drop(m.Refused, m.Err)
	default:
		s.changes, s.fileDelay, s.tailDelay = m.Changes, m.FileDelay, m.TailDelay
		p.round.unanswered--
	}
}

func dependsOnRows(err error) bool {
	return sqlerr.Is(err, sqlerr.UniqueViolation) || sqlerr.Is(err, sqlerr.NotNullViolation)
}

func (p *publisher) drop(id meta.TxnID, err error) { p.fail(p.leave(id), err) }

// leave takes a transaction out of the round. Its tablets work the round out again without it.
func (p *publisher) leave(id meta.TxnID) *txn {
	r := p.round
	at := slices.IndexFunc(r.txns, func(t *txn) bool { return t.Txn == id })
	left := r.txns[at]
	r.txns = slices.Delete(r.txns, at, at+1)
	r.shares = slices.DeleteFunc(r.shares, func(s *share) bool {
		// The tablet may still be reading the old list.
		kept := slices.DeleteFunc(slices.Clone(s.writes), func(w tablet.Write) bool { return w.Txn == id })
		if len(kept) == len(s.writes) {
			return false
		}
		if s.writes = kept; len(kept) > 0 {
			p.ask(s)
			return false
		}
		r.void(s)
		r.unanswered--
		delete(r.byTablet, s.Tablet)
		p.self.Send(p.env.Tablets, tablet.Outcome{Address: s.Address, Change: r.id})
		return true
	})
	if len(r.txns) == 0 {
		p.round = nil
	}
	return left
}

// dropAbandoned runs just before a round is synced. The janitor may have taken the files of a writer that has ended.
func (p *publisher) dropAbandoned() {
	if p.round == nil || p.round.unanswered > 0 {
		return
	}
	for _, t := range slices.Clone(p.round.txns) {
		if !p.env.Rowsets.Writing(uint64(t.Txn)) {
			p.drop(t.Txn, errAbandoned)
		}
	}
}

var errAbandoned = sqlerr.New(sqlerr.QueryCanceled, "the write was given up before it committed")

func (p *publisher) fail(t *txn, err error) {
	p.self.Send(t.ReplyTo, Outcome{Txn: t.Txn, Sending: t.Sending, Err: err})
}
