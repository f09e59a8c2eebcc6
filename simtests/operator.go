package simtests

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// operate takes the run on from where a lone node's last start left it.
func (s *simulation) operate() {
	operator := s.newClient("operator")
	if s.phase == settingUp {
		operator.setUp()
		s.phase = faulty
	}
	if s.phase == rebooted {
		operator.readTables()
		operator.unsubscribe()
	} else if s.phase == restored {
		operator.readRestored()
	}
	if s.phase >= rebooted {
		s.moveToRestored()
		return
	}
	for _, c := range s.clients {
		c.begin()
	}
	operator.checkHealed()
	s.phase = rested
}

func (c *client) setUp() {
	for _, t := range c.tables {
		if t.home != "" {
			c.ask(t.creatingHome().sql)
		}
		c.perform(&statement{table: t, sql: t.create})
	}
	c.ask(createSequence)
	for _, statement := range c.opening {
		if statement.errand != 0 {
			c.run(statement)
		} else {
			c.perform(statement)
		}
	}
	c.disconnect()
}

// checkHealed waits for the end of the faults and of the clients, and sees that all is then as it should be.
func (c *client) checkHealed() {
	c.world.WaitUntil(func() bool {
		return c.phase == healed && !c.stopping && (c.clientsHaveLeft() || c.world.Now().Sub(c.healedAt) > deadline/4)
	})
	for !c.clientsHaveLeft() { // A build may be waiting for a precommitted load.
		c.settleLoads()
		c.world.Sleep(time.Second)
	}
	c.settleLoads()
	c.checkMirrors()
	c.checkUpkeep()
	c.enterHome()
	c.checkAtRest(c)
	c.checkStillWorks(c)
	c.checkLastBackup()
	c.readTables()
	c.resumeMirrors()
}

func (s *simulation) clientsHaveLeft() bool {
	return !slices.ContainsFunc(s.clients, func(c *client) bool { return c.running })
}

func (c *client) readTables() {
	for _, t := range c.tables {
		if c.perform(readAll(t)); t.stream != nil {
			c.readPosition(t)
		}
	}
	c.perform(&statement{sql: nextTicket, drawsTickets: true})
	if c.source != nil {
		c.readMirrors(0)
	}
	for _, s := range c.statements {
		if s.makes != nil {
			c.perform(readCopy(s.makes))
		}
	}
}

// unfinished says what a run that hangs is waiting for.
func (s *simulation) unfinished() string {
	var waiting []string
	for _, c := range s.clients {
		if c.running && c.current != nil {
			waiting = append(waiting, fmt.Sprintf("%s has not ended: %.200s", c.nameOf(c.current), c.current.sql))
		} else if c.running {
			waiting = append(waiting, c.name+" cannot close its session")
		}
	}
	if len(waiting) == 0 {
		waiting = append(waiting, cmp.Or(s.awaited, "nothing comes to rest"))
	}
	for _, m := range s.upMachines() {
		waiting = append(waiting, fmt.Sprintf("%s has the actors %s", cmp.Or(m.name, "the node"), strings.Join(m.host.Actors(), ", ")))
		if s.cluster != nil {
			waiting = append(waiting, fmt.Sprintf("  it serves: %t; in epoch %d it sees %+v", m.serves, m.node.Seat().View().Epoch, m.node.Seat().Nodes()))
		}
	}
	return strings.Join(waiting, "\n")
}
