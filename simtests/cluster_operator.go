package simtests

import "slices"

// operateCluster takes a run from the first start to the last read. While there are faults it is on no machine.
func (s *simulation) operateCluster() {
	operator := s.newClient("operator")
	s.awaitCalm(s.timing.Tick)
	operator.moveTo(s.anyServer())
	operator.setUp()
	// No read may be so stale that it misses the tables.
	operator.onEachNode(func() { operator.ask(catchUp) })
	operator.moveTo(nil)
	clear(s.happened)
	s.phase = faulty
	for _, c := range s.clients {
		if !c.running {
			c.begin()
		}
	}

	s.world.WaitUntil(func() bool { return s.phase == healed })
	s.awaitCalm(s.timing.Absence)
	s.cluster.bucket.Land()
	operator.moveTo(s.anyServer())
	operator.checkHealed()
	s.checkUnrest()
	operator.moveTo(nil)
	s.phase = rested

	s.world.WaitUntil(func() bool { return s.phase == rebooted })
	s.awaitCalm(s.timing.Tick)
	s.tryRestore()
	operator.onEachNode(operator.readTables)
	operator.unsubscribe()
	operator.moveTo(nil)
	s.moveToRestored()
}

// catchUp makes a node apply all that has been committed.
const catchUp = "SELECT 1"

// onEachNode ends on the last.
func (c *client) onEachNode(do func()) {
	for _, m := range c.upMachines() {
		c.moveTo(m)
		do()
	}
}

// inTurn moves a cluster's client to the next node.
func (c *client) inTurn() {
	nodes := c.upMachines()
	c.moveTo(nodes[(slices.Index(nodes, c.machine)+1)%len(nodes)])
}
