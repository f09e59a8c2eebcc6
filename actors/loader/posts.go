package loader

import (
	"cmp"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/pack"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/replica"
)

const (
	// parcelBytes of a bucket's rows are worth sending. Fewer wait for more, and may stay in the commit record.
	parcelBytes = 256 << 10
	// cargoBytes bounds a consignment, unless one row is larger, as Raft's heartbeats wait behind it.
	cargoBytes = 1 << 20
	// maxUncredited bounds what a deputy holds beyond its buffers.
	maxUncredited = 4
	// maxInquiries in a row may bring no progress, so that a consignment which can never arrive ends its load.
	maxInquiries = 64

	// A load's own files count from 0. Each deputy's take one of maxPosts ranges from firstDeputySeq, below the tablets'.
	firstDeputySeq = 1 << 30
	filesPerDeputy = 1 << 20
	maxPosts       = firstDeputySeq / filesPerDeputy
)

// post is a loader's dealings with its deputy on one node. A bucket keeps its post even
// if its tablet moves: any node can read the files, and one writer keeps them in input order.
type post struct {
	appointment uint64
	node        replica.Member
	deputies    *actor.PID

	// shipments have had no credit. The first has the number credited, and the next to send has that of sent.
	shipments               []*shipment
	credited, sent, arrived int
	// isPacking is set while a job encodes that one, and isClosed once the last is among them.
	isPacking, isClosed bool
	files, inquiries    int
	isVacant            bool
}

// shipment is a consignment's rows, which are kept until it has had credit.
type shipment struct {
	cargo
	// usedBytes is about its size as it travels, and heldBytes is what is charged for it.
	usedBytes, heldBytes int64
	isSealed, isLast     bool
}

type packed struct {
	post *post
	consignment
	err error
}

func (p *post) isHeld() bool { return !p.isVacant }

// open returns the shipment that takes more rows.
func (p *post) open() *shipment {
	if last := len(p.shipments) - 1; last < 0 || p.shipments[last].isSealed || p.shipments[last].usedBytes >= cargoBytes/2 {
		p.shipments = append(p.shipments, &shipment{})
	}
	return p.shipments[len(p.shipments)-1]
}

// consign is the consigns of a cluster's loader.
func (l *loader) consign(b *bucket) bool {
	if !b.isPlaced {
		b.post, b.isPlaced = l.postFor(b.Tablet), true
	}
	if b.post == nil {
		return false
	}
	runs, heldBytes := l.empty(b)
	var last *shipment
	for _, run := range runs {
		bytes := usedBytes(run)
		step := max(int(int64(run.Len)*(cargoBytes/2)/max(bytes, 1)), 1)
		for from := 0; from < run.Len; from += step {
			part := run.Slice(from, min(from+step, run.Len))
			last = b.post.open()
			last.cargo, last.usedBytes = append(last.cargo, parcel{b.Tablet, part}), last.usedBytes+bytes*int64(part.Len)/int64(run.Len)
		}
	}
	last.heldBytes += heldBytes
	return true
}

// usedBytes leaves out the text that a view shares with other rows.
func usedBytes(run *vector.Batch) (bytes int64) {
	for _, v := range run.Columns {
		if bytes += v.UsedBytes(); len(v.Offsets) > 0 {
			bytes -= int64(len(v.Bytes)) - int64(v.Offsets[run.Len]-v.Offsets[0])
		}
	}
	return bytes
}

// postFor returns nil if the loader is to write a tablet's files itself.
func (l *loader) postFor(id catalog.TabletID) *post {
	view := l.env.Seat.View()
	owner := view.Owner(id)
	if owner == nil || owner.ID == view.Self || owner.Absent || owner.Leaving {
		return nil
	}
	if at := slices.IndexFunc(l.posts, func(p *post) bool { return p.node.Life == owner.Life }); at >= 0 && l.posts[at].isHeld() {
		return l.posts[at]
	} else if at >= 0 || len(l.posts) == maxPosts {
		return nil
	}
	p := &post{appointment: l.env.Rowsets.NewWriter(), node: *owner, deputies: l.env.Seat.Child(owner, DeputiesName)}
	first := blob.ID{Writer: l.Writer, Seq: uint32(firstDeputySeq + len(l.posts)*filesPerDeputy)}
	l.posts = append(l.posts, p)
	l.env.Rowsets.Lend(l.Writer)
	l.self.Send(p.deputies, appoint{p.appointment, first, append(slices.Clip(l.modes), l.baseMode()), l.hasCrumbs, l.self.PID()})
	return p
}

// dispatch encodes each post's next shipment, if it has credit. One job at a time keeps them in order.
func (l *loader) dispatch() {
	for _, p := range l.posts {
		if l.flushedAll && p.isHeld() && !p.isClosed {
			p.open().isLast, p.isClosed = true, true
		}
		at := p.sent - p.credited
		if p.isPacking || at >= min(len(p.shipments), maxUncredited) {
			continue
		}
		next := p.shipments[at]
		next.isSealed, p.isPacking = true, true
		m := packed{post: p, consignment: consignment{Appointment: p.appointment, Number: p.sent, IsLast: next.isLast}}
		rows, roomBytes := next.cargo, next.usedBytes+next.usedBytes/8
		l.self.Compute(func() host.Message {
			m.Packed, m.err = new(pack.Encoder).Append(make([]byte, 0, roomBytes), rows)
			return m
		})
	}
}

func (l *loader) packed(m packed) error {
	p := m.post
	if p.isPacking = false; m.err == nil && p.isHeld() && m.Number == p.sent {
		l.self.Send(p.deputies, m.consignment)
		p.sent++
	}
	return m.err
}

func (l *loader) receipt(m receipt) error {
	at := slices.IndexFunc(l.posts, func(p *post) bool { return p.appointment == m.Appointment && p.isHeld() })
	if at < 0 {
		return nil
	}
	p := l.posts[at]
	switch {
	case m.Err != nil:
		return m.Err
	case m.IsGone:
		return l.takeBack(p)
	case m.FilesBefore > p.files:
		return nil // One was lost, and the answer to an inquiry is to come.
	}
	if m.Arrived > p.arrived || m.Arrived >= p.sent {
		p.arrived, p.inquiries = m.Arrived, 0
	}
	if m.Answers || m.Arrived > p.sent {
		p.sent = m.Arrived
	}
	for ; p.credited < m.Credited; p.credited++ {
		l.release(p.shipments[0].heldBytes)
		p.shipments[0], p.shipments = nil, p.shipments[1:]
	}
	for ; p.files < m.FilesBefore+len(m.Files); p.files++ {
		l.adopt(m.Files[p.files-m.FilesBefore])
	}
	if m.IsDone {
		l.vacate(p)
	}
	return nil
}

// adopt keeps a bucket's files in the order begun, which need not be that of their syncs.
func (l *loader) adopt(written deputysFile) {
	b := l.buckets[written.Tablet]
	f := &file{bucket: b, segment: written.Segment}
	at, _ := slices.BinarySearchFunc(b.files, f, func(a, b *file) int { return cmp.Compare(a.segment.ID.Seq, b.segment.ID.Seq) })
	b.files = slices.Insert(b.files, at, f)
	l.announce(f)
}

func (l *loader) inquire() error {
	for _, p := range l.posts {
		if p.inquiries++; p.isVacant {
			continue
		}
		// An appointment ends with its node's life, and the deputy's receipts then go nowhere.
		if p.inquiries <= maxInquiries && l.env.Seat.Reaches(p.deputies) && l.env.Rowsets.Writing(p.appointment) {
			l.self.Send(p.deputies, inquiry{p.appointment, p.files, l.self.PID()})
		} else if err := l.takeBack(p); err != nil {
			return err
		}
	}
	return nil
}

// takeBack has the loader write a lost deputy's rows itself, if it still has them all.
func (l *loader) takeBack(p *post) error {
	if p.credited > 0 || p.files > 0 {
		return sqlerr.New(sqlerr.SerializationFailure, "node %s was lost while it held rows of the load into %q", p.node.Address, l.Table.Name).
			WithHint("Nothing was written. Run the load again.")
	}
	buckets := slices.DeleteFunc(l.sortedBuckets(), func(b *bucket) bool { return b.post != p })
	for _, b := range buckets {
		if b.rows > 0 {
			l.consign(b) // Its newest rows must come last.
		}
		b.post = nil
	}
	shipments := p.shipments
	l.vacate(p)
	for _, s := range shipments {
		l.release(s.heldBytes)
		for _, parcel := range s.cargo {
			if err := l.bufferSized(l.buckets[parcel.Tablet], parcel.Rows, usedBytes(parcel.Rows)); err != nil {
				return err
			}
		}
	}
	for _, b := range buckets {
		if l.flushedAll && b.rows > 0 {
			l.flush(b)
		}
	}
	return nil
}

// vacate ends an appointment. The deputy's files stay the transaction's.
func (l *loader) vacate(p *post) {
	if p.isHeld() {
		p.isVacant, p.shipments = true, nil
		l.env.Rowsets.EndWriter(p.appointment)
		l.self.Send(p.deputies, dismissal{p.appointment})
	}
}
