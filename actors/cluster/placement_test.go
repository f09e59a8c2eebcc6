package cluster

import (
	"slices"
	"testing"

	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/replica"
)

// changed returns the roster after a change of members, and how many groups got a new epoch.
func changed(before *replica.Roster, change func(*replica.Roster)) (next *replica.Roster, moved int) {
	next = &replica.Roster{Leader: 1, Members: slices.Clone(before.Members)}
	change(next)
	place(next, before)
	for i := range next.Groups {
		if next.Groups[i].Epoch == 0 {
			next.Groups[i].Epoch, moved = 1, moved+1
		}
	}
	return next, moved
}

func checkEven(t *testing.T, r *replica.Roster) {
	t.Helper()
	counts := map[replica.NodeID]int{}
	for _, g := range r.Groups {
		counts[g.Owner]++
	}
	for _, m := range r.Members {
		share := len(r.Groups) / len(r.Present())
		if count := counts[m.ID]; m.Absent && count > 0 || !m.Absent && count != share && count != share+1 {
			t.Fatalf("node %d of %d owns %d groups", m.ID, len(r.Members), count)
		}
	}
}

func TestGroupsAreSpreadWithFewMoves(t *testing.T) {
	const groups = 256
	r := &replica.Roster{Groups: make([]replica.Group, groups)}
	for nodes := 1; nodes <= 100; nodes++ {
		var moved int
		r, moved = changed(r, func(r *replica.Roster) {
			r.Members = append(r.Members, replica.Member{ID: replica.NodeID(nodes), Starts: 1, Life: replica.Life(nodes)})
		})
		if checkEven(t, r); moved != groups/nodes {
			t.Fatalf("%d groups moved for node %d", moved, nodes)
		}
		// The buckets of one partition should not lie on few nodes.
		for first := 0; first+8 <= groups && nodes > 1 && nodes <= 4; first++ {
			owners := map[replica.NodeID]int{}
			for _, g := range r.Groups[first : first+8] {
				if owners[g.Owner]++; owners[g.Owner] > 8/nodes+2 || nodes == 2 && owners[g.Owner] > 4 {
					t.Fatalf("with %d nodes, the groups from %d are %v", nodes, first, r.Groups[first:first+8])
				}
			}
		}
		if nodes == 1 {
			continue
		}
		away, left := changed(r, func(r *replica.Roster) { r.Members[1].Absent = true })
		checkEven(t, away)
		back, returned := changed(away, func(r *replica.Roster) { r.Members[1].Absent = false })
		if !slices.Equal(back.Groups, r.Groups) || left != returned || left > groups/nodes+1 {
			t.Fatalf("of %d nodes one was absent: %d groups left it, and %d returned", nodes, left, returned)
		}
		if _, renewed := changed(r, func(r *replica.Roster) { r.Members[1].Life = 500 }); renewed != left {
			t.Fatalf("a new life renewed %d groups of %d", renewed, left)
		}
	}
}

func TestWhatIsHeldOnAnyNodeIsHeld(t *testing.T) {
	for _, c := range []struct {
		each []meta.Held
		want meta.Held
	}{
		{[]meta.Held{{3, 9}, {5, 7}, {8, 12}}, meta.Held{3, 5, 7}},
		{[]meta.Held{{4}, {4}}, meta.Held{4}},
		{[]meta.Held{{2, 6}, unknownHeld}, unknownHeld},
	} {
		if got := unite(c.each); !slices.Equal(got, c.want) {
			t.Errorf("%v unite to %v, want %v", c.each, got, c.want)
		}
	}
}
