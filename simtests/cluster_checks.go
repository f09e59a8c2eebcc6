package simtests

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/actors/worker"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/world"
	"github.com/troupe-db/troupe/storage/meta"
)

// What a cluster is seen to go through excuses errors, as a fault does. Each needs a fault behind it.
const (
	newEpoch  = "a new epoch"
	distrust  = "a call to ask again"
	cutOff    = "a node that is cut off"
	lifeEnded = "the end of a life"
	// lags is a message or a job of the cluster's that has taken a tick.
	lags = "lag"
)

// silences are the actions after which one node may not hear from another, or has left or joined.
var silences = []string{"crash", "die-in", "stop", "pause", "cut", "clog", "lose", "delay", "panic", "fail", "fill", "flip", "start", "wipe", "drain", lags}

// clusterPaths are the rare paths that only a cluster has.
var clusterPaths = []rarePath{
	"outage of the store", "failed put in the store", "failed get in the store", "failed list in the store", "failed delete in the store",
	"failed silent-put in the store", "failed silent-delete in the store", "failed late-put in the store", "error 57P03", "error 72000",
}

func clusterPath(name rarePath) rarePath {
	clusterPaths = append(clusterPaths, name)
	return name
}

var (
	leaderChanged     = clusterPath("leader changed")
	nodeAbsent        = clusterPath("node found absent")
	lifeLapsed        = clusterPath("node outlived its lease")
	nodeCutOff        = clusterPath("node cut off")
	nodeJoined        = clusterPath("node joined among faults")
	wipedReturned     = clusterPath("wiped node returned")
	nodeDrained       = clusterPath("node drained")
	partLost          = clusterPath("part of a query or a load lost with a node")
	formerOwnerOffers = clusterPath("swap offered by a former owner")
	deposedProposes   = clusterPath("record proposed by a deposed publisher")
	imageTaken        = clusterPath("image taken by a member that lagged")
	letterLost        = clusterPath("message lost between nodes")
	staleRead         = clusterPath("read with max_staleness")
)

// watchCluster sees a message just before its receiver does.
func (s *simulation) watchCluster(e *world.Event) {
	if (e.IsFrame() || e.Role() == "cluster") && s.world.Lateness(e) >= s.timing.Tick {
		s.happened[lags] = true
	}
	switch m := e.Message.(type) {
	case host.Restarted:
		s.happened[distrust] = true
	case cluster.CutOff:
		s.happened[cutOff] = true
		s.reach(nodeCutOff)
	case tablet.Offer:
		if s.machineOf(e).node.Seat().View().Group(m.Tablet).Epoch != m.Epoch {
			s.cluster.staleSwaps[m.Swap] = true
			s.reach(formerOwnerOffers)
		}
	case tablet.Outcome:
		if len(m.Commits) > 0 && s.cluster.staleSwaps[m.Change] {
			s.fail("epoch", "a former owner of tablet %d has committed a swap", m.Tablet)
		}
	case cluster.Propose:
		s.reachIf(deposedProposes, len(m.Record) > 0 && s.machineOf(e).node.Seat().View().Epoch != m.Epoch)
	}
}

// watchRosters follows a step.
func (s *simulation) watchRosters() {
	for _, m := range s.machines {
		if m.node == nil {
			m.view, m.records = nil, 0
			continue
		}
		s.watchCommits(m)
		if meters := &m.node.Seat().Meters; s.phase == faulty && m.node.Seat().View() != m.view {
			s.reachIf(imageTaken, m.serves && meters.Images.Load() > m.images && !m.node.Seat().Leads())
			s.reachIf(letterLost, meters.Losses.Load() > 0)
		}
		m.images = m.node.Seat().Meters.Images.Load()
		before, now := m.view, m.node.Seat().View()
		if m.view = now; now == before || before == nil || !m.serves || s.phase == settingUp {
			continue
		}
		if before.Life != 0 && now.Life != before.Life {
			s.happened[lifeEnded] = true
			s.reachIf(lifeLapsed, now.Epoch != before.Epoch)
			m.endedLife = before.Life
		}
		if now.Life != 0 && now.Life <= m.endedLife {
			s.fail("epoch", "%s has taken up life %d again", m.name, now.Life)
		}
		s.happened[newEpoch] = true
		s.loseLocks()
		s.observe("%s is in epoch %d", m.name, now.Epoch)
		s.reachIf(leaderChanged, now.Leader != before.Leader)
		s.reachIf(nodeAbsent, len(now.Present()) < len(before.Present()))
	}
}

// checkUnrest sees that a cluster has had a reason for what it has gone through.
func (s *simulation) checkUnrest() {
	if s.cluster == nil || slices.ContainsFunc(silences, func(action string) bool { return s.happened[action] }) {
		return
	}
	for _, unrest := range []string{newEpoch, distrust, cutOff} {
		if s.happened[unrest] {
			s.fail("unrest", "no fault accounts for %s", unrest)
		}
	}
}

// mayHaveLostClaims reports whether a tablet may have started afresh under a transaction.
func (s *simulation) mayHaveLostClaims() bool { return s.happened["panic"] || s.happened[newEpoch] }

// losesOtherNode knows the errors of a query or a load whose part on another node is gone, or may be.
func (s *simulation) losesOtherNode(err error) bool {
	isLost := errors.Is(err, worker.ErrLost) || sqlerr.Is(err, sqlerr.SerializationFailure) && strings.Contains(err.Error(), "was lost while it held rows")
	s.reachIf(partLost, isLost)
	return isLost && (s.happened[distrust] || s.happened[cutOff] || s.happened[newEpoch] || s.happened["panic"])
}

// halt follows a node's word that it has left the cluster, which only its removal or its disk may cause.
func (s *simulation) halt(m *machine, why string) {
	if strings.Contains(why, "has been removed") && m.drained {
		return
	}
	says := func(text, action string) bool { return strings.Contains(why, text) && s.happened[action] }
	if m.halted = true; !m.disk.Dead() && !says("input/output error", "fail") && !says("no space", "fill") && !says("meta/kv", "flip") {
		s.fail("error", "%s is out of the cluster: %s", m.name, why)
	}
}

// isWhole reports whether all nodes that belong are up and present, and agree on that.
func (s *simulation) isWhole() bool {
	members := s.machinesThat(func(m *machine) bool { return m.belongs || m.node != nil })
	for _, m := range members {
		if !m.serves || m.stopping || m.drained || m.needsRestart() {
			return false
		}
	}
	for _, m := range members {
		v := m.node.Seat().View()
		if v.Epoch != members[0].node.Seat().View().Epoch || len(v.Members) != len(members) || len(v.Present()) != len(members) {
			return false
		}
	}
	return s.leader() != nil
}

// awaitCalm waits until the cluster has been whole, and in one epoch, for longer than any of its waits.
func (s *simulation) awaitCalm(least time.Duration) {
	var epoch uint64
	for calm := time.Duration(0); calm < least; calm += s.timing.Tick {
		if s.world.Sleep(s.timing.Tick); !s.isWhole() || s.world.Now().Sub(world.Dawn) < s.cluster.straysUntil {
			calm = -s.timing.Tick
		} else if now := s.leader().node.Seat().View().Epoch; now != epoch {
			calm, epoch = 0, now
		}
	}
}

func (m *machine) meta() *meta.Store {
	store, _ := m.node.Stores()
	return store
}

// checkUnlisted sees a file just before the store loses it. The node that has applied the most must not list it.
func (s *simulation) checkUnlisted(name string) {
	latest := slices.MaxFunc(s.upMachines(), func(a, b *machine) int { return cmp.Compare(a.meta().Records(), b.meta().Records()) })
	if latest == s.backups.holder && s.archive.PlaceIsTaken() {
		return // Its backup counts on retired files too, and copies none of them.
	}
	listed, _ := latest.meta().Files()
	for id := range listed {
		if id.String() == name {
			s.fail("removal", "%s is removed, though %s lists it", name, latest.name)
		}
	}
}

// checkReplicas sees that at rest all nodes have the same metadata.
func (s *simulation) checkReplicas() {
	nodes := s.upMachines()
	first := nodes[0].meta()
	firstFiles, _ := first.Files()
	for _, m := range nodes[1:] {
		store := m.meta()
		files, _ := store.Files()
		if store.Records() != first.Records() || !maps.Equal(files, firstFiles) || !bytes.Equal(s.imageOf(store), s.imageOf(first)) {
			s.fail("replica", "%s and %s differ, after %d and %d records", nodes[0].name, m.name, first.Records(), store.Records())
		}
	}
}

func (s *simulation) imageOf(store *meta.Store) (whole []byte) {
	image := store.Image()
	defer image.Close()
	for {
		part, isLast, err := image.Next()
		if err != nil {
			s.fail("replica", "the metadata cannot be read: %v", err)
		}
		if whole = append(whole, part...); isLast || err != nil {
			return whole
		}
	}
}

// momentBefore returns one no later than a node may take for that long ago, if its clock is slow.
func (s *simulation) momentBefore(ago time.Duration) (moment int64) {
	s.reach(staleRead)
	if s.happened["drift"] {
		ago = ago * world.TrueRate / slowestRate
	}
	for _, i := range s.instants {
		if s.world.Now().Sub(i.time) > ago {
			moment = i.moment + 1
		}
	}
	return moment
}
