package pg

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/jackc/pgproto3/v2"
)

// The first byte of each message that a client may send after startup.
const (
	msgBind         = 'B'
	msgClose        = 'C'
	msgCopyData     = 'd'
	msgCopyDone     = 'c'
	msgCopyFail     = 'f'
	msgDescribe     = 'D'
	msgExecute      = 'E'
	msgFlush        = 'H'
	msgFunctionCall = 'F'
	msgParse        = 'P'
	msgQuery        = 'Q'
	msgSync         = 'S'
	msgTerminate    = 'X'
)

const (
	// maxMessageBytes limits a statement or its parameters, which are held whole.
	// More data than this belongs in COPY.
	maxMessageBytes = 64 << 20
	// maxSmallMessageBytes is PostgreSQL's limit for startup packets and messages that carry only names.
	maxSmallMessageBytes = 10000
	// idleBufferBytes is what a connection keeps for input between messages.
	idleBufferBytes = 8 << 10
	// copyBufferBytes makes a system call rare beside the work of parsing what it read.
	copyBufferBytes = 256 << 10
)

// reader cuts a stream into messages. It does the framing in place of
// pgproto3.Backend, which allocates whatever length a header claims and cannot
// stream a CopyData. Bytes that it returns are valid until its next call.
type reader struct {
	source io.Reader
	buffer []byte
	unread []byte // The part of buffer that has arrived and is not yet consumed.
	// copying asks for a large buffer.
	copying bool
	// reserve, unless nil, pays for a buffer that grows larger than a COPY's.
	reserve func(bytes int64) error

	kind      byte
	remaining int // Of the current message's body.
}

// startupPacket returns the body of a message that has no type byte.
func (r *reader) startupPacket() ([]byte, error) {
	header, err := r.take(4)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(header)
	if length < 8 || length > maxSmallMessageBytes {
		return nil, malformed("invalid length of startup packet")
	}
	return r.take(int(length) - 4)
}

// next skips what is left of the current message, and returns the type of the one after it.
func (r *reader) next() (byte, error) {
	for r.remaining > 0 {
		if _, err := r.piece(); err != nil {
			return 0, err
		}
	}
	if len(r.unread) == 0 && len(r.buffer) > r.baseSize() {
		r.buffer, r.unread = nil, nil
	}
	header, err := r.take(5)
	if err != nil {
		return 0, err
	}
	kind, length := header[0], int64(binary.BigEndian.Uint32(header[1:]))-4
	limit, known := bodyLimit(kind)
	switch {
	case !known:
		return 0, malformed("invalid frontend message type %d", kind)
	case length < 0:
		return 0, malformed("invalid message length")
	case length > limit:
		return 0, malformed("invalid message length: %d bytes, where a message of type %q may have %d", length, kind, limit)
	}
	r.kind, r.remaining = kind, int(length)
	return kind, nil
}

// syncFollows reports whether a Sync has already arrived, with at most so many Executes before it and nothing else that runs.
func (r *reader) syncFollows(executes int) bool {
	for rest := r.unread; len(rest) >= 5; {
		switch kind := rest[0]; {
		case kind == msgSync:
			return true
		case kind == msgExecute && executes > 0:
			executes--
		case kind != msgFlush && (kind != msgDescribe || executes == 0):
			return false
		}
		rest = rest[min(1+int64(binary.BigEndian.Uint32(rest[1:])), int64(len(rest))):]
	}
	return false
}

func bodyLimit(kind byte) (limit int64, known bool) {
	switch kind {
	case msgCopyData:
		return math.MaxInt32, true // It is never held whole.
	case msgQuery, msgParse, msgBind, msgFunctionCall:
		return maxMessageBytes, true
	case msgClose, msgDescribe, msgExecute, msgCopyFail:
		return maxSmallMessageBytes, true
	case msgSync, msgFlush, msgCopyDone, msgTerminate:
		return 0, true
	default:
		return 0, false
	}
}

// decode reads the current message whole.
func (r *reader) decode(message pgproto3.FrontendMessage) error {
	body, err := r.take(r.remaining)
	if err != nil {
		return err
	}
	r.remaining = 0
	if !decodes(message, body) {
		return malformed("invalid message format (type %q)", r.kind)
	}
	return nil
}

// decodes reports whether body is well formed. pgproto3 panics on some that are not.
func decodes(message pgproto3.FrontendMessage, body []byte) (ok bool) {
	defer func() { _ = recover() }()
	return message.Decode(body) == nil
}

// piece returns as much of the current message as has arrived, and at least one byte.
func (r *reader) piece() ([]byte, error) {
	if err := r.fill(1); err != nil {
		return nil, err
	}
	n := min(r.remaining, len(r.unread))
	r.remaining -= n
	return r.take(n)
}

func (r *reader) take(n int) ([]byte, error) {
	if err := r.fill(n); err != nil {
		return nil, err
	}
	taken := r.unread[:n:n]
	r.unread = r.unread[n:]
	return taken, nil
}

// fill waits for n unread bytes. The buffer grows only when it is full of
// bytes that really came, so a length that is merely claimed costs nothing.
func (r *reader) fill(n int) error {
	if len(r.unread) >= n {
		return nil
	}
	if len(r.buffer) < r.baseSize() {
		r.buffer = make([]byte, r.baseSize())
	}
	have := copy(r.buffer, r.unread)
	for have < n {
		if have == len(r.buffer) {
			if err := r.grow(min(2*have, n)); err != nil {
				r.unread = r.buffer
				return err
			}
		}
		got, err := r.source.Read(r.buffer[have:])
		have += got
		if err != nil && have < n {
			return connectionLost(err)
		}
	}
	r.unread = r.buffer[:have]
	return nil
}

func (r *reader) grow(size int) error {
	if r.reserve != nil && size > copyBufferBytes {
		// Decoding makes a copy.
		if err := r.reserve(2 * int64(size-len(r.buffer))); err != nil {
			return err
		}
	}
	grown := make([]byte, size)
	copy(grown, r.buffer)
	r.buffer = grown
	return nil
}

func (r *reader) baseSize() int {
	if r.copying {
		return copyBufferBytes
	}
	return idleBufferBytes
}
