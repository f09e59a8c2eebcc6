package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

// attempt mirrors until something fails. It starts from what has committed, so no failure needs more than a new one.
type attempt struct {
	*Service
	ctx          context.Context
	subscription *catalog.Subscription
	tell         func(activity.Attempt)
	// session is for whoever stops the attempt.
	session atomic.Pointer[supervision.Session]

	source replication.Source
	writer
	watch
	report activity.Attempt

	// serial is the stored position's. A commit is refused if that has moved.
	serial uint64
	// reached is where the open transaction would leave the tables, and reachedAt when the source stood there.
	reached   replication.LSN
	reachedAt time.Time
	// copiedAt is the place of the snapshot that some tables have been copied from. Nothing commits until the others have reached it too.
	copiedAt replication.LSN
	// uncommitted counts what the open transaction has.
	uncommitted activity.Counts
	committedAt time.Time
}

func (a *attempt) run() error { return a.conclude(a.work()) }

func (a *attempt) work() (err error) {
	s := a.subscription
	// A failure that comes before the position is read is judged by this.
	a.serial = a.node.Position(s.ID).Serial
	if a.source, err = a.dial(a.ctx, s.Connection, s.Name); err != nil {
		return err
	}
	defer a.source.Close()
	if a.local, err = a.connect(s.Owner, s.Database, s.ID, s.Name); err != nil {
		return err
	}
	defer a.local.Close()
	a.session.Store(a.local.Session)
	defer a.session.Store(nil)
	if err := a.ctx.Err(); err != nil {
		return err
	}
	budget, _ := a.node.Memory()
	a.account, a.mostPendingBytes = budget.NewAccount(), min(a.timing.PendingBytes, budget.Limit()/32)
	defer a.account.Close()

	if err := a.resume(); err != nil {
		return err
	}
	if slices.ContainsFunc(a.tables, (*table).needsCopy) {
		if err := a.copyTables(); err != nil {
			return a.firstFailure(err)
		}
	}
	return a.reconsider(a.firstFailure(a.follow()))
}

// resume finds where the tables stand, and sees that the source can go on from there.
func (a *attempt) resume() error {
	s := a.subscription
	stand, err := a.standOf(s, a.source)
	if a.serial = max(a.serial, stand.serial); err != nil {
		return err
	}
	c := a.node.Catalog()
	if c.Generation(s.ID) != s.Generation {
		return sqlerr.New(sqlerr.SerializationFailure, "the subscription has changed")
	}
	for _, m := range c.SubscriptionByID(s.ID).Mirrors {
		t := &table{Mirror: m, truncatedAt: map[uint32]replication.LSN{}}
		a.tables = append(a.tables, t)
		if err := t.layOut(c); err != nil {
			return err
		}
	}
	a.index()
	a.noteSurvey(stand.survey)
	a.reached, a.reachedAt = stand.mark.LSN, stand.mark.AsOf
	switch isAfresh := !slices.ContainsFunc(a.tables, (*table).isFollowed); {
	case stand.loss != "":
		return unfollowable(stand.loss)
	case stand.serial == 0, stand.gap != "" && isAfresh:
		a.reached = stand.slot.Confirmed
	case stand.gap != "":
		return unfollowable(stand.gap)
	}
	a.report.Applied, a.report.AsOf = a.reached, a.reachedAt
	return nil
}

// stand is how a subscription's position lies to its source.
type stand struct {
	serial uint64
	mark   replication.Mark
	survey *replication.Survey
	slot   *replication.Slot
	// loss, unless empty, is why the slot is of no use, and gap why it is of none to the rows that are here.
	loss, gap string
}

func (s *Service) standOf(subscription *catalog.Subscription, source replication.Source) (stand stand, err error) {
	// A running subscriber moves all three. In this order, none is seen to have passed the next.
	stand.slot, err = source.Slot(subscription.Slot)
	if err := errors.Join(err, s.node.CatchUp()); err != nil {
		return stand, err
	}
	position := s.node.Position(subscription.ID)
	stand.serial = position.Serial
	if stand.mark, err = replication.MarkOf(position); err != nil {
		return stand, err
	}
	if stand.survey, err = source.Survey(subscription.Publications); err != nil {
		return stand, err
	}
	switch name, at := subscription.Slot, stand.mark.LSN; {
	case stand.slot == nil:
		stand.loss = fmt.Sprintf(`the source has no replication slot "%s", and so none of the changes since the last that arrived`, name)
	case stand.slot.Lost != "":
		stand.loss = fmt.Sprintf(`the source has given up replication slot "%s": %s`, name, stand.slot.Lost)
	case stand.serial == 0:
	case stand.mark.System != source.System():
		stand.gap = "the connection leads to another database than the one that the tables are from"
	case stand.slot.Confirmed > at:
		stand.gap = fmt.Sprintf(`replication slot "%s" has moved to %s, past the tables at %s: another subscriber reads it, or this one was restored from a backup`, name, stand.slot.Confirmed, at)
	case stand.survey.At < at:
		stand.gap = fmt.Sprintf("the source's log ends at %s, before the tables at %s: it has lost transactions, or was restored from a backup", stand.survey.At, at)
	}
	return stand, nil
}

// commit makes the tables' rows, their definitions and the position durable in one record.
func (a *attempt) commit() error {
	s := a.subscription
	note := catalog.NoteMirrors{ID: s.ID, Generation: s.Generation}
	if err := a.eachTable(a.settle); err != nil {
		return err
	}
	for _, t := range a.tables {
		if t.isAltered {
			note.Mirrors, t.isAltered = append(note.Mirrors, t.Mirror), false
		}
	}
	amend := &parse.Amend{Advance: replication.Mark{LSN: a.reached, System: a.source.System(), AsOf: a.reachedAt}.Advance(s, a.serial)}
	if note.Mirrors != nil {
		amend.Edits = []catalog.Edit{note}
	}
	if _, err := a.local.run(amend); err != nil {
		return err
	}
	if a.local.InBlock() {
		if err := a.local.commit(); err != nil {
			return err
		}
	}
	r := &a.report
	r.Phase, r.Copies, r.Applied = activity.Following, nil, a.reached
	r.Transactions, r.Changes = r.Transactions+a.uncommitted.Transactions, r.Changes+a.uncommitted.Changes
	r.Commits, r.CopiedRows = r.Commits+min(a.uncommitted.Transactions, 1), r.CopiedRows+a.uncommitted.CopiedRows
	a.serial, a.uncommitted, a.committedAt = a.serial+1, activity.Counts{}, a.node.Now()
	a.showSettled()
	return nil
}

// showSettled reports a moment at which nothing waits to be committed but the position.
func (a *attempt) showSettled() {
	r := &a.report
	r.SourceEnd = max(r.SourceEnd, a.reached)
	r.AsOf, r.IsCurrent = a.reachedAt, a.reached == r.SourceEnd
	a.tell(*r)
}
