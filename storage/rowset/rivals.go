package rowset

import (
	"bytes"

	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

const (
	// keysInHand is what the search holds of each file: about as much memory as the file's entry in its rowset.
	keysInHand = 64
	// rivalsStepKeys counts the keys that are passed, and again those that are read.
	rivalsStepKeys = 8192
)

// rivals finds the rows of a load that share a key. It merges the files' keys, since
// to look each file up in those before it would take quadratic time, and little memory makes many files.
type rivals struct {
	// files are oldest first, and a cursor's age is its place among them.
	files *finder
	heap  cursorHeap
	// read counts each file's keys that its cursor has had.
	read []uint32
}

// resolveOwn settles the keys that several of the load's files have.
func (s *Search) resolveOwn() task {
	r := &rivals{files: &finder{store: s.store, table: s.table}, read: make([]uint32, len(s.write.Segments))}
	for age, file := range s.write.Segments {
		r.files.pieces = append(r.files.pieces, piece{file: file})
		r.heap.push(&cursor{age: int32(age), key: file.MinKey, prefix: keys.Prefix(file.MinKey)})
	}
	return func() (bool, error) {
		hits, err := r.next(s.next.outranked)
		if err == nil && len(hits) > 0 {
			err = s.settle(r.files, hits)
		}
		return len(r.heap) == 0, err
	}
}

// next returns the rows of the next shared keys, each key's oldest first, but for those that have lost already.
func (r *rivals) next(lost Losers) (hits []hit, err error) {
	key, isAmidKey := int32(0), false
	for work := 0; len(r.heap) > 0 && (work < rivalsStepKeys || isAmidKey); work++ {
		top, second := r.heap[0], r.heap.runnerUp()
		if top.isUnread() {
			if err := r.refill(top, second); err != nil {
				return nil, err
			}
			work += len(top.rows)
			continue
		}
		isShared := second != nil && top.prefix == second.prefix && bytes.Equal(top.key, second.key)
		if isShared || isAmidKey {
			if row := r.read[top.age] - uint32(len(top.rows)); !lost.contains(r.files.pieces[top.age].file.ID, row) {
				hits = append(hits, hit{key, top.age, row})
			}
			if isAmidKey = isShared; !isShared {
				key++
			}
		}
		top.skip(1)
		r.heap.sink()
	}
	return hits, nil
}

// refill reads more keys of the top cursor's file, unless no other file reaches down to those that are left.
func (r *rivals) refill(top, second *cursor) error {
	file, read := &r.files.pieces[top.age].file, &r.read[top.age]
	if *read == file.Rows || second == nil || bytes.Compare(file.MaxKey, second.key) < 0 {
		r.heap.pop()
		return nil
	}
	if err := r.files.store.reader(*file).SomeKeys(*read, keysInHand, &top.keys); err != nil {
		return err
	}
	top.rows, *read = everyRow[:top.keys.Len()], *read+uint32(top.keys.Len())
	top.skip(0)
	r.heap.sink()
	return nil
}

// settle marks all but one of each key's rows.
func (s *Search) settle(files *finder, hits []hit) (err error) {
	var rows *vector.Batch
	if columns := s.decisiveColumns(); columns != nil {
		if rows, err = files.fetch(hits, columns); err != nil {
			return err
		}
	}
	lost, best := make([][]uint32, len(files.pieces)), 0
	for i := 1; i < len(hits); i++ {
		loser := hits[best]
		switch h := hits[i]; {
		case h.key != loser.key:
			best = i
			continue
		case rows != nil && s.collides(rows, i, rows, best):
			return s.duplicate(subject{segment: files.pieces[h.piece].file, first: h.row}, 0)
		case rows != nil && s.loses(rows, i, rows, best):
			loser = h
		default:
			best = i
		}
		lost[loser.piece] = append(lost[loser.piece], loser.row)
	}
	for i, rows := range lost {
		s.outrank(files.pieces[i].file.ID, rows)
	}
	return nil
}
