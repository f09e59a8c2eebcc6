// Package mesh carries frames between the nodes of a cluster, by Proto.Actor's remote over mutual TLS.
// It knows nothing of what a frame means. It is a part of the engine and may change.
//
// Frames to one peer keep their order. They are lost only while the peer cannot be reached, or has fallen too far behind.
package mesh

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
)

const (
	// A batch of whole pieces stays well below gRPC's limit of 4 MiB, and within its largest pooled buffer.
	pieceBytes, batchPieces = 64 << 10, 15
	// farewellTime is how long Close lets the last frames go out.
	farewellTime = 250 * time.Millisecond

	inboxName = "inbox"
	// These are the actors that remote starts.
	endpointsName, activatorName = "EndpointSupervisor", "activator"
)

// Config says where a node listens, and whom it talks to.
type Config struct {
	// Address is HOST:PORT. Port 0 picks a free one.
	Address string
	Key     *Key
	// Terms describes, in ASCII, what the frames mean. Nodes whose terms differ refuse each other.
	Terms  string
	Logger *slog.Logger
}

// Mesh is one node's end of the network. Any goroutine may use it.
type Mesh struct {
	config Config
	// system holds no actor but remote's, so a peer can reach no other.
	system *actor.ActorSystem
	remote *remote.Remote
	inbox  inbox
	// life ends once Close has stopped waiting for the last frames.
	life context.Context
	end  context.CancelFunc

	// links has a *link for each gRPC target.
	links sync.Map
	// gate keeps Send from starting one of remote's actors while they are stopped.
	gate     sync.RWMutex
	isClosed bool
}

// Listen opens the port. Peers are told to wait until DeliverTo is called.
func Listen(config Config) (_ *Mesh, err error) {
	address, err := net.ResolveTCPAddr("tcp", config.Address)
	if err != nil {
		return nil, err
	}
	silence := func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }
	m := &Mesh{config: config, system: actor.NewActorSystem(actor.WithLoggerFactory(silence))}
	m.life, m.end = context.WithCancel(context.Background())
	// Peers spell this node's address in ways of their own, and remote's resolver would send their frames on.
	m.system.ProcessRegistry.RegisterAddressResolver(func(*actor.PID) (actor.Process, bool) { return &m.inbox, true })

	// remote joins host and port with a bare colon, so an IPv6 host must keep its brackets.
	host := strings.TrimSuffix(address.String(), ":"+strconv.Itoa(address.Port))
	m.remote = remote.NewRemote(m.system, remote.Configure(host, address.Port,
		remote.WithEndpointWriterBatchSize(batchPieces), remote.WithEndpointWriterQueueSize(batchPieces),
		remote.WithServerOptions(m.serverOptions()...),
		remote.WithDialOptions(append(dialOptions(m.config.Key.credentials(nil)), grpc.WithStreamInterceptor(m.openOutlet))...),
	))
	// A port that cannot be had is a panic, which comes before anything is started.
	defer func() {
		if reason := recover(); reason != nil {
			m.end()
			err = fmt.Errorf("%v", reason)
		}
	}()
	m.remote.Start()
	return m, nil
}

// Address returns where the mesh listens.
func (m *Mesh) Address() string { return m.system.Address() }

// DeliverTo names who gets the frames. It is called on several goroutines, keeps the frame, and must not wait.
func (m *Mesh) DeliverTo(deliver func(frame []byte)) { m.inbox.deliver.Store(&deliver) }

// Send keeps the frame, and never waits for the peer.
func (m *Mesh) Send(address string, frame []byte) {
	m.gate.RLock()
	defer m.gate.RUnlock()
	if m.isClosed {
		return
	}
	target := targetOf(address)
	l, isKnown := m.links.Load(target)
	if !isKnown {
		l, _ = m.links.LoadOrStore(target, &link{mesh: m, address: address, inbox: actor.NewPID(target, inboxName)})
	}
	l.(*link).send(frame)
}

// Close ends every connection. No frame is delivered once it has returned.
func (m *Mesh) Close() {
	m.gate.Lock()
	wasClosed := m.isClosed
	m.isClosed = true
	m.gate.Unlock()
	if wasClosed {
		return
	}
	defer time.AfterFunc(farewellTime, m.end).Stop()
	for _, l := range m.links.Range {
		for l.(*link).queuedBytes.Load() > 0 && m.life.Err() == nil {
			time.Sleep(time.Millisecond)
		}
	}
	// remote's graceful shutdown waits ten seconds for a paused peer, and may send on a closed channel. The other kind leaves its actors.
	for _, name := range []string{endpointsName, activatorName} {
		m.system.Root.StopFuture(m.system.NewLocalPID(name)).Wait()
	}
	m.end()
	m.remote.Shutdown(false)
}
