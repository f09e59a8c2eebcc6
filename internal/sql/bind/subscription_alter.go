package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// bindAlterSubscription takes the actions that ask nothing of the source, and so can be part of a transaction.
func (b *binder) bindAlterSubscription(s *parse.AlterSubscription) (*Define, error) {
	database, err := b.resolveDatabase(nil)
	if err != nil {
		return nil, err
	}
	if err := b.requireSuperuser("alter a subscription"); err != nil {
		return nil, err
	}
	old := b.env.Catalog.Subscription(database.ID, s.Name.Text)
	if old == nil {
		return nil, catalog.MissingSubscription(s.Name.Text)
	}
	define, edit := &Define{Tag: s.Tag(), Notices: IdleOptions(s.Idle)}, old.Altered()
	switch s.Action {
	case parse.EnableSubscription:
		edit.Disabled, edit.Pause, err = false, nil, old.RequireSlot()
	case parse.DisableSubscription:
		edit.Disabled = true
	case parse.SetConnection:
		edit.Connection, edit.Source = s.Connection, s.Source
	case parse.SetSlot:
		if edit.Slot = s.Slot; s.Slot == "" && old.Runs() {
			err = sqlerr.New(sqlerr.ObjectNotInState, "cannot set slot_name = NONE for enabled subscription")
		} else if old.Slot != "" && old.Slot != s.Slot {
			warning := sqlerr.Noticef(sqlerr.Warning, `replication slot "%s" stays at the source, and keeps its log from being freed until it is dropped there`, old.Slot)
			warning.Warning = true
			define.Notices = append(define.Notices, warning)
		}
	}
	// A new generation would interrupt the subscriber, even in a long copy.
	if edit.Disabled != old.Disabled || edit.Pause != old.Pause || edit.Connection != old.Connection || edit.Slot != old.Slot {
		define.Edits = []catalog.Edit{edit}
	}
	return define, err
}

// IdleOptions returns a notice for each option of a subscription that has no effect.
func IdleOptions(names []string) (notices []sqlerr.Notice) {
	for _, name := range names {
		notices = append(notices, sqlerr.Noticef(sqlerr.Success, `option "%s" has no effect here`, name))
	}
	return notices
}
