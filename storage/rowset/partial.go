package rowset

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// A partial update's rows arrive as those of new keys: with defaults in the columns that it omits.
// Each that replaces a row is rebuilt from that row, and rebuilt again if a later search finds a newer one.

// complete returns the subject's rows that beat older ones, with the omitted columns of those. It sorts beaten.
func (s *Search) complete(own subject, older *finder, beaten []hit) (*vector.Batch, error) {
	sortByKey(beaten)
	rows, err := s.read(own, everyColumn(s.table), keysOf(beaten))
	if err != nil {
		return nil, err
	}
	omitted := slices.DeleteFunc(everyColumn(s.table), func(column int) bool { return s.gives(column) })
	theirs, err := older.fetch(beaten, append(omitted, s.table.Position(catalog.DeleteSignID)))
	if err != nil {
		return nil, err
	}
	const ours, old = 0, 1
	unlessDeleted, always := make([]vector.Pick, len(beaten)), make([]vector.Pick, len(beaten))
	var revived []int32
	for i, h := range beaten {
		unlessDeleted[i], always[i] = vector.Pick{Source: old, Row: int32(i)}, vector.Pick{Source: old, Row: int32(i)}
		if !theirs.Columns[len(omitted)].IsNull(i) {
			unlessDeleted[i].Source, revived = ours, append(revived, h.key)
		}
	}
	for i, column := range omitted {
		picks := unlessDeleted
		if s.table.Columns[column].ID == s.table.Sequence {
			picks = always // A key's sequence never falls.
		}
		completed := vector.New(rows.Columns[column].Type)
		completed.AppendPicks([]*vector.Vector{ours: rows.Columns[column], old: theirs.Columns[i]}, picks)
		rows.Columns[column] = completed
	}
	return rows, s.checkNewKeys(own, revived)
}

// requiredColumn returns an omitted column that a new key can have no value for, or nil.
func (s *Search) requiredColumn() *catalog.Column {
	for i := range s.table.Columns {
		if c := &s.table.Columns[i]; i < len(s.write.Table.Columns) && !s.gives(i) && c.NotNull && c.Default.IsZero() && c.Counter == nil {
			return c
		}
	}
	return nil
}

func (s *Search) checkNewKeys(own subject, fresh []int32) error {
	required := s.requiredColumn()
	if required == nil || len(fresh) == 0 {
		return nil
	}
	signs, err := s.read(own, []int{s.table.Position(catalog.DeleteSignID)}, fresh)
	if err != nil {
		return err
	}
	live := slices.Index(signs.Columns[0].Nulls, true)
	if live < 0 {
		return nil
	}
	row, err := s.read(own, everyColumn(s.table), fresh[live:live+1])
	if err != nil {
		return err
	}
	return s.newKeyLacks(required, row, 0)
}

func (s *Search) newKeyLacks(column *catalog.Column, rows *vector.Batch, row int) error {
	names, values := showKey(s.table, keyAt(rows, s.table.Key, row))
	return sqlerr.NullIn(s.table.Name, column.Name).
		WithDetail("Key (%s)=(%s) is new, and its rows lack the column, which has no default.", names, values)
}

func (s *Search) completeSmall(own subject, older *finder, beaten []hit, missed []int32) error {
	if err := s.checkNewKeys(own, missed); err != nil || len(beaten) == 0 {
		return err
	}
	completed, err := s.complete(own, older, beaten)
	if err != nil {
		return err
	}
	picks := make([]vector.Pick, own.rows.Len)
	for row := range picks {
		picks[row].Row = int32(row)
	}
	for i, h := range beaten {
		picks[h.key] = vector.Pick{Source: 1, Row: int32(i)}
	}
	rows := vector.NewBatch(own.rows.Types())
	for i, column := range rows.Columns {
		column.AppendPicks([]*vector.Vector{own.rows.Columns[i], completed.Columns[i]}, picks)
	}
	rows.Len = len(picks)
	return s.replaceSmall(own.segment.ID, rows)
}

// replaceSmall gives a small write other rows.
func (s *Search) replaceSmall(id blob.ID, rows *vector.Batch) error {
	data := segment.EncodeInline(s.table, rows)
	if len(data) <= maxRebuiltInlineBytes {
		s.write.Segments = []meta.Segment{{ID: id, Rows: uint32(rows.Len), Bytes: int64(len(data)), Inline: data}}
		return nil
	}
	// The omitted columns have made the write too large for its record. Its rows keep their numbers in a file.
	out := rebuiltFile{search: s}
	if err := out.append(rows); err != nil {
		return err
	}
	file, err := out.finish()
	s.write.Segments = []meta.Segment{file}
	if lost := s.next.losers[id]; lost != nil {
		delete(s.next.losers, id)
		s.next.losers[file.ID] = lost
	}
	return err
}

// maxRebuiltInlineBytes is the most that a small partial update may grow to and stay in the commit record.
const maxRebuiltInlineBytes = 1 << 20

// completeFile writes the file's rows that replace older ones to a new file, and marks them where they were.
func (s *Search) completeFile(file meta.Segment, older *finder, first bool) task {
	out := rebuiltFile{search: s}
	superseded := s.among(s.next.rebuilt, s.next.losers)
	walk := s.eachPage(file, older, first && s.requiredColumn() != nil, func(own subject, hits []hit, missed []int32) error {
		if first {
			if err := s.checkNewKeys(own, missed); err != nil {
				return err
			}
		}
		if len(hits) == 0 {
			return nil
		}
		sortByKey(hits)
		stale, _, err := superseded.find(own.keys, keysOf(hits))
		if err != nil {
			return err
		}
		superseded.mark(stale, s.next.losers)
		beaten, err := s.judge(own, older, hits)
		if err != nil || len(beaten) == 0 {
			return err
		}
		rows, err := s.complete(own, older, beaten)
		if err != nil {
			return err
		}
		for _, h := range beaten {
			s.next.losers.add(file.ID, own.first+uint32(h.key))
		}
		return out.append(rows)
	})
	return func() (bool, error) {
		if done, err := walk(); !done || err != nil {
			return done, err
		}
		return true, out.keep()
	}
}

// rebuiltFile is a file that a search makes once it has a row for it.
type rebuiltFile struct {
	search *Search
	id     blob.ID
	writer *segment.Writer
	rows   int
}

func (r *rebuiltFile) append(rows *vector.Batch) error {
	if s := r.search; r.writer == nil {
		r.id = s.store.borrowID(s.write.Txn)
		file, err := s.store.create(r.id)
		if err != nil {
			return err
		}
		s.unsynced, r.writer = append(s.unsynced, file), segment.NewWriter(file, s.table)
	}
	r.rows += rows.Len
	return r.writer.Append(rows)
}

func (r *rebuiltFile) finish() (meta.Segment, error) {
	info, err := r.writer.Finish()
	return describe(r.id, info, r.search.table), err
}

// keep adds the file, if there is one, to the search's rebuilt ones. The next row starts another.
func (r *rebuiltFile) keep() error {
	if r.writer == nil {
		return nil
	}
	rebuilt, err := r.finish()
	r.search.next.rebuilt, r.writer, r.rows = append(r.search.next.rebuilt, rebuilt), nil, 0
	return err
}
