package simtests

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/actors/subscriber"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/source"
)

var (
	copyInterrupted = path("copy of a source interrupted")
	copiedAgain     = path("mirror copied again")
	tableAdopted    = path("newly published table adopted")
	columnsLate     = path("mirror read before a change of columns")
	mirrorViewed    = path("view of a mirror checked")
	pauseMended     = path("paused subscription refreshed")
)

// mirroring is what a run has seen of its subscription.
type mirroring struct {
	// source is nil if it has none.
	source *source.Server
	// subscriptions counts the tries to create it.
	subscriptions int
	// floor is the earliest of the source's states that a read may show from now on, or -1 for the empty tables before any.
	floor int
	// hasLostSlot outlasts the faults, and isCopying is the last word of any attempt.
	hasLostSlot, isCopying bool
}

func subscriptionIn(c *catalog.Catalog) *catalog.Subscription {
	if all := c.Subscriptions(); len(all) > 0 {
		return all[0]
	}
	return nil
}

func (s *simulation) positionOn(m *machine) (position catalog.Position) {
	if sub := subscriptionIn(m.node.Catalog()); sub != nil {
		position = m.node.Position(sub.ID)
	}
	return position
}

func (s *simulation) appliedOn(m *machine) replication.LSN {
	return replication.LSN(s.positionOn(m).Offsets[0])
}

// checkConfirmed sees that the place has committed. Reads then hold the tables to it, whatever befalls the nodes.
func (s *simulation) checkConfirmed(m *machine, place replication.LSN, state int) {
	s.observe("%s", strings.TrimSpace(m.name+" confirms "+place.String()))
	if applied := s.appliedOn(m); place > applied {
		s.fail("confirmed", "%v is confirmed, though only %v has committed", place, applied)
	}
	s.floor = max(s.floor, state)
}

func (s *simulation) watchAttempt(a activity.Attempt) {
	s.mirroring.isCopying = a.Phase == activity.Copying
}

// judgeAttempt needs a cause for an error, which the next attempt would otherwise hide.
func (s *simulation) judgeAttempt(m *machine, err error, isStopped bool) {
	who := strings.TrimSpace(m.name + " an attempt")
	s.reachIf(copyInterrupted, err != nil && s.mirroring.isCopying)
	switch {
	case errors.As(err, new(subscriber.Panic)):
		s.fail("panic", "%s: %s", who, afterPanicFrames(err.Error()))
	case err == nil || isStopped || m.stopping || s.losesOtherNode(err) || s.isOvertaken(err):
		s.observe("%s ends: %v", who, err)
	default:
		s.excuse(who, err)
	}
}

// isOvertaken knows the errors of an attempt that meets a statement, its predecessor, or DDL at the source.
func (s *simulation) isOvertaken(err error) bool {
	switch sqlerr.From(err).State {
	case sqlerr.SerializationFailure, sqlerr.ObjectInUse:
		return true
	case sqlerr.ObjectNotInState, sqlerr.UndefinedObject:
		return s.hasLostSlot && strings.Contains(err.Error(), "slot")
	default:
		return false
	}
}

// watchSubscription follows a step.
func (s *simulation) watchSubscription() {
	s.hasLostSlot = s.hasLostSlot || s.happened[losesTheSlot]
	for _, m := range s.machines {
		if m.node == nil || m.node.Catalog() == m.catalog {
			continue
		}
		m.catalog = m.node.Catalog()
		if sub := subscriptionIn(m.catalog); sub != nil {
			s.checkCauses(sub)
		}
	}
}

// checkCauses sees that neither a pause nor a new copy covers up a mistake.
func (s *simulation) checkCauses(sub *catalog.Subscription) {
	says := func(text string) bool { return sub.Pause != nil && strings.Contains(sub.Pause.Reason, text) }
	hasCause := s.hasLostSlot && says("slot")
	for _, m := range sub.Mirrors {
		t, isOutdated := s.source.Last().Table(m.Source.Name), m.NeedsCopy != "" && !m.IsNew
		if s.reachIf(copiedAgain, isOutdated); isOutdated && !s.hasLostSlot && !t.WasAltered() {
			s.fail("pause", "%s is copied again for no reason: %s", t.Name, m.NeedsCopy)
		}
		// A column of the new table may have another type than its namesake had.
		hasCause = hasCause || t.WasRemade && says("has become") && sub.Pause.Table == m.Table
	}
	if sub.Pause != nil && !hasCause {
		s.fail("pause", "the subscription has paused for no reason: %s", sub.Pause.Reason)
	}
}

// sight is what one snapshot shows of the mirrors.
type sight struct {
	tables map[string]answer
	// uncopied are those that had never been copied when the read began.
	uncopied []string
	// The node's positions before and after the read bound it, since they commit with the rows.
	from, to replication.LSN
}

// seeMirrors returns nil if it fails, or if there is no subscription.
func (c *client) seeMirrors(number int) *sight {
	ask := func(sql string) answer { return c.perform(&statement{number: number, sql: sql}) }
	if ask(catchUp).err != nil {
		return nil
	}
	sub := subscriptionIn(c.node.Catalog())
	if sub == nil {
		return nil
	}
	c.lastRead = c.positionOn(c.machine).Serial
	s := &sight{tables: map[string]answer{}, from: c.appliedOn(c.machine)}
	err := ask("BEGIN ISOLATION LEVEL REPEATABLE READ").err
	for i := 0; i < len(sub.Mirrors) && err == nil; i++ {
		name := sub.Mirrors[i].Source.Name
		s.tables[name], s.uncopied = ask("SELECT * FROM "+name), append(s.uncopied, when(sub.Mirrors[i].IsNew, name)...)
		if err = s.tables[name].err; i == 0 {
			s.to = c.appliedOn(c.machine)
		}
	}
	if err != nil || ask("COMMIT").err != nil {
		c.disconnect()
		return nil
	}
	return s
}

func (s *sight) isEmpty() bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(s.tables)), func(a answer) bool { return len(a.rows) > 0 })
}

// shows allows a table to be empty that has been published since the first state, until it is copied.
func (s *sight) shows(states []*source.State, i int) bool {
	first, last := states[0], states[len(states)-1]
	for name, a := range s.tables {
		isAwaited := len(a.rows) == 0 && slices.Contains(s.uncopied, name) && !first.Table(name).IsPublished
		if !isAwaited && !last.Table(name).IsBlurred && !states[i].Table(name).MayShowAs(a.columns, a.rows) {
			return false
		}
	}
	return true
}

// readMirrors sees that the mirrors, all together, show a state of the source, and none before one that has been shown or confirmed.
func (c *client) readMirrors(number int) {
	floor := c.floor
	s := c.seeMirrors(number)
	if s == nil {
		return
	}
	states := c.source.States()
	first, last := max(floor, source.Before(states, s.from)), source.Before(states, s.to)
	for i := first; i <= last; i++ {
		if i < 0 && s.isEmpty() || i >= 0 && s.shows(states, i) {
			c.observe("%s #%d finds state %d", c.name, number, i)
			c.floor = max(c.floor, i)
			for name, a := range s.tables {
				c.reachIf(columnsLate, i >= 0 && len(a.columns) != len(states[i].Table(name).Columns()))
			}
			return
		}
	}
	c.fail("result", "%s #%d finds none of the source's states %d to %d:%s", c.name, number, first, last, s.beside(states[max(last, 0)]))
}

func (s *sight) beside(state *source.State) (text string) {
	for _, name := range slices.Sorted(maps.Keys(s.tables)) {
		a, t := s.tables[name], state.Table(name)
		text += fmt.Sprintf("\n%s has %v %q\n  and at the source %v %q", name, a.columns, slices.Sorted(slices.Values(a.rows)), t.Columns(), t.Rows(t.Columns()))
	}
	return text
}

// checkMirrors does what an owner must, and sees that the mirrors and their views come to equal the source. It leaves the subscription disabled.
func (c *client) checkMirrors() {
	if c.source == nil {
		return
	}
	if c.ask(catchUp); subscriptionIn(c.node.Catalog()) == nil {
		c.subscribe(0)
	}
	c.catchUpWithSource()
	for _, t := range c.source.Last().Published() {
		c.checkStored(c, t.Name)
		c.perform(&statement{sql: "DELETE FROM " + t.Name, want: errorResult(sqlerr.ObjectNotInState)})
		c.checkView(t.Name+"_kept", "SELECT * FROM %s", t.Rows([]string{"k", "v"}))
		c.checkView(t.Name+"_counts", "SELECT v FROM %s, generate_series(1, n)", t.Rows([]string{"v"}))
	}
	c.ask(disables)
	c.disconnect()
}

// checkView passes over one that the run has not made.
func (c *client) checkView(name, query string, want []string) {
	if c.perform(&statement{sql: "REFRESH MATERIALIZED VIEW " + name + " AUTO"}).err != nil {
		return
	}
	c.reach(mirrorViewed)
	if got := slices.Sorted(slices.Values(c.ask(fmt.Sprintf(query, name)))); !slices.Equal(got, want) {
		c.fail("result", "%s has %q, not %q", name, got, want)
	}
}

// catchUpWithSource hangs unless the tables come to equal the source's, and the slot to the end of its log.
func (c *client) catchUpWithSource() {
	last := c.source.Last()
	for c.violation == nil {
		c.ask(catchUp)
		sub := subscriptionIn(c.node.Catalog())
		if sub == nil {
			c.fail("result", "the subscription is gone")
			return
		}
		isShort := len(sub.Mirrors) < len(last.Published())
		c.reachIf(tableAdopted, isShort)
		c.reachIf(pauseMended, sub.Pause != nil)
		switch {
		case sub.Disabled:
			c.perform(&statement{sql: enables, tolerates: unseenByOwner})
		case isShort || sub.Pause != nil:
			c.perform(&statement{sql: refreshesMirror, tolerates: unseenByOwner})
		case c.source.Confirmed(sub.Slot) < last.End:
			c.awaited = fmt.Sprintf("the slot stays at %v, short of %v", c.source.Confirmed(sub.Slot), last.End)
		default:
			if s := c.seeMirrors(0); s != nil && s.equals(last) {
				c.awaited = ""
				return
			} else if s != nil {
				c.awaited = "the mirrors do not come to equal the source:" + s.beside(last)
			}
		}
		c.world.Sleep(c.mirror.timing.Survey)
	}
}

func (s *sight) equals(state *source.State) bool {
	return !slices.ContainsFunc(state.Published(), func(t *source.Table) bool { return !t.Is(s.tables[t.Name].columns, s.tables[t.Name].rows) })
}

// checkSourceLeft sees that a subscription which does not run has no connection.
func (s *simulation) checkSourceLeft() {
	if s.source != nil && len(s.source.Unclosed()) > 0 {
		s.fail("leak", "the source still has %s", strings.Join(s.source.Unclosed(), " and "))
	}
}

// resumeMirrors has the source commit once more, so that the last crash finds a subscription that has just confirmed.
func (c *client) resumeMirrors() {
	if c.source != nil {
		c.run(&statement{errand: commitsAtSource, sql: fmt.Sprintf("delete %s 1; insert %[1]s 1 100", c.mirror.Tables[0])})
		c.catchUpWithSource()
	}
}

// unsubscribe sees that the slot goes, and that the tables stay as ordinary ones.
func (c *client) unsubscribe() {
	if c.source == nil {
		return
	}
	sub := subscriptionIn(c.node.Catalog())
	if c.ask("DROP SUBSCRIPTION " + subscriptionName); sub != nil && c.source.Confirmed(sub.Slot) != 0 {
		c.fail("leak", "the slot has outlived its subscription")
	}
	t := c.source.Last().Published()[0]
	if a := c.perform(&statement{sql: "DELETE FROM " + t.Name + " WHERE v IS NULL OR v IS NOT NULL"}); a.count != len(t.Rows(nil)) {
		c.fail("result", "%s had %d rows left, not %d", t.Name, a.count, len(t.Rows(nil)))
	}
}
