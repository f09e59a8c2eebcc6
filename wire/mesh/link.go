package mesh

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const (
	// maxQueuedBytes is what may wait for one peer beside the largest frame, which may have any size.
	maxQueuedBytes = 64 << 20
	// envelopeBytes is about the memory that a queued piece takes beside its content.
	envelopeBytes = 256
)

// link is the way to one peer. Its queue is the mailbox of remote's writer, which has no bound of its own.
type link struct {
	mesh    *Mesh
	address string
	inbox   *actor.PID
	// queuedBytes falls as the outlet sends or drops pieces.
	queuedBytes atomic.Int64

	// mu keeps the pieces of a frame together.
	mu     sync.Mutex
	frames uint64
	// largestBytes and hasOverflowed are about the time since the queue was last empty.
	largestBytes  int64
	hasOverflowed bool
}

func (l *link) send(frame []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch queued := l.queuedBytes.Load(); {
	case queued == 0:
		l.largestBytes, l.hasOverflowed = 0, false
	case queued >= maxQueuedBytes+l.largestBytes:
		if !l.hasOverflowed {
			l.hasOverflowed = true
			l.mesh.config.Logger.Warn("a node does not keep up, and messages to it are dropped", "node", l.address)
		}
		return
	}
	l.largestBytes = max(l.largestBytes, int64(len(frame)))
	if len(frame) <= pieceBytes {
		l.enqueue(nil, frame)
		return
	}
	l.frames++
	at := place{sender: l.mesh.system.ID, frame: l.frames, sizeBytes: len(frame)}
	for piece := range slices.Chunk(frame, pieceBytes) {
		l.enqueue(at.header(), piece)
		at.offset += len(piece)
	}
}

func (l *link) enqueue(header actor.ReadonlyMessageHeader, piece []byte) {
	message := wrapperspb.Bytes(piece)
	l.queuedBytes.Add(int64(proto.Size(message) + envelopeBytes))
	l.mesh.remote.SendMessage(l.inbox, header, message, nil, 0)
}
