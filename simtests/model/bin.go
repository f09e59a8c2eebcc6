package model

import "slices"

// The errors of RECOVER, besides NoTable and NoPartition for what is not in the bin.
const (
	TableExists Result = "error 42P07"
	HasNewRows  Result = "error 55000"
)

// mostNamesakes is how many entries of one name the bin keeps.
const mostNamesakes = 3

// What an entry of the bin holds, if not the partition of that number.
const (
	WholeTable = -1
	Home       = -2
	allRows    = -3
)

func isWhole(what int64) bool { return what == WholeTable || what == Home }

// binned is an entry of the recycle bin.
type binned struct {
	what int64
	// was is the table just before.
	was *table
	// since is when the statement that put it there began.
	since int64
}

func (b binned) equal(other binned) bool {
	return b.what == other.what && b.since == other.since && b.was.equal(other.was)
}

// shelve returns a bin with a further entry, which comes last.
func (t *table) shelve(bin []binned, what int64) []binned {
	was := t.clone()
	if was.namesakes, was.temporary = nil, nil; !isWhole(what) {
		was.parts = nil
	}
	bin = append(slices.Clone(bin), binned{what, was, t.running.begin})
	isNamesake := func(b binned) bool { return b.what == what }
	if len(bin)-len(slices.DeleteFunc(slices.Clone(bin), isNamesake)) > mostNamesakes {
		oldest := slices.IndexFunc(bin, isNamesake)
		bin = slices.Delete(bin, oldest, oldest+1)
	}
	return bin
}

// Recover brings back the newest entry for a partition, for Home, or for WholeTable. The last may be the rows from before a TRUNCATE.
type Recover struct {
	What int64
	// ExpiredBefore is a moment, such that what was in the bin by then is gone.
	ExpiredBefore int64
	// PassesEmpty says that a TRUNCATE of no rows has left no entry, as the table had no partition yet.
	PassesEmpty bool

	picked []Row
}

// pick lets a row stand for the entry.
func (op Recover) pick(t *table) []Row {
	for _, b := range slices.Backward(slices.Concat(t.namesakes, t.parts)) {
		undoesTruncate := b.what == allRows && op.What == WholeTable && !(op.PassesEmpty && len(b.was.rows) == 0)
		if (b.what == op.What || undoesTruncate) && b.since >= op.ExpiredBefore {
			return []Row{{K: b.what, Note: b.since}}
		}
	}
	return nil
}

func (op Recover) having(picked []Row) Op {
	op.picked = picked
	return op
}

func (op Recover) apply(t *table) Result {
	if op.picked == nil && isWhole(op.What) {
		return NoTable
	} else if op.picked == nil {
		return NoPartition
	}
	bin := &t.parts
	if isWhole(op.picked[0].K) {
		bin = &t.namesakes
	}
	i := slices.IndexFunc(*bin, func(b binned) bool { return b.since == op.picked[0].Note })
	if i < 0 {
		return lostWrite
	}
	entry := (*bin)[i]
	*bin = slices.Delete(slices.Clone(*bin), i, i+1)
	switch namesakes := t.namesakes; {
	case !isWhole(entry.what):
		return t.recoverPart(entry)
	case t.exists, entry.what == Home && !t.homeless:
		return TableExists
	default:
		*t = *entry.was
		t.namesakes, t.running = namesakes, running{}
		return done
	}
}

func (t *table) recoverPart(entry binned) Result {
	was := entry.was.clone()
	for p := range max(t.Count, 1) {
		switch {
		case !was.hasPartition(p) || entry.what != p && entry.what != allRows:
			continue
		case t.hasPartition(p) && t.made[p] != was.made[p]:
			return PartitionExists
		case slices.ContainsFunc(t.take(p), func(r Row) bool { return !r.Deleted }), t.Keying != was.Keying:
			return HasNewRows
		}
		t.absent, t.made[p] = t.absent&^Only(p), was.made[p]
		t.fill(was.take(p))
	}
	return t.validate()
}
