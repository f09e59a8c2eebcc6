package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
)

// refuseMirror fails an action on a subscription's table, unless the session is that subscription's own.
func (b *binder) refuseMirror(table *catalog.Table, action, hint string) error {
	if b.params.describing {
		return nil
	}
	return b.env.Catalog.RefuseMirror(table.ID, b.env.Settings.Subscription(), action, hint)
}

// lockHint is for a claim that would keep a subscriber waiting, and so the source's log growing, for as long as a client liked.
const lockHint = "That would hold up all the subscription's tables. A REPEATABLE READ transaction sees them unchanged without a lock."

// mirroring lets an edit of a subscription's session do what its tables refuse to others.
func (b *binder) mirroring(edit catalog.Edit) catalog.Edit {
	if id := b.env.Settings.Subscription(); id != 0 {
		return catalog.Mirroring{Subscription: id, Edit: edit}
	}
	return edit
}
