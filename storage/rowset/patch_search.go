package rowset

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// patcher makes rows of a write's patches, which it takes in key order.
type patcher struct {
	*Search
	older *finder
	// superseded, unless nil, are the rows that earlier searches made. Only keys that have a newer row since are then made again.
	superseded *finder
	emit       func(rows *vector.Batch) error
	// open is the row of the last key, which more patches may follow, or nil.
	open    *vector.Batch
	openKey []byte
}

// patchSmall replaces a small write's patches by rows.
func (s *Search) patchSmall() (done bool, err error) {
	inline := s.write.Segments[0]
	patches, err := segment.DecodeInline(PatchTable(s.table), inline.Inline)
	if err != nil {
		return false, err
	}
	rows := vector.NewBatch(s.table.StoredTypes())
	p := patcher{Search: s, older: s.rowsAfter(0), emit: func(made *vector.Batch) error {
		rows.Append(made)
		return nil
	}}
	var patchKeys keys.Block
	encodeColumns(&patchKeys, patches, s.table.Key)
	if err := p.take(&patchKeys, func([]int32) (*vector.Batch, error) { return patches, nil }); err != nil {
		return false, err
	}
	if err := p.close(); err != nil {
		return false, err
	}
	return true, s.replaceSmall(inline.ID, rows)
}

// patchFiles makes rows of a large write's patches, in rebuilt files. It merges their keys alone, and reads only the patches that it needs.
func (s *Search) patchFiles(older *finder, first bool) task {
	files, patches := s.write.Segments, &finder{store: s.store, table: PatchTable(s.table)}
	// The rowset is to list only the rebuilt files.
	s.write.Segments = nil
	var inputs []input
	var mostRows uint32
	for i, file := range files {
		patches.pieces, mostRows = append(patches.pieces, piece{file: file}), max(mostRows, file.Rows)
		inputs = append(inputs, input{&placedKeys{patches: patches, piece: i}, file.MinKey})
	}
	older.pieces = slices.DeleteFunc(older.pieces, func(p piece) bool {
		return !slices.ContainsFunc(files, func(file meta.Segment) bool { return mayHold(&p, file.MinKey, file.MaxKey) })
	})
	if !first && len(older.pieces) == 0 {
		return func() (bool, error) { return true, nil }
	}
	rule := newRule(patches.table, s.table.Key)
	rule.types = append(rule.types, placeType)
	merged, out := merge(rule, inputs), &rebuiltFile{search: s}
	p := patcher{Search: s, older: older, emit: func(rows *vector.Batch) error {
		if out.rows >= int(mostRows) {
			if err := out.keep(); err != nil {
				return err
			}
		}
		return out.append(rows)
	}}
	if !first {
		p.superseded = s.among(s.next.rebuilt, s.next.losers)
	}
	var patchKeys keys.Block
	return func() (bool, error) {
		batch, err := merged.Next()
		switch {
		case err != nil:
			return false, err
		case batch == nil:
			if err := p.close(); err != nil {
				return false, err
			}
			return true, out.keep()
		}
		batch = batch.Clone()
		encodeColumns(&patchKeys, batch, rule.key)
		return false, p.take(&patchKeys, func(wanted []int32) (*vector.Batch, error) {
			places := make([]hit, len(wanted))
			for i, row := range wanted {
				place := batch.Columns[len(rule.key)].Ints[row]
				places[i] = hit{piece: int32(place >> 32), row: uint32(place)}
			}
			return patches.fetch(places, everyColumn(patches.table))
		})
	}
}

// take applies the next patches, whose keys ascend. read returns those at some places among the keys, which are all of them in a first search.
func (p *patcher) take(patchKeys *keys.Block, read func(wanted []int32) (*vector.Batch, error)) error {
	if patchKeys.Len() == 0 {
		return nil
	}
	if !bytes.Equal(patchKeys.At(0), p.openKey) {
		if err := p.close(); err != nil {
			return err
		}
	}
	startsKey := func(i int) bool { return i == 0 || !bytes.Equal(patchKeys.At(i), patchKeys.At(i-1)) }
	var distinct []int32
	for i := range patchKeys.Len() {
		if startsKey(i) && (i > 0 || p.open == nil) {
			distinct = append(distinct, int32(i))
		}
	}
	hits, stored, err := p.replace(patchKeys, distinct)
	if err != nil {
		return err
	}
	var wanted, ends, bases []int32
	base, found := int32(-1), 0
	for i := range patchKeys.Len() {
		switch {
		case i == 0 && p.open != nil:
			base = int32(stored.Len)
			stored.Append(p.open)
		case found < len(hits) && hits[found].key == int32(i):
			base, found = int32(found), found+1
		case startsKey(i):
			base = -1
		}
		if base < 0 && p.superseded != nil {
			continue
		}
		if wanted = append(wanted, int32(i)); i+1 == patchKeys.Len() || startsKey(i+1) {
			ends, bases = append(ends, int32(len(wanted))), append(bases, base)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	patches, err := read(wanted)
	if err != nil {
		return err
	}
	rows := applyPatches(p.table, len(p.write.Table.Columns), patches, groups{allRows(len(wanted)), ends}, stored, bases)
	p.open, p.openKey = rows.Slice(rows.Len-1, rows.Len), bytes.Clone(patchKeys.At(int(wanted[len(wanted)-1])))
	return p.finish(rows.Slice(0, rows.Len-1))
}

// replace marks the rows that some keys have, and returns them in key order.
func (p *patcher) replace(patchKeys *keys.Block, distinct []int32) ([]hit, *vector.Batch, error) {
	hits, _, err := p.older.find(patchKeys, distinct)
	if err != nil {
		return nil, nil, err
	}
	p.older.mark(hits, p.next.losers)
	if sortByKey(hits); p.superseded != nil {
		stale, _, err := p.superseded.find(patchKeys, keysOf(hits))
		if err != nil {
			return nil, nil, err
		}
		p.superseded.mark(stale, p.next.losers)
	}
	stored, err := p.older.fetch(hits, everyColumn(p.table))
	return hits, stored, err
}

func (p *patcher) close() error {
	open := p.open
	if p.open = nil; open == nil {
		return nil
	}
	return p.finish(open)
}

// finish takes rows that have had all their patches, and so must have every NOT NULL column.
func (p *patcher) finish(rows *vector.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	signs := rows.Columns[p.table.Position(catalog.DeleteSignID)]
	for i, column := range rows.Columns {
		for row, null := range column.Nulls {
			if null && p.table.Columns[i].NotNull && signs.IsNull(row) {
				return p.newKeyLacks(&p.table.Columns[i], rows, row)
			}
		}
	}
	return p.emit(rows)
}

// placeType holds the piece of a patch in its high 32 bits, and its row there in the low.
var placeType = types.Of(types.BigInt)

// placedKeys reads the key columns of a file of patches, and then the place of each.
type placedKeys struct {
	patches *finder
	piece   int
	next    uint32
}

func (k *placedKeys) Next() (*vector.Batch, error) {
	file, table := k.patches.pieces[k.piece].file, k.patches.table
	if k.next == file.Rows {
		return nil, nil
	}
	rows, places := make([]uint32, min(file.Rows-k.next, vector.BatchRows)), vector.New(placeType)
	for i := range rows {
		rows[i], places.Ints = k.next, append(places.Ints, int64(k.piece)<<32|int64(k.next))
		k.next++
	}
	batch, err := k.patches.store.take(table, file, table.Key, rows)
	if err != nil {
		return nil, err
	}
	batch.Columns = append(batch.Columns, places)
	return batch, nil
}

func (*placedKeys) Close() {}
