package simtests

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// operate takes the run on from where the node's last start left it.
func (s *simulation) operate() {
	operator := &client{simulation: s, name: "operator"}
	if s.phase == settingUp {
		for _, t := range s.tables {
			if t.home != "" {
				operator.ask(t.creatingHome().sql)
			}
			operator.perform(&statement{table: t, sql: t.create})
		}
		operator.ask(createSequence)
		for _, statement := range s.opening {
			operator.perform(statement)
		}
		operator.disconnect()
		s.phase = faulty
	}
	if s.phase == rebooted {
		operator.readTables()
	} else if s.phase == restored {
		operator.readRestored()
	}
	if s.phase >= rebooted {
		s.moveToRestored()
		return
	}
	for _, c := range s.clients {
		c.running = true
		s.world.Go(c.name, c.work)
	}
	s.world.WaitUntil(func() bool {
		return s.phase == healed && !s.stopping && (s.clientsHaveLeft() || s.world.Now().Sub(s.healedAt) > deadline/4)
	})
	for !s.clientsHaveLeft() { // A build may be waiting for a precommitted load.
		operator.settleLoads()
		s.world.Sleep(time.Second)
	}
	operator.settleLoads()
	operator.checkUpkeep()
	operator.enterHome()
	s.checkAtRest(operator)
	s.checkStillWorks(operator)
	operator.checkLastBackup()
	operator.readTables()
	s.phase = rested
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
		return "the node does not come to rest, and has the actors " + strings.Join(s.world.Actors(), ", ")
	}
	return strings.Join(waiting, "\n")
}
