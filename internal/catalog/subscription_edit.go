package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// CreateSubscription adds one, which the acting role owns. Its Mirrors are as for AlterSubscription's Adopt.
type CreateSubscription struct{ Subscription Subscription }

func (edit CreateSubscription) apply(e *editor) error {
	s := edit.Subscription
	if e.Catalog.databases[s.Database] == nil {
		return dropped("database")
	}
	if e.Catalog.Subscription(s.Database, s.Name) != nil {
		return DuplicateSubscription(s.Name)
	}
	// It may have lost the attribute while the statement waited for the source.
	if !e.Catalog.IsSuperuser(e.actor) {
		return denied(`create subscription "` + s.Name + `"`).WithHint("The owner of a subscription must be a superuser.")
	}
	s.ID, s.Owner, s.Generation, s.Mirrors = e.takeIDs(1), e.actor, 1, nil
	if err := e.adoptMirrors(&s, edit.Subscription.Mirrors); err != nil {
		return err
	}
	e.putSubscription(&s)
	return nil
}

// DuplicateSubscription is the error of a subscription whose name is taken.
func DuplicateSubscription(name string) error {
	return sqlerr.New(sqlerr.DuplicateObject, `subscription "%s" already exists`, name)
}

// MissingSubscription is the error of a name that none has.
func MissingSubscription(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, `subscription "%s" does not exist`, name)
}

// RequireSlot fails if the subscription has let go of its slot.
func (s *Subscription) RequireSlot() error {
	if s.Slot != "" {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInState, `subscription "%s" has no slot name`, s.Name).WithHint("Give it one by SET (slot_name = …).")
}

// AlterSubscription begins the generation after the given one.
type AlterSubscription struct {
	ID         ID
	Generation uint64
	// These take the place of the subscription's.
	Connection, Source, Slot string
	Disabled                 bool
	Pause                    *Pause
	// Release makes tables ordinary ones again, and Adopt makes mirrors of others.
	Release []ID
	Adopt   []Mirror
	// Recopy has the reason for each table that is to be copied again.
	Recopy map[ID]string
}

// Altered returns an edit that changes nothing yet.
func (s *Subscription) Altered() AlterSubscription {
	return AlterSubscription{ID: s.ID, Generation: s.Generation, Connection: s.Connection, Source: s.Source, Slot: s.Slot, Disabled: s.Disabled, Pause: s.Pause}
}

func (edit AlterSubscription) apply(e *editor) error {
	s, err := e.ownSubscription(edit.ID, edit.Generation)
	if err != nil {
		return err
	}
	s.Generation++
	s.Connection, s.Source, s.Slot, s.Disabled, s.Pause = edit.Connection, edit.Source, edit.Slot, edit.Disabled, edit.Pause
	s.Mirrors = slices.DeleteFunc(s.Mirrors, func(m Mirror) bool { return slices.Contains(edit.Release, m.Table) })
	for i := range s.Mirrors {
		if reason := edit.Recopy[s.Mirrors[i].Table]; reason != "" {
			s.Mirrors[i].NeedsCopy = reason
		}
	}
	if err := e.adoptMirrors(s, edit.Adopt); err != nil {
		return err
	}
	e.putSubscription(s)
	return nil
}

// adoptMirrors counts each as a new constraint, so that no write which was bound before can commit.
func (e *editor) adoptMirrors(s *Subscription, mirrors []Mirror) error {
	for _, m := range mirrors {
		old := e.Catalog.tables[m.Table]
		if old == nil {
			return dropped("table")
		}
		at, has := s.find(m.Table)
		if other, _ := e.Catalog.MirrorOf(m.Table); other != nil && other.ID != s.ID {
			return sqlerr.New(sqlerr.ObjectInUse, `table "%s" is a mirror of subscription "%s" already`, &m.Source, other.Name)
		} else if has {
			return errSubscriptionChanged
		} else if err := e.Catalog.checkAdoptable(old); err != nil {
			return err
		}
		table := *old
		table.Tightened++
		e.putTable(&table)
		s.Mirrors = slices.Insert(s.Mirrors, at, m)
	}
	return nil
}

// NoteMirrors is a subscriber's own word on some of its tables, and so begins no generation.
type NoteMirrors struct {
	ID         ID
	Generation uint64
	Mirrors    []Mirror
}

func (edit NoteMirrors) apply(e *editor) error {
	s, err := e.ownSubscription(edit.ID, edit.Generation)
	if err != nil {
		return err
	}
	for _, m := range edit.Mirrors {
		at, has := s.find(m.Table)
		if !has {
			return errSubscriptionChanged
		}
		s.Mirrors[at] = m
	}
	e.putSubscription(s)
	return nil
}

// DropSubscription leaves the tables as ordinary ones.
type DropSubscription struct {
	ID         ID
	Generation uint64
}

func (edit DropSubscription) apply(e *editor) error {
	if _, err := e.ownSubscription(edit.ID, edit.Generation); err != nil {
		return err
	}
	delete(e.Catalog.subscriptions, edit.ID)
	e.Diff.Removed = append(e.Diff.Removed, edit.ID)
	return nil
}

var errSubscriptionChanged = sqlerr.New(sqlerr.SerializationFailure, "the subscription was changed by another statement while this one ran")

// ownSubscription returns a copy that may be changed.
func (e *editor) ownSubscription(id ID, generation uint64) (*Subscription, error) {
	old := e.Catalog.subscriptions[id]
	if old == nil || old.Generation != generation {
		return nil, errSubscriptionChanged
	}
	s := *old
	s.Mirrors = slices.Clone(s.Mirrors)
	return &s, nil
}

func (e *editor) putSubscription(s *Subscription) {
	e.Catalog.subscriptions[s.ID] = s
	added := slices.DeleteFunc(e.Diff.Added.Subscriptions, func(earlier *Subscription) bool { return earlier.ID == s.ID })
	e.Diff.Added.Subscriptions = append(added, s)
}
