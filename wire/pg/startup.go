package pg

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgproto3/v2"

	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// What a startup packet may hold in place of a protocol version.
const (
	cancelRequestCode = 1234<<16 | 5678
	sslRequestCode    = 1234<<16 | 5679
	gssRequestCode    = 1234<<16 | 5680
)

// protocolOptionPrefix marks a startup parameter that asks for an extension of the protocol.
const protocolOptionPrefix = "_pq_."

// startUp opens the session, unless the client came only to cancel.
func (c *conn) startUp() error {
	c.socket.SetDeadline(time.Now().Add(c.server.admission.StartupTimeout))
	var declined []uint32
	for {
		packet, err := c.in.startupPacket()
		if err != nil {
			return err
		}
		switch code := binary.BigEndian.Uint32(packet); {
		case code == cancelRequestCode:
			var request pgproto3.CancelRequest
			if !decodes(&request, packet) {
				return malformed("invalid length of cancel request packet")
			}
			c.server.cancel(request.ProcessID, request.SecretKey)
			return nil
		case code == sslRequestCode && c.server.tls != nil && c.encrypted == nil:
			if err := c.encrypt(); err != nil {
				return err
			}
			declined = []uint32{sslRequestCode, gssRequestCode}
		case (code == sslRequestCode || code == gssRequestCode) && !slices.Contains(declined, code):
			declined = append(declined, code)
			c.out.buffer = append(c.out.buffer, 'N')
			if err := c.out.flush(); err != nil {
				return err
			}
		case code>>16 != 3:
			return sqlerr.New(sqlerr.FeatureNotSupported,
				"unsupported frontend protocol %d.%d: server supports 3.0 to 3.0", code>>16, code&0xffff)
		default:
			parameters, err := c.negotiate(packet)
			if err != nil {
				return err
			}
			return c.openSession(parameters)
		}
	}
}

// negotiate settles on version 3.0 without extensions, and returns the other startup parameters.
func (c *conn) negotiate(packet []byte) (map[string]string, error) {
	isNewer := binary.BigEndian.Uint32(packet) != pgproto3.ProtocolVersionNumber
	// Every minor version has the same layout, but pgproto3 insists on 3.0, and on a parameter.
	binary.BigEndian.PutUint32(packet, pgproto3.ProtocolVersionNumber)
	var message pgproto3.StartupMessage
	if string(packet[4:]) != "\x00" && !decodes(&message, packet) {
		return nil, malformed("invalid startup packet layout: expected terminator as last byte")
	}
	var extensions []string
	for _, name := range slices.Sorted(maps.Keys(message.Parameters)) {
		if strings.HasPrefix(name, protocolOptionPrefix) {
			extensions = append(extensions, name)
			delete(message.Parameters, name)
		}
	}
	if isNewer || len(extensions) > 0 {
		start := c.out.begin('v') // NegotiateProtocolVersion, which pgproto3 lacks.
		c.out.buffer = binary.BigEndian.AppendUint32(c.out.buffer, pgproto3.ProtocolVersionNumber)
		c.out.buffer = binary.BigEndian.AppendUint32(c.out.buffer, uint32(len(extensions)))
		for _, name := range extensions {
			c.out.buffer = append(append(c.out.buffer, name...), 0)
		}
		c.out.end(start)
	}
	return message.Parameters, nil
}

func (c *conn) openSession(parameters map[string]string) error {
	user, database := parameters["user"], parameters["database"]
	if user == "" {
		return sqlerr.New(sqlerr.InvalidAuthorization, "no PostgreSQL user name specified in startup packet")
	}
	if database == "" {
		database = user
	}
	var startup []settings.Setting
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if err := checkEncoding(name + parameters[name]); err != nil {
			return err
		}
		if name != "user" && name != "database" {
			startup = append(startup, settings.Setting{Name: name, Value: parameters[name]})
		}
	}
	if err := c.authenticate(user); err != nil {
		return err
	}
	c.server.lobby.Leave(c.socket)
	c.socket.SetDeadline(time.Time{})
	vacate, err := c.server.node.Admit(user, c.server.admission.MaxConnections)
	if err != nil {
		return err
	}
	c.vacate = vacate
	session, err := c.server.node.Connect(user, database, startup)
	if err != nil {
		return err
	}
	c.adopt(session)
	c.out.send(&pgproto3.AuthenticationOk{})
	c.reportSettings()
	c.out.send(&pgproto3.BackendKeyData{ProcessID: uint32(session.PID()), SecretKey: c.secret})
	return c.ready()
}
