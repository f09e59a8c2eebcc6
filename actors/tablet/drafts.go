package tablet

import (
	"slices"

	"github.com/troupe-db/troupe/internal/host"
)

// draft is work on the pools that may have files open: a flush, or a search that rebuilds rows.
type draft interface{ Discard() }

// begin notes a draft, so that its files are closed even if the tablet ends before its jobs do.
func (t *tablet) begin(d draft) { t.drafts = append(t.drafts, d) }

// keep forgets a draft whose files, if any, are synced.
func (t *tablet) keep(d draft) {
	t.drafts = slices.DeleteFunc(t.drafts, func(other draft) bool { return other == d })
}

// discard closes and removes the files of a draft that no job has any more.
func (t *tablet) discard(d draft) {
	t.keep(d)
	t.self.IO(func() host.Message {
		d.Discard()
		return nil
	})
}

func (t *tablet) abandonDrafts() {
	for _, d := range t.drafts {
		t.self.Afterwards(d.Discard)
	}
}
