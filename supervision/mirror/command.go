package mirror

import (
	"context"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// command is a statement about a subscription. It works on a session of its own, so that its client's sees one statement.
type command struct {
	*Service
	ctx     context.Context
	local   local
	notices []sqlerr.Notice
}

// Command implements supervision.Mirrorer.
func (s *Service) Command(ctx context.Context, role, database catalog.ID, statement parse.SubscriptionCommand) (_ []sqlerr.Notice, err error) {
	c := &command{Service: s, ctx: ctx}
	if c.local, err = s.connect(role, database, 0, "statement"); err != nil {
		return nil, err
	}
	defer c.local.Close()
	c.local.EndWith(ctx)
	switch statement := statement.(type) {
	case *parse.CreateSubscription:
		err = c.create(statement)
	case *parse.AlterSubscription:
		err = c.refresh(statement)
	case *parse.DropSubscription:
		err = c.drop(statement)
	}
	return c.notices, err
}

func (c *command) notice(format string, args ...any) {
	c.notices = append(c.notices, sqlerr.Noticef(sqlerr.Success, format, args...))
}

func (c *command) find(name parse.Ident) *catalog.Subscription {
	return c.node.Catalog().Subscription(c.local.database.ID, name.Text)
}

func (c *command) create(statement *parse.CreateSubscription) (err error) {
	s := catalog.Subscription{
		Database: c.local.database.ID, Name: statement.Name.Text, Connection: statement.Connection,
		Publications: statement.Publications, Slot: statement.Slot, Created: c.node.Now(), Disabled: !statement.Enabled,
	}
	if c.find(statement.Name) != nil {
		return catalog.DuplicateSubscription(s.Name)
	}
	if s.Source, err = c.Show(s.Connection); err != nil {
		return err
	}
	c.notices = bind.IdleOptions(statement.Idle)
	source, err := c.dial(c.ctx, s.Connection, s.Name)
	if err != nil {
		return err
	}
	defer source.Close()
	survey, err := source.Survey(s.Publications)
	if err != nil {
		return err
	}
	switch slot, err := source.Slot(s.Slot); {
	case err != nil:
		return err
	case slot != nil && statement.CreateSlot:
		return sqlerr.New(sqlerr.DuplicateObject, `replication slot "%s" already exists at the source`, s.Slot).
			WithHint("Give another slot_name. If nothing reads that slot, run SELECT pg_drop_replication_slot(%s) there.", parse.QuoteString(s.Slot))
	case !statement.CreateSlot && (slot == nil || slot.Lost != ""):
		return sqlerr.New(sqlerr.UndefinedObject, `the source has no usable replication slot "%s"`, s.Slot).WithHint("Leave out create_slot = false.")
	}
	if len(survey.Tables) == 0 {
		c.notices = append(c.notices, sqlerr.Notice{State: sqlerr.Warning, Message: "the publication has no tables", Warning: true})
	}
	amend := new(parse.Amend)
	if s.Mirrors, err = c.adopt(survey.Tables, statement.CopyData, amend); err != nil {
		return err
	}
	amend.Edits = []catalog.Edit{catalog.CreateSubscription{Subscription: s}}
	return c.finish(&s, source, amend, statement.CreateSlot)
}

// finish commits the open transaction. The slot comes as late as it can, since it must be taken back if that fails.
func (c *command) finish(s *catalog.Subscription, source replication.Source, amend *parse.Amend, makesSlot bool) error {
	if _, err := c.local.run(amend); err != nil {
		return err
	}
	if !makesSlot {
		return c.local.commit()
	}
	if err := source.CreateSlot(s.Slot); err != nil {
		return err
	}
	c.notice(`created replication slot "%s" on publisher`, s.Slot)
	err := c.local.commit()
	if err == nil {
		return nil
	}
	if sqlerr.Is(err, sqlerr.CompletionUnknown) || c.abandonSlot(s) != nil {
		return sqlerr.From(err).WithHint("Unless the subscription uses it now, run SELECT pg_drop_replication_slot(%s) at the source.", parse.QuoteString(s.Slot))
	}
	return err
}

// abandonSlot has a connection of its own, since a cancel ends the statement's.
func (c *command) abandonSlot(s *catalog.Subscription) error {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), patience)
	defer cancel()
	source, err := c.dial(ctx, s.Connection, s.Name)
	if err != nil {
		return err
	}
	defer source.Close()
	return source.DropSlot(s.Slot)
}

func (c *command) drop(statement *parse.DropSubscription) error {
	s := c.find(statement.Name)
	if missing := catalog.MissingSubscription(statement.Name.Text); s == nil && statement.IfExists {
		c.notice("%v, skipping", missing)
		return nil
	} else if s == nil {
		return missing
	}
	drop := catalog.DropSubscription{ID: s.ID, Generation: s.Generation}
	if s.Slot == "" {
		return c.local.amend(drop)
	}
	stuck := func(err error) error {
		return sqlerr.From(err).WithHint("To drop the subscription and leave its slot, run ALTER SUBSCRIPTION %s DISABLE; ALTER SUBSCRIPTION %[1]s SET (slot_name = NONE) first.", parse.QuoteName(s.Name))
	}
	source, err := c.dial(c.ctx, s.Connection, s.Name)
	if err != nil {
		return stuck(err)
	}
	defer source.Close()
	if mark, _ := replication.MarkOf(c.node.Position(s.ID)); mark.System != "" && mark.System != source.System() {
		return stuck(sqlerr.New(sqlerr.ObjectNotInState, `the connection leads to another database than the one that has replication slot "%s"`, s.Slot))
	}
	// The subscriber must let go of the slot, and the slot go before all that knows of it.
	disable := s.Altered()
	disable.Disabled = true
	if err := c.local.amend(disable); err != nil {
		return err
	}
	if err := source.DropSlot(s.Slot); err != nil {
		return sqlerr.From(stuck(err)).WithDetail("The subscription has been disabled.")
	}
	c.notice(`dropped replication slot "%s" on publisher`, s.Slot)
	drop.Generation++
	return c.local.amend(drop)
}
