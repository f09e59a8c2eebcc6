package web_test

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/troupe-db/troupe/wire/web"
)

func TestPasswordsAndPrivileges(t *testing.T) {
	s := serve(t, "CREATE TABLE t (k INT, v TEXT) UNIQUE KEY(k)")
	const wrong = "password authentication failed"
	s.says(s.load("1\ta", "as:root:"), 401, "The first user is")
	if a := s.load("1\ta", "as:"); a.code != 401 || a.header.Get("WWW-Authenticate") == "" {
		t.Errorf("with no user: %d %s", a.code, a.text)
	}
	s.query("ALTER ROLE troupe PASSWORD 'root'; CREATE USER ann PASSWORD 'pä:ss'; CREATE USER bob")
	verifier := s.query("SELECT rolpassword FROM pg_authid WHERE rolname = 'ann'")
	for _, as := range []string{"troupe:", "ann:root", "ann:" + verifier, "bob:", "nobody:pä:ss"} {
		s.says(s.load("1\ta", "as:"+as), 401, wrong)
	}
	const ann = "as:ann:pä:ss"
	s.fails(s.load("1\ta", ann), "permission denied for table t")
	s.says(s.call("GET", "/api/troupe/t/_schema", nil, ann), 200, "permission denied")
	s.query("GRANT INSERT ON t TO ann")
	s.succeeds(s.load("1\ta", ann))
	s.fails(s.load("1\ta", ann, "merge_type:DELETE"), "permission denied")

	// The password has been seen to be right, and each of these holds at once.
	for _, c := range []struct {
		change, undo string
		code         int
		text         string
	}{
		{"ALTER ROLE ann PASSWORD 'other'", "ALTER ROLE ann PASSWORD '" + verifier + "'", 401, wrong},
		{"ALTER ROLE ann VALID UNTIL '2001-01-01'", "ALTER ROLE ann VALID UNTIL 'infinity'", 401, wrong},
		{"ALTER ROLE ann NOLOGIN", "ALTER ROLE ann LOGIN", 401, "not permitted to log in"},
		{"REVOKE CONNECT ON DATABASE troupe FROM PUBLIC", "GRANT CONNECT ON DATABASE troupe TO PUBLIC", 200, "permission denied for database"},
		{"REVOKE USAGE ON SCHEMA public FROM PUBLIC", "GRANT USAGE ON SCHEMA public TO PUBLIC", 200, "permission denied for schema"},
		{"DROP OWNED BY ann; DROP ROLE ann", "CREATE USER ann PASSWORD 'pä:ss'; GRANT INSERT ON t TO ann", 401, wrong},
	} {
		s.query(c.change)
		s.says(s.load("2\tb", ann), c.code, c.text)
		s.query(c.undo)
		s.succeeds(s.load("1\ta", ann))
	}
	s.expect("SELECT * FROM t", "1 a")
}

// exposed is a loopback listener that claims to serve every address.
type exposed struct{ net.Listener }

func (exposed) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestOnlyLoopbackTakesUsersAtTheirWord(t *testing.T) {
	s := serve(t, plainTable)
	listener := listen()
	defer web.Admission{}.Serve(exposed{listener}, s.node, quiet).Close()
	s.addr = listener.Addr().String()
	s.says(s.load("1\ta"), 401, "password authentication failed")
}

func TestConnectionLimitsCountBothPorts(t *testing.T) {
	t.Parallel()
	s := serveFolder(t, t.TempDir(), web.Admission{MaxConnections: 3})
	s.query(plainTable + "; CREATE USER ann CONNECTION LIMIT 1; GRANT INSERT ON t TO ann")
	s.succeeds(s.load("1\ta", "as:ann:"))
	s.connect("ann")
	s.says(s.load("0\ta", "as:ann:"), 503, "too many connections for role")
	s.says(s.ask("SELECT 1", "as:ann:"), 503, `"53300"`)
	u := s.start()
	s.says(s.load("0\ta"), 503, "too many clients")

	// Sockets that say nothing push out each other, and not a load.
	first := must(net.Dial("tcp", s.addr))
	defer first.Close()
	for range 256 {
		defer must(net.Dial("tcp", s.addr)).Close()
	}
	first.SetDeadline(time.Now().Add(5 * time.Second)) // Its time for headers is longer.
	if _, err := first.Read(make([]byte, 1)); err != io.EOF {
		t.Errorf("the oldest idle socket got %v", err)
	}
	u.chunk("2\ta")
	s.succeeds(u.finish())
	s.expect("SELECT k FROM t ORDER BY k", "1; 2")
}
