package pgcatalog

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
)

type subscription = *catalog.Subscription

func (r *Reader) pgSubscription() rows {
	return rowsOf(r.Catalog.Subscriptions(), columns[subscription]{
		"oid":             func(s subscription) value { return number(s.ID) },
		"subdbid":         func(s subscription) value { return number(s.Database) },
		"subname":         func(s subscription) value { return text(s.Name) },
		"subowner":        func(s subscription) value { return number(s.Owner) },
		"subenabled":      func(s subscription) value { return boolean(s.Runs()) },
		"subslotname":     func(s subscription) value { return optional(s.Slot) },
		"subpublications": func(s subscription) value { return array(types.Text, s.Publications, text) },
		"subconninfo": func(s subscription) value {
			if !r.IsSuperuser() {
				return text("<insufficient privilege>")
			}
			return text(s.Source)
		},
	})
}

type mirror struct {
	subscription catalog.ID
	*catalog.Mirror
}

func (r *Reader) pgSubscriptionRel() rows {
	var all []mirror
	for _, s := range r.Catalog.Subscriptions() {
		for i := 0; s.Database == r.database && i < len(s.Mirrors); i++ {
			all = append(all, mirror{s.ID, &s.Mirrors[i]})
		}
	}
	return rowsOf(all, columns[mirror]{
		"srsubid": func(m mirror) value { return number(m.subscription) },
		"srrelid": func(m mirror) value { return number(m.Table) },
		"srsubstate": func(m mirror) value {
			if m.NeedsCopy != "" {
				return text("i")
			}
			return text("r")
		},
	})
}
