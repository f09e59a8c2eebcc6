package refresher

import (
	"maps"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/catalog"
)

// Failures has the last error of each view that the refresher could not refresh. It outlives each incarnation, and any thread may read it.
type Failures struct {
	byView atomic.Pointer[map[catalog.ID]failure]
}

type failure struct {
	// serial is that of the view's last refresh before it.
	serial  uint64
	message string
}

// Failure tells why a view could not be refreshed since its last refresh, or returns "".
func (f *Failures) Failure(view *catalog.Table) string {
	if all := f.byView.Load(); all != nil && (*all)[view.ID].serial == view.View.Built.Serial {
		return (*all)[view.ID].message
	}
	return ""
}

func (f *Failures) note(view *catalog.Table, err error) {
	next := map[catalog.ID]failure{}
	if all := f.byView.Load(); all != nil {
		maps.Copy(next, *all)
	}
	if delete(next, view.ID); err != nil {
		next[view.ID] = failure{view.View.Built.Serial, err.Error()}
	}
	f.byView.Store(&next)
}
