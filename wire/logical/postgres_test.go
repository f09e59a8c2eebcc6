//go:build clients

package logical

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/testpostgres"
)

// TestPostgres has one server of each version. Its tests take turns, since making a slot waits for the open transactions of every database.
func TestPostgres(t *testing.T) {
	for _, version := range []int{15, 18} {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			t.Parallel()
			server := testpostgres.StartSource(t, version, "autovacuum=off")
			for _, c := range []struct {
				name string
				test func(*database)
			}{
				{"survey", testSurvey}, {"unseen changes", testUnseenChanges}, {"survey beside DDL", testSurveyBesideDDL},
				{"admission", testAdmission}, {"privileges", testPrivileges}, {"slots", testSlots}, {"cancelled slot", testCancelledSlot},
				{"copy", testCopy}, {"changed before copy", testChangedBeforeCopy}, {"readers", testReaders},
				{"stream", testStream}, {"role's settings", testRoleSettings}, {"TLS", testTLS}, {"silence", testSilence}, {"shutdown", testShutdown},
				// This leaves the server unfit.
				{"limits", testLimits},
			} {
				t.Run(c.name, func(t *testing.T) { c.test(open(t, server, version)) })
			}
		})
	}
}

// database is a new one, with a session of its superuser.
type database struct {
	*testing.T
	server           *testpostgres.Source
	version          int
	name, connection string
	admin            *pgconn.PgConn
}

func open(t *testing.T, server *testpostgres.Source, version int) *database {
	d := &database{T: t, server: server, version: version, name: server.Database(t)}
	d.connection = server.Connection(d.name)
	return d.session()
}

// session returns the same database by another connection.
func (d database) session() *database {
	admin, err := pgconn.Connect(d.Context(), d.connection)
	check(d.T, err)
	d.Cleanup(func() { admin.Close(context.Background()) })
	d.admin = admin
	return &d
}

// run returns the values of the last statement, separated by spaces.
func (d *database) run(sql string) string {
	d.Helper()
	results, err := d.admin.Exec(d.Context(), sql).ReadAll()
	check(d.T, err)
	var values []string
	for _, row := range results[len(results)-1].Rows {
		for _, value := range row {
			values = append(values, string(value))
		}
	}
	return strings.Join(values, " ")
}

func (d *database) await(sql, want string) {
	d.Helper()
	for began := time.Now(); d.run(sql) != want; time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			d.Fatalf("%s: got %q, want %q", sql, d.run(sql), want)
		}
	}
}

// dial takes options that override those of the superuser's connection string.
func (d *database) dial(ctx context.Context, options string) replication.Source {
	d.Helper()
	s, err := Dialer{}.Dial(ctx, d.connection+" "+options, d.name)
	check(d.T, err)
	d.Cleanup(s.Close)
	return s
}

func (d *database) source() replication.Source { return d.dial(d.Context(), "") }

func (d *database) survey(s replication.Source, publications ...string) *replication.Survey {
	d.Helper()
	survey, err := s.Survey(publications)
	check(d.T, err)
	return survey
}

func (d *database) snapshot(s replication.Source) replication.Snapshot {
	d.Helper()
	snapshot, err := s.Snapshot([]string{"p"})
	check(d.T, err)
	d.Cleanup(snapshot.Close)
	return snapshot
}

// stream makes a slot of the database's name.
func (d *database) stream(s replication.Source, publications ...string) replication.Stream {
	d.Helper()
	check(d.T, s.CreateSlot(d.name))
	slot, err := s.Slot(d.name)
	check(d.T, err)
	stream, err := s.Stream(d.name, publications, slot.Confirmed)
	check(d.T, err)
	d.Cleanup(stream.Close)
	return stream
}
