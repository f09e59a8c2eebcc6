package rowset

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// checkCacheBytes is for footers and directories. A check keeps no page.
const checkCacheBytes = 256 << 10

// ProblemKind names what a check has found. Scripts go by these names, so they never change.
type ProblemKind string

const (
	missingFile   ProblemKind = "missing"
	wrongSize     ProblemKind = "size"
	wrongChecksum ProblemKind = "checksum"
	unreadable    ProblemKind = "unreadable"
	wrongRowCount ProblemKind = "row_count"
	wrongKeyOrder ProblemKind = "key_order"
	wrongKeyIndex ProblemKind = "key_index"
	repeatedKey   ProblemKind = "duplicate_key"
	strayMark     ProblemKind = "stray_mark"
	wrongVersions ProblemKind = "versions"
	wrongMetadata ProblemKind = "metadata"
)

// Problem is one thing that is wrong with a tablet.
type Problem struct {
	Kind ProblemKind
	// File is a path, or empty if the problem lies in the metadata or in a small write.
	File   string
	Detail string
}

// Checker verifies one tablet at a snapshot, a step at a time. It goes by what is stored, as a start
// would, and not by a History: that would hide what has been lost, and takes a sound tablet for granted.
type Checker struct {
	// Problems and the counts are whole once it is Done. Rows counts those that are stored, dead or not.
	Problems           []Problem
	Files, Rows, Bytes int64

	store    *Store
	segments *segment.Store
	table    *catalog.Table
	account  *memory.Account
	// keptBytes are held until the end, and heldBytes is all that the account has given.
	keptBytes, heldBytes int64

	// tasks are taken from the end, so one that is added goes before all others.
	tasks []checkTask
	// sound are the segments that have passed, and whose keys are to be compared.
	sound []*checked
}

type checkTask struct {
	step  task
	waits bool
}

// checked is a segment of a live rowset.
type checked struct {
	meta.Segment
	rowset *meta.StoredRowset
	// age orders a tablet's segments, oldest first.
	age  int32
	dead *roaring.Bitmap
	// keys has the key columns of a small write, with its live rows selected in order.
	keys *vector.Batch
}

// NewChecker prepares to check a tablet at a commit, which a snapshot holds until the end. The table is that snapshot's.
func (s *Store) NewChecker(metadata *meta.Store, id catalog.TabletID, table *catalog.Table, commit meta.CommitNumber, account *memory.Account) *Checker {
	c := &Checker{store: s, segments: s.segments.Apart(checkCacheBytes), table: table, account: account, keptBytes: checkCacheBytes}
	c.next(func() (bool, error) {
		c.keptBytes = 0
		return true, c.hold(0)
	})
	c.next(c.startComparing)
	c.nextOnDisk(func() (bool, error) {
		stored, err := metadata.Tablet(id)
		if sqlerr.Is(err, sqlerr.AdminShutdown) {
			return true, err
		} else if err != nil {
			c.report(wrongMetadata, nil, "%v", err)
		}
		c.next(func() (bool, error) { return true, c.begin(stored, commit) })
		return true, nil
	})
	return c
}

// Done reports whether no step is left.
func (c *Checker) Done() bool { return len(c.tasks) == 0 }

// Waits reports whether the next step waits for the disk. Any other takes about a millisecond.
func (c *Checker) Waits() bool { return c.tasks[len(c.tasks)-1].waits }

// Step fails only if the check cannot go on, as for lack of memory. Damage is no failure.
func (c *Checker) Step() error {
	at := len(c.tasks) - 1
	done, err := c.tasks[at].step()
	if done {
		c.tasks = slices.Delete(c.tasks, at, at+1)
	}
	return err
}

func (c *Checker) next(step task)       { c.tasks = append(c.tasks, checkTask{step, false}) }
func (c *Checker) nextOnDisk(step task) { c.tasks = append(c.tasks, checkTask{step, true}) }

// hold has the account cover what is kept, and that much more.
func (c *Checker) hold(workBytes int64) error {
	more := c.keptBytes + workBytes - c.heldBytes
	if more <= 0 {
		c.account.Release(-more)
	} else if err := c.account.Reserve(more); err != nil {
		return err
	}
	c.heldBytes += more
	return nil
}

// report adds a problem of a segment, or with nil of the tablet.
func (c *Checker) report(kind ProblemKind, in *checked, format string, args ...any) {
	p := Problem{Kind: kind, Detail: fmt.Sprintf(format, args...)}
	if in != nil && in.Inline == nil {
		p.File = c.name(in)
	} else if in != nil {
		p.Detail = c.name(in) + ": " + p.Detail
	}
	c.Problems = append(c.Problems, p)
}

func (c *Checker) name(seg *checked) string {
	if seg.Inline != nil {
		return fmt.Sprintf("the small write of version %d", seg.rowset.End)
	}
	return c.store.files.Path(seg.ID)
}

func (c *Checker) reader(file *checked) segment.Reader {
	return c.segments.Reader(file.ID, file.Bytes).Uncached()
}

// begin checks the metadata, and lists the segments to be checked.
func (c *Checker) begin(stored meta.Tablet, commit meta.CommitNumber) error {
	live := slices.DeleteFunc(slices.Clone(stored.Rowsets), func(r meta.StoredRowset) bool {
		return r.Added > commit || r.Retired != 0 && r.Retired <= commit
	})
	slices.SortStableFunc(live, func(a, b meta.StoredRowset) int { return cmp.Compare(a.Start, b.Start) })
	version := c.checkVersions(live)
	var segments []*checked
	for i := range live {
		if _, err := decodePredicate(c.table, live[i].Predicate); err != nil {
			c.report(wrongMetadata, nil, "version %d: %v", live[i].End, err)
		}
		for _, seg := range live[i].Segments {
			segments = append(segments, &checked{Segment: seg, rowset: &live[i], age: int32(len(segments))})
			c.keptBytes += smallWriteBytes + int64(len(seg.Inline))
		}
	}
	c.checkMarks(stored, segments, version)
	for _, seg := range slices.Backward(segments) {
		if c.Rows, c.Bytes = c.Rows+int64(seg.Rows), c.Bytes+seg.Bytes; seg.Inline != nil {
			c.next(func() (bool, error) { return true, c.checkSmall(seg) })
		} else {
			c.Files++
			c.nextOnDisk(c.sumFile(seg))
		}
	}
	return c.hold(0)
}

// checkVersions takes rowsets in order of their first versions, and returns the last version.
func (c *Checker) checkVersions(live []meta.StoredRowset) (last meta.Version) {
	last = birthVersion
	for i, r := range live {
		switch {
		case r.Start > last+1:
			c.report(wrongVersions, nil, "no rowset has the versions %d to %d", last+1, r.Start-1)
		case r.Start <= last && i > 0:
			c.report(wrongVersions, nil, "two rowsets have the versions %d to %d", r.Start, min(last, r.End))
		}
		last = max(last, r.End)
	}
	return last
}

// checkMarks gives the live segments their dead rows at a version.
func (c *Checker) checkMarks(stored meta.Tablet, live []*checked, version meta.Version) {
	listed, byID := map[blob.ID]bool{}, map[blob.ID][]meta.Marks{}
	var newest meta.Version
	for _, r := range stored.Rowsets {
		newest = max(newest, r.End)
		for _, seg := range r.Segments {
			listed[seg.ID] = true
		}
	}
	for _, marks := range stored.Marks {
		if !listed[marks.Segment] && byID[marks.Segment] == nil {
			c.report(strayMark, nil, "version %d marks rows of %s, which the tablet does not list", marks.Version, marks.Segment)
		}
		byID[marks.Segment] = append(byID[marks.Segment], marks)
	}
	for _, seg := range live {
		all := byID[seg.ID]
		if n := len(all); n > 0 && all[n-1].Version > newest {
			c.report(strayMark, seg, "it has marks of version %d, and the tablet has only reached %d", all[n-1].Version, newest)
		}
		if seg.dead = (deleteBitmap{recent: all}).at(version).rows(); seg.dead == nil || seg.dead.IsEmpty() {
			continue
		}
		if c.keptBytes += int64(seg.dead.GetSizeInBytes()); seg.dead.Maximum() >= seg.Rows {
			c.report(strayMark, seg, "a mark names row %d, and it has only %d rows", seg.dead.Maximum(), seg.Rows)
		}
	}
}
