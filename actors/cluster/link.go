package cluster

import (
	"strings"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/pack"
	"github.com/troupe-db/troupe/storage/replica"
)

// peer is another node.
type peer struct {
	id      replica.NodeID
	address string
	// silence counts the ticks since its last report, which is nil before the first.
	silence int
	report  *report
	// keptUpAt is the tick of the last report that did not say IsAdrift.
	keptUpAt int
	// imageDue is the tick by which it should have the image that it was sent, and beatAt that of its last heartbeat as an observer.
	imageDue, beatAt int
	link
}

// link carries letters between two incarnations of this actor. It keeps their order and repeats none, but sends none
// again either: both ends learn of a loss, and their actors ask again, as they do after a restart.
type link struct {
	// stream is the other end's, or 0 until it has been heard.
	stream uint64
	// sent and received number the last letters. gaps counts the losses at this end, and theirGaps those at the other.
	sent, received, gaps, theirGaps uint64
	encoder                         pack.Encoder
	decoder                         pack.Decoder
	// waiting are the letters that this node has yet to catch up with.
	waiting []letter
}

// letter is an actor's message on its way. One with no data stands for those that were lost.
type letter struct {
	// applied is how far its sender had come in the log. The receiver waits until it has come as far, and so knows all that the sender knew.
	applied  uint64
	from, to replica.Life
	actor    string
	data     []byte
}

func (m *member) meet(id replica.NodeID, address string) *peer {
	p := &peer{id: id, address: address}
	m.peers[id] = p
	return p
}

// connect reports whether a frame is of a peer's newest incarnation. What was sent to an earlier one may be lost.
func (m *member) connect(p *peer, stream uint64) bool {
	if stream > p.stream {
		p.link, m.troubled = link{stream: stream}, true
		pack.Revise(&p.decoder, func(pid *actor.PID) { m.translate(pid, p.waiting[0]) })
	}
	return stream == p.stream
}

// addressee names an incarnation in the frames that are for it. A node that has lost its disk gets those of the one that it was, whose streams it repeats.
func addressee(id replica.NodeID, stream uint64) uint64 { return uint64(id) ^ stream }

func (m *member) isAddressee(named uint64) bool {
	return named == addressee(m.env.Replica.ID, m.stream)
}

// translate makes an address in a letter mean here what it meant to the sender.
func (m *member) translate(pid *actor.PID, in letter) {
	if life, isAbroad := lifeOf(pid); !isAbroad {
		pid.Address = addressOf(in.from)
	} else if life == in.to {
		local := m.local(pid.Id)
		pid.Address, pid.Id = local.Address, local.Id
	}
}

func (m *member) local(id string) *actor.PID {
	if name, isChild := strings.CutPrefix(id, "/"); isChild {
		return m.self.Child(name)
	}
	return actor.NewPID(m.self.Root().Address, id)
}

// post drops what cannot be sent. Its sender hears of the new life or the new link that ends that.
func (m *member) post(o outbound) {
	life, _ := lifeOf(o.to)
	view := m.seat.View()
	to := view.Living(life)
	if to != nil && life == view.Life {
		m.self.Send(m.local(o.to.Id), o.message)
	}
	if to == nil || view.Life == 0 || m.peers[to.ID] == nil || m.peers[to.ID].stream == 0 {
		return
	}
	p := m.peers[to.ID]
	p.sent++
	frame := m.header(letterFrame, m.stream, addressee(p.id, p.stream), p.sent, m.state.Index, uint64(view.Life), uint64(life))
	frame, err := p.encoder.Append(protowire.AppendString(frame, o.to.Id), o.message)
	if err != nil {
		m.self.Log.Error("cannot send a message to another node", "error", err)
		return
	}
	m.send(p.address, frame)
}

func (m *member) receiveLetter(p *peer, rest []byte) {
	var theirs, ours, number, from, to uint64
	var l letter
	rest = numbers(rest, &theirs, &ours, &number, &l.applied, &from, &to)
	id, size := protowire.ConsumeString(rest)
	if size < 0 || !m.connect(p, theirs) || !m.isAddressee(ours) || number <= p.received {
		return
	}
	m.expect(p, number-1)
	l.from, l.to, l.actor, l.data = replica.Life(from), replica.Life(to), id, rest[size:]
	p.received, p.waiting = number, append(p.waiting, l)
	m.deliver(p)
}

// expect notes a loss unless the letters up to a number have come.
func (m *member) expect(p *peer, number uint64) {
	if number > p.received {
		p.received, p.waiting = number, append(p.waiting, letter{})
	}
}

func (m *member) deliverAll() {
	for i := range m.state.Roster.Members {
		if p := m.peers[m.state.Roster.Members[i].ID]; p != nil {
			m.deliver(p)
		}
	}
}

func (m *member) deliver(p *peer) {
	for len(p.waiting) > 0 && p.waiting[0].applied <= m.state.Index {
		l, view := p.waiting[0], m.seat.View()
		var message host.Message
		if l.data != nil {
			// An error is a definition that was lost, which the sender will repeat once it hears of the gap.
			message, _ = p.decoder.Read(l.data)
		}
		p.waiting[0], p.waiting = letter{}, p.waiting[1:]
		if message == nil {
			p.gaps, m.troubled = p.gaps+1, true
			m.seat.Meters.Losses.Add(1)
		} else if l.to == view.Life && view.Living(l.from) != nil {
			m.self.Send(m.local(l.actor), message)
		}
	}
}
