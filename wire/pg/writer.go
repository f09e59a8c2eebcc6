package pg

import (
	"encoding/binary"
	"io"

	"github.com/jackc/pgproto3/v2"
)

const (
	// flushBytes is how much of a long answer is gathered for one write.
	flushBytes = 64 << 10
	// keptBufferBytes keeps one huge row from pinning its memory for the life of a connection.
	keptBufferBytes = 4 * flushBytes
)

// writer gathers messages in one buffer. Its first failure sticks, and flush reports it.
type writer struct {
	sink   io.Writer
	buffer []byte
	err    error
}

func (w *writer) send(message pgproto3.BackendMessage) {
	encoded, err := message.Encode(w.buffer)
	if err != nil {
		w.err = connectionLost(err)
		return
	}
	w.buffer = encoded
}

// begin starts a message whose body the caller appends to the buffer, and returns what end needs.
func (w *writer) begin(kind byte) (start int) {
	w.buffer = append(w.buffer, kind, 0, 0, 0, 0)
	return len(w.buffer) - 4
}

func (w *writer) end(start int) {
	binary.BigEndian.PutUint32(w.buffer[start:], uint32(len(w.buffer)-start))
}

// dropUnsent forgets the buffer, which may end in half a message.
func (w *writer) dropUnsent() { w.buffer = w.buffer[:0] }

func (w *writer) flushIfFull() error {
	if len(w.buffer) < flushBytes {
		return nil
	}
	return w.flush()
}

func (w *writer) flush() error {
	if w.err == nil && len(w.buffer) > 0 {
		if _, err := w.sink.Write(w.buffer); err != nil {
			w.err = connectionLost(err)
		}
	}
	w.buffer = w.buffer[:0]
	if cap(w.buffer) > keptBufferBytes {
		w.buffer = nil
	}
	return w.err
}
