package source

import (
	"context"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// session implements replication.Source.
type session struct{ *link }

// Show implements replication.Dialer.
func (*Dialer) Show(string) (string, error) { return "model", nil }

// Dial implements replication.Dialer.
func (d *Dialer) Dial(ctx context.Context, _, _ string) (replication.Source, error) {
	d.server.mu.Lock()
	defer d.server.mu.Unlock()
	l, err := d.open(ctx, "a session")
	if err != nil {
		return nil, err
	}
	return session{l}, nil
}

func (session) System() string { return "model/1" }

// ask takes an answer between two waits, so that it may be out of date when it arrives, or be lost.
func ask[T any](l *link, answer func() (T, error)) (result T, err error) {
	defer l.lock()()
	if err := l.call(); err != nil {
		return result, err
	}
	got, err := answer()
	if lost := l.call(); lost != nil {
		return result, lost
	}
	return got, err
}

func (c session) Survey([]string) (*replication.Survey, error) {
	return ask(c.link, func() (*replication.Survey, error) { return c.server.last().survey(), nil })
}

func (c session) Slot(name string) (*replication.Slot, error) {
	return ask(c.link, func() (*replication.Slot, error) {
		switch s := c.server.slots[name]; {
		case s == nil:
			return nil, nil
		case s.isLost:
			return &replication.Slot{Confirmed: s.place(), Lost: "wal_removed"}, nil
		default:
			return &replication.Slot{Confirmed: s.place()}, nil
		}
	})
}

func (c session) CreateSlot(name string) error {
	defer c.lock()()
	s := c.server
	if err := c.call(); err != nil {
		return err
	} else if s.slots[name] != nil {
		return sqlerr.New(sqlerr.DuplicateObject, `replication slot "%s" already exists`, name)
	}
	s.slots[name] = &slot{confirmed: []replication.LSN{s.last().End}}
	err := c.call()
	if err != nil && !c.isBroken {
		delete(s.slots, name)
	}
	return err
}

func (c session) DropSlot(name string) error {
	defer c.lock()()
	s := c.server
	isFree := func() bool { return s.slots[name] == nil || !s.isBusy(s.slots[name]) }
	c.await(c.peer.Now().Add(patientBeats*s.Beat), isFree)
	if err := c.call(); err != nil {
		return err
	} else if !isFree() {
		return errBusy(name)
	}
	delete(s.slots, name)
	return c.call()
}

// patientBeats is how long a drop waits for a slot's reader.
const patientBeats = 40

func errBusy(slot string) error {
	return sqlerr.New(sqlerr.ObjectInUse, `replication slot "%s" is active for another process`, slot)
}
