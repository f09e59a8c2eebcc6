package tablet

import (
	"maps"
	"math"
	"slices"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pack"
)

// DirectoryName is that of the directory among the root's children.
const DirectoryName = "tablets"

// visiting is the epoch of an actor that only reads another node's tablet.
const visiting = math.MaxUint64

// routed is a message for the node that owns a tablet under an epoch. Any other drops it: its sender hears of the move, and asks again.
type routed struct {
	Epoch   uint64
	Message addressed
}

func init() { pack.Register[routed]() }

// epochOf returns that of the actor which a tablet may have on this node.
func epochOf(view *cluster.View, id catalog.TabletID) uint64 {
	if view.Owns(id) {
		return view.Group(id).Epoch
	}
	return visiting
}

func (d *directory) route(m addressed) {
	view, id := d.env.Seat.View(), m.address().Tablet
	if epoch := epochOf(view, id); epoch != visiting {
		d.admit(view, m, epoch)
		return
	}
	switch m.(type) {
	case Fragment:
		d.forward(m, visiting)
	case Survey, AskLease, Renew, Merged, Surrender: // A compactor has only its own node's tablets.
	default:
		d.self.Send(d.env.Seat.Child(view.Owner(id), DirectoryName), routed{view.Group(id).Epoch, m})
	}
}

func (d *directory) arrive(m routed) {
	if view := d.env.Seat.View(); epochOf(view, m.Message.address().Tablet) == m.Epoch {
		d.admit(view, m.Message, m.Epoch)
	}
}

// admit drops the Publish of an earlier publisher, which would take the place of the present one's.
func (d *directory) admit(view *cluster.View, m addressed, epoch uint64) {
	if publish, isPublish := m.(Publish); !isPublish || publish.Epoch == view.Epoch {
		d.forward(m, epoch)
	}
}

func (d *directory) stopMoved() {
	if d.env.Seat == nil {
		return
	}
	view := d.env.Seat.View()
	for _, id := range slices.Sorted(maps.Keys(d.running)) {
		if d.running[id].epoch != epochOf(view, id) {
			d.stop(id)
		}
	}
}
