package logical

import (
	"context"
	"time"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// slotWait is how long a slot's last reader is given to notice that its connection has closed.
	slotWait = 3 * time.Second
	slotPoll = 25 * time.Millisecond
)

func (s *source) Slot(name string) (*replication.Slot, error) {
	return findSlot(s.ctx, s.control, name)
}

func findSlot(ctx context.Context, c *conn, name string) (slot *replication.Slot, err error) {
	var unfit string
	// The columns that are read through JSON are not in every version.
	err = c.query(ctx, `
		SELECT confirmed_flush_lsn,
			coalesce(to_json(s)->>'invalidation_reason', CASE
				WHEN to_json(s)->>'conflicting' = 'true' THEN 'rows_removed'
				WHEN wal_status = 'lost' THEN 'wal_removed' END),
			CASE WHEN slot_type <> 'logical' THEN 'is a physical one'
				WHEN database <> current_database() THEN 'belongs to database ' || quote_ident(database)
				WHEN plugin <> 'pgoutput' THEN 'is for the plugin ' || plugin
				WHEN temporary THEN 'is temporary'
				WHEN two_phase THEN 'decodes prepared transactions' END
		FROM pg_replication_slots s WHERE slot_name = `+quoteText(name), func(r *row) {
		slot, unfit = &replication.Slot{Confirmed: parseLSN(r.text()), Lost: describeLoss(r.text())}, r.text()
	})
	if err != nil {
		return nil, err
	}
	if unfit != "" {
		return nil, slotTaken(c, name, unfit)
	}
	return slot, nil
}

func describeLoss(reason string) string {
	switch reason {
	case "wal_removed":
		return "it fell further behind than max_slot_wal_keep_size allows"
	case "rows_removed":
		return "the primary removed rows that it needs, as it may without hot_standby_feedback"
	case "wal_level_insufficient":
		return "the primary's wal_level is no longer logical"
	case "idle_timeout":
		return "it was unused for longer than idle_replication_slot_timeout"
	}
	return reason
}

func slotTaken(c *conn, name, how string) error {
	return c.errorf(sqlerr.DuplicateObject, "replication slot %s %s", quoteName(name), how).
		WithHint("Choose another by WITH (slot_name = '…'). Or, if nothing needs that one, at the source run SELECT pg_drop_replication_slot(%s);", quoteText(name))
}

// CreateSlot uses SQL, which unlike the replication command stops waiting for open transactions if Troupe is killed.
func (s *source) CreateSlot(name string) error {
	if slot, err := s.Slot(name); err != nil {
		return err
	} else if slot != nil {
		return slotTaken(s.control, name, "already exists")
	}
	_, err := s.control.await(s.ctx, "SELECT pg_create_logical_replication_slot("+quoteText(name)+", 'pgoutput')", nil)
	if err == nil && s.ctx.Err() != nil {
		err = s.server.explain(s.ctx, s.ctx.Err())
		s.control.close()
	}
	if err != nil && s.control.pg.IsClosed() {
		s.abandonSlot(name)
	}
	return adviseOnSlots(err)
}

// abandonSlot follows a creation whose outcome is unknown.
func (s *source) abandonSlot(name string) {
	// pgconn cancels the command, and then waits for the source to hang up.
	select {
	case <-s.control.pg.CleanupDone():
	case <-time.After(farewellTimeout):
		s.control.pg.Conn().Close()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), slotWait)
	defer cancel()
	if c, err := s.server.connect(ctx, asClient); err == nil {
		defer c.close()
		dropSlot(ctx, c, name)
	}
}

func adviseOnSlots(err error) error {
	if sqlerr.Is(err, sqlerr.ConfigurationLimitExceeded) {
		return sqlerr.From(err).WithHint("A subscription takes one replication slot, and for a moment another to begin a copy. " +
			"At the source, drop one that is not needed by pg_drop_replication_slot, or raise max_replication_slots by ALTER SYSTEM and restart PostgreSQL.")
	}
	return err
}

func (s *source) DropSlot(name string) error { return dropSlot(s.ctx, s.control, name) }

func dropSlot(ctx context.Context, c *conn, name string) error {
	// The source would as readily drop a standby's slot, or another database's.
	if slot, err := findSlot(ctx, c, name); slot == nil {
		return err
	}
	err := whileInUse(name, func() error { return c.query(ctx, "SELECT pg_drop_replication_slot("+quoteText(name)+")", nil) })
	if sqlerr.Is(err, sqlerr.UndefinedObject) {
		return nil
	}
	return err
}

// whileInUse tries again for a little while if the slot has a reader.
func whileInUse(slot string, try func() error) error {
	for began := time.Now(); ; time.Sleep(slotPoll) {
		if err := try(); !sqlerr.Is(err, sqlerr.ObjectInUse) {
			return err
		} else if time.Since(began) > slotWait {
			return sqlerr.From(err).WithHint("Stop what else reads the slot. At the source, this does: "+
				"SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = %s;", quoteText(slot))
		}
	}
}
