package tablet

import (
	"maps"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// load is a pending rowset of a merge-on-write tablet. Its keys are looked up
// at flush and at commit, so that little is left for the round that publishes
// it. Forgetting a load therefore costs time and nothing else.
type load struct {
	txn     meta.TxnID
	files   []meta.Segment
	pending rowset.Pending
	// behind says that something came since the last search began.
	behind    bool
	searching bool
	// loader is set by the Commit, and with it files are complete.
	loader *actor.PID
}

type caughtUp struct {
	load     *load
	search   *rowset.CatchUp
	complete bool
	err      error
}

func (t *tablet) load(txn meta.TxnID) *load {
	if t.loads[txn] == nil {
		t.loads[txn] = &load{txn: txn}
	}
	return t.loads[txn]
}

func (t *tablet) sortedLoads() []meta.TxnID {
	if len(t.loads) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(t.loads))
}

func (t *tablet) flushed(m Flushed) {
	l := t.load(m.Txn)
	l.files, l.behind = append(l.files, m.File), true
	t.catchUp(l)
}

func (t *tablet) commit(m Commit) {
	l := t.load(m.Txn)
	l.files, l.loader, l.behind = m.Files, m.ReplyTo, true
	t.catchUp(l)
}

func (t *tablet) abort(txn meta.TxnID) {
	delete(t.loads, txn)
	t.deferred = slices.DeleteFunc(t.deferred, func(message host.Message) bool {
		flushed, _ := message.(Flushed)
		commit, _ := message.(Commit)
		return flushed.Txn == txn || commit.Txn == txn
	})
}

func (t *tablet) catchUp(l *load) {
	if !l.behind || l.searching || t.history == nil {
		return
	}
	l.behind, l.searching = false, true
	complete := l.loader != nil
	search := t.history.CatchUp(l.pending, l.files, complete)
	t.self.Compute(func() host.Message {
		if search.Done() {
			return caughtUp{l, search, complete, nil}
		}
		if err := search.Step(); err != nil {
			return caughtUp{l, search, complete, err}
		}
		return nil
	})
}

func (t *tablet) caughtUp(m caughtUp) {
	l := m.load
	if t.loads[l.txn] != l {
		return
	}
	l.searching = false
	// A search that failed at flush is made again at commit, when there is someone to tell.
	if m.err == nil {
		l.pending = m.search.Pending()
	}
	if m.complete {
		t.self.Send(l.loader, CaughtUp{t.Tablet, m.err})
	}
	t.catchUp(l)
}
