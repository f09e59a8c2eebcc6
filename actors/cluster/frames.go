package cluster

import (
	"encoding/binary"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/replica"
)

// A frame is its kind (1 byte), the store's identity (8), the sender's id (8), and the rest. Numbers are little-endian.
// Nodes of different releases never meet, so none of this is kept stable.
const (
	raftFrame   = iota + 1 // one of Raft's messages
	reportFrame            // the link's state (3 numbers), a report
	letterFrame            // the link's state (3 numbers), an actor's message
	guideFrame             // to a node that joins or is adrift, the leader's address
	refuseFrame            // to a node that joins, which has another store
	formerFrame            // to a node that has been removed, its id

	headerBytes = 17
)

var le = binary.LittleEndian

func (m *member) header(kind byte, numbers ...uint64) []byte {
	const usualBytes = 256
	frame := le.AppendUint64(le.AppendUint64(append(make([]byte, 0, usualBytes), kind), m.env.Store), uint64(m.env.Replica.ID))
	for _, number := range numbers {
		frame = le.AppendUint64(frame, number)
	}
	return frame
}

// numbers fills some from the start of a frame's rest, and returns what follows them, or nil if that is too short.
func numbers(rest []byte, into ...*uint64) []byte {
	if len(rest) < 8*len(into) {
		return nil
	}
	for i, number := range into {
		*number = le.Uint64(rest[8*i:])
	}
	return rest[8*len(into):]
}

func (m *member) send(address string, frame []byte) {
	m.seat.Meters.SentFrames.Add(1)
	m.seat.Meters.SentBytes.Add(int64(len(frame)))
	m.env.Network.Send(address, frame)
}

func (m *member) receive(frame Frame) {
	m.seat.Meters.ReceivedFrames.Add(1)
	m.seat.Meters.ReceivedBytes.Add(int64(len(frame)))
	if len(frame) < headerBytes {
		return
	}
	kind, isOurs, from, rest := frame[0], le.Uint64(frame[1:]) == m.env.Store, replica.NodeID(le.Uint64(frame[9:])), frame[headerBytes:]
	joins := m.state.Roster.Epoch == 0
	switch p := m.peers[from]; {
	case from == m.env.Replica.ID:
	case kind == reportFrame:
		m.receiveReport(from, isOurs, rest)
	case kind == refuseFrame && joins:
		m.refused(sqlerr.New(sqlerr.ObjectNotInState, "the store belongs to another cluster than the node at %s", m.env.Join).
			WithHint("Give every node the same --store."))
	case !isOurs:
	case kind == guideFrame && (joins || m.isAdrift()):
		m.guide = string(rest)
	case kind == formerFrame && slices.Equal(rest, le.AppendUint64(nil, uint64(m.env.Replica.ID))):
		m.dismissed()
	case p == nil:
	case kind == raftFrame:
		m.step(rest)
	case kind == letterFrame:
		m.receiveLetter(p, rest)
	}
}

var errOlderCopy = sqlerr.New(sqlerr.ObjectNotInState, "the data folder is an older copy of a member's, and lacks what that has promised the cluster").
	WithHint("Start the node with an empty data folder and --join.")

func (m *member) refused(cause error) {
	m.env.refusal = cause
	m.halt(cause)
}

func (m *member) dismissed() {
	m.env.isDismissed = true
	m.refused(sqlerr.New(sqlerr.AdminShutdown, "this node has been removed from the cluster").WithHint("To join again, start it with an empty data folder."))
}
