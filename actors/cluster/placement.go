package cluster

import (
	"slices"

	"github.com/troupe-db/troupe/storage/replica"
)

// place gives a roster's groups their homes and owners. It moves as few as it can, since each move costs its claims
// and a warm cache, and a node that was absent gets its own back. A group that moves is left with no epoch.
func place(next, before *replica.Roster) {
	next.Groups = slices.Clone(before.Groups)
	var homes, owners []replica.NodeID
	for _, m := range next.Members {
		// A node that has yet to be present for the first time takes nothing from the others.
		if !m.Leaving && m.Starts > 0 {
			homes = append(homes, m.ID)
		}
		if !m.Leaving && !m.Absent {
			owners = append(owners, m.ID)
		}
	}
	if len(owners) == 0 {
		owners = append(owners, next.Leader)
	}
	rehome(next.Groups, homes)

	owned := map[replica.NodeID]int{}
	for i := range next.Groups {
		group := &next.Groups[i]
		if slices.Contains(owners, group.Home) {
			group.Owner = group.Home
		} else if !slices.Contains(owners, group.Owner) {
			group.Owner = 0
		}
		owned[group.Owner]++
	}
	for i := range next.Groups {
		group, was := &next.Groups[i], before.Groups[i]
		if group.Owner == 0 {
			group.Owner = slices.MinFunc(owners, func(a, b replica.NodeID) int { return owned[a] - owned[b] })
			owned[group.Owner]++
		}
		if group.Owner != was.Owner || next.Member(group.Owner).Life != before.Member(was.Owner).Life {
			group.Epoch = 0
		}
	}
}

// rehome evens out the groups among some nodes. Neighbouring groups have the buckets of one partition, so a node's lie far apart.
func rehome(groups []replica.Group, homes []replica.NodeID) {
	if len(homes) == 0 {
		return
	}
	count := map[replica.NodeID]int{}
	for i := range groups {
		if !slices.Contains(homes, groups[i].Home) {
			groups[i].Home = 0
		}
		count[groups[i].Home]++
	}
	byCount := func(a, b replica.NodeID) int { return count[a] - count[b] }
	for {
		taker, giver := slices.MinFunc(homes, byCount), slices.MaxFunc(homes, byCount)
		if count[0] > 0 {
			giver = 0
		} else if count[giver]-count[taker] <= 1 {
			return
		}
		groups[bestToTake(groups, giver, taker, len(homes))].Home = taker
		count[giver]--
		count[taker]++
	}
}

// bestToTake returns the first of the giver's groups that is as far from all the taker's as there are nodes, or else the farthest.
func bestToTake(groups []replica.Group, giver, taker replica.NodeID, nodes int) (best int) {
	farthest := 0
	for i := 0; i < len(groups) && farthest < nodes; i++ {
		if groups[i].Home != giver {
			continue
		}
		distance := 1
		for distance < nodes && groups[(i+distance)%len(groups)].Home != taker && groups[(i+distance*(len(groups)-1))%len(groups)].Home != taker {
			distance++
		}
		if distance > farthest {
			best, farthest = i, distance
		}
	}
	return best
}
