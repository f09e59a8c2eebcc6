package meta

import (
	"cmp"
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/blob"
)

// Format is that of an image.
const Format = formatVersion

// imagePartBytes is about how much of an image is held at a time, beside one tablet's entries.
const imagePartBytes = 256 << 10

// Image is the store at one commit, less all that Reclaim would forget if no older snapshot were held. It is read in
// parts that add up to one record of puts, while appends go on. One goroutine at a time may use it.
//
// The node's own entries are all in memory, and are taken at once. A tablet's are read later: appends
// only add to those, under higher revisions, and Reclaim is kept away until the last has been read.
// A replica cannot put off what the leader reclaims. It puts off its checkpoints, and reads the tablets of a cut.
type Image struct {
	Commit CommitNumber

	store *Store
	cut   *Cut
	// The entries, labels and tablets are those still to come.
	entries []Entry
	labels  []*Label
	tablets []imagedTablet
	// reading is set while it counts among the store's imaging.
	reading bool
	part    batch
	// held are kept from the janitor, and files are those that the parts so far list.
	held  []blob.ID
	files map[blob.ID]File
}

// File is what a segment's entry says of its file.
type File struct {
	ID       blob.ID
	Bytes    int64
	Checksum uint64
}

type imagedTablet struct {
	id       catalog.TabletID
	revision Revision
	digest   uint64
}

// Image starts one at the last durable commit. Every file that it lists stays until it is closed.
func (s *Store) Image() *Image {
	m := &Image{store: s, reading: true, files: map[blob.ID]File{}}
	s.reclaiming.Lock()
	s.imaging.Add(1)
	s.reclaiming.Unlock()

	s.mu.Lock()
	at, garbage := s.summary, s.state.garbage
	m.cut = s.cut()
	values, counters, labels, tablets := maps.Clone(s.state.values), maps.Clone(s.state.counters), maps.Clone(s.state.labels.byTxn), maps.Clone(s.state.tablets)
	m.held = make([]blob.ID, 0, len(s.state.files))
	for id, file := range s.state.files {
		s.state.list(id, file.sizeBytes)
		m.held = append(m.held, id)
	}
	s.mu.Unlock()

	// With no index, it is the state before the first record of a new log.
	m.Commit, m.part.summary = at.last, summary{epoch: at.epoch, last: at.last, nextID: at.nextID, identity: at.identity}
	for name, value := range values {
		m.entries = append(m.entries, Entry{appendKey(nil, node, name.kind, uint64(name.id)), value})
	}
	for id, progress := range counters {
		m.entries = append(m.entries, Entry{appendKey(nil, node, kindCounter, uint64(id)), appendCounter(nil, progress)})
	}
	slices.SortFunc(m.entries, byKey)
	for _, txn := range slices.Sorted(maps.Keys(labels)) {
		m.labels = append(m.labels, labels[txn].Label)
	}
	for _, g := range garbage {
		for i := range catalog.TabletID(g.dropped) {
			delete(tablets, g.tablet+i)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(tablets)) {
		m.tablets = append(m.tablets, imagedTablet{id, tablets[id].revision, tablets[id].digest})
	}
	return m
}

// Next returns a part, which is valid until the next call, and whether it is the last.
func (m *Image) Next() (part []byte, isLast bool, err error) {
	b := &m.part
	switch b.record = b.record[:0]; {
	case len(m.entries) > 0:
		for ; len(m.entries) > 0 && len(b.record) < imagePartBytes; m.entries = m.entries[1:] {
			b.put(m.entries[0])
		}
	case len(m.labels) > 0:
		for ; len(m.labels) > 0 && len(b.record) < imagePartBytes; m.labels = m.labels[1:] {
			b.put(m.labels[0].entry())
			for _, file := range m.labels[0].files() {
				m.list(file)
			}
		}
	case len(m.tablets) > 0:
		b.fail(m.addTablet(m.tablets[0]))
		m.tablets = m.tablets[1:]
	default:
		m.stopReading()
		return b.finish(), true, b.err
	}
	return b.record, false, b.err
}

func (m *Image) addTablet(t imagedTablet) error {
	read := m.store.entries
	if m.store.isReplica {
		read = m.cut.entries
	}
	entries, err := read(t.id)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return revisionOf(e.Key) > t.revision })
	if digestOf(entries) != t.digest {
		return m.store.damagedTablet(t.id, errDigest)
	}
	var r Reclamation
	if err := r.trim(t.id, entries, Held{m.Commit}); err != nil {
		return m.store.damagedTablet(t.id, err)
	}
	var trims []operation
	_, err = decodeRecord(r.batch.record, func(op operation) { trims = append(trims, op) })
	mustDecode(err)
	for _, e := range overlayOf(trims).over(entries) {
		if m.part.put(e); kindOf(e.Key) == kindRowset {
			mustDecode(eachFile(e.Value, m.list))
		}
	}
	return r.batch.err
}

func (m *Image) list(s Segment) { m.files[s.ID] = File{s.ID, s.Bytes, s.Checksum} }

// Files returns those that the image lists, in order, once its last part has been read.
func (m *Image) Files() []File {
	return slices.SortedFunc(maps.Values(m.files), func(a, b File) int {
		return cmp.Or(cmp.Compare(a.ID.Writer, b.ID.Writer), cmp.Compare(a.ID.Seq, b.ID.Seq))
	})
}

func (m *Image) stopReading() {
	if m.reading {
		m.reading = false
		m.store.imaging.Add(-1)
	}
}

// Close lets go of the files, and reports whether that leaves any which nothing lists.
func (m *Image) Close() (orphans bool) {
	m.stopReading()
	s := m.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if m.cut.installs != s.installs {
		m.held = nil
	}
	for _, id := range m.held {
		orphans = s.state.unlist(id) || orphans
	}
	m.held = nil
	return orphans
}
