//go:build clients

package logical

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/testpostgres"
)

func (d *database) dialError(options string) error {
	s, err := Dialer{}.Dial(d.Context(), d.connection+" "+options, d.name)
	if err == nil {
		s.Close()
	}
	return err
}

func (d *database) addRole(name, attributes string) {
	d.run(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s' %s", name, testpostgres.SourcePassword, attributes))
}

func (d *database) reload() {
	loaded := d.run("SELECT pg_conf_load_time()")
	d.run("SELECT pg_reload_conf()")
	d.await("SELECT pg_conf_load_time() > '"+loaded+"'", "t")
}

func testTLS(d *database) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(d.T, err)
	keyBytes, err := x509.MarshalECPrivateKey(key)
	check(d.T, err)
	certificate, err := x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), key.Public(), key)
	check(d.T, err)
	d.server.Put("data/server.key", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyBytes})))
	d.server.Put("data/server.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	d.run("ALTER SYSTEM SET ssl = on")
	d.reload()
	d.run("CREATE TABLE t (v text); CREATE PUBLICATION p FOR TABLE t")
	rows := insertAndCopy(d, d.dial(d.Context(), "sslmode=require"), []string{"p"}, "INSERT INTO t SELECT repeat('x', n) FROM generate_series(1, 200000, 9999) n")
	equal(d.T, strings.Count(rows, "\n"), 21)
}

func testAdmission(d *database) {
	d.addRole("plain", "")
	d.addRole("barred", "REPLICATION")
	d.addRole("outsider", "REPLICATION")
	fails(d.T, d.dialError("password=not-sesame"), sqlerr.InvalidPassword, "source 127.0.0.1:"+d.server.Port+"/"+d.name, `ALTER ROLE "source" PASSWORD`)
	fails(d.T, d.dialError("dbname=absent"), sqlerr.InvalidDatabaseName, `"absent"`, "Set dbname")
	fails(d.T, d.dialError("user=plain"), sqlerr.InsufficientPrivilege, `ALTER ROLE "plain" REPLICATION`)
	d.run("REVOKE CONNECT ON DATABASE " + d.name + " FROM PUBLIC; ALTER ROLE plain NOLOGIN")
	fails(d.T, d.dialError("user=barred"), sqlerr.InsufficientPrivilege, "GRANT CONNECT")
	fails(d.T, d.dialError("user=plain"), sqlerr.InvalidAuthorization, "with LOGIN and REPLICATION")

	rules, err := os.ReadFile(d.run("SHOW hba_file"))
	check(d.T, err)
	d.server.Put("data/pg_hba.conf", "host all outsider 127.0.0.1/32 reject\n"+string(rules))
	d.reload()
	fails(d.T, d.dialError("user=outsider sslmode=prefer"), sqlerr.InvalidAuthorization, "host "+d.name+" outsider", "pg_hba.conf")

	s := d.source()
	d.run("CREATE PUBLICATION p")
	_, err = s.Survey([]string{"p", `it's "new"`})
	fails(d.T, err, sqlerr.UndefinedObject, `CREATE PUBLICATION "it's ""new""" FOR ALL TABLES`)
	_, err = s.Snapshot([]string{"absent"})
	fails(d.T, err, sqlerr.UndefinedObject, "CREATE PUBLICATION")
	equal(d.T, len(d.survey(s, "p", "p").Tables), 0)
	equal(d.T, d.source().System(), s.System())
	if d.dial(d.Context(), "dbname=postgres").System() == s.System() {
		d.Error("two databases are one system")
	}
}

func testPrivileges(d *database) {
	d.addRole("reader", "REPLICATION CONNECTION LIMIT 2")
	d.run(`CREATE TABLE a (id int PRIMARY KEY, hidden text); CREATE TABLE b (id int PRIMARY KEY); CREATE TABLE c (id int PRIMARY KEY);
		INSERT INTO a VALUES (1, 'x'); INSERT INTO c VALUES (3); ALTER TABLE c ENABLE ROW LEVEL SECURITY;
		GRANT SELECT (id) ON a TO reader; GRANT SELECT ON c TO reader; CREATE PUBLICATION p FOR TABLE a (id), b, c`)
	s := d.dial(d.Context(), "user=reader")
	for i, phrase := range map[int]string{1: `GRANT SELECT ON "public"."b" TO "reader"`, 2: `ALTER ROLE "reader" BYPASSRLS`} {
		snapshot := d.snapshot(s)
		table := snapshot.Survey().Tables[i]
		fails(d.T, table.Unreadable, sqlerr.InsufficientPrivilege, phrase)
		snapshot.Copy(snapshot.Survey().Tables[i:i+1], 1)
		chunk, err := snapshot.Next()
		fails(d.T, err, sqlerr.InsufficientPrivilege, phrase)
		equal(d.T, chunk.Table, table)
		snapshot.Close()
		d.await("SELECT count(*) FROM pg_stat_activity WHERE usename = 'reader'", "1")
	}
	d.run("GRANT SELECT ON b TO reader; ALTER ROLE reader BYPASSRLS")
	snapshot := d.snapshot(s)
	check(d.T, snapshot.Survey().Tables[0].Unreadable)
	copied, err := copyAll(snapshot, 3) // More readers than the role may have.
	check(d.T, err)
	equal(d.T, fmt.Sprint(copied), "map[a:1\n b: c:3\n]")
	snapshot.Close()

	// A table that is dropped between a snapshot and its survey is no matter of privileges.
	control := s.(*source).control
	check(d.T, control.query(d.Context(), beginReading+"; SELECT FROM pg_class LIMIT 1", nil))
	d.run("DROP TABLE b")
	late, err := new(surveyor).survey(d.Context(), control, []string{"p"})
	check(d.T, err)
	equal(d.T, late.Tables[1].Name, "b")
	check(d.T, late.Tables[1].Unreadable)
}

func testSlots(d *database) {
	d.run("CREATE PUBLICATION p")
	s := d.source()
	if slot, err := s.Slot(d.name); slot != nil || err != nil {
		d.Fatal(slot, err)
	}
	check(d.T, s.DropSlot(d.name))
	fails(d.T, s.CreateSlot("it's"), sqlerr.InvalidName)
	_, err := s.Stream("it's odd", []string{"p"}, 1)
	fails(d.T, err, sqlerr.UndefinedObject, "it's odd")

	stream := d.stream(s, "p")
	fails(d.T, s.CreateSlot(d.name), sqlerr.DuplicateObject, "already exists", "slot_name")
	fails(d.T, d.dial(d.Context(), "dbname=postgres").DropSlot(d.name), sqlerr.DuplicateObject, "belongs to database "+d.name)
	d.run("SELECT pg_create_physical_replication_slot('standby')")
	_, err = s.Slot("standby")
	fails(d.T, err, sqlerr.DuplicateObject, "physical")
	stream.Close()
	check(d.T, s.DropSlot(d.name))
	equal(d.T, d.run("SELECT count(*) FROM pg_replication_slots WHERE database = current_database()"), "0")
}

func testCancelledSlot(d *database) {
	const slots = "SELECT count(*) FROM pg_replication_slots WHERE database = current_database()"
	d.run("CREATE PUBLICATION p")
	d.session().run("BEGIN; SELECT pg_current_xact_id()")
	reason := sqlerr.New(sqlerr.QueryCanceled, "the user has had enough")
	for _, how := range []string{"cancelled", "cut off", "snapshot"} {
		ctx, cancel := context.WithCancelCause(d.Context())
		s, ended := d.dial(ctx, ""), make(chan error)
		socket := s.(*source).control.pg.Conn()
		go func() {
			if how == "snapshot" {
				_, err := s.Snapshot([]string{"p"})
				ended <- err
			} else {
				ended <- s.CreateSlot(d.name)
			}
		}()
		d.await(slots, "1")
		if how == "cut off" {
			socket.Close()
			fails(d.T, <-ended, sqlerr.ConnectionFailure)
		} else {
			cancel(reason)
			fails(d.T, <-ended, reason.State, reason.Message)
		}
		if cancel(nil); how == "snapshot" {
			d.await(slots, "0") // A temporary slot goes with its session.
		}
		equal(d.T, how+" leaves "+d.run(slots), how+" leaves 0")
	}
}

func testLimits(d *database) {
	d.run("CREATE PUBLICATION p; SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
	d.server.Restart("max_wal_senders=2", "max_replication_slots=1", "max_slot_wal_keep_size=0")
	s := d.source()
	stream := d.stream(s, "p")
	fails(d.T, d.dialError(""), sqlerr.TooManyConnections, "raise max_wal_senders")
	fails(d.T, s.CreateSlot("second"), sqlerr.ConfigurationLimitExceeded, "raise max_replication_slots")
	_, err := s.Snapshot([]string{"p"})
	fails(d.T, err, sqlerr.ConfigurationLimitExceeded, "raise max_replication_slots")
	fails(d.T, s.DropSlot(d.name), sqlerr.ObjectInUse, "pg_terminate_backend")
	stream.Close()

	for range 2 {
		d.session().run("SELECT pg_logical_emit_message(true, '', ''), pg_switch_wal(); CHECKPOINT")
	}
	slot, err := s.Slot(d.name)
	if check(d.T, err); !strings.Contains(slot.Lost, "max_slot_wal_keep_size") {
		d.Errorf("got %+v", slot)
	}
	check(d.T, s.DropSlot(d.name))

	d.server.Restart("wal_level=replica")
	fails(d.T, d.dialError(""), sqlerr.ObjectNotInState, "wal_level is replica", "ALTER SYSTEM SET wal_level = logical; and restart")
	d.server.Restart("wal_level=minimal", "max_wal_senders=0")
	fails(d.T, d.dialError(""), sqlerr.ObjectNotInState, "wal_level is minimal")
}
