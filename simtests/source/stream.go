package source

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// change is an entry of the log. Its table is the version that it made.
type change struct {
	table     *Table
	verb      replication.Verb
	old, new  row
	keepsNote bool
	// truncated, unless nil, are the parts that it empties in place of all else.
	truncated []int
}

// stream implements replication.Stream.
type stream struct {
	*link
	slot *slot
	// next is the first state that it has not begun to send, and sent the place before which it has sent all.
	next int
	sent replication.LSN
	// queued is the rest of a transaction. Nothing arrives before due, and a heartbeat comes at beat.
	queued    []replication.Event
	due, beat time.Time
	// told has, by relation, how often its table had been altered when its layout was last sent.
	told map[uint32]int
}

func (c session) Stream(name string, _ []string, from replication.LSN) (replication.Stream, error) {
	defer c.lock()()
	l, err := c.open(c.ctx, "a stream")
	if err != nil {
		return nil, err
	}
	slot := c.server.slots[name]
	switch {
	case slot == nil:
		err = sqlerr.New(sqlerr.UndefinedObject, `replication slot "%s" does not exist`, name)
	case slot.isLost:
		err = sqlerr.New(sqlerr.ObjectNotInState, `can no longer access replication slot "%s"`, name)
	case c.server.isBusy(slot):
		err = errBusy(name)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	// PostgreSQL passes over what has been confirmed, and says nothing.
	slot.reader, from = l, max(from, slot.place())
	s := &stream{link: l, slot: slot, next: Before(c.server.log, from) + 1, sent: from, told: map[uint32]int{}}
	s.confirm(from)
	return s, nil
}

func (s *stream) Confirm(place replication.LSN) {
	defer s.lock()()
	s.count()
	s.confirm(place)
}

func (s *stream) confirm(place replication.LSN) {
	if s.err() == nil && place > s.slot.place() {
		s.peer.Confirms(place, Before(s.server.log, place))
		s.slot.confirmed = append(s.slot.confirmed, place)
	}
}

func (s *stream) Next(deadline time.Time) (replication.Event, error) {
	defer s.lock()()
	server := s.server
	until := func(t time.Time) time.Time {
		if !deadline.IsZero() && deadline.Before(t) {
			return deadline
		}
		return t
	}
	s.count()
	s.await(until(s.due), func() bool { return false })
	s.await(until(s.beat), s.fill)
	now := s.peer.Now()
	switch {
	case s.err() != nil:
		return nil, s.err()
	case now.Before(s.due):
		return nil, nil
	case !s.fill() && now.Before(s.beat):
		return nil, nil
	case !s.fill() || server.chance.IntN(20) == 0:
		s.beat = now.Add(server.Beat)
		return &replication.Heartbeat{Sent: s.sent}, nil
	}
	event := s.queued[0]
	if s.queued = s.queued[1:]; server.chance.IntN(4) == 0 {
		s.due = now.Add(server.latency())
	}
	if commit, ends := event.(*replication.Commit); ends {
		s.sent = commit.End
	}
	return event, nil
}

// fill reports whether there is more to send than a heartbeat. It leaves out the transactions with no published change.
func (s *stream) fill() bool {
	for log := s.server.log; len(s.queued) == 0 && s.next < len(log); s.next++ {
		state := log[s.next]
		if len(state.changes) == 0 {
			s.sent = state.End
			continue
		}
		s.queued = append(s.queued, &replication.Begin{At: state.At, Age: s.server.Now().Sub(state.time)})
		for _, c := range state.changes {
			s.decode(c)
		}
		s.queued = append(s.queued, &replication.Commit{End: state.End})
	}
	return len(s.queued) > 0
}

func (s *stream) decode(c change) {
	t := c.table
	if c.truncated != nil {
		truncate := new(replication.Truncate)
		for _, part := range c.truncated {
			oid, _ := s.announce(t, part)
			truncate.OIDs = append(truncate.OIDs, oid)
		}
		s.queued = append(s.queued, truncate)
		return
	}
	oid, columns := s.announce(t, t.partOf(max(c.old.key, c.new.key)))
	event := &replication.Change{Verb: c.verb, OID: oid}
	hasOld := c.verb == replication.Delete || c.verb == replication.Update && (t.isFull() || c.old.key != c.new.key)
	for _, column := range columns {
		if hasOld && t.identifiesBy(column) {
			event.Old = append(event.Old, c.old.field(column))
		} else if hasOld {
			event.Old = append(event.Old, replication.Field{})
		}
		if field := c.new.field(column); c.keepsNote && len(field.Text) >= largeBytes {
			event.New = append(event.New, replication.Field{Form: replication.Unchanged})
		} else if c.verb != replication.Delete {
			event.New = append(event.New, field)
		}
	}
	s.queued = append(s.queued, event)
}

func (t *Table) identifiesBy(c column) bool { return t.isFull() || c.Number == keyNumber }

func (r row) field(c column) replication.Field {
	if value, has := r.values[c.Number]; has {
		return replication.Field{Text: []byte(value), Form: replication.Given}
	}
	return replication.Field{}
}

// announce returns the relation under which a part's changes go, and sends the layouts that are new.
// Every other partition has its columns in reverse, as one that was attached may have.
func (s *stream) announce(t *Table, part int) (oid uint32, columns []column) {
	oid, columns = t.parts[part].oid, slices.Clone(t.columns)
	if part%2 == 1 {
		slices.Reverse(columns)
	}
	if t.Name == Rooted {
		s.relate(t, t.oid, t.columns)
	}
	if s.relate(t, oid, columns); t.Name == Rooted {
		return t.oid, t.columns
	}
	return oid, columns
}

func (s *stream) relate(t *Table, oid uint32, columns []column) {
	if told, has := s.told[oid]; has && told == t.alterations {
		return
	}
	relation := &replication.Relation{OID: oid}
	for _, c := range columns {
		relation.Columns = append(relation.Columns, replication.Column{Name: c.Name, TypeOID: c.TypeOID, Modifier: c.Modifier, Identifies: t.identifiesBy(c)})
	}
	s.told[oid], s.queued = t.alterations, append(s.queued, relation)
}
