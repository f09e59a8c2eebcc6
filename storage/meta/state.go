package meta

import (
	"bytes"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/blob"
)

// state is the little that is kept in memory of all entries, so that an append never reads the KV.
type state struct {
	tablets map[catalog.TabletID]tabletState
	files   map[blob.ID]listedFile
	// fileBytes is the sum of their sizes.
	fileBytes int64
	// values are those of the catalog's objects and of the jobs' positions.
	values   map[valueName][]byte
	counters map[catalog.ID]catalog.Progress
	labels   labels
	// garbage ascends by commit.
	garbage []garbage
	// liveBytes is the size of the tablets' entries and of values.
	liveBytes int64
}

type listedFile struct {
	// listings counts the rowsets, the precommits and the images that list it.
	listings  int
	sizeBytes int64
}

type valueName struct {
	kind byte
	id   catalog.ID
}

func nameOf(key []byte) valueName { return valueName{kindOf(key), catalog.ID(numberOf(key))} }

type tabletState struct {
	// revision is the newest rowset's id: nothing can have retired that one.
	revision Revision
	// changed is the last commit that changed its rows.
	changed CommitNumber
	digest  uint64
	// storedBytes is the size of its entries and of the files that they list.
	storedBytes int64
	// newMarks counts the entries of marks since the tablet was last named as garbage.
	newMarks int
}

func newState() state {
	return state{
		tablets: map[catalog.TabletID]tabletState{}, files: map[blob.ID]listedFile{}, labels: newLabels(),
		values: map[valueName][]byte{}, counters: map[catalog.ID]catalog.Progress{},
	}
}

// add takes note of a new entry, and keeps no part of it.
func (s *state) add(e Entry) (err error) {
	switch kindOf(e.Key) {
	case kindObject, kindPosition:
		s.values[nameOf(e.Key)] = bytes.Clone(e.Value)
		s.liveBytes += int64(len(e.Value))
	case kindCounter:
		s.counters[catalog.ID(numberOf(e.Key))], err = decodeCounter(e.Value)
	case kindLabel:
		err = s.addLabel(e)
	case kindGarbage:
		var g garbage
		g, err = decodeGarbage(e)
		s.garbage = append(s.garbage, g)
		if tablet, written := s.tablets[g.tablet]; written {
			tablet.newMarks = 0
			s.tablets[g.tablet] = tablet
		}
	case kindRowset, kindMarks:
		tablet := s.tablets[ownerOf(e.Key)]
		tablet.digest += e.hash()
		s.liveBytes += e.sizeBytes()
		tablet.storedBytes += e.sizeBytes()
		if kindOf(e.Key) == kindMarks {
			tablet.newMarks++
		} else {
			tablet.revision = max(tablet.revision, Revision(numberOf(e.Key)))
			tablet.changed = max(tablet.changed, lastChangeOf(e.Value))
			err = eachFile(e.Value, func(file Segment) {
				s.list(file.ID, file.Bytes)
				tablet.storedBytes += file.Bytes
			})
		}
		s.tablets[ownerOf(e.Key)] = tablet
	}
	return err
}

// loss is what undoes add for some entries of one tablet.
type loss struct {
	tablet    catalog.TabletID
	digest    uint64
	sizeBytes int64
	files     []blob.ID
	fileBytes int64
}

func (l *loss) add(e Entry) {
	l.digest += e.hash()
	l.sizeBytes += e.sizeBytes()
	if kindOf(e.Key) == kindRowset {
		mustDecode(eachFile(e.Value, func(file Segment) { l.files, l.fileBytes = append(l.files, file.ID), l.fileBytes+file.Bytes }))
	}
}

// forget appends to unlisted the files that only the lost entries listed.
func (s *state) forget(l loss, unlisted []blob.ID) []blob.ID {
	if tablet, ok := s.tablets[l.tablet]; ok {
		tablet.digest -= l.digest
		tablet.storedBytes -= l.sizeBytes + l.fileBytes
		s.tablets[l.tablet] = tablet
	}
	s.liveBytes -= l.sizeBytes
	for _, id := range l.files {
		if s.unlist(id) {
			unlisted = append(unlisted, id)
		}
	}
	return unlisted
}

func (s *state) list(id blob.ID, sizeBytes int64) {
	was := s.files[id]
	s.files[id] = listedFile{was.listings + 1, sizeBytes}
	s.fileBytes += sizeBytes - was.sizeBytes
}

func (s *state) unlist(id blob.ID) (wasLast bool) {
	file := s.files[id]
	if file.listings--; file.listings > 0 {
		s.files[id] = file
		return false
	}
	s.fileBytes -= file.sizeBytes
	delete(s.files, id)
	return true
}

// apply follows an operation. What a removal means for tablets and garbage is left to Reclaim, which knows the values.
func (s *state) apply(op operation) {
	switch {
	case op.Key == nil:
		delete(s.tablets, op.owner)
	case op.Value != nil:
		mustDecode(s.add(op.Entry))
	case kindOf(op.Key) == kindObject, kindOf(op.Key) == kindPosition:
		s.liveBytes -= int64(len(s.values[nameOf(op.Key)]))
		delete(s.values, nameOf(op.Key))
	case kindOf(op.Key) == kindLabel:
		s.removeLabel(TxnID(numberOf(op.Key)))
	case kindOf(op.Key) == kindCounter:
		delete(s.counters, catalog.ID(numberOf(op.Key)))
	}
}

// mustDecode guards bytes that this process has encoded or decoded before.
func mustDecode(err error) {
	if err != nil {
		panic("meta: " + err.Error())
	}
}
