package mesh

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// place says where a piece belongs. A frame of one piece has none.
type place struct {
	// sender is the id of an actor system, and so is new at each start.
	sender            string
	frame             uint64
	sizeBytes, offset int
}

const placeKey = "place"

func (p place) header() actor.ReadonlyMessageHeader {
	var envelope actor.MessageEnvelope
	envelope.SetHeader(placeKey, fmt.Sprintln(p.sender, p.frame, p.sizeBytes, p.offset))
	return envelope.Header
}

func placeIn(header actor.ReadonlyMessageHeader) (p place, err error) {
	_, err = fmt.Sscan(header.Get(placeKey), &p.sender, &p.frame, &p.sizeBytes, &p.offset)
	return p, err
}

// inbox joins pieces into frames. It is a process with no mailbox, so it runs on the
// goroutine of a peer's stream: that saves a hop, and a slow reader slows the sender.
type inbox struct {
	deliver atomic.Pointer[func([]byte)]
	// partials has a *partial for each sender that is in the middle of a frame.
	partials sync.Map
}

type partial struct {
	// mu is for the moment at which a sender has two streams, an old one and its successor.
	mu      sync.Mutex
	next    place
	content []byte
}

// SendUserMessage implements actor.Process.
func (in *inbox) SendUserMessage(_ *actor.PID, message any) {
	header, message, _ := actor.UnwrapEnvelope(message)
	piece, isPiece := message.(*wrapperspb.BytesValue)
	deliver := in.deliver.Load()
	switch {
	case !isPiece:
	case header == nil:
		(*deliver)(piece.Value)
	default:
		if at, err := placeIn(header); err == nil {
			if frame := in.join(at, piece.Value); frame != nil {
				(*deliver)(frame)
			}
		}
	}
}

func (*inbox) SendSystemMessage(*actor.PID, any) {}
func (*inbox) Stop(*actor.PID)                   {}

// join returns the frame that a piece completes, if it does. A frame that has lost a piece is never complete.
func (in *inbox) join(at place, piece []byte) []byte {
	if at.offset == 0 {
		in.partials.Store(at.sender, &partial{next: at, content: make([]byte, 0, at.sizeBytes)})
	}
	found, isBegun := in.partials.Load(at.sender)
	if !isBegun {
		return nil
	}
	p := found.(*partial)
	p.mu.Lock()
	defer p.mu.Unlock()
	if at != p.next {
		return nil
	}
	p.content = append(p.content, piece...)
	if p.next.offset = len(p.content); p.next.offset < at.sizeBytes {
		return nil
	}
	in.partials.CompareAndDelete(at.sender, p)
	return p.content
}
