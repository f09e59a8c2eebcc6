package troupe

import (
	"bytes"
	"context"
	"database/sql/driver"
	"runtime/debug"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// maxFutureBytes bounds the one reply to a future, which has no way to ask for more.
	maxFutureBytes = 16 << 20
	// valueBytes is about what a value of a reply takes beyond its place in a vector.
	valueBytes = 24
)

var errTooLargeForFuture = sqlerr.New(sqlerr.ProgramLimitExceeded, "the result is too large for a future").
	WithHint("Send the request from an actor, and answer each Reply with More.")

// job is a request or, if it has none, the rollback that follows a Cancel.
type job struct {
	ctx     context.Context
	request *Request
	more    chan struct{}
}

// credit never waits, and a requester that sends too many gains nothing by it.
func (j *job) credit() {
	select {
	case j.more <- struct{}{}:
	default:
	}
}

// run sends every reply but the last, which it returns.
func (j *job) run(in *Instance, r *requester) (last Reply) {
	var err error
	var isOver bool
	defer func() {
		if reason := recover(); reason != nil {
			in.config.Logger.Error("a request panicked", "panic", reason, "stack", string(debug.Stack()))
			if err = exported(sqlerr.New(sqlerr.InternalError, "internal error: %v", reason), ""); r.conn != nil {
				r.conn.session.Fail()
			}
		}
		// A failed transaction stays, so that the requests behind this one do not run outside it.
		if r.conn != nil && (j.request == nil || isOver || !r.isActor || r.conn.session.Status() == idle) {
			r.conn.Close()
			r.conn = nil
		}
		if j.request != nil {
			last.ID, last.Last, last.Err = j.request.ID, true, err
		}
	}()
	if j.request == nil {
		return last
	}
	if r.conn == nil {
		connector := in.connector(Session{})
		connector.isOneCall, connector.keepsTransactions = true, r.isActor
		if r.conn, err = connector.connect(); err != nil {
			return last
		}
	}
	s := &statement{conn: r.conn, sql: j.request.SQL}
	last, err = j.answer(s, r)
	// A terminated session no longer follows its transaction's status.
	isOver = r.conn.isGone() && s.endsTransaction()
	return last
}

func (j *job) answer(s *statement, r *requester) (Reply, error) {
	result, err := s.query(j.ctx, j.request.arguments(), r.pid == nil)
	if err != nil {
		return Reply{}, err
	}
	defer result.abandon()
	reply, sizeBytes := Reply{ID: j.request.ID, Columns: result.Columns()}, int64(0)
	// A batch waits for the next, so that a small result is one message.
	for {
		if err := result.fetch(); err != nil {
			return Reply{}, err
		}
		batch := result.batch
		if batch == nil {
			reply.Count = result.count
			return reply, nil
		}
		sizeBytes += batch.SizeBytes() + int64(batch.Len*(len(batch.Columns)+1)*valueBytes)
		switch {
		case !r.isActor && sizeBytes > maxFutureBytes:
			return Reply{}, exported(errTooLargeForFuture, "")
		case r.isActor && reply.Rows != nil:
			r.reply(reply)
			reply.Columns, reply.Rows = result.Columns(), nil
			select {
			case <-j.more:
			case <-j.ctx.Done():
				// The next fetch fails.
				continue
			}
		}
		reply.Rows = result.appendBatch(reply.Rows)
	}
}

func (r *Request) arguments() []driver.NamedValue {
	args := make([]driver.NamedValue, len(r.Args))
	for i, arg := range r.Args {
		args[i].Value = arg
	}
	if r.Input != nil {
		args = append(args, driver.NamedValue{Value: bytes.NewReader(r.Input)})
	}
	return args
}

func (r *rows) appendBatch(dst [][]any) [][]any {
	width := len(r.batch.Columns)
	values := make([]any, r.batch.Len*width)
	for row := range r.batch.Len {
		for i, column := range r.batch.Columns {
			values[i] = r.value(column, row)
		}
		dst, values = append(dst, values[:width:width]), values[width:]
	}
	return dst
}
