package simtests

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/world"
	"github.com/troupe-db/troupe/storage/meta"
)

// rarePath is something that only some runs reach. All are seen from outside, in messages and on the disk.
type rarePath string

// rarePaths are those that a long run must reach.
var rarePaths = []rarePath{
	"torn record", "torn file", "flipped bit in a file", "flipped bit in the metadata",
	"death in log-append", "death in kv-write", "death in sync", "death in remove",
	"failed write", "failed sync", "failed read", "failed remove", "failed log-append", "failed kv-write",
	"error 0A000", "error 40001", "error 40003", "error 40P01", "error 55P03", "error 53100", "error 53200", "error 57014", "error 57P01", "error 58030", "error XX000", "error XX001",
}

func path(name rarePath) rarePath {
	rarePaths = append(rarePaths, name)
	return name
}

var (
	deathInRecovery    = path("death in recovery")
	sharedRound        = path("round with several writes to a tablet")
	roundRedone        = path("round worked out again")
	writeMeetsClaim    = path("write refused for a claim")
	claimLost          = path("claim or row ids lost")
	duplicateAtPublish = path("duplicate key found at publish")
	losesBySequence    = path("write loses by sequence")
	rowsRebuilt        = path("partial update rebuilt in a file")
	marksCarried       = path("marks carried over a swap")
	fileLinked         = path("file linked by a merge")
	tapeSpilled        = path("tape of a merge spilled")
	swapDropped        = path("swap dropped")
	leaseLapsed        = path("result of a lapsed lease")
	commitLost         = path("commit lost and sent again")
	writerSlowed       = path("writer slowed")
	querySpilled       = path("rows of a query spilled")
	copyInDoubt        = path("copy found though its creation had no answer")
	timedOut           = path("statement timed out")
	conflictFound      = path("transaction fails for a conflict")
	duplicateAtCommit  = path("duplicate key found at COMMIT")
	blockCommitted     = path("block of several writes committed")
	savepointUsed      = path("writes undone by ROLLBACK TO")
	blockDropped       = path("connection dropped in a block")
	ownWritesRead      = path("own writes read at a tablet")
	rowsLookedUp       = path("rows looked up by key")
	ownWritesLookedUp  = path("own writes looked up by key")
	deadlockYielded    = path("deadlock ended with no error")
	unmeasured         = path("plan made without a tablet's statistics")
	labelTaken         = path("load refused for its label")
	precommitFinished  = path("precommit committed")
	precommitAborted   = path("precommit rolled back")
	strandingRefused   = path("DDL refused for a precommit")
	batchRefused       = path("batch refused for its position or its job")
	emptyBatch         = path("position moved with no rows")
	patchesRebuilt     = path("flexible partial update of several files")
)

// watcher follows the messages of a run.
type watcher struct {
	reached map[rarePath]int
	// activity counts the messages that are not just a clock's, and diskFaults what faults did to the disk.
	activity, diskFaults int
	// leases counts the requests for one.
	leases, lostLeases int
	healedAt           time.Time
	// buildSeen is the last moment at which a table was seen to have a hidden index.
	buildSeen int64
	granted   map[tablet.LeaseID]*lease
	// held are the snapshots that were held when a tablet first recalled its state, since this was last nil.
	held meta.Held
	// files are by name, and reindexes are the leases that only add structures.
	files     map[string]listedFile
	reindexes map[tablet.LeaseID]bool
	// requests are the claims that tablets have or are asked for, oldest first.
	requests []*request
}

type lease struct {
	at *machine
	// renewed is when it was last granted or renewed, on that machine's clock.
	renewed time.Time
	// lapsed says that its result came too late.
	lapsed bool
}

func newWatcher() watcher {
	return watcher{
		reached: map[rarePath]int{}, granted: map[tablet.LeaseID]*lease{},
		files: map[string]listedFile{}, reindexes: map[tablet.LeaseID]bool{},
	}
}

func (w *watcher) reach(p rarePath) { w.reached[p]++ }

func (w *watcher) reachIf(p rarePath, reached bool) {
	if reached {
		w.reach(p)
	}
}

func (s *simulation) diskFault(what string) {
	s.diskFaults++
	s.reach(rarePath(what))
	s.observe("disk: %s", what)
}

// scratchRead tells a merge's tape, which is named for its lease, from a query's file.
func (s *simulation) scratchRead(name string) {
	writer, _ := strconv.ParseUint(name[:strings.IndexByte(name, '-')], 16, 64)
	_, isTape := s.granted[tablet.LeaseID(writer)]
	s.reachIf(tapeSpilled, isTape)
	s.reachIf(querySpilled, !isTape)
}

// watch sees a message just before its receiver does.
func (s *simulation) watch(e *world.Event) {
	if s.cluster != nil {
		s.watchCluster(e)
	}
	if strings.HasPrefix(e.Role(), "tablets") {
		s.activity++
		return // It is on its way to a tablet.
	}
	s.follow(e)
	s.followClaims(e)
	switch m := e.Message.(type) {
	case tablet.Publish:
		s.reachIf(sharedRound, len(m.Writes) > 1)
		s.reachIf(roundRedone, m.Attempt > 1)
		s.reachIf(patchesRebuilt, slices.ContainsFunc(m.Writes, func(w tablet.Write) bool { return w.Flexible && len(w.Segments) > 1 }))
	case tablet.Fragment:
		s.reachIf(ownWritesRead, len(m.Writes) > 0)
	case tablet.Get:
		s.reachIf(ownWritesLookedUp, len(m.Writes) > 0)
	case tablet.Got:
		s.reachIf(rowsLookedUp, m.Rows > 0)
	case tablet.State:
		if s.held == nil {
			s.held = m.Held
		}
	case tablet.Proposal:
		s.watchProposal(m)
		s.noteFiles(m.Address, m.Changes)
	case tablet.Offer:
		// A proxy may pass it on long after, when a repeated Merged has found the lease gone.
		if strings.Contains(e.Sender(), "tablet") {
			s.watchOffer(m)
		}
		s.watchCopies(m)
		s.noteFiles(m.Address, m.Changes)
	case tablet.Outcome:
		s.reachIf(swapDropped, m.Err != nil && m.Held == nil)
	case tablet.AskLease:
		s.leases++
		s.reindexes[tablet.LeaseID(m.Order.Writer)] = m.Order.Reindex
	case tablet.Leased:
		if m.Err == nil && s.granted[m.Lease] == nil {
			s.granted[m.Lease] = &lease{at: s.machineOf(e), renewed: e.SentLocally()}
		}
	case tablet.LeaseEnded:
		if errors.Is(m.Err, tablet.ErrLeaseLost) {
			s.lostLeases++
		}
	case tablet.Renew:
		if l := s.granted[m.Lease]; l != nil && !s.hasLapsed(l) {
			l.renewed = l.at.clock.Now().Add(time.Millisecond)
		}
	case tablet.Merged:
		// Once a result is in, its lease does not lapse.
		if l := s.granted[m.Lease]; l != nil {
			if l.lapsed = s.hasLapsed(l); !l.lapsed {
				l.renewed = l.at.clock.Now().Add(deadline)
			}
			s.reachIf(leaseLapsed, l.lapsed)
		}
	case tablet.Measured:
		s.reachIf(unmeasured, m.Err != nil)
	case publisher.Lost:
		s.reach(commitLost)
	case publisher.Outcome:
		s.reachIf(writerSlowed, m.Delay > 0)
		s.watchBuilds()
	}
}

func (s *simulation) hasLapsed(l *lease) bool {
	return l.at.clock.Now().Sub(l.renewed) > s.limits.Compaction.LeaseTerm
}

func (s *simulation) watchProposal(m tablet.Proposal) {
	s.reachIf(writeMeetsClaim, errors.Is(m.Err, tablet.ErrClaimed))
	s.reachIf(claimLost, sqlerr.Is(m.Err, sqlerr.SerializationFailure))
	s.reachIf(duplicateAtPublish, sqlerr.Is(m.Err, sqlerr.UniqueViolation))
	for _, change := range m.Changes {
		segments := change.Add.Segments
		s.reachIf(rowsRebuilt, slices.ContainsFunc(segments, func(file meta.Segment) bool { return file.ID.Seq > math.MaxInt32 }))
		s.reachIf(losesBySequence, meta.IsSmall(segments) &&
			slices.ContainsFunc(change.Marks, func(marks meta.Marks) bool { return marks.Segment == segments[0].ID }))
	}
}

func (s *simulation) watchOffer(m tablet.Offer) {
	if l := s.granted[tablet.LeaseID(m.Writer)]; l != nil && l.lapsed {
		s.fail("lease", "tablet %d offers the result of a lease that had lapsed", m.Tablet)
	}
	for _, change := range m.Changes {
		s.reachIf(marksCarried, len(change.Marks) > 0)
		s.reachIf(fileLinked, slices.ContainsFunc(change.Add.Segments, func(file meta.Segment) bool { return file.ID.Writer != m.Writer }))
	}
}
