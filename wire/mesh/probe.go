package mesh

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Refusal says why a peer that is running will never take this node's frames.
type Refusal struct{ error }

// ErrStarting is the answer of a peer that is still recovering or restoring its data.
var ErrStarting = errors.New("it is still starting")

// Probe returns nil if a peer takes this node's frames, and otherwise a Refusal, ErrStarting, or why it could not be reached.
func (m *Mesh) Probe(ctx context.Context, address string) error {
	var isStranger atomic.Bool // gRPC keeps only the text of a handshake's error.
	conn, err := grpc.NewClient(targetOf(address), dialOptions(m.config.Key.credentials(func() { isStranger.Store(true) }))...)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	stream, err := remote.NewRemotingClient(conn).Receive(m.introduced(ctx, ""))
	if err == nil {
		err = m.greet(stream)
	}
	switch answer := status.Convert(err); {
	case err == nil:
		return nil
	case isStranger.Load():
		return Refusal{errOtherSecret}
	case answer.Code() == codes.FailedPrecondition:
		return Refusal{fmt.Errorf("it is of another release: %s, and this node has %s", answer.Message(), m.config.Terms)}
	case answer.Code() == codes.Aborted:
		return ErrStarting
	case answer.Code() == codes.DeadlineExceeded:
		return errors.New("it does not answer")
	default:
		return causeOf(err)
	}
}
