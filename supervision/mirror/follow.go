package mirror

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// follower applies a stream. It commits only between two of the source's transactions.
type follower struct {
	*attempt
	stream    replication.Stream
	relations map[uint32]*relation
	// announced is the OID of a Relation that was the last event, or 0.
	announced uint32
	// open, unless nil, began the transaction that is arriving, which the source committed at openedAt.
	open     *replication.Begin
	openedAt time.Time
}

func (a *attempt) follow() error {
	s := a.subscription
	stream, err := a.source.Stream(s.Slot, s.Publications, a.reached)
	if err != nil {
		return err
	}
	defer stream.Close()
	if a.reached >= a.copiedAt {
		a.report.Phase = activity.Following
		a.tell(a.report)
	}
	f := &follower{attempt: a, stream: stream, relations: map[uint32]*relation{}}
	for {
		var deadline time.Time
		if f.open == nil {
			if deadline, err = f.rest(); err != nil {
				return err
			}
		}
		event, err := stream.Next(deadline)
		if sqlerr.Is(err, sqlerr.UndefinedObject) {
			return unsent{errStreamBarred}
		} else if err != nil {
			return unsent{err}
		}
		if err := f.take(event); err != nil {
			return err
		}
	}
}

func (f *follower) take(event replication.Event) (err error) {
	var announced uint32
	switch e := event.(type) {
	case *replication.Begin:
		f.begin(e)
	case *replication.Relation:
		f.relations[e.OID], announced = &relation{Relation: e}, e.OID
	case *replication.Change:
		err = f.change(e)
	case *replication.Truncate:
		err = f.truncateAll(e.OIDs)
	case *replication.Commit:
		f.reach(e.End, f.openedAt)
		f.open = nil
		f.uncommitted.Transactions++
	case *replication.Heartbeat:
		if announced = f.announced; f.open == nil {
			f.reach(e.Sent, time.Time{})
		}
	}
	f.announced = announced
	return err
}

func (f *follower) begin(e *replication.Begin) {
	f.open, f.openedAt = e, f.node.Now().Add(-e.Age)
	if r := &f.report; r.IsCurrent {
		if r.IsCurrent = false; f.openedAt.After(r.AsOf) {
			r.AsOf = f.openedAt
		}
		f.tell(*r)
	}
}

func (a *attempt) reach(place replication.LSN, at time.Time) {
	if a.reached = max(a.reached, place); at.After(a.reachedAt) {
		a.reachedAt = at
	}
}

// rest does what is due between two transactions, and returns when more will be.
func (f *follower) rest() (next time.Time, _ error) {
	if f.reached < f.copiedAt {
		return next, nil
	}
	now, shown := f.node.Now(), f.report
	if !now.Before(f.surveyDue) {
		if err := f.survey(); err != nil {
			return next, err
		}
	}
	if err := f.review(); err != nil {
		return next, err
	}
	hasChanges, due := f.uncommitted.Transactions > 0 || f.local.InBlock(), f.committedAt.Add(f.timing.Idle)
	if hasChanges {
		due = f.committedAt.Add(f.timing.Pace)
	}
	isWanted := hasChanges || f.reached > f.report.Applied || f.serial == 0
	if isWanted && !now.Before(due) {
		if err := f.commit(); err != nil {
			return next, err
		}
		f.stream.Confirm(f.reached)
		return f.surveyDue, nil
	}
	if !hasChanges && (f.reachedAt != shown.AsOf || f.report.SourceEnd != shown.SourceEnd || f.report.Remark != shown.Remark) {
		f.showSettled()
	}
	if isWanted && due.Before(f.surveyDue) {
		return due, nil
	}
	return f.surveyDue, nil
}

func (f *follower) change(c *replication.Change) error {
	r, err := f.resolve(c.OID, c.Verb != replication.Insert)
	if r == nil {
		return err
	}
	if f.announced != 0 && f.announced != c.OID {
		if err := f.meetPartition(r.table, f.announced); err != nil {
			return err
		}
		f.announced = 0
		return f.change(c)
	}
	f.uncommitted.Changes++
	return f.gather(r.table, c.Verb, r.arrange(c.Old), r.arrange(c.New))
}

func (f *follower) truncateAll(oids []uint32) error {
	var tables []*table
	isListed := map[uint32]bool{}
	for _, oid := range oids {
		r, err := f.resolve(oid, false)
		if err != nil {
			return err
		}
		if isListed[oid] = true; r != nil {
			tables, r.table.truncatedAt[oid] = append(tables, r.table), f.open.At
		}
	}
	isDone := map[*table]bool{}
	for _, t := range tables {
		if isDone[t] {
			continue
		}
		isDone[t] = true
		f.uncommitted.Changes++
		parts := slices.DeleteFunc(slices.Clone(t.Source.Parts), func(part catalog.SourcePart) bool { return !isListed[part.OID] })
		var err error
		if isListed[t.Source.OID] || len(parts) == len(t.Source.Parts) {
			t.isAltered, t.SkippedCopy = t.isAltered || t.SkippedCopy, false
			err = f.truncate(t)
		} else {
			err = f.deleteParts(t, parts)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
