package janitor

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
)

// rotator turns the partitions of the tables that have a catalog.Rotation.
type rotator struct {
	// tables are those of the catalog that was last seen.
	seen   *catalog.Catalog
	tables []*catalog.Table
	// settled is the minute in which they were found to need nothing. No unit begins within a minute.
	settled time.Time
	// txn is the commit that is under way, or 0.
	txn meta.TxnID
	// next is where the search for a table resumes, so that one which keeps failing holds up no other.
	next int
}

// rotate gives each table a commit of its own. Whatever comes of that, the catalog shows what is left to do.
func (j *janitor) rotate() {
	r, now := &j.rotator, j.self.Now()
	if r.txn != 0 || !j.env.Seat.Leads() {
		return
	}
	snapshot := j.env.Snapshots.Acquire()
	defer snapshot.Release()
	if r.seen != snapshot.Catalog {
		r.seen, r.settled = snapshot.Catalog, time.Time{}
		r.tables = slices.DeleteFunc(r.seen.AllTables(), func(t *catalog.Table) bool { return t.Rotation == nil })
	}
	minute := now.Truncate(time.Minute)
	if len(r.tables) == 0 || r.settled.Equal(minute) {
		return
	}
	precommitted, waits := j.precommitted(now), false
	for range r.tables {
		r.next = (r.next + 1) % len(r.tables)
		table := r.tables[r.next]
		edit := catalog.Rotate{Table: table.ID, Now: now, Precommitted: precommitted[table.ID], Ended: j.endedMakers(table.Expired(now))}
		if waits = waits || table.Rotation.DropFailure != ""; edit.Changes(table) {
			r.txn = meta.TxnID(j.env.Rowsets.NewWriter())
			j.self.Send(j.env.Publisher, publisher.Commit{Txn: r.txn, Steps: []publisher.Step{{Edit: edit}}, ReplyTo: j.self.PID()})
			return
		}
	}
	if !waits {
		r.settled = minute
	}
}

func (j *janitor) endedMakers(partitions []catalog.Partition) map[uint64]bool {
	ended := map[uint64]bool{}
	for _, p := range partitions {
		ended[p.Maker] = !j.env.Rowsets.Writing(p.Maker)
	}
	return ended
}

// precommitted returns, by table, the tablets that loads are waiting to be published to.
func (j *janitor) precommitted(now time.Time) map[catalog.ID][]catalog.TabletID {
	tablets := map[catalog.ID][]catalog.TabletID{}
	for _, label := range j.env.Meta.Precommitted() {
		for i := 0; i < len(label.Precommit.Writes) && label.Expires > now.Unix(); i++ {
			tablets[label.Table] = append(tablets[label.Table], label.Precommit.Writes[i].Tablet)
		}
	}
	return tablets
}

func (j *janitor) rotated(m publisher.Outcome) {
	if m.Txn != j.rotator.txn {
		return
	}
	j.endRotation()
	if !j.failed("add and drop dynamic partitions", m.Err) && m.Edited != nil && len(m.Edited.Diff.Added.Tables) > 0 {
		j.rotate()
	}
}

func (j *janitor) endRotation() {
	j.env.Rowsets.EndWriter(uint64(j.rotator.txn))
	j.rotator.txn = 0
}
