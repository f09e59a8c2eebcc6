package simtests

import (
	"fmt"
	"slices"
	"strings"
)

var permanentActors = []string{"root", "publisher", "tablets", "compactor", "janitor"}

// checkAtRest waits until a healed node with no clients does no more than look at the clock, and sees that it holds nothing.
func (s *simulation) checkAtRest(operator *client) {
	s.awaitRest()
	// A tablet stops only when it has no claim, lease, load or change.
	for _, name := range s.world.Actors() {
		if base, _, _ := strings.Cut(name, "#"); !slices.Contains(permanentActors, base) {
			s.fail("leak", "%s has not stopped", name)
		}
	}
	if budget, cacheBytes := s.node.Memory(); budget.Used() != cacheBytes {
		s.fail("leak", "%d bytes of memory are still held", budget.Used()-cacheBytes)
	}
	if open := s.disk.OpenForWriting(); open != 0 {
		s.fail("leak", "%d files are still open for writing", open)
	}
	// From here on no fault excuses an error.
	damaged := s.happened["flip"]
	clear(s.happened)
	files, leases := s.disk.Files(), s.leases
	if listed := operator.ask("SELECT coalesce(sum(segments), 0) FROM sys.rowsets"); listed != nil && listed[0] != fmt.Sprint(len(files)) {
		s.fail("leak", "rowsets list %s files, but the disk has %d: %v", listed[0], len(files), files)
	}
	// That query has woken every tablet, and each then tells the compactor what it holds. After damage it is right to have given up.
	if s.world.Sleep(s.settlingTime()); s.leases != leases && !damaged {
		s.fail("compaction", "the compactor had overlooked a tablet")
	}
}

func (s *simulation) awaitRest() {
	for before := -1; before != s.activity+s.disk.Calls; s.world.Sleep(s.settlingTime()) {
		before = s.activity + s.disk.Calls
	}
}

func (c *client) ask(sql string) []string { return c.perform(&statement{sql: sql}).rows }
