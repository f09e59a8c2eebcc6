package mesh

import (
	"context"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/troupe-db/troupe/wire/internal/lobby"
)

const (
	// A stream's metadata has these keys.
	termsKey, senderKey = "troupe-terms", "troupe-sender"
	// maxHandshakes bounds the sockets of callers that have not proved the secret.
	maxHandshakes = 256
)

func (m *Mesh) serverOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.Creds(doorkeeper{m.config.Key.credentials(nil), m.life, lobby.New(maxHandshakes)}), grpc.ConnectionTimeout(answerTime),
		grpc.StaticStreamWindowSize(windowBytes), grpc.StaticConnWindowSize(windowBytes), grpc.WaitForHandlers(true),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingPause, Timeout: answerTime}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingPause / 2, PermitWithoutStream: true}),
		grpc.StreamInterceptor(m.admit), grpc.UnaryInterceptor(refuseCall),
	}
}

// doorkeeper bounds the handshakes under way, and ends them with the mesh: gRPC's Stop would wait for each.
type doorkeeper struct {
	credentials.TransportCredentials
	life  context.Context
	lobby *lobby.Lobby
}

func (d doorkeeper) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	d.lobby.Enter(socket)
	defer d.lobby.Leave(socket)
	defer context.AfterFunc(d.life, func() { socket.Close() })()
	return d.TransportCredentials.ServerHandshake(socket)
}

// refuseCall stands before remote's other RPCs, which only panic.
func refuseCall(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
	return nil, status.Error(codes.Unimplemented, "a node takes only frames")
}

// admit lets remote read a stream whose terms are this node's. The refusal's message is those terms.
func (m *Mesh) admit(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, read grpc.StreamHandler) (err error) {
	said := func(key string) string {
		return strings.Join(metadata.ValueFromIncomingContext(stream.Context(), key), "")
	}
	if said(termsKey) != m.config.Terms {
		return status.Error(codes.FailedPrecondition, "it has "+m.config.Terms)
	}
	if m.inbox.deliver.Load() == nil {
		return status.Error(codes.Aborted, ErrStarting.Error())
	}
	defer m.inbox.partials.Delete(said(senderKey))
	// remote trusts the indexes and type names in a batch.
	defer func() {
		if reason := recover(); reason != nil {
			m.config.Logger.Error("a message from another node cannot be read", "reason", reason)
			err = status.Error(codes.InvalidArgument, "a batch cannot be read")
		}
	}()
	return read(server, stream)
}
