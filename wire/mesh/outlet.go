package mesh

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const (
	// redialPause is the longest that a peer which has come back goes unnoticed.
	redialPause = 150 * time.Millisecond
	// answerTime is how long a peer may take over a handshake, or leave bytes or a ping unacknowledged.
	answerTime = 4 * time.Second
	// pingPause is the least that gRPC allows.
	pingPause = 10 * time.Second
	// idleTime is how long a dead peer is still dialled after the last frame for it.
	idleTime = 10 * time.Second
	// windowBytes fills 10 Gbit/s over a round trip of 3 ms. A fixed window also spares the pings by which gRPC would find one.
	windowBytes = 4 << 20
)

// targetOf has an address resolved at each dial, since a node may come back under another IP.
func targetOf(address string) string { return "passthrough:///" + url.PathEscape(address) }

func dialOptions(proof credentials.TransportCredentials) []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithTransportCredentials(proof), grpc.WithNoProxy(), grpc.WithDisableRetry(), grpc.WithIdleTimeout(idleTime),
		grpc.WithStaticStreamWindowSize(windowBytes), grpc.WithStaticConnWindowSize(windowBytes),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingPause, Timeout: answerTime}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: redialPause / 8, Multiplier: 2, Jitter: 0.2, MaxDelay: redialPause},
			MinConnectTimeout: answerTime,
		}),
	}
}

// introduced returns the context of a stream. When that ends, the peer forgets the frame that the sender was in the middle of.
func (m *Mesh) introduced(ctx context.Context, sender string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, termsKey, m.config.Terms, senderKey, sender)
}

// causeOf takes off what gRPC wraps around the error of a connection.
func causeOf(err error) error {
	text := status.Convert(err).Message()
	if _, inner, isWrapped := strings.Cut(text, `desc = "`); isWrapped {
		text = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(inner, `"`), "transport: "), "Error while dialing: ")
	}
	return errors.New(text)
}

// outlet is the stream that remote's writer sees. It never fails, but drops what it cannot send and opens real streams as it
// needs them. After a failure the writer would sleep for two seconds, lose its queue unaccounted, and might end its successor.
type outlet struct {
	// ClientStream is the real one, or nil. It and the next three fields belong to the writer.
	grpc.ClientStream
	cancel context.CancelFunc
	open   func(context.Context) (grpc.ClientStream, error)
	isDown bool

	link      *link
	isGreeted bool
}

func (m *Mesh) openOutlet(_ context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	l, _ := m.links.Load(conn.Target())
	return &outlet{link: l.(*link), open: func(ctx context.Context) (grpc.ClientStream, error) {
		return open(ctx, desc, conn, method, options...)
	}}, nil
}

// SendMsg takes a batch. The writer's greeting is left out, as each real stream begins with one.
func (o *outlet) SendMsg(message any) error {
	batch := message.(*remote.RemoteMessage).GetMessageBatch()
	if batch == nil {
		return nil
	}
	// A stream that has ended says so only when it is used, so the batch gets a second try.
	if o.ClientStream == nil || o.ClientStream.SendMsg(message) != nil {
		o.report(o.reopen(message))
	}
	var sizeBytes int
	for _, envelope := range batch.Envelopes {
		sizeBytes += len(envelope.MessageData) + envelopeBytes
	}
	o.link.queuedBytes.Add(-int64(sizeBytes))
	return nil
}

func (o *outlet) reopen(first any) error {
	o.drop()
	m := o.link.mesh
	ctx, cancel := context.WithCancel(m.introduced(m.life, m.system.ID))
	stream, err := o.open(ctx)
	if err == nil {
		err = m.greet(stream)
	}
	if err != nil {
		cancel()
		return err
	}
	o.ClientStream, o.cancel = stream, cancel
	return stream.SendMsg(first)
}

// greet returns once the peer has taken a new stream, or why it has not.
func (m *Mesh) greet(stream grpc.ClientStream) error {
	who := &remote.ConnectRequest_ServerConnection{ServerConnection: &remote.ServerConnection{SystemId: m.system.ID, Address: m.Address()}}
	// A failure to send shows, with its cause, as one to receive.
	stream.SendMsg(&remote.RemoteMessage{MessageType: &remote.RemoteMessage_ConnectRequest{ConnectRequest: &remote.ConnectRequest{ConnectionType: who}}})
	return stream.RecvMsg(new(remote.RemoteMessage))
}

func (o *outlet) drop() {
	if o.ClientStream != nil {
		o.cancel()
		o.ClientStream = nil
	}
}

// report logs an outage as it begins and ends.
func (o *outlet) report(err error) {
	m := o.link.mesh
	switch wasDown := o.isDown; {
	case m.life.Err() != nil:
	case err != nil && !wasDown:
		m.config.Logger.Info("a node cannot be reached", "node", o.link.address, "cause", causeOf(err))
	case err == nil && wasDown:
		m.config.Logger.Info("a node is reached again", "node", o.link.address)
	}
	o.isDown = err != nil
}

// RecvMsg answers the writer's greeting, and then holds the goroutine that watches for a failure.
func (o *outlet) RecvMsg(message any) error {
	if o.isGreeted {
		<-o.link.mesh.life.Done()
		return io.EOF
	}
	o.isGreeted = true
	message.(*remote.RemoteMessage).MessageType = &remote.RemoteMessage_ConnectResponse{ConnectResponse: new(remote.ConnectResponse)}
	return nil
}

// CloseSend waits for the peer to have read all, since closing the connection discards what gRPC still buffers.
func (o *outlet) CloseSend() error {
	if o.ClientStream != nil && o.ClientStream.CloseSend() == nil {
		o.ClientStream.RecvMsg(new(remote.RemoteMessage))
	}
	o.drop()
	return nil
}
