// Package logical asks PostgreSQL for what a subscription needs: the tables of its publications, a
// copy of their rows, and their changes by logical replication.
//
// It is a part of the engine and may change.
package logical

import (
	"context"

	"github.com/jackc/pglogrepl"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Dialer reaches PostgreSQL servers.
type Dialer struct{}

var _ replication.Dialer = Dialer{}

// Show returns the hosts, ports, database and user of a connection string.
func (Dialer) Show(connection string) (string, error) {
	config, err := parseConnection(connection)
	if err != nil {
		return "", err
	}
	return show(config), nil
}

type source struct {
	ctx    context.Context
	server *server
	// control is a WAL sender's, because a smart shutdown waits for every other kind of session to end.
	control  *conn
	system   string
	surveyor surveyor
}

// Dial takes one of the source's WAL senders, and each stream takes another.
func (Dialer) Dial(ctx context.Context, connection, name string) (replication.Source, error) {
	server, err := newServer(connection, name)
	if err != nil {
		return nil, err
	}
	s := &source{ctx: ctx, server: server}
	if s.control, err = server.connect(ctx, asSender); sqlerr.Is(err, sqlerr.TooManyConnections) {
		// A server whose wal_level is minimal has no senders at all.
		if plain, plainErr := server.connect(ctx, asClient); plainErr == nil {
			defer plain.close()
			if unfit := checkFitness(ctx, plain); unfit != nil {
				return nil, unfit
			}
		}
	}
	if err != nil {
		return nil, err
	}
	if err = checkFitness(ctx, s.control); err == nil {
		s.system, err = identify(ctx, s.control)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func checkFitness(ctx context.Context, c *conn) error {
	var level, slots string
	err := c.query(ctx, "SELECT current_setting('wal_level'), current_setting('max_replication_slots')", func(r *row) { level, slots = r.text(), r.text() })
	switch {
	case err != nil:
		return err
	case level != "logical":
		return c.errorf(sqlerr.ObjectNotInState, "wal_level is %s, and a subscription needs logical", level).
			WithHint("At the source, run ALTER SYSTEM SET wal_level = logical; and restart PostgreSQL.")
	case slots == "0":
		return adviseOnSlots(c.errorf(sqlerr.ConfigurationLimitExceeded, "max_replication_slots is 0"))
	}
	return nil
}

// identify goes by the database's OID, which a rename keeps and a new database of the same name does not.
func identify(ctx context.Context, c *conn) (system string, err error) {
	if err := c.query(ctx, "IDENTIFY_SYSTEM", func(r *row) { system = r.text() }); err != nil {
		return "", err
	}
	err = c.query(ctx, "SELECT oid FROM pg_database WHERE datname = current_database()", func(r *row) { system += "/" + r.text() })
	return system, err
}

func (s *source) System() string { return s.system }

func (s *source) Survey(publications []string) (*replication.Survey, error) {
	if err := s.control.query(s.ctx, beginReading, nil); err != nil {
		return nil, err
	}
	found, err := s.surveyor.survey(s.ctx, s.control, publications)
	if endErr := s.control.query(s.ctx, "ROLLBACK", nil); err == nil {
		err = endErr
	}
	if err != nil {
		return nil, err
	}
	return &found.Survey, nil
}

func (s *source) Close() { s.control.close() }

// parseLSN returns 0 for NULL.
func parseLSN(text string) replication.LSN {
	lsn, _ := pglogrepl.ParseLSN(text)
	return replication.LSN(lsn)
}
