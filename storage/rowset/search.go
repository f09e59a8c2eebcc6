package rowset

import (
	"cmp"
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// Pending is how far a load has been resolved against one tablet. It is only
// ever a saving: the zero value has searched nothing, and publishing with it is
// slower but as right. It never changes.
type Pending struct {
	// searched has, for a file of the load, the revision whose rows it was looked up among.
	searched map[blob.ID]meta.Revision
	// ownResolved says that keys are resolved between the load's own files.
	ownResolved bool
	// losers are all the rows to mark. Of the load's own, outranked are those that a better row beat.
	losers, outranked Losers
	// rebuilt are files of a partial update's rows, completed from the rows that they replace.
	rebuilt []meta.Segment
}

// world is what a search needs of a history, as of one revision.
type world struct {
	store       *Store
	table       *catalog.Table
	revision    meta.Revision
	pieces      []piece
	conversions []conversion
}

func (h *History) world() *world {
	w := &world{store: h.store, table: h.table, revision: h.revision, conversions: h.conversions}
	if h.table.MergeOnWrite {
		w.pieces = h.livePieces()
	}
	return w
}

// livePieces returns all the rows that are not retired, about newest first. Unlike a view, it costs nothing for each small write.
func (h *History) livePieces() []piece {
	var pieces []piece
	for _, t := range slices.Backward(h.tails) {
		if last := h.segments[t.writes[len(t.writes)-1].segment].rowset; last.live() {
			pieces = append(pieces, piece{span: t.span(0, last.to, h.version), entered: last.ID})
		}
	}
	for _, e := range h.liveFiles {
		for _, file := range slices.Backward(e.Segments) {
			state := h.segments[file.ID]
			pieces = append(pieces, piece{file: file, dead: state.dead, entered: state.entered})
		}
	}
	return pieces
}

// Search resolves a write against the rows before it, a step at a time, on any one thread.
type Search struct {
	*world
	write Write
	// table has the write's columns, and then those that only the rows before it may have.
	table *catalog.Table
	// next is the state being built. Its maps are the search's own once it has begun.
	next Pending
	// deletes are the write's, by their present ids.
	deletes Losers
	// strays are the segments among those that the tablet lacks. An earlier write of the round must bring them.
	strays []blob.ID
	// earlier and doomed are the rows and the marks of the writes before this one in its round.
	earlier []piece
	doomed  Losers

	// few, if it has rows, is the whole write, which its round has decoded.
	few subject

	begun bool
	tasks []task
	// unsynced are the rebuilt files that this search has written.
	unsynced []*blob.Writer
}

// task does a step of a search, and reports whether it has finished.
type task func() (done bool, err error)

// errRowsMoved can only follow a restart, which loses the maps from old row ids to new.
var errRowsMoved = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: the rows to change were moved meanwhile")

// CatchUp prepares to look a load's files up among the rows that they have not
// searched. If complete, the write is the whole load, whose files are then resolved among themselves too.
func (h *History) CatchUp(w Write, p Pending, complete bool) (*Search, error) {
	if len(h.strays(w.Deletes, w)) > 0 {
		return nil, errRowsMoved
	}
	world := h.world()
	if h.IsEmpty() {
		world.table = cmp.Or(w.Table, h.table)
	} else if w.Table != nil && disagree(w.Table, h.table) {
		return nil, columnsChanged(w.Table)
	}
	return world.newSearch(w, h.stillGood(w, p), complete), nil
}

// stillGood returns p, or the zero Pending if what it has found out may no longer hold.
func (h *History) stillGood(w Write, p Pending) Pending {
	// A row that is deleted leaves no successor to find, so a partial update that may have read it starts again.
	for _, revision := range p.searched {
		if w.Given != nil && revision < h.lastDelete {
			return Pending{}
		}
	}
	if len(h.strays(p.losers, w)) > 0 {
		return Pending{}
	}
	return p
}

func (world *world) newSearch(w Write, p Pending, complete bool) *Search {
	w.Table = cmp.Or(w.Table, world.table)
	s := &Search{world: world, write: w, table: covering(w.Table, world.table), next: p}
	if world.table.MergeOnWrite && !meta.IsSmall(w.Segments) && !w.Flexible && !w.Unrivalled && complete && !p.ownResolved {
		if s.next.ownResolved = true; len(w.Segments) > 1 {
			s.tasks = append(s.tasks, s.resolveOwn())
		}
	}
	return s
}

// Step does about a page of keys.
func (s *Search) Step() (done bool, err error) {
	if !s.begun {
		s.begin()
	}
	if len(s.tasks) > 0 {
		if done, err = s.tasks[0](); done {
			s.tasks[0], s.tasks = nil, s.tasks[1:]
		}
	}
	return len(s.tasks) == 0, err
}

func (s *Search) begin() {
	s.begun = true
	s.deletes = convert(s.conversions, s.write.Deletes)
	s.next.losers, s.next.outranked = convert(s.conversions, s.next.losers), s.next.outranked.clone()
	s.next.rebuilt = slices.Clip(s.next.rebuilt)
	switch {
	case !s.table.MergeOnWrite, s.write.Unrivalled:
	case s.write.MarksAll:
		s.tasks = append(s.tasks, s.markAll)
	case s.write.Flexible && meta.IsSmall(s.write.Segments):
		s.tasks = append(s.tasks, s.patchSmall)
	case s.write.Flexible:
		// Its files are searched as one, under the name of the first.
		id := s.write.Segments[0].ID
		revision, before := s.next.searched[id]
		s.tasks = append(s.tasks, s.patchFiles(s.rowsAfter(revision), !before))
		s.next.searched = map[blob.ID]meta.Revision{id: s.revision}
	case meta.IsSmall(s.write.Segments):
		s.tasks = append(s.tasks, s.resolveSmall)
	default:
		searched := s.next.searched
		s.next.searched = map[blob.ID]meta.Revision{}
		maps.Copy(s.next.searched, searched)
		for _, file := range s.write.Segments {
			revision, before := searched[file.ID]
			if older := s.rowsAfter(revision); !before || len(older.pieces) > 0 {
				s.tasks = append(s.tasks, s.resolveFile(file, older, !before))
			}
			s.next.searched[file.ID] = s.revision
		}
	}
}

// rowsAfter returns a finder of the rows that came after a revision. A swap's output counts as searched only if all its inputs were.
func (s *Search) rowsAfter(revision meta.Revision) *finder {
	f := &finder{store: s.store, table: s.table, pieces: slices.Clone(s.earlier), doomed: []Losers{s.doomed, s.deletes}}
	for _, p := range s.pieces {
		if p.entered > revision {
			f.pieces = append(f.pieces, p)
		}
	}
	return f
}

func (s *Search) among(files []meta.Segment, doomed Losers) *finder {
	f := &finder{store: s.store, table: s.table, doomed: []Losers{doomed}}
	for _, file := range slices.Backward(files) {
		f.pieces = append(f.pieces, piece{file: file})
	}
	return f
}

// resolveFile settles one of the load's files against older rows. If first, those are all that there are.
func (s *Search) resolveFile(file meta.Segment, older *finder, first bool) task {
	if s.write.Given != nil {
		return s.completeFile(file, older, first)
	}
	return s.eachPage(file, older, false, func(own subject, hits []hit, _ []int32) error {
		_, err := s.judge(own, older, hits)
		return err
	})
}

// eachPage looks up a file's keys a page at a time. Unless misses matter, it reads nothing where no piece overlaps the file.
func (s *Search) eachPage(file meta.Segment, older *finder, missesMatter bool, visit func(own subject, hits []hit, missed []int32) error) task {
	older.pieces = slices.DeleteFunc(older.pieces, func(p piece) bool { return !mayHold(&p, file.MinKey, file.MaxKey) })
	own := subject{segment: file, keys: new(keys.Block)}
	return func() (bool, error) {
		if len(older.pieces) == 0 && !missesMatter {
			return true, nil
		}
		if err := s.store.reader(file).Keys(own.first, own.keys); err != nil {
			return false, err
		}
		wanted := allRows(own.keys.Len())
		if lost := s.next.outranked[file.ID]; lost != nil {
			wanted = slices.DeleteFunc(wanted, func(key int32) bool { return lost.Contains(own.first + uint32(key)) })
		}
		hits, missed, err := older.find(own.keys, wanted)
		if err == nil {
			err = visit(own, hits, missed)
		}
		older.learn(hits)
		own.first += uint32(own.keys.Len())
		return own.first == file.Rows, err
	}
}

// NeedsSync reports whether the search has written files, which must be synced before its result is used.
func (s *Search) NeedsSync() bool { return len(s.unsynced) > 0 }

// Sync waits until the search's files are durable.
func (s *Search) Sync() error {
	for _, file := range s.unsynced {
		if err := file.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// Discard closes and removes the files of a search that has failed or is not wanted.
func (s *Search) Discard() {
	for _, file := range s.unsynced {
		file.Discard()
	}
}

// Pending returns the state after the search, which must be done.
func (s *Search) Pending() Pending { return s.next }
