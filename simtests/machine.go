package simtests

import (
	"log/slog"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/simtests/disk"
	"github.com/troupe-db/troupe/simtests/world"
	"github.com/troupe-db/troupe/supervision"
)

// machine is where one node runs, across its starts.
type machine struct {
	// name is empty unless it is a cluster's, and then also its address.
	name  string
	disk  *disk.Disk
	clock *world.Clock

	// host and node are nil while it is down. stopping is set during an orderly stop, and stopped at its end.
	host              *world.Host
	node              *supervision.Node
	stopping, stopped bool
	// hog holds memory as a large query would.
	hog *memory.Account
	// mirrorer is nil unless there is a source. catalog is the last that its node was seen to have.
	mirrorer *mirrorer
	catalog  *catalog.Catalog

	membership
}

// runAlone makes a node on that disk the only one.
func (s *simulation) runAlone(d *disk.Disk) {
	s.machines, s.cluster, s.archive = []*machine{{disk: d, clock: s.world.Clock}}, nil, d
}

func (s *simulation) newDisk(d *disk.Disk) *disk.Disk {
	d.Note, d.ScratchRead = s.diskFault, s.scratchRead
	return d
}

func (s *simulation) machineNamed(name string) *machine {
	if i := slices.IndexFunc(s.machines, func(m *machine) bool { return m.name == name }); i >= 0 {
		return s.machines[i]
	}
	return nil
}

// machineOf returns the one on which an event would happen, or nil.
func (s *simulation) machineOf(e *world.Event) *machine {
	if i := slices.IndexFunc(s.machines, func(m *machine) bool { return m.host != nil && m.host == e.Host() }); i >= 0 {
		return s.machines[i]
	}
	return nil
}

func (s *simulation) upMachines() []*machine {
	return s.machinesThat(func(m *machine) bool { return m.node != nil })
}

func (s *simulation) machinesThat(match func(*machine) bool) []*machine {
	return slices.DeleteFunc(slices.Clone(s.machines), func(m *machine) bool { return !match(m) })
}

func (s *simulation) isDying() bool {
	return slices.ContainsFunc(s.machines, func(m *machine) bool { return m.disk.Dead() })
}

func (s *simulation) start(m *machine) {
	faultsBefore := s.diskFaults
	m.host = s.world.NewHost(m.name, s.threads, m.clock)
	config := supervision.Config{
		MemoryBytes: memoryBytes, Limits: s.limits, Host: m.host, System: s.system, Storage: m.disk.Storage(),
		Logger: slog.New(logWatcher{s, m}), OpenPlace: s.placeOpener(m), DialS3: s.dialResource,
	}
	var node *supervision.Node
	err := s.enrol(m, &config)
	if err == nil {
		node, err = supervision.Start(config)
	}
	switch {
	case m.disk.Dead():
		s.reach(deathInRecovery)
	case err != nil && s.diskFaults == faultsBefore && (s.cluster == nil || m.disk.Fullness == disk.Roomy): // A member must log its start.
		s.fail("start", "the node does not start: %v", err)
	case err != nil:
		s.observe("start fails: %v", err)
		m.disk.Recover()
		m.host.End()
		m.host = nil
	default:
		budget, _ := node.Memory()
		m.node, m.hog = node, budget.NewAccount()
		if s.startMirrorer(m); s.cluster != nil {
			s.world.Go(m.host, m.name+".main", func() { s.serve(m) })
			return
		}
		s.settleDoubts(s.world.Tick())
		s.tryRestore()
		s.world.Go(m.host, "operator", s.onStart)
	}
}

// mayStop avoids a client that is connecting, as the stop would wait for it on a lock, and so block the one thread.
func (s *simulation) mayStop(m *machine) bool {
	return m.node != nil && !m.stopping && !slices.ContainsFunc(s.clients, func(c *client) bool { return c.machine == m && (c.connecting || c.commanding) })
}

// stop begins an orderly stop, which the clients must notice.
func (s *simulation) stop(m *machine) {
	m.stopping = true
	s.world.Go(m.host, "stopper", func() {
		m.mirrorer.close()
		if err := m.node.Stop(); err != nil {
			s.excuse("the stop", err)
		}
		s.world.WaitUntil(func() bool {
			return !slices.ContainsFunc(s.clients, func(c *client) bool { return c.machine == m && c.running })
		})
		m.stopped = true
	})
}

// goDown ends the program, in whatever state it is.
func (s *simulation) goDown(m *machine) {
	m.mirrorer.end()
	m.host.End()
	m.host, m.node, m.mirrorer, m.stopping, m.stopped, m.serves, m.halted = nil, nil, nil, false, false, false, false
	if m.disk.Recover(); s.backups.holder == m {
		s.archive.Recover()
	}
	for lease, l := range s.granted {
		if l.at == m {
			delete(s.granted, lease)
		}
	}
	s.requests = slices.DeleteFunc(s.requests, func(r *request) bool { return r.machine == m })
	for _, d := range s.doubts {
		if d.machine == m {
			s.giveUp(d)
		}
	}
	for _, c := range slices.Clone(s.clients) {
		if c.machine == m {
			c.loseMachine()
		}
	}
	if s.phase == rested && len(s.upMachines()) == 0 {
		s.phase = rebooted
	}
}

// needsRestart reports whether its node takes no more writes, or waits to join by one that has gone.
func (m *machine) needsRestart() bool {
	return m.disk.NeedsRestart() || m.halted || !m.wasAdmitted && m.sponsor != nil && !m.sponsor.belongs
}

func (m *machine) squeeze(leftBytes int64) {
	if m.hog.Release(m.hog.Held()); leftBytes > 0 {
		m.hog.Charge(memoryBytes - leftBytes)
	}
}
