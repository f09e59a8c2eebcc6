//go:build !race

// Each start of Proto.Actor's remote replaces gRPC's global logger with no lock, which the race detector reports of any two meshes in one process.

package mesh

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const (
	secret   = "the secret of these tests"
	anyPort  = "127.0.0.1:0"
	patience = time.Minute
)

var (
	key      = sync.OnceValues(func() (*Key, error) { return NewKey(secret) })
	otherKey = sync.OnceValues(func() (*Key, error) { return NewKey(secret + "!") })
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type node struct {
	*Mesh
	frames chan []byte
}

func listen(t testing.TB, address string, changes ...func(*Config)) node {
	config := Config{Address: address, Key: must(key()), Terms: "format 1", Logger: slog.New(slog.DiscardHandler)}
	for _, change := range changes {
		change(&config)
	}
	n := node{must(Listen(config)), make(chan []byte, 1<<12)}
	n.DeliverTo(func(frame []byte) { n.frames <- frame })
	t.Cleanup(n.Close)
	return n
}

func (n node) take(t testing.TB) []byte {
	t.Helper()
	select {
	case frame := <-n.frames:
		return frame
	case <-time.After(patience):
		t.Fatal("no frame came")
		return nil
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

func (n node) queuedFor(peer node) int64 {
	l, _ := n.links.Load(targetOf(peer.Address()))
	return l.(*link).queuedBytes.Load()
}

func noise(sizeBytes int) []byte {
	frame := make([]byte, sizeBytes)
	rand.NewChaCha8([32]byte{byte(sizeBytes)}).Read(frame)
	return frame
}

func TestFramesOfAnySizeArriveInOrder(t *testing.T) {
	a, b := listen(t, anyPort), listen(t, "localhost:0")
	var sent [][]byte
	for _, size := range []int{1, 0, pieceBytes, pieceBytes + 1, 7, maxQueuedBytes + 3, 9, 2 * pieceBytes, 5 << 20, 11} {
		sent = append(sent, noise(size))
	}
	for _, frame := range sent {
		a.Send(b.Address(), frame)
	}
	for _, want := range sent {
		if got := b.take(t); !bytes.Equal(got, want) {
			t.Fatalf("sent %d bytes, and got %d others", len(want), len(got))
		}
	}
	eventually(t, "the queue is empty", func() bool { return a.queuedFor(b) == 0 })
}

func TestFramesOfManySendersDoNotMix(t *testing.T) {
	a, b, to := listen(t, anyPort), listen(t, anyPort), listen(t, anyPort)
	const senders, frames, sizeBytes = 4, 10, 3*pieceBytes + 1
	for i := range senders {
		go func() {
			for range frames {
				[]node{a, b}[i%2].Send(to.Address(), bytes.Repeat([]byte{byte(i)}, sizeBytes))
			}
		}()
	}
	for range senders * frames {
		if frame := to.take(t); bytes.Count(frame, frame[:1]) != sizeBytes {
			t.Fatal("a frame has another's bytes")
		}
	}
}

func TestAFrameThatLostAPieceIsNotDelivered(t *testing.T) {
	var in inbox
	for i, step := range []struct {
		frame, offset int
		want          string
	}{{1, 0, ""}, {1, 2, ""}, {2, 1, ""}, {2, 2, ""}, {3, 0, ""}, {3, 1, ""}, {3, 1, ""}, {3, 2, "abc"}, {3, 2, ""}} {
		if got := in.join(place{"s", uint64(step.frame), 3, step.offset}, []byte{"abc"[step.offset]}); string(got) != step.want {
			t.Errorf("step %d gave %q", i, got)
		}
	}
}

func TestAPeerIsReachedAfterEachRestart(t *testing.T) {
	a, b := listen(t, anyPort), listen(t, anyPort)
	address := b.Address()
	for range 7 { // remote itself gives up at five.
		eventually(t, "a frame arrives", func() bool {
			a.Send(address, []byte("hello"))
			return len(b.frames) > 0
		})
		b.Close()
		a.Send(address, noise(1<<20))
		eventually(t, "frames for a dead peer are dropped", func() bool { return a.queuedFor(b) == 0 })
		b = listen(t, address)
	}
}

func TestAStalledPeerHoldsUpNothing(t *testing.T) {
	a, stalled, healthy := listen(t, anyPort), listen(t, anyPort), listen(t, anyPort)
	resume, piece := make(chan struct{}), noise(pieceBytes)
	stalled.DeliverTo(func(frame []byte) {
		if <-resume; len(frame) < pieceBytes {
			stalled.frames <- frame
		}
	})
	// This one accepts, as the kernel does for a paused process, and says nothing.
	mute := must(net.Listen("tcp", anyPort))
	defer mute.Close()
	for range 4 * maxQueuedBytes / pieceBytes {
		a.Send(stalled.Address(), piece)
		a.Send(mute.Addr().String(), piece)
	}
	if queued := a.queuedFor(stalled); queued < maxQueuedBytes/2 || queued > maxQueuedBytes+3*pieceBytes {
		t.Errorf("%d bytes are queued", queued)
	}
	a.Send(healthy.Address(), piece)
	healthy.take(t)
	close(resume)
	eventually(t, "the queue is empty", func() bool { return a.queuedFor(stalled) == 0 })
	a.Send(stalled.Address(), []byte("again"))
	stalled.take(t)
}

func TestATakenPortIsAnError(t *testing.T) {
	_, err := Listen(Config{Address: listen(t, anyPort).Address(), Key: must(key())})
	if err == nil || !strings.Contains(err.Error(), "address already in use") {
		t.Errorf("got %v", err)
	}
}

func TestCloseSendsTheLastFramesAndLeavesNoGoroutine(t *testing.T) {
	before := runtime.NumGoroutine()
	a, b, dead := listen(t, anyPort), listen(t, anyPort), listen(t, anyPort)
	dead.Close()
	mute, idler := must(net.Listen("tcp", anyPort)), must(net.Dial("tcp", a.Address()))
	defer mute.Close()
	defer idler.Close()
	for _, address := range []string{b.Address(), dead.Address(), mute.Addr().String()} {
		a.Send(address, []byte("hello"))
	}
	b.Send(a.Address(), b.take(t))
	a.take(t)
	a.Send(b.Address(), []byte("goodbye"))
	a.Close()
	a.Send(b.Address(), []byte("too late"))
	if got := b.take(t); string(got) != "goodbye" {
		t.Errorf("got %q", got)
	}
	b.Close()
	eventually(t, "the goroutines end", func() bool { return runtime.NumGoroutine() <= before })
}

func TestSecrets(t *testing.T) {
	for _, short := range []string{"", "fifteen letters", "  fifteen letters\n", strings.Repeat("é", 15)} {
		if _, err := NewKey(short); err == nil {
			t.Errorf("%q was taken", short)
		}
	}
	if !must(NewKey(secret + "\r\n")).public.Equal(must(key()).public) {
		t.Error("a newline changed the key")
	}
}

func TestProbeNamesTheCause(t *testing.T) {
	a, dead := listen(t, anyPort), listen(t, anyPort)
	stranger := listen(t, anyPort, func(c *Config) { c.Key = must(otherKey()) })
	newer := listen(t, anyPort, func(c *Config) { c.Terms = "format 2" })
	dead.Close()
	for _, c := range []struct {
		peer      node
		cause     string
		isRefusal bool
	}{{stranger, "cluster secret", true}, {newer, "it has format 2, and this node has format 1", true}, {dead, "connection refused", false}} {
		err := a.Probe(t.Context(), c.peer.Address())
		if _, isRefusal := errors.AsType[Refusal](err); err == nil || !strings.HasSuffix(err.Error(), c.cause) || isRefusal != c.isRefusal {
			t.Errorf("want %q, got %v", c.cause, err)
		}
		c.peer.Send(a.Address(), []byte("in"))
		a.Send(c.peer.Address(), []byte("out"))
		eventually(t, "both are dropped", func() bool { return a.queuedFor(c.peer) == 0 && (c.peer == dead || c.peer.queuedFor(a) == 0) })
		if len(a.frames)+len(c.peer.frames) > 0 {
			t.Errorf("a frame passed despite %q", c.cause)
		}
	}
	starting := must(Listen(Config{Address: anyPort, Key: must(key()), Terms: "format 1"}))
	defer starting.Close()
	if err := a.Probe(t.Context(), starting.Address()); err != ErrStarting {
		t.Error(err)
	}
	if err := a.Probe(t.Context(), listen(t, anyPort).Address()); err != nil {
		t.Error(err)
	}
}

// call sends a batch of one frame as remote would, and then asks for the list of processes.
func call(ctx context.Context, to node, proof credentials.TransportCredentials, typeName string) (sendErr, listErr error) {
	conn := must(grpc.NewClient(targetOf(to.Address()), dialOptions(proof)...))
	defer conn.Close()
	client := remote.NewRemotingClient(conn)
	stream, sendErr := client.Receive(to.introduced(ctx, ""))
	if sendErr == nil {
		stream.Send(&remote.RemoteMessage{MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: &remote.MessageBatch{
			TypeNames: []string{typeName}, Targets: []*actor.PID{actor.NewPID(targetOf(to.Address()), inboxName)},
			Envelopes: []*remote.MessageEnvelope{{MessageData: must(proto.Marshal(wrapperspb.Bytes([]byte("hello"))))}},
		}}})
		stream.CloseSend()
		_, sendErr = stream.Recv()
	}
	_, listErr = client.ListProcesses(ctx, new(remote.ListProcessesRequest))
	return sendErr, listErr
}

func TestOnlyTheSecretOpensThePort(t *testing.T) {
	const frameType = "google.protobuf.BytesValue"
	a := listen(t, anyPort)
	trusting := func(certificates ...tls.Certificate) credentials.TransportCredentials {
		return credentials.NewTLS(&tls.Config{InsecureSkipVerify: true, Certificates: certificates})
	}
	own, other := must(key()).certificate, must(otherKey()).certificate
	for name, proof := range map[string]credentials.TransportCredentials{
		"no TLS": insecure.NewCredentials(), "no certificate": trusting(), "another key": trusting(other),
		"a copied certificate": trusting(tls.Certificate{Certificate: own.Certificate, PrivateKey: other.PrivateKey}),
		"TLS 1.2":              credentials.NewTLS(&tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{own}, MaxVersion: tls.VersionTLS12}),
	} {
		sendErr, listErr := call(t.Context(), a, proof, frameType)
		if status.Code(sendErr) != codes.Unavailable || status.Code(listErr) != codes.Unavailable || len(a.frames) > 0 {
			t.Errorf("%s: %v, %v and %d frames", name, sendErr, listErr, len(a.frames))
		}
	}
	if sendErr, _ := call(t.Context(), a, trusting(own), "no.Such"); status.Code(sendErr) != codes.InvalidArgument {
		t.Errorf("an unknown type: %v", sendErr)
	}
	if sendErr, listErr := call(t.Context(), a, trusting(own), frameType); sendErr != io.EOF || status.Code(listErr) != codes.Unimplemented || len(a.frames) != 1 {
		t.Errorf("with the key: %v, %v and %d frames", sendErr, listErr, len(a.frames))
	}
}

func BenchmarkRoundTrip(b *testing.B) {
	near, far := listen(b, anyPort), listen(b, anyPort)
	far.DeliverTo(func(frame []byte) { far.Send(near.Address(), frame) })
	for frame := noise(200); b.Loop(); <-near.frames {
		near.Send(far.Address(), frame)
	}
}

func BenchmarkBulk(b *testing.B) {
	near, far, frame := listen(b, anyPort), listen(b, anyPort), noise(32<<20)
	b.SetBytes(int64(len(frame)))
	for ; b.Loop(); <-far.frames {
		near.Send(far.Address(), frame)
	}
}

// BenchmarkBareTLS is the peer of the two above: an echo, and a copy, over a socket with nothing but TLS.
func BenchmarkBareTLS(b *testing.B) {
	config := &tls.Config{Certificates: []tls.Certificate{must(key()).certificate}, InsecureSkipVerify: true}
	for name, sizeBytes := range map[string]int{"RoundTrip": 200, "Bulk": 32 << 20} {
		b.Run(name, func(b *testing.B) {
			listener := must(tls.Listen("tcp", anyPort, config))
			defer listener.Close()
			go func() {
				conn, frame := must(listener.Accept()), make([]byte, sizeBytes)
				defer conn.Close()
				for {
					if _, err := io.ReadFull(conn, frame); err != nil {
						return
					}
					conn.Write(frame[:200])
				}
			}()
			conn, frame := must(tls.Dial("tcp", listener.Addr().String(), config)), noise(sizeBytes)
			defer conn.Close()
			b.SetBytes(int64(sizeBytes))
			for b.Loop() {
				must(conn.Write(frame))
				must(io.ReadFull(conn, frame[:200]))
			}
		})
	}
}
