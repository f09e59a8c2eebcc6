// Package loader has the actor that turns a stream of rows into
// the steps of a transaction: it parses, routes, sorts and writes them.
//
// It is a part of the engine and may change.
package loader

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/change"
	"github.com/troupe-db/troupe/internal/sql/sequence"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Env is what a node's loaders share.
type Env struct {
	Tablets *actor.PID
	Rowsets *rowset.Store
	Memory  *memory.Budget
	// Seat is nil on one node.
	Seat *cluster.Seat
	// SmallWriteBytes is the most that travels in the commit record, with no file.
	SmallWriteBytes int64
	// SegmentRows is the most rows in one file.
	SegmentRows int

	largeLoads atomic.Int64
}

// LargeLoads counts those that share the memory for buffers.
func (e *Env) LargeLoads() int64 { return e.largeLoads.Load() }

// Order says what a loader is to do. It reports to its parent.
type Order struct {
	Txn meta.TxnID
	// Writer names the load and its files.
	Writer uint64
	Table  *catalog.Table
	bind.Load
	// Sequences gives the values to generate.
	Sequences *sequence.Client
	// Follows says that the transaction has written to the table before. Tablets then look no keys up ahead of the commit.
	Follows bool
	// IsFrugal says that the transaction keeps many rows in memory already. All but the very smallest load then writes files.
	IsFrugal bool
	// Copy says how to read Text. Without it, the input is Rows.
	Copy *bind.CopyFrom
	// Precommitted, unless nil, are an earlier load's writes, which the tablets are to catch up with. There is then no input.
	Precommitted []meta.PendingWrite
	// Through is the newest plane that it writes.
	Through catalog.Plane
	// Converts, unless nil, makes the input Stored.
	Converts *Conversion
}

// Rows is input in the table's visible columns or in all of them, with no Sel and no Dict.
type Rows struct{ Batch *vector.Batch }

// Text is the next piece of a COPY's input, cut anywhere.
type Text struct{ Data []byte }

// Block is input that is already cut into rows. A load has either these or Text.
type Block struct{ format.Block }

// End says that there is no more input.
type End struct {
	// Deletes are rows to mark in the same steps.
	Deletes rowset.Deletions
}

// Shed has a load that may be idle write out what it holds beyond its present share.
type Shed struct{}

// Credit answers each input, once there is room for another.
type Credit struct {
	Writer uint64
	// Tally is that of the input so far.
	Tally change.Tally
}

// Loaded is a loader's last word. Its Steps ascend by tablet; after an error there are none.
type Loaded struct {
	Writer uint64
	Steps  []publisher.Step
	// Tally counts the input's rows, before any were combined.
	Tally change.Tally
	// InlineBytes is the size in memory of the rows that are in no file.
	InlineBytes int64
	Err         error
}

// maxRestarts ends a load whose Commit makes a tablet panic every time.
const maxRestarts = 16

type loader struct {
	Order
	// modes has one for each index that it writes.
	modes []rowset.Mode

	input
	buffers
	// posts are in the order of their appointments.
	posts []*post
	// inlinedBytes is what a large load leaves to its commit record.
	inlinedBytes int64
	tally        change.Tally
	deletes      rowset.Deletions
	// owed counts the inputs that have had no Credit yet.
	owed int

	// steps are set once the files are durable, and awaited are the tablets that have not caught up with them.
	steps    []publisher.Step
	awaited  map[catalog.TabletID]bool
	restarts int
	// finished is set with the last word, and handedOver if that had the steps.
	finished, handedOver bool
}

// Produce returns the producer of one load's actor. Stopping that actor abandons the load.
func Produce(env *Env, order Order) host.Producer {
	return func(self *host.Self) host.Actor {
		l := &loader{Order: order, buffers: buffers{
			self: self, env: env, account: env.Memory.NewAccount(), next: blob.ID{Writer: order.Writer}, hasCrumbs: order.Table.Partitioning != nil, isFrugal: order.IsFrugal,
		}}
		if l.routes = order.Table; env.Seat != nil {
			l.consigns = l.consign
		}
		if order.Copy != nil {
			l.splitter = format.NewSplitter(order.Copy.Options)
		}
		return l
	}
}

func (l *loader) Receive(message host.Message) {
	if _, ending := message.(host.Ending); ending {
		l.cleanUp()
		return
	}
	if l.finished {
		return
	}
	if err := l.handle(message); err != nil {
		l.finish(Loaded{Err: err})
		return
	}
	l.proceed()
}

func (l *loader) handle(message host.Message) error {
	switch m := message.(type) {
	case host.Started:
		if m.Again {
			return sqlerr.New(sqlerr.InternalError, "the load failed; the server's log has the cause")
		}
		return l.start()
	case Stored:
		l.owed++
		l.addPiece(&piece{batch: m.Batch, stored: m.Tablet, heldBytes: m.Batch.SizeBytes()})
	case Rows:
		l.addRows(m.Batch)
	case Text:
		l.addText(m.Data)
	case Block:
		l.owed++
		l.addBlock(m.Block, nil)
	case End:
		l.deletes = m.Deletes
		l.endInput()
	case Shed: // proceed does that.
	case Partitions:
		l.routes, l.lacks = m.Table, false
	case *piece:
		l.prepared(m)
	case written:
		return l.written(m)
	case synced:
		if err := l.synced(m); err != nil {
			return err
		}
		l.announce(m.file)
	case packed:
		return l.packed(m)
	case receipt:
		return l.receipt(m)
	case tablet.CaughtUp:
		delete(l.awaited, m.Tablet)
		return m.Err
	case host.Restarted:
		return cmp.Or(l.inquire(), l.commitAgain(m))
	}
	return nil
}

func (l *loader) start() (err error) {
	if l.Converts != nil && l.Converts.Oldest {
		l.becomeLarge() // A tail holds only the newest versions.
	}
	l.modes, err = l.mirrorModes()
	return err
}

func (l *loader) proceed() {
	if err := l.bufferPrepared(); err != nil {
		l.finish(Loaded{Err: err})
		return
	}
	l.startPieces()
	if !l.ended || len(l.pieces) > 0 {
		l.shed()
		l.dismissPreparers()
		l.dispatch()
		for ; l.owed > len(l.pieces) && l.hasRoom(); l.owed-- {
			l.self.Send(l.self.Parent(), Credit{l.Writer, l.tally})
		}
		return
	}
	if l.tally.Count > 0 {
		if err := l.tally.Check(l.Copy.MaxFilterRatio); err != nil {
			l.finish(Loaded{Err: err})
			return
		}
	}
	if l.large {
		l.flushAll(l.staysInline)
		if l.dispatch(); l.flushing > 0 || slices.ContainsFunc(l.posts, (*post).isHeld) {
			return
		}
	}
	if l.awaited == nil {
		if err := l.startCommit(); err != nil {
			l.finish(Loaded{Err: err})
			return
		}
	}
	if len(l.awaited) == 0 {
		l.handedOver = true
		l.finish(Loaded{Steps: l.steps, InlineBytes: l.bufferedBytes})
	}
}

// startCommit has merge-on-write tablets catch up now, so that this load does not hold up a round.
func (l *loader) startCommit() (err error) {
	if l.steps, err = l.buildSteps(); err != nil {
		return err
	}
	l.awaited = map[catalog.TabletID]bool{}
	for _, step := range l.steps {
		if l.searchesAhead(step.Mode) && !meta.IsSmall(step.Segments) {
			l.awaited[step.Tablet] = true
		}
	}
	l.sendCommits()
	return nil
}

func (l *loader) sendCommits() {
	for _, step := range l.steps {
		if l.awaited[step.Tablet] {
			l.self.Send(l.env.Tablets, tablet.Commit{Address: step.Address, Write: step.Write.Write, ReplyTo: l.self.PID()})
		}
	}
}

func (l *loader) commitAgain(after host.Restarted) error {
	if len(l.awaited) == 0 {
		return nil
	}
	if l.restarts += after.Panics(); l.restarts > maxRestarts {
		return sqlerr.New(sqlerr.InternalError, "a tablet of %q keeps failing; the server's log has the cause", l.Table.Name)
	}
	l.sendCommits()
	return nil
}

func (l *loader) finish(last Loaded) {
	l.finished, last.Writer, last.Tally = true, l.Writer, l.tally
	l.self.Send(l.self.Parent(), last)
	l.self.Stop(l.self.PID())
}

func (l *loader) cleanUp() {
	l.close(func(*file) bool { return l.handedOver })
	for _, p := range l.posts {
		l.vacate(p)
	}
}
