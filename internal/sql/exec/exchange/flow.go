package exchange

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Between a sender and a receiver, deliveries go one way and wants the other. Either may be lost or
// come twice. A sender keeps what has not been taken, so after a loss both just say everything again.

// Delivery is one of a sender's for a receiver, which are numbered from 0. The last may have no rows.
type Delivery struct {
	Number int
	Parcel
	IsLast bool
}

// Want is all that a receiver has to say to a sender. The first opens the way.
type Want struct {
	// Taken counts the deliveries that no longer wait at the receiver.
	Taken int
	// Enough says that it will take no more.
	Enough bool
	// Filters are as in plan.Exchange, and may be left out once a delivery has come.
	Filters []*filter.KeySet
}

func homeOrAll(isHome bool, home, nodes int) (places []int) {
	for place := range nodes {
		if !isHome || place == home {
			places = append(places, place)
		}
	}
	return places
}

// Outbox is a sender's side of an exchange.
type Outbox struct {
	node        *plan.Exchange
	windowBytes int64
	meter       operator.Meter
	// ways is by node. undecided counts the receivers that have said nothing yet, and open those that want rows.
	ways            []way
	undecided, open int
}

type way struct {
	isUndecided, isOpen bool
	filters             []*filter.KeySet
	// kept are the deliveries after those that were taken. So many of them have been sent.
	kept        []Delivery
	taken, sent int
	keptBytes   int64
}

// NewOutbox returns one that is full while some receiver has yet to take more than windowBytes.
func NewOutbox(node *plan.Exchange, home int, windowBytes int64, meter operator.Meter) *Outbox {
	o := &Outbox{node: node, windowBytes: windowBytes, meter: meter, ways: make([]way, node.Nodes)}
	for _, to := range homeOrAll(node.Route == plan.Gather, home, node.Nodes) {
		o.ways[to].isUndecided = true
		o.undecided++
	}
	return o
}

// Hear takes a receiver's want.
func (o *Outbox) Hear(from int, want Want) {
	w := &o.ways[from]
	if w.isUndecided {
		w.isUndecided, w.isOpen, w.filters = false, true, want.Filters
		o.undecided, o.open = o.undecided-1, o.open+1
	}
	if !w.isOpen {
		return
	}
	gone, wasBytes := max(want.Taken-w.taken, 0), w.keptBytes
	if want.Enough {
		gone, w.isOpen, w.filters = len(w.kept), false, nil
		o.open--
	}
	for _, d := range w.kept[:gone] {
		w.keptBytes -= d.SizeBytes()
	}
	w.kept, w.taken, w.sent = slices.Delete(w.kept, 0, gone), w.taken+gone, max(w.sent-gone, 0)
	_ = o.meter.Set(o.meter.HeldBytes() - wasBytes + w.keptBytes) // Only growth can fail.
}

// IsDecided reports whether every receiver has spoken. A fragment that starts only then can be held up only by readers that are at work.
func (o *Outbox) IsDecided() bool { return o.undecided == 0 }

// IsWanted reports whether some receiver wants rows, or still may.
func (o *Outbox) IsWanted() bool { return o.undecided+o.open > 0 }

// IsFull reports whether lanes must wait.
func (o *Outbox) IsFull() bool {
	return slices.ContainsFunc(o.ways, func(w way) bool { return w.keptBytes > o.windowBytes })
}

// TakeFilters returns a function, for the pool, that gives the filters which hold for every receiver.
func (o *Outbox) TakeFilters() func() map[*plan.RuntimeFilter]*filter.KeySet {
	parts, node, needed := make([][]*filter.KeySet, len(o.node.Filters)), o.node, 1
	for to := range o.ways {
		for i, keys := range o.ways[to].filters {
			if keys != nil {
				parts[i] = append(parts[i], keys)
			}
		}
		o.ways[to].filters = nil
	}
	if node.Unites {
		needed = max(o.open, 1)
	}
	return func() map[*plan.RuntimeFilter]*filter.KeySet {
		filters := map[*plan.RuntimeFilter]*filter.KeySet{}
		for i, id := range node.Filters {
			switch {
			case len(parts[i]) < needed:
			case needed == 1:
				filters[id] = parts[i][0]
			default:
				filters[id] = filter.Unite(parts[i])
			}
		}
		return filters
	}
}

// Add takes parcels to send, or fails with 53200.
func (o *Outbox) Add(parcels []Dealt) error {
	heldBytes := o.meter.HeldBytes()
	for _, p := range parcels {
		if w := &o.ways[p.To]; w.isOpen {
			heldBytes += w.add(p.Parcel)
		}
	}
	return o.meter.Set(heldBytes)
}

func (w *way) add(p Parcel) (sizeBytes int64) {
	w.kept, w.keptBytes = append(w.kept, Delivery{Number: w.taken + len(w.kept), Parcel: p}), w.keptBytes+p.SizeBytes()
	return p.SizeBytes()
}

// End says that no parcel will be added. The word goes with the last, if that has not been sent yet.
func (o *Outbox) End() error {
	heldBytes := o.meter.HeldBytes()
	for to := range o.ways {
		if w := &o.ways[to]; w.isOpen {
			if w.sent == len(w.kept) {
				heldBytes += w.add(Parcel{})
			}
			w.kept[len(w.kept)-1].IsLast = true
		}
	}
	return o.meter.Set(heldBytes)
}

// Flush sends what has not been sent.
func (o *Outbox) Flush(send func(to int, d Delivery)) {
	for to := range o.ways {
		for w := &o.ways[to]; w.sent < len(w.kept); w.sent++ {
			send(to, w.kept[w.sent])
		}
	}
}

// Rewind has the next Flush send all that has not been taken.
func (o *Outbox) Rewind() {
	for to := range o.ways {
		o.ways[to].sent = 0
	}
}

// maxFilterBytes bounds what a receiver sends of one filter, to all nodes together.
const maxFilterBytes = 32 << 20

// Inbox is a receiver's side of an exchange.
type Inbox struct {
	node        *plan.Exchange
	self        int
	windowBytes int64
	meter       operator.Meter

	senders []sender
	// unfinished counts those whose last delivery has not come.
	unfinished       int
	isOpen, isClosed bool
	filters          []*filter.KeySet
	// waiting have come since the last wave was taken.
	waiting      []Parcel
	waitingBytes int64
}

type sender struct {
	place           int
	received, taken int
	// untoldBytes have come since it was last told what is taken.
	untoldBytes int64
	hasEnded    bool
}

// NewInbox takes the window of the outboxes.
func NewInbox(node *plan.Exchange, self, home int, windowBytes int64, meter operator.Meter) *Inbox {
	in := &Inbox{node: node, self: self, windowBytes: windowBytes, meter: meter}
	for _, place := range homeOrAll(node.Lone, home, node.Nodes) {
		in.senders = append(in.senders, sender{place: place})
	}
	in.unfinished = len(in.senders)
	return in
}

// Open asks for the rows. It does nothing the second time.
func (in *Inbox) Open(filters []*filter.KeySet, send func(to int, w Want)) {
	if in.isOpen || in.isClosed {
		return
	}
	if in.isOpen, in.filters = true, filters; in.node.Unites || in.node.Route == plan.Gather {
		in.filters = Sendable(filters, len(in.senders))
	}
	in.Repeat(send)
}

// Sendable has nil in place of the filters that are too large to send to so many nodes.
func Sendable(filters []*filter.KeySet, nodes int) []*filter.KeySet {
	filters = slices.Clone(filters)
	for i, keys := range filters {
		if keys != nil && keys.SizeBytes()*int64(nodes) > maxFilterBytes {
			filters[i] = nil
		}
	}
	return filters
}

// OpenUnasked is Open where the senders have been told of it in another way. Each must get its filters from that, since Repeat has none.
func (in *Inbox) OpenUnasked() { in.isOpen = true }

// Close says that no more rows are wanted, whether or not any were. It does nothing the second time.
func (in *Inbox) Close(send func(to int, w Want)) {
	if !in.isClosed {
		in.isClosed, in.filters, in.waiting, in.waitingBytes = true, nil, nil, 0
		in.meter.Release()
		in.Repeat(send)
	}
}

// Repeat tells the senders what it wants, if it knows.
func (in *Inbox) Repeat(send func(to int, w Want)) {
	for _, s := range in.senders {
		want := Want{Taken: s.taken, Enough: in.isClosed}
		// Where all receivers have the same filters, each gives them to the sender on its own node.
		if s.received == 0 && (in.node.Unites || in.node.Route == plan.Gather || s.place == in.self) {
			want.Filters = in.filters
		}
		if !s.hasEnded && (in.isOpen || in.isClosed) {
			send(s.place, want)
		}
	}
}

// Receive passes over a delivery that is out of turn. It may fail with 53200.
func (in *Inbox) Receive(from int, d Delivery) error {
	s := &in.senders[slices.IndexFunc(in.senders, func(s sender) bool { return s.place == from })]
	if in.isClosed || d.Number != s.received {
		return nil
	}
	if s.received, s.untoldBytes, s.hasEnded = s.received+1, s.untoldBytes+d.SizeBytes(), d.IsLast; d.IsLast {
		in.unfinished--
	}
	if d.Rows == 0 {
		return nil
	}
	in.waiting, in.waitingBytes = append(in.waiting, d.Parcel), in.waitingBytes+d.SizeBytes()
	return in.meter.Set(in.meter.HeldBytes() + d.SizeBytes())
}

// HasEnded reports whether nothing more will come.
func (in *Inbox) HasEnded() bool { return in.unfinished == 0 || in.isClosed }

// Take returns the parcels that wait. It pays for them until the next call, and gives their room back at once, so that more are on their way meanwhile.
func (in *Inbox) Take(send func(to int, w Want)) (wave []Parcel) {
	_ = in.meter.Set(in.waitingBytes) // Only growth can fail.
	wave, in.waiting, in.waitingBytes = in.waiting, nil, 0
	for i := range in.senders {
		s := &in.senders[i]
		if s.taken = s.received; s.untoldBytes > in.windowBytes/2 && !in.isClosed {
			s.untoldBytes = 0
			send(s.place, Want{Taken: s.taken})
		}
	}
	return wave
}
