package simtests

import (
	"time"

	"github.com/troupe-db/troupe/simtests/model"
)

// mostWitnessed is how many reads a witness sends.
const mostWitnessed = 4

var laggardRead = clusterPath("read sent to a node that lacks an acknowledged commit")

// witness keeps a session on a node, and reads a table whenever that node lacks a commit to it which has been acknowledged.
// The clients seldom do, as they are soon held up on a node that lags.
func (s *simulation) witness(m *machine) {
	c := s.newClient(m.name + ".witness")
	c.machine, c.running, s.clients = m, true, append(s.clients, c)
	isOver := func() bool { return s.phase > faulty || m.stopping }
	s.world.Go(m.host, c.name, func() {
		s.world.WaitUntil(func() bool { return s.phase != settingUp || isOver() })
		bound := []time.Duration{0, 0, s.timing.Tick / 2, s.timing.Tick}[s.world.Random()%4]
		for left := mostWitnessed; left > 0 && !isOver(); {
			c.perform(&statement{sql: catchUp, staleness: bound})
			m.lacks = nil
			s.world.WaitUntil(func() bool { return m.lacks != nil || isOver() })
			lacks, record := m.lacks, m.lacksRecord
			// A read that may be stale shows nothing until the commit is older than its bound.
			if s.world.Sleep(bound * 5 / 4); !isOver() && m.meta().Records() < record {
				read := readAll(lacks)
				read.staleness, left = bound, left-1
				s.reach(laggardRead)
				c.perform(read)
			}
		}
		c.disconnect()
		c.running = false
	})
}

// alertWitnesses follows a statement that has succeeded.
func (c *client) alertWitnesses(st *statement) {
	if c.cluster == nil || st.op == nil || model.Reads(st.op) || c.txn != nil && st.op != (model.Commit{}) {
		return
	}
	for _, m := range c.servers() {
		if records := c.meta().Records(); m.meta().Records() < records {
			if m.lacks, m.lacksRecord = st.table, records; st.table == nil {
				m.lacks = c.txn.table
			}
		}
	}
}
