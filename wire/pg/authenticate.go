package pg

import (
	"crypto/hmac"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"slices"

	"github.com/jackc/pgproto3/v2"
	"github.com/xdg-go/scram"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/wire/internal/lobby"
	"github.com/troupe-db/troupe/wire/internal/peer"
)

const (
	plainMechanism = "SCRAM-SHA-256"
	// boundMechanism ties the exchange to the server's certificate, which defeats a relay.
	boundMechanism = "SCRAM-SHA-256-PLUS"

	msgSASLResponse = 'p'
	// maxSASLBytes is several times what a client needs.
	maxSASLBytes = 1024
)

// encrypt answers an SSLRequest with TLS.
func (c *conn) encrypt() error {
	// Anyone on the path could have put those bytes there, and they must not pass as encrypted ones.
	if len(c.in.unread) > 0 {
		return malformed("received unencrypted data after SSL request")
	}
	c.out.buffer = append(c.out.buffer, 'S')
	if err := c.out.flush(); err != nil {
		return err
	}
	c.encrypted = tls.Server(peer.Talk(c.socket), c.server.tls)
	c.in.source, c.out.sink = c.encrypted, c.encrypted
	if err := c.encrypted.Handshake(); err != nil {
		return connectionLost(err)
	}
	return nil
}

// hangUp ends TLS in order, unless the client has stopped reading.
func (c *conn) hangUp() {
	if c.encrypted != nil && c.out.err == nil {
		c.encrypted.CloseWrite()
	}
	c.socket.Close()
}

// authenticate fails alike for a wrong password, an expired one, and a user that is not there.
func (c *conn) authenticate(user string) error {
	s := c.server
	if s.tls != nil && c.encrypted == nil && !lobby.IsLoopback(c.socket.RemoteAddr()) {
		return sqlerr.New(sqlerr.InvalidAuthorization, "connections from other machines must use TLS").WithHint("Connect with sslmode=require.")
	}
	local := lobby.IsLoopback(s.listener.Addr())
	challenge := s.node.Challenge(user, local)
	if challenge == nil {
		return nil
	}
	signature, err := c.exchange(*challenge)
	if err != nil {
		return err
	}
	// The password may have changed while the client took its time.
	if current := s.node.Challenge(user, local); signature == "" || current == nil || !hmac.Equal(current.StoredKey, challenge.StoredKey) {
		return s.node.RefuseLogin(user, s.log.With("client", c.socket.RemoteAddr().String()))
	}
	c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	return nil
}

// exchange runs SCRAM, and returns the server's last message, or none if the client has proved nothing.
func (c *conn) exchange(challenge scram.StoredCredentials) (signature string, err error) {
	mechanisms, binding := []string{plainMechanism}, c.channelBinding()
	if binding.IsSupported() {
		mechanisms = []string{boundMechanism, plainMechanism}
	}
	body, err := c.askSASL(&pgproto3.AuthenticationSASL{AuthMechanisms: mechanisms})
	if err != nil {
		return "", err
	}
	var first pgproto3.SASLInitialResponse
	if !decodes(&first, body) || !slices.Contains(mechanisms, first.AuthMechanism) {
		return "", malformed("client selected an invalid SASL authentication mechanism")
	}
	// The user is the one of the startup packet. Clients leave the one in SCRAM empty.
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return challenge, nil })
	if err != nil {
		return "", err
	}
	conversation := server.NewConversationWithChannelBinding(binding)
	if first.AuthMechanism == boundMechanism {
		conversation = server.NewConversationWithChannelBindingRequired(binding)
	}
	// The library's errors quote what the client sent, so they go no further.
	salted, err := conversation.Step(string(first.Data))
	if err != nil || conversation.AuthzID() != "" {
		return "", malformed("malformed SCRAM message")
	}
	if body, err = c.askSASL(&pgproto3.AuthenticationSASLContinue{Data: []byte(salted)}); err != nil {
		return "", err
	}
	if signature, _ = conversation.Step(string(body)); !conversation.Valid() {
		return "", nil
	}
	return signature, nil
}

// channelBinding returns none without TLS, or for a certificate such as Ed25519's, whose signature names no hash.
func (c *conn) channelBinding() scram.ChannelBinding {
	if c.encrypted == nil {
		return scram.ChannelBinding{}
	}
	binding, _ := scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{c.server.admission.Certificate.Leaf}})
	return binding
}

// askSASL sends a message, and returns the body of the answer.
func (c *conn) askSASL(question pgproto3.BackendMessage) ([]byte, error) {
	c.out.send(question)
	if err := c.out.flush(); err != nil {
		return nil, err
	}
	header, err := c.in.take(5)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(header[1:])
	if header[0] != msgSASLResponse || length < 4 || length > maxSASLBytes {
		return nil, malformed("expected a SASL response of at most %d bytes", maxSASLBytes)
	}
	return c.in.take(int(length) - 4)
}
