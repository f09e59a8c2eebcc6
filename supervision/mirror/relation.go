package mirror

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// relation is the stream's layout of some changes, and where those go.
type relation struct {
	*replication.Relation
	// The rest holds as long as the watch's edition is this one. The table is nil if none mirrors the relation.
	edition int
	table   *table
	// places has where each of the table's columns is in a change, or is nil if they are in order, as all but a partition's are.
	places []int
	// onlyInserts is set once a survey has shown that it may have no identity, as a new partition of a table with REPLICA IDENTITY FULL has none.
	onlyInserts bool
}

// resolve returns nil for changes that are not wanted. It follows the DDL that they show.
func (f *follower) resolve(oid uint32, needsIdentity bool) (*relation, error) {
	r := f.relations[oid]
	if r == nil || f.open == nil {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "the source sent a change of relation %d out of turn", oid)
	}
	if r.edition != f.edition {
		t, err := f.tableOf(oid)
		if err != nil {
			return nil, err
		}
		if r.table = t; t == nil {
			r.edition = f.edition
		}
	}
	t := r.table
	if t == nil || t.isCopied && f.open.At < f.copiedAt {
		return nil, nil
	}
	if r.edition == f.edition && (!needsIdentity || len(t.Source.Identity) > 0) {
		return r, nil
	}
	if !r.fits(&t.Source, needsIdentity) {
		if err := f.reconcileNow(t, len(r.Columns)); err != nil {
			return nil, err
		}
		// Rows that came while a key was gone may be twins, of which a table with that key would keep one.
		isHarmless := len(t.Source.Key) == 0 || f.newest.byName[nameOf(&t.Source)].Unidentified[oid]
		r.onlyInserts = isHarmless && !slices.ContainsFunc(r.Columns, func(c replication.Column) bool { return c.Identifies })
		if !r.fits(&t.Source, needsIdentity) {
			return nil, t.blame(outdated("it has changed more than once at the source"))
		}
	}
	r.edition = f.edition
	return r, nil
}

// tableOf asks the source about an OID that is new, since it may be a partition's.
func (f *follower) tableOf(oid uint32) (*table, error) {
	if t := f.byOID[oid]; t != nil {
		return t, nil
	}
	if err := f.surveyPast(f.open); err != nil {
		return nil, err
	}
	if published := f.newest.byOID[oid]; published != nil {
		return f.byName[nameOf(&published.SourceTable)], nil
	}
	f.unwanted[oid] = true
	return nil, nil
}

// fits reports whether the changes are of a definition, and finds its columns in them.
func (r *relation) fits(t *catalog.SourceTable, needsIdentity bool) bool {
	isKnown := t.Terms != "" && (r.OID == t.OID || t.Part(r.OID) != nil)
	if !isKnown || len(r.Columns) != len(t.Columns) || needsIdentity && len(t.Identity) == 0 {
		return false
	}
	// A root's identity says nothing of its partitions', and one that is not published whole is none.
	tellsIdentity := !t.ViaRoot && !r.onlyInserts && len(t.Identity) > 0
	places := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		if places[i] = i; r.OID != t.OID {
			places[i] = slices.IndexFunc(r.Columns, func(c replication.Column) bool { return c.Name == column.Name })
		}
		if places[i] < 0 {
			return false
		}
		sent, identifies := r.Columns[places[i]], slices.Contains(t.Identity, column.Name)
		if sent.Name != column.Name || sent.TypeOID != column.TypeOID || sent.Modifier != column.Modifier {
			return false
		}
		// One partition may have a wider identity than all share.
		if tellsIdentity && sent.Identifies != identifies && (identifies || r.OID == t.OID) {
			return false
		}
	}
	if r.places = places; slices.IsSorted(places) {
		r.places = nil
	}
	return true
}

func (r *relation) arrange(fields []replication.Field) []replication.Field {
	if r.places == nil || fields == nil {
		return fields
	}
	arranged := make([]replication.Field, len(r.places))
	for i, place := range r.places {
		arranged[i] = fields[place]
	}
	return arranged
}

// meetPartition takes the one sign of which partition a change under its root is in: the source announces that just before its first.
// Without it, a partition that came and went between two surveys would leave its rows here.
func (f *follower) meetPartition(t *table, oid uint32) error {
	if !t.Source.ViaRoot || !t.Source.HasAllChanges || t.Source.Part(oid) != nil {
		return nil
	}
	if err := f.reconcileNow(t, len(t.Source.Columns)); err != nil || t.Source.Part(oid) != nil {
		return err
	}
	return t.blame(outdated("one of its partitions was dropped or detached"))
}

// reconcileNow follows the DDL behind the open transaction, whose changes have so many columns.
func (f *follower) reconcileNow(t *table, columns int) error {
	if err := f.surveyPast(f.open); err != nil {
		return err
	}
	f.awaited = f.newest // An older one would undo this.
	now := f.newest.byName[nameOf(&t.Source)]
	if now == nil {
		return t.blame(outdated("it has changed, and is no longer published"))
	}
	if len(t.Source.Columns) < columns && columns < len(now.Columns) {
		now = withFirstColumns(now, columns)
	}
	err := f.reconcile(t, now, false)
	f.index()
	return err
}

// withFirstColumns returns a table as it was before its last columns were added, for a stream that has not come so far.
func withFirstColumns(now *replication.Published, columns int) *replication.Published {
	earlier := *now
	earlier.Columns, earlier.LastNumber = now.Columns[:columns], now.Columns[columns-1].Number
	isLater := func(name string) bool { return earlier.Column(name) == nil }
	if slices.ContainsFunc(now.Key, isLater) {
		return now
	}
	earlier.Identity = slices.DeleteFunc(slices.Clone(now.Identity), isLater)
	return &earlier
}
