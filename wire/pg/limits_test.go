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

func TestTheRowsThatWaitInCursorsAreBounded(t *testing.T) {
	c := serve(t).connect()
	declare := func(n int) message {
		return query(fmt.Sprintf("DECLARE c%d CURSOR WITH HOLD FOR SELECT repeat('x', 500) || g FROM generate_series(1, 20000) g; MOVE c%[1]d", n))
	}
	for n := 0; !strings.HasPrefix(c.send(declare(n)).receive(), "ERROR 53200"); n++ {
		if c.expect("MOVE 1", "Ready"); n == 100 {
			t.Fatal("cursors with 100 MB of rows between them were opened")
		}
	}
	c.send(query("CLOSE ALL"), declare(0)).expect("Ready", "CLOSE CURSOR ALL", "Ready", "DECLARE CURSOR")
}

func TestAnIdleConnectionPaysOnlyForTheTextOfItsUnnamedStatement(t *testing.T) {
	s := serve(t)
	// The tree of each takes over a third of the budget.
	wordy := "SELECT 7" + strings.Repeat(";", 1<<20)
	for range 3 {
		c := s.connect().send(parse("", wordy), syncMessage)
		c.expect("ParseComplete", "Ready")
		c.send(bind("", ""), execute("", 0), syncMessage).expect("BindComplete", "Row 7", "SELECT 1", "Ready")
	}

	long := parse("", "SELECT 1 -- "+strings.Repeat("x", 63<<20))
	holders := []*client{s.connect(), s.connect(), s.connect()}
	for _, c := range holders[:2] {
		c.send(long, syncMessage).expect("ParseComplete", "Ready")
	}
	holders[2].send(long, syncMessage).expect("ERROR 53200*", "Ready")
	holders[0].expectRow("SELECT 1", "1")
	holders[2].send(long, syncMessage).expect("ParseComplete", "Ready")
}

func TestSettingsAreBounded(t *testing.T) {
	c := serve(t).connect()
	c.send(query("SET application_name = '"+strings.Repeat("x", 10001)+"'")).expect("ERROR 54000*", "Ready")
	c.send(query("BEGIN; SELECT set_config('a.b', repeat('x', 1000000), false) IS NULL" + strings.Repeat("; SAVEPOINT s", 300))).skipTo("Ready T")
	c.send(query(strings.Repeat("SET a.c = 1; SAVEPOINT s;", 300))).skipTo("ERROR 53200")
}
