package meta

import (
	"cmp"
	"container/heap"
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
)

// labels are all that are stored.
type labels struct {
	byTxn        map[TxnID]*storedLabel
	byName       map[qualifiedLabel]*Label
	precommitted map[TxnID]*Label
	// finished is a heap of the others, with the first to expire on top.
	finished labelHeap
}

func newLabels() labels {
	return labels{byTxn: map[TxnID]*storedLabel{}, byName: map[qualifiedLabel]*Label{}, precommitted: map[TxnID]*Label{}}
}

type qualifiedLabel struct {
	database catalog.ID
	name     string
}

type storedLabel struct {
	*Label
	// hash is its entry's, which may have fields that this release does not know.
	hash      uint64
	sizeBytes int32
	place     int32
}

type labelHeap []*storedLabel

func (h labelHeap) Len() int { return len(h) }

func (h labelHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].Expires, h[j].Expires), cmp.Compare(h[i].Commit, h[j].Commit)) < 0
}

func (h labelHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = int32(i), int32(j)
}

func (h *labelHeap) Push(x any) {
	l := x.(*storedLabel)
	l.place, *h = int32(len(*h)), append(*h, l)
}

func (h *labelHeap) Pop() any {
	*h = slices.Delete(*h, len(*h)-1, len(*h))
	return nil
}

func (s *state) addLabel(e Entry) error {
	l, err := labelOfEntry(e)
	if err != nil {
		return err
	}
	stored := &storedLabel{Label: l, hash: e.hash(), sizeBytes: int32(e.sizeBytes())}
	s.labels.byTxn[l.Txn], s.labels.byName[qualifiedLabel{l.Database, l.Name}] = stored, l
	if s.liveBytes += e.sizeBytes(); l.Precommit != nil {
		s.labels.precommitted[l.Txn] = l
	} else {
		heap.Push(&s.labels.finished, stored)
	}
	for _, file := range l.files() {
		s.list(file.ID, file.Bytes)
	}
	return nil
}

func (s *state) removeLabel(txn TxnID) {
	l := s.labels.byTxn[txn]
	delete(s.labels.byTxn, txn)
	delete(s.labels.byName, qualifiedLabel{l.Database, l.Name})
	if s.liveBytes -= int64(l.sizeBytes); l.Precommit != nil {
		delete(s.labels.precommitted, txn)
	} else {
		heap.Remove(&s.labels.finished, int(l.place))
	}
	for _, file := range l.files() {
		s.unlist(file.ID)
	}
}

// addLabels removes before it adds, so a commit may replace a label.
func (b *batch) addLabels(commit *Commit, current *state) {
	for _, txn := range commit.Unlabel {
		stored := current.labels.byTxn[txn]
		if stored == nil || b.unlabelled[txn] {
			b.refuse("transaction %d has no label to remove", txn)
			continue
		}
		b.unlabelled[txn] = true
		b.removeHashed(appendKey(b.key[:0], node, kindLabel, uint64(txn)), stored.hash)
	}
	if commit.Label == nil {
		return
	}
	l := *commit.Label
	if other := current.labels.byName[qualifiedLabel{l.Database, l.Name}]; other != nil && !b.unlabelled[other.Txn] {
		b.refuse("transaction %d has the label %q already", other.Txn, l.Name)
	}
	l.Commit = commit.Number
	b.put(l.entry())
}

// LabelNamed returns a database's label, or nil.
func (s *Store) LabelNamed(database catalog.ID, name string) *Label {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.labels.byName[qualifiedLabel{database, name}]
}

// LabelOf returns a transaction's label, or nil.
func (s *Store) LabelOf(txn TxnID) *Label {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stored := s.state.labels.byTxn[txn]; stored != nil {
		return stored.Label
	}
	return nil
}

// Precommitted returns the labels that have a Precommit, oldest first.
func (s *Store) Precommitted() []*Label {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.state.labels.precommitted) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Values(s.state.labels.precommitted), func(a, b *Label) int { return cmp.Compare(a.Txn, b.Txn) })
}

// maxStaleLabels keeps small the record that removes them.
const maxStaleLabels = 1 << 15

// StaleLabels returns labels that have expired by a time, and of those with no Precommit, the next to expire while more than keep are left.
func (s *Store) StaleLabels(now int64, keep int) []*Label {
	stale := slices.DeleteFunc(s.Precommitted(), func(l *Label) bool { return l.Expires > now })
	s.mu.Lock()
	defer s.mu.Unlock()
	finished := &s.state.labels.finished
	var taken []*storedLabel
	for len(taken) < maxStaleLabels && finished.Len() > 0 && (finished.Len() > keep || (*finished)[0].Expires <= now) {
		taken = append(taken, (*finished)[0])
		heap.Pop(finished)
	}
	for _, l := range taken {
		stale = append(stale, l.Label)
		heap.Push(finished, l)
	}
	return stale
}
