package logical

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// oldestVersion brought column lists, row filters and publications of schemas, whose catalogs a survey reads.
	oldestVersion = 15
	// connectTimeout holds unless the connection string has its own.
	connectTimeout = 10 * time.Second
	// senderTimeout is how long the source keeps a slot for a subscriber that has vanished.
	senderTimeout = 30 * time.Second
	// maxMessageBytes bounds the memory that one changed row takes.
	maxMessageBytes = 256 << 20
)

// sessionSettings are sent at the start, where they override those of the role, the database and the server.
var sessionSettings = map[string]string{
	// How values are written.
	"client_encoding": "UTF8", "datestyle": "ISO, MDY", "timezone": "UTC", "intervalstyle": "postgres", "extra_float_digits": "3", "bytea_output": "hex",
	// What a query means. Without row_security, a policy gives an error and not fewer rows.
	"search_path": "", "row_security": "off", "standard_conforming_strings": "on", "array_nulls": "on", "quote_all_identifiers": "off",
	// A copy takes as long as it takes.
	"statement_timeout": "0", "lock_timeout": "0", "idle_in_transaction_session_timeout": "0",
	// But the source frees the locks and the slot of a subscriber that has vanished.
	"tcp_keepalives_idle": "30", "tcp_keepalives_interval": "10", "tcp_keepalives_count": "3",
}

// server is how to reach a source, and how to speak of it. It never changes.
type server struct {
	config *pgconn.Config
	name   string
	// patience is how long it may be silent when it owes an answer.
	patience time.Duration
}

func newServer(connection, application string) (*server, error) {
	config, err := parseConnection(connection)
	if err != nil {
		return nil, err
	}
	maps.Copy(config.RuntimeParams, sessionSettings)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], application)
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.MaxProtocolMessageBodyLen = maxMessageBytes
	config.DialFunc = dialSocket
	name := net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + databaseOf(config)
	// A sender that is busy with what it need not send answers only at half of its timeout.
	return &server{config: config, name: name, patience: 2 * senderTimeout}, nil
}

// A role is what a connection is to the source.
type role bool

const (
	asClient role = false
	asSender role = true
)

func (s *server) connect(ctx context.Context, as role) (*conn, error) {
	config := s.config.Copy()
	if as == asSender {
		config.RuntimeParams["replication"] = "database"
	}
	pg, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		failure := s.explain(ctx, err)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
			failure.Hint = cmp.Or(s.admissionHint(refusal, as), failure.Hint)
		} else if strings.Contains(failure.Message, "tls error: ") {
			failure.Hint = "Check sslmode and sslrootcert in the connection string against the source's ssl settings and its certificate."
		} else if failure.State == sqlerr.ConnectionFailure {
			failure.Hint = "Check the host and the port, that PostgreSQL runs there, and that its listen_addresses has an address that Troupe can reach."
		}
		return nil, failure
	}
	c := &conn{server: s, pg: pg}
	if err := c.prepare(ctx); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// prepare makes the settings for which some servers would refuse the whole connection.
func (c *conn) prepare(ctx context.Context) error {
	if c.version() < oldestVersion {
		return c.errorf(sqlerr.FeatureNotSupported, "PostgreSQL %s is not supported", c.pg.ParameterStatus("server_version")).
			WithHint("A subscription needs PostgreSQL %d or later.", oldestVersion)
	}
	// Compiling a survey would cost more than running it.
	settings := fmt.Sprintf("SET idle_session_timeout = 0; SET wal_sender_timeout = %d; SET jit = off", senderTimeout.Milliseconds())
	if c.version() >= 17 {
		settings = "SET transaction_timeout = 0; " + settings
	}
	if err := c.query(ctx, settings, nil); err != nil {
		return err
	}
	// With this, a command that waits ends when its client does. A server on Windows refuses it.
	if err := c.query(ctx, "SET client_connection_check_interval = '500ms'", nil); c.pg.IsClosed() {
		return err
	}
	return nil
}

// admissionHint does not read the message, which is in the source's language.
func (s *server) admissionHint(refusal *pgconn.PgError, as role) string {
	user, database := quoteName(s.config.User), quoteName(databaseOf(s.config))
	switch state := sqlerr.State(refusal.Code); {
	case state == sqlerr.InvalidPassword:
		return fmt.Sprintf("Correct the user or the password in the connection string, or at the source run ALTER ROLE %s PASSWORD '…';", user)
	case state == sqlerr.InvalidAuthorization && refusal.Routine == "InitializeSessionUserId":
		return fmt.Sprintf("The source needs a role %s with LOGIN and REPLICATION.", user)
	case state == sqlerr.InvalidAuthorization:
		return fmt.Sprintf(`Add a line such as "host %s %s <Troupe's address>/32 scram-sha-256" to the source's pg_hba.conf, and there run SELECT pg_reload_conf();`, databaseOf(s.config), s.config.User)
	case state == sqlerr.InvalidDatabaseName:
		return "Set dbname in the connection string to the database that has the publication."
	case state == sqlerr.InsufficientPrivilege && refusal.Routine == "CheckMyDatabase":
		return fmt.Sprintf("At the source, run GRANT CONNECT ON DATABASE %s TO %s;", database, user)
	case state == sqlerr.InsufficientPrivilege && as == asSender:
		return fmt.Sprintf("At the source, run ALTER ROLE %s REPLICATION;", user)
	case state == sqlerr.TooManyConnections && as == asSender:
		return "A subscription takes two WAL senders. At the source, raise max_wal_senders by ALTER SYSTEM, and restart PostgreSQL."
	case state == sqlerr.TooManyConnections:
		return fmt.Sprintf("A copy needs an ordinary connection. At the source, raise max_connections, or the CONNECTION LIMIT of %s.", user)
	}
	return ""
}

func (s *server) errorf(state sqlerr.State, format string, args ...any) *sqlerr.Error {
	return sqlerr.New(state, "source %s: %s", s.name, fmt.Sprintf(format, args...))
}

func (s *server) silent() *sqlerr.Error {
	return s.errorf(sqlerr.ConnectionFailure, "it has not answered for %v", s.patience)
}

// explain returns a new error. It keeps no cause of pgconn's, since those lead to the password.
func (s *server) explain(ctx context.Context, err error) *sqlerr.Error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if known, ok := errors.AsType[*sqlerr.Error](err); ok {
		return new(*known)
	}
	if ctx.Err() != nil {
		return sqlerr.New(sqlerr.QueryCanceled, "source %s: %w", s.name, err)
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		failure := s.errorf(sqlerr.State(refusal.Code), "%s", refusal.Message)
		failure.Detail, failure.Hint = refusal.Detail, refusal.Hint
		return failure
	}
	if failure, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		// It has a line for each try.
		tries := strings.Split(failure.Unwrap().Error(), "\n")
		return s.errorf(sqlerr.ConnectionFailure, "could not connect: %s", tries[len(tries)-1])
	}
	return s.errorf(sqlerr.ConnectionFailure, "the connection has failed: %v", err)
}
