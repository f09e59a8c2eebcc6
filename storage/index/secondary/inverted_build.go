package secondary

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/index"
)

// invertedBuilder notes which terms each row of a run has. Only when the run ends are they turned into the rows of each term.
type invertedBuilder struct {
	structure *catalog.Structure
	cutsWords bool
	runBytes  int
	walker    walker
	runs      runWriter
	words     search.Terms
	tokens    tokens
	// termLimit is the size of the run's terms past which the row in hand gets no more.
	termLimit int
	// rowMarkers has the number, plus one, of each marker that has no path.
	rowMarkers [unreadTag + 1]uint32

	// known has, for each entry of dict, a row of the run that holds it, plus one.
	dict  *vector.Vector
	known []int32
}

// tokens are the terms of a run, row by row. A term's place among those of its row is its position.
type tokens struct {
	table termTable
	// markers is a mask of the terms that are those, as far as the last.
	markers []uint64
	// Row i has the terms whose numbers are ids[starts[i]:starts[i+1]].
	ids, starts []uint32
	// isPartial says that some row has more to it than its terms tell.
	isPartial bool
}

func (t *tokens) reset() {
	t.table.reset()
	t.markers, t.ids, t.starts, t.isPartial = t.markers[:0], t.ids[:0], append(t.starts[:0], 0), false
}

func (t *tokens) isMarker(id int32) bool {
	return int(id/64) < len(t.markers) && t.markers[id/64]>>(id%64)&1 != 0
}

func (t *tokens) rows() int { return len(t.starts) - 1 }

func (t *tokens) of(row int) []uint32 { return t.ids[t.starts[row]:t.starts[row+1]] }

func newInvertedBuilder(s *catalog.Structure, walker walker, runs runWriter, runBytes int) *invertedBuilder {
	b := &invertedBuilder{structure: s, cutsWords: cutsWords(s, walker.t), runBytes: runBytes, walker: walker, runs: runs}
	b.tokens.reset()
	return b
}

func (b *invertedBuilder) Add(v *vector.Vector, from, to int) {
	t := &b.tokens
	for row := from; row < to; row++ {
		if v.Dict == nil || v.Dict.Len() > runRows || v.IsNull(row) {
			b.addRow(v, row)
		} else {
			b.addCoded(v, row)
		}
		t.starts = append(t.starts, uint32(len(t.ids)))
		if b.runs.next++; b.runs.room() == 0 || t.table.usedBytes()+4*len(t.ids) >= b.runBytes {
			b.endRun()
		}
	}
}

// addCoded takes a dictionary's entry apart only once.
func (b *invertedBuilder) addCoded(v *vector.Vector, row int) {
	if b.dict != v.Dict {
		b.dict, b.known = v.Dict, zeros(b.known, v.Dict.Len())
	}
	if known := &b.known[v.Ints[row]]; *known > 0 {
		b.tokens.ids = append(b.tokens.ids, b.tokens.of(int(*known-1))...)
	} else {
		*known = int32(b.tokens.rows() + 1)
		b.addRow(v, row)
	}
}

func (b *invertedBuilder) addRow(v *vector.Vector, row int) {
	b.termLimit = len(b.tokens.table.terms.Bytes) + maxRowTermBytes
	if b.walker.walk(b, v, row); b.isRowFull() {
		b.mark(nil, unreadTag)
	}
}

func (b *invertedBuilder) isRowFull() bool { return len(b.tokens.table.terms.Bytes) > b.termLimit }

func (b *invertedBuilder) text(path, text []byte) {
	if !b.cutsWords {
		b.word(path, text)
		return
	}
	b.structure.Analyzer.Split(text, &b.words)
	for i := range b.words.Len() {
		b.word(path, b.words.At(i))
	}
}

func (b *invertedBuilder) word(path, word []byte) {
	switch t := &b.tokens; {
	case len(word) > b.structure.MaxTermBytes:
		b.mark(path, overlongTag)
	case len(path) > 0 || len(word) > maxShortBytes:
		if !b.isRowFull() {
			t.ids = append(t.ids, t.table.intern(appendText(path, word)))
		}
	default:
		id, isNew := t.table.internShort(word)
		if t.ids = append(t.ids, id); isNew {
			t.table.terms.Append(appendText(path, word))
		}
	}
}

func (b *invertedBuilder) number(term []byte) {
	if t := &b.tokens; b.walker.t.Kind != types.JSONB {
		t.ids = append(t.ids, t.table.internNumber(term))
	} else if !b.isRowFull() {
		t.ids = append(t.ids, t.table.intern(term)) // The short names are those of words.
	}
}

func (b *invertedBuilder) mark(path []byte, tag tag) {
	t := &b.tokens
	if len(path) == 0 && b.rowMarkers[tag] > 0 {
		t.ids = append(t.ids, b.rowMarkers[tag]-1)
		return
	} else if len(path) > 0 && b.isRowFull() {
		return
	}
	id := t.table.intern(append(path, byte(tag)))
	t.ids, t.isPartial = append(t.ids, id), t.isPartial || tag >= overlongTag
	for int(id/64) >= len(t.markers) {
		t.markers = append(t.markers, 0)
	}
	t.markers[id/64] |= 1 << (id % 64)
	if len(path) == 0 {
		b.rowMarkers[tag] = id + 1
	}
}

func (b *invertedBuilder) EndPage() {}

func (b *invertedBuilder) endRun() {
	w := dictionaryWriters.Get().(*dictionaryWriter)
	b.runs.add(w.write(&b.tokens, b.cutsWords && b.structure.Positions, b.runs.store))
	dictionaryWriters.Put(w)
	b.tokens.reset()
	clear(b.rowMarkers[:])
	b.dict = nil
}

func (b *invertedBuilder) Finish() index.Extent {
	if b.tokens.rows() > 0 {
		b.endRun()
	}
	return b.runs.store(b.runs.root, false)
}

func (b *invertedBuilder) SizeBytes() int64 {
	t := &b.tokens
	return t.table.sizeBytes() + sizeOf(t.markers) + sizeOf(t.ids) + sizeOf(t.starts) + sizeOf(b.known) + sizeOf(b.runs.root)
}
