package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/types"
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

// mirroredConversion has a column that becomes text spell its rows as the source will spell the later ones, which a cast does not always do.
func (a *alteration) mirroredConversion(column *catalog.Column, to types.Type, cast catalog.Text) (catalog.Text, error) {
	from, name := column.Type, parse.QuoteName(column.Name)
	if _, m := a.env.Catalog.MirrorOf(a.table.ID); m == nil || m.Source.Column(column.Name) == nil || to.Kind != types.Text && to.Kind != types.Varchar {
		return cast, nil
	}
	switch {
	case from.Kind == types.Bool || from.Kind == types.Char:
		return a.sourceText("CASE WHEN " + name + " IS NOT NULL THEN concat(" + name + ") END")
	case (from.Kind == types.TimestampTZ || from.Kind == types.Array && from.Element().Kind == types.TimestampTZ) && cast.Zone != "UTC":
		return cast, a.refuseMirror(a.table, `use time zone "`+cast.Zone+`" to convert`, "The source's times arrive in UTC. Run SET TimeZone = 'UTC' first.")
	}
	return cast, nil
}
