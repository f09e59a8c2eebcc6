package logical

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

type stream struct {
	// ctx ends, and closes the socket, when the source's does or one of the stream's goroutines gives up.
	ctx     context.Context
	end     context.CancelCauseFunc
	conn    *conn
	reader  patientReader
	in      *bufio.Reader
	decoder decoder
	// A deadline may fall within a message. body is nil between them.
	kind   byte
	body   []byte
	filled int
	// sent never goes back, as the source's own figure does while it reads again what came before the start.
	sent replication.LSN
	err  error

	confirmed atomic.Uint64
	// asks counts the source's requests for a status.
	asks      atomic.Int64
	statusDue chan struct{}
	workers   sync.WaitGroup
	keepOpen  func() bool
}

func (s *source) Stream(slot string, publications []string, from replication.LSN) (replication.Stream, error) {
	c, err := s.server.connect(s.ctx, asSender)
	if err != nil {
		return nil, err
	}
	if system, err := identify(s.ctx, c); err != nil || system != s.system {
		if c.close(); err == nil {
			err = c.errorf(sqlerr.ConnectionFailure, "a second connection has reached another server")
		}
		return nil, err
	}
	t := &stream{conn: c, sent: from, statusDue: make(chan struct{}, 1)}
	t.ctx, t.end = context.WithCancelCause(s.ctx)
	t.keepOpen = context.AfterFunc(t.ctx, func() { c.pg.Conn().Close() })
	t.reader.conn, t.reader.patience = c.pg.Conn(), c.patience
	t.in = bufio.NewReaderSize(&t.reader, readBufferBytes)
	t.confirmed.Store(uint64(from))
	command := fmt.Sprintf("START_REPLICATION SLOT %s LOGICAL %s (proto_version '1', publication_names %s)",
		quoteName(slot), from, quoteText(quoteAll(publications, quoteName)))
	if err = c.pg.SyncConn(t.ctx); err == nil {
		err = whileInUse(slot, func() error { return t.start(command) })
	}
	if err != nil {
		err = t.explain(err)
		t.end(nil)
		return nil, err
	}
	t.workers.Go(t.report)
	t.workers.Go(t.watchForShutdown)
	return t, nil
}

// start leaves the connection ready for another try if the source refuses.
func (t *stream) start(command string) (refusal error) {
	if err := t.conn.send(command); err != nil {
		return err
	}
	for {
		switch kind, body, err := t.receive(); {
		case err != nil && refusal == nil:
			return err
		case err != nil || kind == 'Z' && refusal != nil:
			return refusal
		case kind == 'E':
			refusal = t.explain(parseErrorResponse(body))
		case kind == 'W':
			return nil
		}
	}
}

func (t *stream) Next(deadline time.Time) (replication.Event, error) {
	t.reader.deadline = deadline
	for t.err == nil {
		kind, body, err := t.receive()
		if err == errDeadline {
			return nil, nil
		}
		var event replication.Event
		if err == nil {
			event, err = t.interpret(kind, body)
		}
		if err != nil {
			t.err = t.explain(err)
		} else if event != nil {
			return event, nil
		}
	}
	return nil, t.err
}

func (t *stream) explain(err error) error {
	if err == errSilent {
		err = t.conn.silent()
	}
	return t.conn.explain(t.ctx, err)
}

// receive returns a message whose body is the caller's.
func (t *stream) receive() (kind byte, body []byte, err error) {
	if t.body == nil {
		if err := t.ctx.Err(); err != nil {
			return 0, nil, err
		}
		header, err := t.in.Peek(headerBytes)
		if err != nil {
			return 0, nil, err
		}
		kind, size := parseHeader(header)
		if size < 0 {
			return 0, nil, t.malformed(errors.New("a message has a negative length"))
		} else if size > maxMessageBytes {
			return 0, nil, t.tooLarge(size)
		}
		t.in.Discard(headerBytes)
		t.kind, t.body, t.filled = kind, make([]byte, size), 0
	}
	n, err := io.ReadFull(t.in, t.body[t.filled:])
	if t.filled += n; err != nil {
		return 0, nil, err
	}
	body, t.body = t.body, nil
	return t.kind, body, nil
}

func (t *stream) malformed(err error) error {
	return t.conn.errorf(sqlerr.ProtocolViolation, "its stream is malformed: %v", err)
}

func (t *stream) tooLarge(size int) error {
	// The OID follows the header, the log data's tag, two places and a time, and the change's tag.
	const oidAt = headerBytes + 1 + 3*8 + 1
	what := "a message"
	if start, err := t.in.Peek(oidAt + 4); err == nil {
		if layout, isKnown := t.decoder.layouts[binary.BigEndian.Uint32(start[oidAt:])]; isKnown {
			what = "a changed row of " + layout.table
		}
	}
	return t.conn.errorf(sqlerr.ProgramLimitExceeded, "%s has %d bytes, and the limit is %d MiB", what, size, maxMessageBytes>>20).
		WithHint("Leave the large column out of the publication by a column list.")
}

// interpret returns nil for a message that the caller need not see.
func (t *stream) interpret(kind byte, body []byte) (replication.Event, error) {
	switch {
	case kind == 'd' && len(body) > 0 && body[0] == pglogrepl.XLogDataByteID:
		data, err := pglogrepl.ParseXLogData(body[1:])
		if err != nil {
			return nil, t.malformed(err)
		}
		event, err := t.decoder.decode(data.WALData, data.ServerTime)
		if err != nil {
			return nil, t.malformed(err)
		}
		if commit, ok := event.(*replication.Commit); ok {
			t.sent = max(t.sent, commit.End)
		}
		return event, nil
	case kind == 'd' && len(body) > 0 && body[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(body[1:])
		if err != nil {
			return nil, t.malformed(err)
		}
		if keepalive.ReplyRequested {
			t.asks.Add(1)
			t.hurryStatus()
		}
		if t.decoder.inTransaction {
			return nil, nil
		}
		t.sent = max(t.sent, replication.LSN(keepalive.ServerWALEnd))
		return &replication.Heartbeat{Sent: t.sent}, nil
	case kind == 'E':
		return nil, parseErrorResponse(body)
	case kind == 'c' || kind == 'C': // Only a shutdown ends a logical stream without an error.
		return nil, t.shuttingDown()
	case kind == 'N' || kind == 'S': // A notice, or a setting's new value.
		return nil, nil
	}
	return nil, t.malformed(fmt.Errorf("message %q is unknown", kind))
}

func (t *stream) shuttingDown() error {
	return t.conn.errorf(sqlerr.AdminShutdown, "it is shutting down")
}

func (t *stream) Close() {
	isOpen := t.keepOpen()
	// This cuts short a status that is being written to a source that does not read.
	hangUp := time.AfterFunc(farewellTimeout, func() { t.conn.pg.Conn().Close() })
	defer hangUp.Stop()
	t.end(nil)
	t.workers.Wait()
	if isOpen {
		t.sendStatus(false)
	}
	t.conn.close()
}
