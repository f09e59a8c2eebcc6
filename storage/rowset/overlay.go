package rowset

import (
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// Overlay lays a transaction's uncommitted writes over a view, as a round would, so that the
// transaction reads them. It is kept from one read to the next, and then works out only the writes that are new.
// One thread has it at a time. The views that it yields never change.
type Overlay struct {
	base   *View
	commit meta.CommitNumber
	world  *world

	// writes are to be worked out, and done of them have been. search is that of the next.
	writes []Write
	done   int
	search *Search
	// checksLast says that the last write's MustBeNew counts. The others' have been checked, and will be again at commit.
	checksLast bool
	// moved says that the base has changed since the marks were made.
	moved bool

	layers []layer
	// small has the rows of small writes, and their marks. Its versions count the writes.
	small *tail
	// own has the transaction's segments, each with its first row in small, or -1.
	own map[blob.ID]int32
	// marks are those of all other rows. They are shared with views, and so replaced and never changed.
	marks Losers
	// undos are those of the last writes that are done.
	undos []undo
}

// undo is what it takes to go back to before a write.
type undo struct {
	layers, smallRows int
	marked            Losers
}

// undone is the version from which the rows of a write that was rolled back are dead.
const undone meta.Version = 1

// versionAfter returns that of small once so many writes are done.
func versionAfter(writes int) meta.Version { return undone + meta.Version(writes) }

// layer is a file, some rows of the overlay's tail, or a predicate.
type layer struct {
	file      meta.Segment
	from, to  int32
	predicate *deletion
}

// Overlay prepares to lay writes over the view of a commit, for a reader of a table. It takes over an earlier overlay, which
// may be nil, if that still holds: if the view is the same, or claims have kept others from the writes' rows.
func (h *History) Overlay(table *catalog.Table, base *View, commit meta.CommitNumber, writes []Write, earlier *Overlay, claimed, checksLast bool) *Overlay {
	// The transaction may have deleted by a column, and then dropped it.
	for i := 0; i < len(writes) && len(table.Dropped) > 0; i++ {
		if w := &writes[i]; w.Predicate != nil {
			table = covering(table, w.Table)
		}
	}
	o, reusable := earlier, writes
	if checksLast {
		reusable = writes[:len(writes)-1] // A read may have worked it out already, unchecked.
	}
	if o == nil || !table.HasLayoutOf(o.world.table) || !o.rollBack(reusable) {
		o = &Overlay{}
	} else if o.moved = o.base.revision() != base.revision(); o.moved && (commit < o.commit || h.table.MergeOnWrite && !claimed) {
		o = &Overlay{}
	}
	o.base, o.commit, o.writes, o.checksLast = base, commit, writes, checksLast
	o.world = &world{store: h.store, table: table, conversions: h.conversions}
	for n := len(h.conversions); n > 0 && h.conversions[n-1].commit > commit; n-- {
		o.world.conversions = h.conversions[:n-1]
	}
	if h.table.MergeOnWrite {
		o.world.pieces = newestFirst(base.pieces)
	}
	return o
}

// rollBack undoes the writes that a list does not begin with. It fails if to start afresh is the only way, or the cheaper.
func (o *Overlay) rollBack(writes []Write) bool {
	kept := min(o.done, len(writes))
	for kept > 0 && writes[kept-1].Writer != o.writes[kept-1].Writer {
		kept--
	}
	from := len(o.undos) - (o.done - kept)
	if kept == o.done || from < 0 || len(o.small.writes) > 4*kept {
		return kept == o.done
	}
	for _, u := range o.undos[from:] {
		o.changeMarks(u.marked, (*roaring.Bitmap).AndNot)
	}
	// A cursor may be reading the old array.
	first, deadAt := o.undos[from], slices.Clone(o.small.deadAt)
	for row, at := range deadAt {
		if row >= first.smallRows {
			deadAt[row] = uint64(undone)
		} else if meta.Version(at) > versionAfter(kept) {
			deadAt[row] = 0
		}
	}
	o.small.deadAt, o.layers, o.undos, o.done = deadAt, o.layers[:first.layers], o.undos[:from], kept
	return true
}

func newestFirst(pieces []piece) []piece {
	reversed := slices.Clone(pieces)
	slices.Reverse(reversed)
	return reversed
}

// revision tells apart the views of one tablet.
func (v *View) revision() (newest meta.Revision) {
	for _, e := range v.rowsets {
		newest = max(newest, e.ID)
	}
	return newest
}

// Step does a little of the work. After an error the overlay is of no more use.
func (o *Overlay) Step() (done bool, err error) {
	if o.moved {
		o.followSwaps()
	}
	if o.done < len(o.writes) {
		err = o.stepWrite()
	}
	return o.done == len(o.writes), err
}

// followSwaps starts afresh if the marked rows have gone where they cannot be followed.
func (o *Overlay) followSwaps() {
	o.moved = false
	if slices.ContainsFunc(o.world.conversions, func(c conversion) bool { return c.moves(o.marks) }) {
		o.marks, o.undos = convert(o.world.conversions, o.marks), nil
	}
	if !o.places(o.marks) {
		o.done, o.layers, o.small, o.own, o.marks, o.undos = 0, nil, nil, nil, nil, nil
	}
}

// places reports whether all the rows are the view's or the transaction's own.
func (o *Overlay) places(rows Losers) bool {
	missing := 0
	for id := range rows {
		if _, isOwn := o.own[id]; !isOwn {
			missing++
		}
	}
	for _, e := range o.base.rowsets {
		if missing == 0 {
			break
		}
		for _, seg := range e.Segments {
			if rows[seg.ID] != nil {
				missing--
			}
		}
	}
	return missing == 0
}

// errLargePartial is for rows that a search would rebuild into files, which would give them other ids than at commit.
var errLargePartial = sqlerr.Unsupported("reading a table after a large partial update of it in the same transaction").
	WithHint("Commit the partial update first.")

func (o *Overlay) stepWrite() error {
	if o.search == nil {
		w := o.writes[o.done]
		if w.Given != nil && !meta.IsSmall(w.Segments) {
			return errLargePartial
		}
		w.MustBeNew = w.MustBeNew && o.checksLast && o.done == len(o.writes)-1
		o.search = o.world.newSearch(w, Pending{}, true)
		if o.search.doomed = o.marks; o.world.table.MergeOnWrite {
			o.search.earlier = newestFirst(o.ownPieces())
		}
	}
	s := o.search
	finished, err := s.Step()
	switch {
	case s.NeedsSync():
		s.Discard()
		return errLargePartial
	case err != nil || !finished:
		return err
	case !o.places(s.deletes):
		return errRowsMoved
	}
	if o.search, o.done = nil, o.done+1; o.own == nil {
		o.own, o.small = map[blob.ID]int32{}, newTail(o.world.table)
	}
	u := undo{layers: len(o.layers), smallRows: o.small.rows.Len}
	if err := o.expose(s.write); err != nil {
		return err
	}
	u.marked = o.mark(s.next.losers, s.deletes)
	o.undos = append(o.undos, u)
	return nil
}

// mark returns those of the rows that are not in small, and had no mark.
func (o *Overlay) mark(all ...Losers) Losers {
	fresh := Losers{}
	for _, losers := range all {
		fresh.include(losers)
	}
	for id, rows := range fresh {
		if first, isOwn := o.own[id]; isOwn && first >= 0 {
			for row := range roaring.Values(rows) {
				o.small.mark(first+int32(row), versionAfter(o.done))
			}
			delete(fresh, id)
		} else if o.marks[id] != nil {
			rows.AndNot(o.marks[id])
		}
	}
	o.changeMarks(fresh, (*roaring.Bitmap).Or)
	return fresh
}

func (o *Overlay) changeMarks(rows Losers, change func(marked, rows *roaring.Bitmap)) {
	if len(rows) == 0 {
		return
	}
	marks := make(Losers, len(o.marks)+len(rows))
	maps.Copy(marks, o.marks)
	for id := range rows {
		marked := roaring.New()
		if marks[id] != nil {
			marked = marks[id].Clone()
		}
		change(marked, rows[id])
		if marks[id] = marked; marked.IsEmpty() {
			delete(marks, id)
		}
	}
	o.marks = marks
}

func (o *Overlay) expose(w Write) error {
	if w.Predicate != nil {
		o.layers = append(o.layers, layer{predicate: &deletion{w.Predicate, w.Table}})
	}
	for _, seg := range w.Segments {
		if o.own[seg.ID] = -1; seg.Inline == nil {
			o.layers = append(o.layers, layer{file: seg})
			continue
		}
		rows, err := segment.DecodeInline(o.world.table, seg.Inline)
		if err != nil {
			return err
		}
		from := int32(o.small.rows.Len)
		o.own[seg.ID] = from
		o.small.add(seg, rows)
		if last := len(o.layers) - 1; last >= 0 && o.layers[last].to > 0 {
			from, o.layers = o.layers[last].from, o.layers[:last]
		}
		if to := int32(o.small.rows.Len); to > from {
			o.layers = append(o.layers, layer{from: from, to: to})
		}
	}
	return nil
}

// predicates returns the transaction's, oldest first.
func (o *Overlay) predicates() (all []*deletion) {
	for _, l := range o.layers {
		if l.predicate != nil {
			all = append(all, l.predicate)
		}
	}
	return all
}

// ownPieces returns the transaction's rows, oldest first. Files are without its marks.
func (o *Overlay) ownPieces() (pieces []piece) {
	later := o.predicates()
	for _, l := range o.layers {
		switch {
		case l.predicate != nil:
			later = later[1:]
		case l.to > 0:
			pieces = append(pieces, piece{span: o.small.span(l.from, l.to, versionAfter(o.done)), predicates: later})
		default:
			pieces = append(pieces, piece{file: l.file, predicates: later})
		}
	}
	return pieces
}

// View returns the tablet as the transaction sees it, once the overlay is done.
func (o *Overlay) View() *View {
	v, predicates := *o.base, o.predicates()
	v.pieces = slices.Concat(o.base.pieces, o.ownPieces())
	for i := range v.pieces {
		p := &v.pieces[i]
		if i < len(o.base.pieces) {
			p.predicates = append(slices.Clip(p.predicates), predicates...)
		}
		if p.span != nil && i < len(o.base.pieces) {
			p.span = new(*p.span)
			p.span.hidden = o.marks
		} else if rows := o.marks[p.file.ID]; p.span == nil && rows != nil {
			p.dead.recent = append(slices.Clip(p.dead.recent), meta.Marks{Rows: rows})
		}
	}
	return &v
}
