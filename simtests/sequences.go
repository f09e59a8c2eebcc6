package simtests

import "strconv"

const (
	createSequence = "CREATE SEQUENCE tickets"
	nextTicket     = "SELECT nextval('troupe.public.tickets')"
)

func (a *author) drawTickets() *statement {
	return &statement{sql: "SELECT nextval('tickets') FROM generate_series(1, " + oneOf(a.dice, "1", "1", "3") + ")", drawsTickets: true}
}

// tickets are the values that clients have had of the sequence, whatever came of their statements and transactions.
type tickets struct {
	given map[int]bool
	last  int
}

// checkTickets takes a statement's rows, and the greatest value that had been given when it began.
func (s *simulation) checkTickets(name string, rows []string, before int) {
	for _, row := range rows {
		value, _ := strconv.Atoi(row)
		if s.tickets.given[value] || value <= before {
			s.fail("result", "%s gets %s of the sequence, which has come to %d", name, row, s.tickets.last)
		}
		s.tickets.given[value], s.tickets.last = true, max(s.tickets.last, value)
	}
}
