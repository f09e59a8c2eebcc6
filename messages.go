package troupe

import "github.com/asynkron/protoactor-go/actor"

// PID returns the address that takes a [Request], a [More] or a [Cancel] from the actors of the instance's system.
// It takes pointers to them too, but always answers with a [Reply] by value.
func (in *Instance) PID() *actor.PID { return in.desk }

// Request runs SQL as [Instance.Exec] does. Send it with an actor context's Request method, and each part
// of the result comes back as a [Reply]. The requests of one actor run in the order sent, and those of others beside them.
//
// A request has a session of its own, unless an earlier one from that actor has left a transaction open.
// An actor that stops cancels what it has begun.
//
// Sent with RequestFuture, it gets a single Reply with all of the rows, or the error 54000 if they pass 16 MiB.
// Sent with Send, it gets none, and an error goes to the log.
type Request struct {
	// ID is for the sender's own use. Every Reply repeats it.
	ID  uint64
	SQL string
	// Args and Input must not change until the last Reply.
	Args []any
	// Input is what a COPY ... FROM STDIN reads.
	Input []byte
}

// Reply is the next part of a request's result. Unless it is the last, nothing follows until it is answered with a [More].
type Reply struct {
	ID      uint64
	Columns []string
	// Rows belong to the receiver. A value is nil, or a bool, int64, float64, string, []byte or time.Time.
	Rows [][]any

	// Last is set on exactly one Reply to each Request. Only that one has Count or Err.
	Last bool
	// Count is how many rows the last statement wrote or read.
	Count int64
	// Err is nil or an [*Error].
	Err error
}

// More asks for the next [Reply]. Send it with an actor context's Respond method, or later with Request.
type More struct{}

// Cancel ends the requests that its sender has sent before it, and rolls back the sender's open transaction.
// Each still gets its last [Reply], which has the error 57014 unless it had finished or was committing.
// Send it as a [More] is sent.
type Cancel struct{}
