package simtests

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

var permanentActors = []string{"root", "publisher", "tablets", "compactor", "janitor", "refresher", "subscribers", "cluster", "clerk", "sequencer", "deputies", "worker"}

// checkAtRest waits until a healed node with no clients does no more than look at the clock, and sees that it holds nothing.
func (s *simulation) checkAtRest(operator *client) {
	operator.expireBin()
	operator.checkCooling()
	s.awaitRest()
	for _, m := range s.upMachines() {
		s.checkHoldsNothing(m)
	}
	s.checkSourceLeft()
	if s.checkUnrest(); s.cluster != nil {
		s.checkReplicas()
	}
	// From here on no fault excuses an error.
	s.damaged, s.hasRested = s.damaged || s.happened["flip"], true
	clear(s.happened)
	files, leases := s.segmentFiles(), s.leases
	s.held = nil
	if listed := operator.ask("SELECT coalesce(sum(segments), 0) FROM sys.rowsets"); listed != nil && listed[0] != fmt.Sprint(len(files)) {
		s.fail("leak", "rowsets list %s files, but the disk has %d: %v", listed[0], len(files), files)
	}
	listed := operator.ask("SELECT tablet_id FROM sys.tablets")
	for _, id := range operator.node.WrittenTablets() {
		if !slices.Contains(listed, fmt.Sprint(id)) {
			s.fail("leak", "tablet %d has rowsets, and no table", id)
		}
	}
	if len(s.held) > 1 {
		s.fail("leak", "snapshots of the commits %v are held", s.held)
	}
	if s.checkStructures(operator); s.skipsUpkeep {
		return
	}
	// Those queries have woken every tablet, and each then tells the compactor what it holds. After damage it is right to have given up.
	if s.world.Sleep(s.settlingTime()); s.leases != leases && !s.damaged {
		s.fail("compaction", "the compactor had overlooked a tablet")
	}
}

func (s *simulation) checkHoldsNothing(m *machine) {
	leak := func(format string, args ...any) {
		s.fail("leak", "%s", strings.TrimSpace(m.name+" "+fmt.Sprintf(format, args...)))
	}
	// A tablet stops only when it has no claim, lease, load or change.
	for _, name := range m.host.Actors() {
		if base, _, _ := strings.Cut(name, "#"); !slices.Contains(permanentActors, base) {
			leak("%s has not stopped", name)
		}
	}
	s.checkCatalogAtRest(m.node.Catalog())
	if budget, cacheBytes := m.node.Memory(); budget.Used() != cacheBytes {
		leak("%d bytes of memory are still held", budget.Used()-cacheBytes)
	}
	if open := m.disk.OpenForWriting(); open != 0 {
		leak("%d files are still open for writing", open)
	}
	if open := m.disk.OpenAndRemoved(); open != 0 {
		leak("%d files are removed but still open, and so keep their room", open)
	}
	if left := m.disk.Files(); s.cluster != nil && len(left) > 0 {
		leak("the scratch files %v are left", left)
	}
}

// checkStillWorks sees that a node at rest takes writes, and compacts both by itself and when told to.
func (s *simulation) checkStillWorks(operator *client) {
	for _, statement := range s.closing {
		operator.inTurn()
		operator.perform(statement)
	}
	if s.cluster != nil {
		operator.onEachNode(func() { operator.perform(&statement{sql: nextTicket, drawsTickets: true}) })
	}
	if !s.skipsUpkeep {
		s.awaitRest()
	}
	for _, t := range s.tables {
		definition := strings.Join(operator.ask("SHOW CREATE TABLE "+t.name), "")
		if !s.damaged && !s.skipsUpkeep && !strings.Contains(definition, "disable_auto_compaction") {
			s.checkCompacted(operator, t, strings.Contains(definition, "time_series"))
		}
		s.checkStored(operator, t.name)
		operator.ask("ADMIN COMPACT TABLE " + t.name)
	}
	if left := operator.ask("SELECT tablet_id FROM sys.rowsets WHERE table_name LIKE 't_' GROUP BY 1 HAVING count(*) > 1 OR sum(deleted_rows) > 0"); len(left) > 0 {
		s.fail("compaction", "ADMIN COMPACT has not merged the tablets %v", left)
	}
}

// checkStored allows for a flipped bit, which spoils a checksum and nothing else.
func (s *simulation) checkStored(operator *client, table string) {
	for _, problem := range operator.ask("ADMIN CHECK TABLE " + table + " AS ROWS") {
		if !s.damaged || !strings.Contains(problem, "checksum") && !strings.Contains(problem, "metadata") {
			s.fail("check", "%s: %s", table, problem)
		}
	}
}

func (s *simulation) checkCompacted(operator *client, t *table, isTimeSeries bool) {
	// Rowsets of falling sizes are rightly left apart, but these tables have room for only a few such.
	const sizeLevels = 6
	most := s.limits.Compaction.LeastScore + sizeLevels
	if isTimeSeries {
		most = timeSeriesFiles
	}
	if left := operator.ask(fmt.Sprintf("SELECT tablet_id FROM sys.tablets WHERE table_name = '%s' AND compaction_score > %d", t.bareName(), most)); len(left) > 0 {
		s.fail("compaction", "the tablets %v have scores above %d", left, most)
	}
	if left := operator.ask("SELECT tablet_id FROM sys.rowsets WHERE delete_predicate IS NOT NULL AND table_name = '" + t.bareName() + "'"); len(left) > 0 {
		s.fail("compaction", "the tablets %v have predicates that are not applied", left)
	}
}

func (s *simulation) awaitRest() {
	step := s.settlingTime()
	if s.cluster != nil {
		step /= 8
	}
	for quiet := time.Duration(0); quiet < s.settlingTime(); {
		before := s.workDone()
		if s.world.Sleep(step); before == s.workDone() {
			quiet += step
		} else {
			quiet = 0
		}
	}
}

// workDone grows with all that is not just a clock's.
func (s *simulation) workDone() int {
	if s.cluster == nil {
		return s.activity + s.machines[0].disk.Calls
	}
	// A cluster's disks never rest, as each look for abandoned files puts an entry in the log.
	count := s.activity + s.cluster.bucket.Changes
	for _, m := range s.upMachines() {
		count += int(m.meta().Records())
	}
	return count
}

func (c *client) ask(sql string) []string { return c.perform(&statement{sql: sql}).rows }
