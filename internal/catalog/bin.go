package catalog

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// BinKind is what an entry of the recycle bin holds.
type BinKind string

const (
	DroppedDatabase BinKind = "Database"
	DroppedSchema   BinKind = "Schema"
	DroppedTable    BinKind = "Table"
	// DroppedRelation is a view or a sequence, which is kept only along with its schema.
	DroppedRelation  BinKind = "Relation"
	DroppedPartition BinKind = "Partition"
	// DroppedRows is all that a table held before it was truncated or overwritten.
	DroppedRows BinKind = "Rows"
)

// BinKey finds an entry of the recycle bin.
type BinKey struct {
	Kind BinKind
	// Path is where it was. The parent of a partition and of rows is their table, and rows have no name.
	Path
	// ID is the object's or, for a part of a table, the place of its first tablet.
	ID ID
}

// IsPart reports whether it was taken from a table that stayed.
func (k BinKey) IsPart() bool { return k.Kind == DroppedPartition || k.Kind == DroppedRows }

// StoredID is the id under which the entry is stored, which no object has.
func (k BinKey) StoredID() ID { return k.ID | 1<<62 }

// Discarded is an entry of the recycle bin. No lookup finds what it holds, but its tablets and its sequences' states stay. It never changes.
type Discarded struct {
	BinKey
	// Serial grows with each drop, and At is its time in microseconds of Unix time.
	Serial, At int64
	// Along says that it was dropped with its parent, and so comes back with that.
	Along bool `json:",omitzero"`
	// Database is the one that it was in, and Location spells the place as it was called then.
	Database ID
	Location string `json:",omitzero"`
	Owner    ID
	// Content is the object and what belongs to it. Rows have their table's definition, and the sequences that were restarted.
	Content Objects `json:",omitzero"`
	// Reads has the relations that a view needs, and of each table its Version.
	Reads map[ID]uint32 `json:",omitzero"`
	// Partitions and Terms are those of a part of a table.
	Partitions []Partition `json:",omitzero"`
	Terms      *Terms      `json:",omitzero"`
}

// Tablets returns all that the entry keeps, in every plane.
func (d *Discarded) Tablets() (all []Partition) {
	if d.IsPart() {
		return inPlanes(d.Partitions, d.Terms.Planes)
	}
	for _, table := range d.Content.Tables {
		all = append(all, table.allTablets()...)
	}
	return all
}

func inPlanes(partitions []Partition, planes []Plane) (all []Partition) {
	for _, plane := range planes {
		all = append(all, inPlane(partitions, plane)...)
	}
	return all
}

const (
	binShelves = 256
	// maxNamesakes is how many entries of one name and owner are kept, as in Doris. A job that drops its table every minute cannot fill the disk.
	maxNamesakes = 3
	// maxExpiring keeps the record of an expiry within the room that a full disk has for it.
	maxExpiring = 64
)

// bin is shared between catalogs. An edit copies only the shelves that it changes.
type bin struct {
	shelves [binShelves]*shelf
	serial  int64
}

type shelf struct {
	// entries ascend by Serial, and oldest is the least At among them.
	entries []*Discarded
	oldest  int64
}

// shelf puts namesakes together, and so too all the parts of a table.
func (k BinKey) shelf() int {
	if k.IsPart() {
		k.Name = ""
	}
	return int(xxh3.HashStringSeed(k.Name, uint64(k.Parent)) % binShelves)
}

func newBin(entries []*Discarded) *bin {
	b := new(bin)
	var shelved [binShelves][]*Discarded
	for _, d := range slices.SortedFunc(slices.Values(entries), bySerial) {
		shelved[d.shelf()], b.serial = append(shelved[d.shelf()], d), d.Serial
	}
	for i, entries := range shelved {
		b.shelves[i] = newShelf(entries)
	}
	return b
}

func bySerial(a, b *Discarded) int { return cmp.Compare(a.Serial, b.Serial) }

func newShelf(entries []*Discarded) *shelf {
	s := &shelf{entries, math.MaxInt64}
	for _, d := range entries {
		s.oldest = min(s.oldest, d.At)
	}
	return s
}

func (b *bin) matching(keep func(*Discarded) bool) (found []*Discarded) {
	for _, s := range b.shelves {
		for _, d := range s.entries {
			if keep(d) {
				found = append(found, d)
			}
		}
	}
	slices.SortFunc(found, bySerial)
	return found
}

// find returns nil if there is no such entry.
func (b *bin) find(key BinKey) *Discarded {
	entries := b.shelves[key.shelf()].entries
	if i := slices.IndexFunc(entries, func(d *Discarded) bool { return d.BinKey == key }); i >= 0 {
		return entries[i]
	}
	return nil
}

// within returns the entries that were in an object of some kind, at any depth.
func (b *bin) within(kind BinKind, id ID) (found []*Discarded) {
	switch kind {
	case DroppedDatabase:
		return b.matching(func(d *Discarded) bool { return d.Database == id && d.ID != id })
	case DroppedSchema:
		found = b.matching(func(d *Discarded) bool { return d.Parent == id })
		for _, d := range found {
			found = append(found, b.within(d.Kind, d.ID)...)
		}
	case DroppedTable:
		for _, d := range b.shelves[BinKey{Kind: DroppedRows, Path: Path{Parent: id}}.shelf()].entries {
			if d.Parent == id {
				found = append(found, d)
			}
		}
	}
	return found
}

// Bin returns the entries of the recycle bin, oldest first.
func (c *Catalog) Bin() []*Discarded { return c.bin.matching(func(*Discarded) bool { return true }) }

// InBin returns the entries of one kind that were at a place, oldest first. A partition's name may be in any letter case.
func (c *Catalog) InBin(kind BinKind, path Path) (found []*Discarded) {
	for _, d := range c.bin.shelves[BinKey{Kind: kind, Path: path}.shelf()].entries {
		if d.Kind == kind && (d.Path == path || d.IsPart() && d.Parent == path.Parent && strings.EqualFold(d.Name, path.Name)) {
			found = append(found, d)
		}
	}
	return found
}

// OwnsDiscarded reports whether a role may see, recover and free an entry. A part belongs to whoever has its table now.
func (c *Catalog) OwnsDiscarded(role ID, d *Discarded) bool {
	switch {
	case c.IsSuperuser(role):
		return true
	case d.IsPart() && c.tables[d.Parent] != nil:
		return c.Owns(role, d.Parent)
	case d.Owner == DatabaseOwner:
		return c.databases[d.Database] != nil && c.Owns(role, d.Database)
	default:
		return c.Inherits(role, d.Owner)
	}
}

// KeepsState reports whether a sequence is in a state, or can come back to it from the recycle bin.
func (c *Catalog) KeepsState(sequence, state ID) bool {
	hasIt := func(s *Sequence) bool { return s != nil && s.State == state }
	return hasIt(c.sequences[sequence]) || c.bin.matching(func(d *Discarded) bool { return slices.ContainsFunc(d.Content.Sequences, hasIt) }) != nil
}

// ownBin returns the bin for an edit to change.
func (e *editor) ownBin() *bin {
	if !e.hasOwnBin {
		e.Catalog.bin, e.hasOwnBin = new(*e.Catalog.bin), true
	}
	return e.Catalog.bin
}

// shelve adds entries, and frees the namesakes that are then too many.
func (e *editor) shelve(entries []*Discarded) {
	var added [binShelves][]*Discarded
	for _, d := range entries {
		b := e.ownBin()
		b.serial++
		d.Serial, added[d.shelf()] = b.serial, append(added[d.shelf()], d)
		e.revive(d.StoredID())
		for _, sequence := range d.Content.Sequences {
			e.revive(sequence.State)
		}
	}
	e.Diff.Added.Bin = append(e.Diff.Added.Bin, entries...)
	var surplus []*Discarded
	for i := range added {
		if b := e.Catalog.bin; added[i] != nil {
			b.shelves[i] = newShelf(slices.Concat(b.shelves[i].entries, added[i]))
			surplus = append(surplus, b.shelves[i].surplus(added[i])...)
		}
	}
	e.free(surplus)
}

// surplus returns the entries that have maxNamesakes later ones, some of them new.
func (s *shelf) surplus(added []*Discarded) (surplus []*Discarded) {
	type name struct {
		Path
		owner ID
	}
	room := map[name]int{}
	for _, d := range added {
		room[name{d.Path, d.Owner}] = maxNamesakes
	}
	for _, d := range slices.Backward(s.entries) {
		if left, isNew := room[name{d.Path, d.Owner}]; isNew && left == 0 {
			surplus = append(surplus, d)
		} else if isNew {
			room[name{d.Path, d.Owner}]--
		}
	}
	return surplus
}

// unshelve takes entries out, and returns those that were there. Their tablets are the caller's.
func (e *editor) unshelve(entries []*Discarded) (taken []*Discarded) {
	var touched [binShelves]bool
	leaving := make(map[*Discarded]bool, len(entries))
	for _, d := range entries {
		touched[d.shelf()], leaving[d] = true, true
	}
	for i, isTouched := range touched {
		if !isTouched {
			continue
		}
		b := e.ownBin()
		b.shelves[i] = newShelf(slices.DeleteFunc(slices.Clone(b.shelves[i].entries), func(d *Discarded) bool {
			if leaving[d] {
				taken, e.Diff.Removed = append(taken, d), append(e.Diff.Removed, d.StoredID())
			}
			return leaving[d]
		}))
	}
	return taken
}

// free gives entries up for good, with those that could only come back into them.
func (e *editor) free(entries []*Discarded) {
	all := slices.Clone(entries)
	for _, d := range entries {
		all = append(all, e.Catalog.bin.within(d.Kind, d.ID)...)
	}
	for _, d := range e.unshelve(all) {
		e.Diff.DroppedTablets = append(e.Diff.DroppedTablets, d.Tablets()...)
		for _, sequence := range d.Content.Sequences {
			e.Diff.Removed = append(e.Diff.Removed, sequence.State)
		}
	}
}

// FreeDiscarded frees entries of the recycle bin. It passes over those that have left it.
type FreeDiscarded struct{ Entries []BinKey }

func (edit FreeDiscarded) apply(e *editor) error {
	named := make(map[BinKey]bool, len(edit.Entries))
	for _, key := range edit.Entries {
		named[key] = true
	}
	e.free(e.Catalog.bin.matching(func(d *Discarded) bool { return named[d.BinKey] && e.Catalog.OwnsDiscarded(e.actor, d) }))
	return nil
}

// BinHasOlder reports whether anything in the recycle bin was dropped before a time, in microseconds.
func (c *Catalog) BinHasOlder(than int64) bool {
	return slices.ContainsFunc(c.bin.shelves[:], func(s *shelf) bool { return s.oldest < than })
}

// ExpireBin frees the oldest few of the entries that were dropped before a time, in microseconds.
type ExpireBin struct{ Before int64 }

func (edit ExpireBin) apply(e *editor) error {
	expired := e.Catalog.bin.matching(func(d *Discarded) bool { return d.At < edit.Before })
	e.free(expired[:min(len(expired), maxExpiring)])
	return nil
}
