package tablet

import (
	"maps"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/rowset"
)

// load is a pending rowset of a merge-on-write tablet. Its keys are looked up
// at flush and at commit, so that little is left for the round that publishes
// it. Forgetting a load therefore costs time and nothing else.
type load struct {
	write   rowset.Write
	pending rowset.Pending
	// behind says that something came since the last search began.
	behind    bool
	searching bool
	// loader is set by the Commit, and with it the write is complete.
	loader *actor.PID
}

type caughtUp struct {
	load             *load
	search           *rowset.Search
	complete, synced bool
	err              error
}

func (t *tablet) load(writer uint64) *load {
	if t.loads[writer] == nil {
		t.dropEndedLoads()
		t.loads[writer] = &load{}
	}
	return t.loads[writer]
}

// sortedLoads runs after every round, when there mostly are none.
func (t *tablet) sortedLoads() []uint64 {
	if len(t.loads) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(t.loads))
}

func (t *tablet) flushed(m Flushed) {
	l := t.load(m.Writer)
	if l.loader != nil {
		return // It came by way of an earlier owner, and the Commit that overtook it has its file.
	}
	l.write, l.behind = rowset.Write{Txn: m.Txn, Writer: m.Writer, Mode: m.Mode, Segments: append(l.write.Segments, m.File)}, true
	t.catchUp(l)
}

func (t *tablet) commit(m Commit) {
	l := t.load(m.Writer)
	l.write, l.loader, l.behind = m.Write, m.ReplyTo, true
	t.catchUp(l)
}

// dropEndedLoads needs no word from a transaction that fails, which its death could lose.
func (t *tablet) dropEndedLoads() {
	maps.DeleteFunc(t.loads, func(writer uint64, _ *load) bool { return !t.env.Rowsets.Writing(writer) })
}

// forgetLoads makes those whose loaders wait start again on the next state. A transaction relies on that search to find a duplicate key.
func (t *tablet) forgetLoads() {
	for _, writer := range t.sortedLoads() {
		if l := t.loads[writer]; l.loader != nil && (l.searching || l.behind) {
			t.deferred = append(t.deferred, Commit{t.Address, l.write, l.loader})
		}
	}
	clear(t.loads)
}

func (t *tablet) resumeLoads() {
	for _, writer := range t.sortedLoads() {
		t.catchUp(t.loads[writer])
	}
}

func (t *tablet) catchUp(l *load) {
	if !l.behind || l.searching || t.filesMayBeGone() {
		return
	}
	// A search that can fail its load must not miss a round that clients may have heard of already.
	complete := l.loader != nil
	if complete && (l.write.MustBeNew || l.write.Given != nil) && t.change != nil && t.change.proposed {
		return
	}
	l.behind, l.searching = false, true
	search, err := t.history.CatchUp(l.write, l.pending, complete)
	if err != nil {
		t.searchEnded(l, complete, err)
		return
	}
	t.begin(search)
	t.self.Compute(func() host.Message {
		if done, err := search.Step(); done || err != nil {
			return caughtUp{load: l, search: search, complete: complete, err: err}
		}
		return nil
	})
}

func (t *tablet) caughtUp(m caughtUp) {
	l := m.load
	wanted := t.loads[l.write.Writer] == l
	switch {
	case !wanted || m.err != nil:
		if m.search.NeedsSync() {
			t.discard(m.search)
		}
	case m.search.NeedsSync() && !m.synced:
		t.self.IO(func() host.Message {
			m.synced, m.err = true, m.search.Sync()
			return m
		})
		return
	default:
		l.pending = m.search.Pending()
	}
	if t.keep(m.search); wanted {
		t.searchEnded(l, m.complete, m.err)
	}
}

// searchEnded passes over a failure at flush: the search is made again at commit, when there is someone to tell.
func (t *tablet) searchEnded(l *load, complete bool, err error) {
	l.searching = false
	if complete {
		t.self.Send(l.loader, CaughtUp{t.Tablet, err})
	}
	t.catchUp(l)
}
