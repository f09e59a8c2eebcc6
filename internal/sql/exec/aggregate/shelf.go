package aggregate

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// Each level of splitting takes the next bits of a hash, from the top. More partitions would leave each too little of a run.
	partitionBits = 6
	partitions    = 1 << partitionBits
	// runBytes is about as much as a step copies or writes.
	runBytes = 4 << 20
)

// shelf keeps the groups of one thread's full tables by partition, in the order that they came.
type shelf struct {
	grouping *grouping
	// level counts the splits that the groups have been through.
	level int

	// retired is the tables still to be copied to runs, of which the first has had so many groups copied.
	retired []retiredTable
	copied  int
	spare   *table

	runs      []*run
	heldBytes int64
	file      *spill.File
	// spilled is older than runs.
	spilled [partitions][]spill.Block
	sample  sample

	scratch scratch
	places  []uint8
	order   []int32
	saved   vector.Vector
	meter   operator.Meter
}

type retiredTable struct {
	*table
	reuse bool
}

// run is groups in the order of their partitions.
type run struct {
	groups
	starts    [partitions + 1]int32
	heldBytes int64
}

// piece is some groups of one partition: those in [from, to) or, if there are no keys, those of a block.
type piece struct {
	groups
	from, to int
	block    spill.Block
}

func newShelf(g *grouping, level int) *shelf {
	return &shelf{grouping: g, level: level, file: g.env.Spill.NewFile(), meter: operator.Meter{Account: g.env.Account}}
}

// retire takes a table, which emptyTable may return later if it is to be reused.
func (s *shelf) retire(t *table, reuse bool) { s.retired = append(s.retired, retiredTable{t, reuse}) }

func (s *shelf) emptyTable() *table {
	t := s.spare
	if s.spare = nil; t == nil {
		t = s.grouping.newTable()
	}
	return t
}

// step copies a run out of a retired table, and writes runs if memory is tight. It reports whether there was such work.
func (s *shelf) step() (worked bool, err error) {
	if len(s.retired) > 0 {
		if worked, err = true, s.copyRun(); err != nil {
			return false, err
		}
	}
	// Writing outpaces copying, so that memory shrinks.
	for i := 0; i < 2 && len(s.runs) > 0 && s.grouping.shouldSpill(s.heldBytes); i++ {
		if worked, err = true, s.spillRun(); err != nil {
			return false, err
		}
	}
	if !worked {
		return false, nil
	}
	return true, s.meter.Set(s.heldBytes + s.scratch.sizeBytes() + s.saved.SizeBytes() + int64(cap(s.places)+4*cap(s.order)))
}

func (s *shelf) copyRun() error {
	t := s.retired[0]
	if count := min(t.len()-s.copied, runGroups, int(int64(t.len())*runBytes/(t.sizeBytes()+1))+1); count > 0 {
		r := &run{groups: s.grouping.newGroups()}
		s.orderByPartition(t.keys.Columns, count, &r.starts)
		for c, v := range t.keys.Columns {
			if v.Type.Class() == types.Textual {
				r.keys.Columns[c].Bytes = make([]byte, 0, v.Offsets[s.copied+count]-v.Offsets[s.copied])
			}
		}
		r.keys.AppendRows(t.keys, s.order)
		r.growStates()
		for from := 0; from < count; from += vector.BatchRows {
			rows := s.order[from:min(from+vector.BatchRows, count)]
			s.scratch.rows = operator.Sequence(s.scratch.rows, from, from+len(rows))
			if err := r.mergeStates(s.scratch.rows, rows, t.groups); err != nil {
				return err
			}
		}
		r.heldBytes = r.sizeBytes()
		s.runs, s.heldBytes, s.copied = append(s.runs, r), s.heldBytes+r.heldBytes, s.copied+count
	}
	if s.copied < t.len() {
		return nil
	}
	s.retired, s.copied = slices.Delete(s.retired, 0, 1), 0
	if t.reuse && s.spare == nil {
		t.reset()
		s.spare = t.table
	} else {
		t.meter.Release()
	}
	return nil
}

// orderByPartition lists in s.order so many groups after those copied.
func (s *shelf) orderByPartition(keys []*vector.Vector, count int, starts *[partitions + 1]int32) {
	s.places, s.order = operator.Resized(s.places, count), operator.Resized(s.order, count)
	var next [partitions]int32
	for from := 0; from < count; from += vector.BatchRows {
		s.scratch.rows = operator.Sequence(s.scratch.rows, s.copied+from, s.copied+min(from+vector.BatchRows, count))
		hashes := s.scratch.Hash(keys, s.scratch.rows)
		s.sample.add(hashes)
		places, shift := s.places[from:][:len(hashes)], uint(64-partitionBits*(s.level+1))&63
		for i, hash := range hashes {
			places[i] = uint8(hash >> shift % partitions)
			next[hash>>shift%partitions]++
		}
	}
	for p, size := range next {
		next[p], starts[p+1] = starts[p], starts[p]+size
	}
	order, first := s.order, int32(s.copied)
	for i, p := range s.places {
		order[next[p%partitions]] = first + int32(i)
		next[p%partitions]++
	}
}

// A block has the keys, and one more column whose first value is the states of all its groups.
var savedType = types.Of(types.Bytea)

// spillRun writes the oldest run.
func (s *shelf) spillRun() error {
	r := s.runs[0]
	for p := range partitions {
		from, to := int(r.starts[p]), int(r.starts[p+1])
		if from == to {
			continue
		}
		s.saved.Reset()
		for _, tally := range r.tallies {
			s.saved.Bytes = tally.Save(s.saved.Bytes, from, to)
		}
		s.saved.Type, s.saved.Offsets = savedType, append(s.saved.Offsets, 0)
		for range to - from {
			s.saved.Offsets = append(s.saved.Offsets, uint32(len(s.saved.Bytes)))
		}
		b := r.keys.Slice(from, to)
		b.Columns = append(b.Columns, &s.saved)
		block, err := s.file.Append(b)
		if err != nil {
			return err
		}
		s.spilled[p] = append(s.spilled[p], block)
	}
	s.runs[0], s.runs, s.heldBytes = nil, s.runs[1:], s.heldBytes-r.heldBytes
	return nil
}

// appendPieces appends those of one partition, the oldest first.
func (s *shelf) appendPieces(pieces []piece, p int) []piece {
	for _, block := range s.spilled[p] {
		pieces = append(pieces, piece{block: block})
	}
	for _, r := range s.runs {
		if from, to := int(r.starts[p]), int(r.starts[p+1]); from < to {
			pieces = append(pieces, piece{groups: r.groups, from: from, to: to})
		}
	}
	return pieces
}

// dropScratch frees what only filling the shelf needs.
func (s *shelf) dropScratch() {
	if s.spare != nil {
		s.spare.meter.Release()
	}
	s.spare, s.scratch, s.places, s.order, s.saved, s.sample = nil, scratch{}, nil, nil, vector.Vector{}, sample{}
}

func (s *shelf) release() {
	s.dropScratch()
	for _, t := range s.retired {
		t.meter.Release()
	}
	s.retired, s.runs = nil, nil
	s.meter.Release()
	s.file.Remove()
}

// blockReader reads spilled pieces for one thread.
type blockReader struct {
	reader spill.Reader
	block  *vector.Batch
	groups groups
}

// read returns a block as a piece in memory, which is valid until the next call.
func (r *blockReader) read(g *grouping, block spill.Block) (piece, error) {
	if r.block == nil {
		r.groups = g.newGroups()
		r.block = &vector.Batch{Columns: append(slices.Clone(r.groups.keys.Columns), vector.New(savedType))}
	}
	if err := r.reader.Read(block, r.block); err != nil {
		return piece{}, err
	}
	saved := r.block.Columns[len(g.keyTypes)].Text(0)
	for _, tally := range r.groups.tallies {
		saved = tally.Load(saved, block.Rows)
	}
	return piece{groups: r.groups, to: block.Rows}, nil
}

func (r *blockReader) sizeBytes() int64 {
	if r.block == nil {
		return 0
	}
	return r.block.SizeBytes() + r.groups.sizeBytes()
}
