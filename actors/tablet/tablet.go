// Package tablet has the actor that alone owns one tablet's rowsets, marks,
// claims and leases, and the directory that starts and stops those actors.
//
// It is a part of the engine and may change.
package tablet

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Env is what a node's tablets share.
type Env struct {
	Publisher *actor.PID
	Compactor *actor.PID
	Rowsets   *rowset.Store
	Pipelines *exec.Registry
	// Seat is nil on one node. Only visitors use Meta, and Current, which returns what the newest snapshot has.
	Seat    *cluster.Seat
	Meta    *meta.Store
	Current func() (*catalog.Catalog, meta.CommitNumber)

	// Tails holds the memory of every tablet's tails. Past AllTailsBytes, they are flushed early.
	Tails         *memory.Account
	AllTailsBytes int64
	// TailBytes and TailWrites are the limits of one tail.
	TailBytes  int64
	TailWrites int
	// IdleAfter is how long a tablet may go without a message before its actor stops.
	IdleAfter time.Duration
	// PollEvery is how often a tablet that keeps something for a snapshot asks whether that is still held.
	PollEvery time.Duration
	LeaseTerm time.Duration
	// SlowWritesAbove is how many sorted runs may wait for compaction before writers are slowed.
	SlowWritesAbove int

	// holders counts the tablets that have some of Tails.
	holders atomic.Int64
}

// recallAgainAfter is how long a tablet whose state could not be read answers with that error.
const recallAgainAfter = time.Second

type tablet struct {
	Address
	self *host.Self
	env  *Env
	// epoch is that of its group in a cluster, or else 0.
	epoch uint64
	// visit is set if another node owns the tablet.
	visit *visit

	// history is nil until the state is recalled, which the first request brings about.
	history *rowset.History
	recall  *recall
	// guessed says that the history goes by a request's table, as the catalog has none with the tablet.
	guessed bool
	// deferred are the requests that wait for the state, or for the outcome of a change.
	deferred []host.Message

	change *change
	// loads go by writer.
	loads    map[uint64]*load
	overlays map[meta.TxnID]*rowset.Overlay
	flusher  flusher
	memory   memoryUse
	drafts   []draft
	// claims and leases are in the order asked for, granted or not.
	claims []*claim
	leases []*lease
	waits  waitWatch
	// readers counts the jobs that will lead to the answer to a read.
	readers int
	// unreported says that the compactor has not heard of the last change, and reportTimed that a timer will tell it.
	unreported, reportTimed bool
}

// recall is an attempt to get the tablet's state.
type recall struct {
	token uint64
	// answered is set once the State is in, and err if it could not be used.
	answered bool
	err      error
}

type restored struct {
	recall  *recall
	history *rowset.History
	held    meta.Held
	err     error
}

type recallExpired struct{ recall *recall }

func produce(env *Env, address Address, epoch uint64) host.Producer {
	return func(self *host.Self) host.Actor {
		t := &tablet{Address: address, self: self, env: env, epoch: epoch, loads: map[uint64]*load{}, overlays: map[meta.TxnID]*rowset.Overlay{}}
		if epoch == visiting {
			t.visit = new(visit)
		}
		return t
	}
}

func (t *tablet) Receive(message host.Message) {
	switch m := message.(type) {
	case Get, Fragment, Inspect, Measure, Lookup, Try, Verify, Claim, Flushed, Commit, Publish, Outcome, Survey, AskLease:
		// Rows may come back from the recycle bin as another table, which has a higher version.
		if table := m.(addressed).address().Table; table.Root() != t.Table.Root() && table.Version > t.Table.Version {
			t.Table = table
		}
		t.handle(message)
	case Release:
		t.release(m)
	case Renew:
		t.renew(m.Lease)
	case Merged:
		t.merged(m)
	case Surrender:
		t.surrender(m.Lease)
	case Snapshots:
		if t.history != nil {
			t.trim(m.Held)
		}
	case State:
		t.restore(m)
	case idleCheck:
		if t.idle() {
			t.reportChanges()
			t.self.Send(t.self.Parent(), m)
		}
	case host.Restarted:
		t.dropStrandedClaims()
		t.distrust()
	case host.Ending:
		t.end(m.Lost != nil)
	default:
		t.ownEvent(m)
	}
}

func (t *tablet) end(panicked bool) {
	if t.visit == nil && (panicked || t.unreported || t.change != nil || t.recall != nil) {
		t.self.Send(t.env.Compactor, Unreported{t.Address})
	}
	t.abandonDrafts()
	t.forgetState()
}

// ownEvent takes the end of one of the tablet's jobs or timers.
func (t *tablet) ownEvent(event host.Message) {
	switch m := event.(type) {
	case restored:
		t.restored(m)
	case visited:
		t.visited(m)
	case recallExpired:
		if m.recall == t.recall {
			t.recall = nil
		}
	case answer:
		t.readers--
		t.self.Send(m.to, m.message)
	case overlaid:
		t.overlaid(m)
	case waitsDue:
		t.reportWaits()
	case caughtUp:
		t.caughtUp(m)
	case workedOut:
		t.workedOut(m)
	case carried:
		t.offer(m.change)
	case flushWritten:
		t.flushWritten(m)
	case flushSynced:
		t.flushSynced(m)
	case pollDue:
		t.poll()
	case reportDue:
		t.reportTimed = false
		t.reportChanges()
	}
}

// handle takes a message that needs the tablet's state.
func (t *tablet) handle(message host.Message) {
	if t.guessed && t.history != nil {
		t.guessAgain(message)
	}
	if t.visit != nil && t.history != nil && t.isBehind(message.(Fragment).Snapshot) {
		t.startRecall()
	}
	if t.history == nil {
		t.awaitState(message)
		return
	}
	switch m := message.(type) {
	case Get:
		t.get(m)
	case Fragment:
		t.feed(m)
	case Inspect:
		t.inspect(m)
	case Measure:
		t.measure(m)
	case Lookup:
		t.lookUp(m)
	case Try:
		t.try(m)
	case Verify:
		t.verify(m)
	case Claim:
		t.claim(m)
	case Flushed:
		t.flushed(m)
	case Commit:
		t.commit(m)
	case Publish:
		t.publish(m)
	case Outcome:
		t.settle(m)
	case Survey:
		t.survey(m)
	case AskLease:
		t.askLease(m.Order)
	}
}

// guessAgain recalls the state for a request that has another version of the table, and so may need columns that the history has not read.
func (t *tablet) guessAgain(message host.Message) {
	switch message.(type) {
	case Get, Fragment, Measure, Lookup, Try, Flushed, Commit, Publish, AskLease:
		table, known := message.(addressed).address().Table, t.history.Table()
		if !t.history.IsEmpty() && (table.Version != known.Version || !table.HasLayoutOf(known)) {
			t.Table = table
			t.startRecall()
		}
	}
}

func (t *tablet) awaitState(message host.Message) {
	_, isOutcome := message.(Outcome)
	_, isPublish := message.(Publish)
	if t.recall == nil && !isOutcome {
		t.startRecall()
	}
	switch {
	case t.recall == nil: // The outcome will be part of any state recalled later.
	case t.recall.err != nil:
		t.refuse(message, t.recall.err)
	case isPublish && !t.recall.answered: // The publisher sends it again after the State.
	default:
		t.deferred = append(t.deferred, message)
	}
}

func (t *tablet) refuse(message host.Message, err error) {
	switch m := message.(type) {
	case Get:
		t.self.Send(m.ReplyTo, Got{Tablet: t.Tablet, ID: m.ID, Err: err})
	case Fragment:
		t.self.Send(m.ReplyTo, Served{Pipeline: m.Pipeline, Slot: m.Slot, Err: err})
	case Inspect:
		t.self.Send(m.ReplyTo, Served{Pipeline: m.Pipeline, Slot: m.Slot, Err: err})
	case Measure:
		t.self.Send(m.ReplyTo, Measured{Tablet: t.Tablet, ID: m.ID, Err: err})
	case Lookup:
		t.self.Send(m.ReplyTo, Found{Tablet: t.Tablet, ID: m.ID, Err: err})
	case Try:
		t.self.Send(m.ReplyTo, Checked{t.Tablet, m.ID, err})
	case Verify:
		t.self.Send(m.ReplyTo, Checked{t.Tablet, m.ID, err})
	case Claim:
		t.self.Send(m.ReplyTo, Claimed{Tablet: t.Tablet, ID: m.ID, Err: err})
	case Commit:
		t.self.Send(m.ReplyTo, CaughtUp{t.Tablet, err})
	case Survey:
		t.self.Send(t.env.Compactor, Report{Address: t.Address, ID: m.ID, Err: err})
	case AskLease:
		t.self.Send(t.env.Compactor, Leased{Tablet: t.Tablet, Lease: LeaseID(m.Order.Writer), Err: err})
	case Publish:
		t.self.Send(t.env.Publisher, Proposal{Address: t.Address, Epoch: t.epoch, Round: m.Round, Attempt: m.Attempt, Err: err, Refused: m.Writes[0].Txn})
	}
}

// startRecall drops the state in hand and asks for the stored one.
func (t *tablet) startRecall() {
	t.forgetState()
	dropDeferred(t, func(Publish) bool { return true })
	t.recall = &recall{token: t.self.Unique()}
	if t.visit != nil {
		t.readStored()
	} else {
		t.self.Send(t.env.Publisher, Recall{t.Address, t.epoch, t.recall.token})
	}
}

// forgetState drops all that was built on the history. Granted claims stay good, as no write can pass them meanwhile.
func (t *tablet) forgetState() {
	if t.change != nil {
		t.endFlushWriter(t.change)
	}
	t.history, t.change = nil, nil
	t.abandonFlush()
	t.forgetLoads()
	t.forgetLeases()
	t.deferWaitingClaims()
	t.chargeMemory()
}

// dropDeferred forgets the waiting requests of one type that match.
func dropDeferred[M host.Message](t *tablet, matches func(M) bool) {
	t.deferred = slices.DeleteFunc(t.deferred, func(message host.Message) bool {
		m, isOfType := message.(M)
		return isOfType && matches(m)
	})
}

func (t *tablet) restore(m State) {
	r := t.recall
	if r == nil || r.token != m.Token {
		return
	}
	r.answered = true
	if m.Err != nil {
		t.restored(restored{recall: r, err: m.Err})
		return
	}
	if t.guessed = m.Defined == nil; !t.guessed {
		t.Table = m.Defined
	}
	store, address := t.env.Rowsets, t.Address
	t.self.Compute(func() host.Message {
		history, err := store.Restore(address.Tablet, address.Table, m.Stored)
		return restored{r, history, m.Held, err}
	})
}

func (t *tablet) restored(m restored) {
	if m.recall != t.recall {
		return
	}
	if m.err != nil {
		t.recall.err = m.err
		t.self.After(recallAgainAfter, recallExpired{t.recall})
	} else {
		t.history, t.recall = m.history, nil
		t.trim(m.held)
		// A predecessor may have died with a change unreported.
		if t.visit == nil {
			t.reportSoon()
		}
	}
	t.resume()
}

// resume takes up what was waiting. Claims and swaps go before the next round, so that a stream of writes starves neither.
func (t *tablet) resume() {
	if t.history != nil {
		t.grantClaims()
		t.grantLeases()
		t.startSwap()
		t.resumeLoads()
	}
	waiting := t.deferred
	t.deferred = nil
	for _, message := range waiting {
		t.handle(message)
	}
}

// distrust follows a restart elsewhere, which may have lost an answer or an outcome.
func (t *tablet) distrust() {
	if t.visit == nil && (t.change != nil || t.recall != nil) {
		t.startRecall()
	}
}

func (t *tablet) idle() bool {
	t.dropEndedLoads()
	t.dropEndedOverlays()
	t.dropLapsedLeases()
	t.dropStrandedClaims()
	return !t.waits.told && t.recall == nil && t.change == nil && t.flusher.flush == nil && (t.history == nil || !t.history.KeepsMoves()) &&
		len(t.loads)+len(t.claims)+len(t.leases)+t.readers == 0
}
