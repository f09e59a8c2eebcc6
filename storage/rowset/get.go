package rowset

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// Wanted is some columns of the rows of some keys, in a table that merges on write and so has no delete predicates.
type Wanted struct {
	// Keys are encoded.
	Keys    [][]byte
	Columns []int
	// MaxBytes bounds the text.
	MaxBytes int
	// TakesPart asks for the rows up to the one that passes MaxBytes, where otherwise there would be none.
	TakesPart bool
}

// Got is the rows of those keys that have one, in the same order.
type Got struct {
	// Values has one row after another, and shares nothing.
	Values      []types.Value
	Rows, Pages int
	// IsTooLarge says that it stopped at MaxBytes.
	IsTooLarge bool
	// Unread counts the last keys that TakesPart has left out.
	Unread int
}

// Getter reads them a key at a time, on any one thread. Unlike a Lookup it decodes single values, which suits a few keys.
type Getter struct {
	Got
	store *Store
	table *catalog.Table
	// pieces are newest first.
	pieces []piece
	// left has the keys and the bytes that remain. Its last column is the delete sign.
	left Wanted
}

// NewGetter prepares to read from the view.
func (v *View) NewGetter(table *catalog.Table, wanted Wanted) *Getter {
	return v.store.newGetter(table, newestFirst(v.pieces), wanted)
}

// IsPresent reports whether a commit has all that the history does, and a table is not behind it.
func (h *History) IsPresent(commit meta.CommitNumber, table *catalog.Table) bool {
	return commit >= h.lastCommit && table.Version >= h.table.Version
}

// NewGetter prepares to read the present rows. Unlike a view, it costs nothing while the tablet stays as it is.
func (h *History) NewGetter(table *catalog.Table, wanted Wanted) *Getter {
	return h.store.newGetter(table, h.presentPieces(), wanted)
}

// presentPieces is livePieces for those who only read the list.
func (h *History) presentPieces() []piece {
	if h.present == nil {
		h.present = h.livePieces()
	}
	return h.present
}

func (s *Store) newGetter(table *catalog.Table, pieces []piece, wanted Wanted) *Getter {
	sign := table.Find(catalog.DeleteSignID, max(len(table.Columns)-hiddenColumns, 0))
	wanted.Columns = append(slices.Clip(wanted.Columns), sign)
	return &Getter{store: s, table: table, pieces: pieces, left: wanted}
}

var hiddenColumns = len(catalog.HiddenColumns())

// IsDone reports whether Got is complete.
func (g *Getter) IsDone() bool { return len(g.left.Keys) == 0 || g.IsTooLarge }

// Step reads the next key's row.
func (g *Getter) Step() error { return g.step(false) }

// StepInMemory is Step, but does nothing and returns false where that would read a file or fail.
func (g *Getter) StepInMemory() bool { return g.step(true) == nil }

func (g *Getter) step(inMemory bool) error {
	width := len(g.left.Columns)
	g.Values = slices.Grow(g.Values, width)
	row := g.Values[len(g.Values):][:width]
	found, err := g.read(g.left.Keys[0], row, inMemory)
	if err != nil {
		return err
	}
	if g.left.Keys = g.left.Keys[1:]; found && row[width-1].Null {
		g.keep(row[:width-1])
	}
	return nil
}

// keep adds the row that follows Values. Its text is copied, or each value could keep a page from being freed.
func (g *Getter) keep(row []types.Value) {
	for i := range row {
		if g.left.MaxBytes -= len(row[i].Text); g.left.MaxBytes < 0 && !g.left.TakesPart {
			g.Got = Got{IsTooLarge: true}
			return
		}
		row[i].Text = strings.Clone(row[i].Text)
	}
	g.Values, g.Rows = g.Values[:len(g.Values)+len(row)], g.Rows+1
	if g.left.MaxBytes < 0 {
		g.Unread, g.left.Keys = len(g.left.Keys), nil
	}
}

// read fills values from the one row of a key that is not marked, if there is one.
func (g *Getter) read(key []byte, values []types.Value, inMemory bool) (found bool, err error) {
	for i := range g.pieces {
		if p := &g.pieces[i]; p.span != nil {
			found = g.readSpan(p.span, key, values)
		} else if mayHold(p, key, key) {
			reader := g.store.reader(p.file)
			if inMemory {
				reader = reader.Cached()
			}
			found, err = g.readFile(reader, &p.dead, key, values)
		}
		if found || err != nil {
			break
		}
	}
	return found, err
}

func (g *Getter) readFile(reader segment.Reader, dead *deleteBitmap, key []byte, values []types.Value) (found bool, err error) {
	row, found, err := reader.Find(key)
	if !found || dead.contains(row) {
		return false, err
	}
	pages, err := reader.Get(g.table, g.left.Columns, row, values)
	g.Pages += pages
	return true, err
}

func (g *Getter) readSpan(s *span, key []byte, values []types.Value) bool {
	row, found := s.find(key, func(int32) bool { return true })
	for i := 0; found && i < len(values); i++ {
		values[i] = s.value(g.table, g.left.Columns[i], int(row))
	}
	return found
}

// value is column for one row. Its text may be the tail's.
func (s *span) value(table *catalog.Table, position, row int) types.Value {
	wanted := &table.Columns[position]
	switch at := s.table.Find(wanted.ID, position); {
	case at >= 0 && (table == s.table || wanted.IsVersionOf(&s.table.Columns[at])):
		v := s.rows.Columns[at]
		if v.Type.Class() == types.Textual && !v.IsNull(row) {
			return types.Borrowed(v.Text(row))
		}
		return v.Value(row)
	case wanted.Missing != nil:
		return wanted.Missing.Value()
	default:
		return types.Null
	}
}
