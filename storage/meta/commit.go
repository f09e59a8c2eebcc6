package meta

import (
	"bytes"
	"encoding/json"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// foldAfterMarks is how many entries of marks a tablet gains before it is
// due for folding. Most tablets have a swap sooner, which folds them too.
const foldAfterMarks = 4096

// addCommit checks a commit against the state and what the batch holds already, and adds its entries.
func (b *batch) addCommit(commit *Commit, current *state) {
	if commit.Number != b.summary.last+1 {
		b.refuse("commit %d does not follow commit %d", commit.Number, b.summary.last)
	}
	b.summary.last = commit.Number
	next := garbage{commit: commit.Number}
	addGarbage := func(tablet catalog.TabletID, dropped int) {
		next.tablet, next.dropped = tablet, uint64(dropped)
		b.put(next.entry())
		next.ordinal++
	}
	for i := range commit.Changes {
		change := &commit.Changes[i]
		b.addChange(change, commit.Number, current)
		if len(change.Retire) > 0 || current.tablets[change.Tablet].newMarks+len(change.Marks) >= foldAfterMarks {
			addGarbage(change.Tablet, 0)
		}
	}
	for _, counter := range commit.Counters {
		if counter.Moves > b.counter(counter.ID, current).Moves {
			b.setCounter(counter.ID, counter.Progress, current)
		}
	}
	b.addLabels(commit, current)
	if commit.Advance != nil {
		b.addAdvance(commit.Advance, current)
	}
	if commit.Catalog != nil {
		b.addDiff(commit.Catalog, current)
		for _, partition := range commit.Catalog.DroppedTablets {
			addGarbage(partition.FirstTablet, partition.Buckets)
		}
	}
}

func (b *batch) refuse(format string, args ...any) {
	b.fail(sqlerr.New(sqlerr.InternalError, format, args...))
}

func (b *batch) addChange(change *Change, number CommitNumber, current *state) {
	tablet, isInBatch := b.tablets[change.Tablet]
	if !isInBatch {
		tablet = current.tablets[change.Tablet]
	}
	revision := tablet.revision
	switch {
	case change.Tablet == node:
		b.refuse("a change names no tablet")
	case change.Base != revision:
		b.refuse("tablet %d is at revision %d, but a change was built on %d", change.Tablet, revision, change.Base)
	case change.Add.ID != revision+1:
		b.refuse("revision %d of tablet %d cannot add rowset %d", revision+1, change.Tablet, change.Add.ID)
	}
	for _, id := range change.Retire {
		if id > revision {
			b.refuse("tablet %d has no rowset %d to retire", change.Tablet, id)
		}
	}
	if tablet.revision++; change.ChangesRows() {
		tablet.changed = number
	}
	b.tablets[change.Tablet] = tablet
	b.put(Entry{appendKey(b.key[:0], change.Tablet, kindRowset, uint64(change.Add.ID)), b.rowsets.encode(change, number, tablet.changed)})
	b.addMarks(change)
}

func (b *batch) addMarks(change *Change) {
	seen := map[Marks]bool{}
	for _, marks := range change.Marks {
		place := Marks{Segment: marks.Segment, Version: marks.Version}
		if seen[place] {
			b.refuse("a change marks segment %s twice at version %d", marks.Segment, marks.Version)
		}
		seen[place] = true
		b.putMarks(appendMarksKey(b.key[:0], change, marks), marks.Rows)
	}
}

func (b *batch) putMarks(key []byte, rows *roaring.Bitmap) {
	value := bytes.NewBuffer(b.rowsets.value[:0])
	_, err := rows.WriteTo(value)
	b.fail(err)
	b.rowsets.value = value.Bytes()
	b.put(Entry{key, value.Bytes()})
}

func (b *batch) counter(id catalog.ID, current *state) catalog.Progress {
	if progress, changed := b.counters[id]; changed {
		return progress
	}
	return current.counters[id]
}

// setCounter removes the counter if it has no moves.
func (b *batch) setCounter(id catalog.ID, progress catalog.Progress, current *state) {
	var value [32]byte
	key := appendKey(b.key[:0], node, kindCounter, uint64(id))
	if old := b.counter(id, current); old.Moves > 0 {
		b.remove(Entry{key, appendCounter(value[:0], old)})
	}
	if progress.Moves > 0 {
		b.put(Entry{key, appendCounter(value[:0], progress)})
	}
	b.counters[id] = progress
}

func (b *batch) addDiff(diff *catalog.Diff, current *state) {
	b.summary.nextID = max(b.summary.nextID, diff.Added.NextID)
	add := func(id catalog.ID, o object) {
		value, err := json.Marshal(o)
		b.fail(err)
		b.replace(kindObject, id, value, current)
	}
	for _, database := range diff.Added.Databases {
		add(database.ID, object{Database: database})
	}
	for _, schema := range diff.Added.Schemas {
		add(schema.ID, object{Schema: schema})
	}
	for _, table := range diff.Added.Tables {
		add(table.ID, object{Table: withoutPartitions(table)})
	}
	b.addPartitions(diff, current, add)
	for _, view := range diff.Added.Views {
		add(view.ID, object{View: view})
	}
	for _, sequence := range diff.Added.Sequences {
		add(sequence.ID, object{Sequence: sequence})
	}
	for _, role := range diff.Added.Roles {
		add(role.ID, object{Role: role})
	}
	for _, access := range diff.Added.Access {
		add(access.Key(), object{Access: access})
	}
	for _, job := range diff.Added.Jobs {
		add(job.ID, object{Job: job})
	}
	for _, subscription := range diff.Added.Subscriptions {
		add(subscription.ID, object{Subscription: subscription})
	}
	for _, discarded := range diff.Added.Bin {
		add(discarded.StoredID(), object{Discarded: discarded})
	}
	for _, resource := range diff.Added.Resources {
		add(resource.ID, object{Resource: resource})
	}
	for _, policy := range diff.Added.Policies {
		add(policy.ID, object{Policy: policy})
	}
	// Removals come last, as one diff may create and drop an object.
	for _, id := range diff.Removed {
		b.replace(kindObject, id, nil, current)
		b.replace(kindPosition, id, nil, current)
		b.setCounter(id, catalog.Progress{}, current)
	}
}

// replace sets the entry of an object or a position, or removes it if value is nil. It returns the old value.
func (b *batch) replace(kind byte, id catalog.ID, value []byte, current *state) []byte {
	name := valueName{kind, id}
	old, changed := b.values[name]
	if !changed {
		old = current.values[name]
	}
	key := appendKey(b.key[:0], node, kind, uint64(id))
	if old != nil {
		b.remove(Entry{key, old})
	}
	if value != nil {
		b.put(Entry{key, value})
	}
	b.values[name] = value
	return old
}
