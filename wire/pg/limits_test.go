package pg_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatAConnectionHoldsIsBounded(t *testing.T) {
	c := serve(t).connect()
	large := "SELECT 1 -- " + strings.Repeat("x", 1<<20)
	c.send(parse("a", large), parse("b", large), syncMessage).expect("ParseComplete", "ERROR 53200*", "Ready")
	c.send(query("DEALLOCATE a"), parse("b", large), parse("empty", ""), syncMessage).expect("DEALLOCATE", "Ready", "ParseComplete", "ParseComplete", "Ready")
	var binds []message
	for i := range 1025 {
		binds = append(binds, bind(fmt.Sprint(i), "empty"))
	}
	if opened := c.send(append(binds, syncMessage)...).skipTo("ERROR 54000"); len(opened) != 1024 {
		t.Errorf("%d portals were opened", len(opened))
	}
	c.send(binds[0], syncMessage).expect("Ready", "BindComplete", "Ready")
}

func TestLargeRequestsDrawOnTheBudget(t *testing.T) {
	s := serve(t)
	c := s.connect()
	// Each of these would take half of the budget, were it still held.
	for range 3 {
		c.send(query(strings.Repeat(";", 1<<20))).expect("EmptyQueryResponse", "Ready")
	}
	c.send(query("SELECT 1 IN (1"+strings.Repeat(",1", 4<<20)+")")).expect("ERROR 53200*", "Ready")

	large := framed("Q", strings.Repeat(" ", 63<<20)+"\x00")
	unfinished := s.connect().send(large[:len(large)-1])
	c.send(large).expect("ERROR 53200*", "Ready")
	unfinished.send(raw("\x00")).expect("EmptyQueryResponse", "Ready")
	c.expectRow("SELECT 1", "1")
}
