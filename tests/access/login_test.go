package access

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/pg"
)

const users = `CREATE USER ann PASSWORD 'sesame'; CREATE USER bare; CREATE USER late PASSWORD 'sesame' VALID UNTIL '2001-01-01';
	CREATE ROLE team PASSWORD 'sesame'; CREATE DATABASE shut; REVOKE CONNECT ON DATABASE shut FROM PUBLIC;`

const locked = users + "ALTER USER troupe PASSWORD 'master'"

func TestPasswords(t *testing.T) {
	s := serve(t, pg.Admission{}, locked)
	harness.Expect(t, s.as("password=master"), "SELECT current_user", "troupe")
	ann := s.as("user=ann password=sesame")
	if got := ann.ParameterStatus("is_superuser") + " " + ann.ParameterStatus("session_authorization"); got != "off ann" {
		t.Errorf("the client was told %q", got)
	}
	refuses(t, s.addr, "user=team password=sesame", "28000")
	refuses(t, s.addr, "user=ann password=sesame dbname=shut", "42501")
	refuses(t, s.addr, "user=ann password=sesame role=troupe", "42501")
	refuses(t, s.addr, "user=ann password=sesame options='-c session_authorization=troupe'", "42501")
	fails(t, ann, "SET SESSION AUTHORIZATION troupe", "42501")

	// SASLprep makes the first a plain "IX", and refuses the second. PostgreSQL made the verifier.
	const verifier = "SCRAM-SHA-256$4096:kV+kZ6Usa+nFU95gzWMyXA==$hQWVkeEE+25natDYv7TnxQQGtb26Gld/43V/OLn19oE=:UMrhB2MxD7i7Y+XT82dJIRpadf0IdyXL+bkAv/aufRM="
	for written, typed := range map[string]string{"'\u2168'": "IX", `E'a\007b'`: "a\ab", "'" + verifier + "'": "ready"} {
		harness.Query(t, ann, "ALTER USER ann PASSWORD "+written)
		s.as("user=ann password=" + typed)
		refuses(t, s.addr, "user=ann password=sesame", "28P01")
	}
}

func TestFailedLoginsLookAlike(t *testing.T) {
	s := serve(t, pg.Admission{}, locked)
	want := *refuses(t, s.addr, "user=ann password=wrong", "28P01")
	for user, rest := range map[string]string{
		"nobody": "password=sesame", "bare": "", "late": "password=sesame", "team": "password=wrong", "ann": "password=wrong dbname=missing", "troupe": "",
	} {
		got := *refuses(t, s.addr, "user="+user+" "+rest, "28P01")
		if got.Message = strings.Replace(got.Message, `"`+user+`"`, `"ann"`, 1); fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
			t.Errorf("%s got %#v, want %#v", user, got, want)
		}
	}
	salts := map[string]string{}
	for _, user := range []string{"ann", "nobody", "bare", "late", "other"} {
		salt := s.salt(user)
		if !regexp.MustCompile(`^s=[\w+/]{22}==,i=4096$`).MatchString(salt) || salt != s.salt(user) || salts[salt] != "" {
			t.Errorf("the salt of %s, %q, stands out", user, salt)
		}
		salts[salt] = user
	}
	harness.Query(t, s.admin, "ALTER USER troupe PASSWORD 'changed'")
	if salts[s.salt("nobody")] != "nobody" {
		t.Error("an unknown user's salt has changed, which no real one's does")
	}
}

func TestWithoutSuperusersPassword(t *testing.T) {
	s := serve(t, pg.Admission{}, "CREATE USER first")
	refuses(t, s.addr, "user=nobody", "28000")
	harness.Query(t, s.admin, users)
	s.as("user=bare")
	s.as("user=ann password=sesame")
	refuses(t, s.addr, "user=ann", "28P01")
	refuses(t, s.addr, "user=nobody", "28P01")

	// The password may be removed while other machines are served.
	exposed := s.listen(pg.Admission{}, asRemote)
	refuses(t, exposed, "", "28P01")
	refuses(t, exposed, "user=bare", "28P01")
}

// remote is a loopback listener that claims another address for itself and its clients.
type remote struct{ net.Listener }

type remoteConn struct{ net.Conn }

var elsewhere = &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)}

func asRemote(l net.Listener) net.Listener { return remote{l} }
func (remote) Addr() net.Addr              { return elsewhere }
func (remoteConn) RemoteAddr() net.Addr    { return elsewhere }

func (l remote) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	return remoteConn{socket}, err
}

func TestNoPasswordIsRepeated(t *testing.T) {
	s := serve(t, pg.Admission{}, locked)
	for _, sql := range []string{
		"CREATE USER x PASSWORD hunter2", `CREATE USER x PASSWORD "hunter2"`, "CREATE USER x PASWORD 'hunter2'", "CREATE USER x 'hunter2'",
		"CREATE USER x PASSWORD 'hunter2", "CREATE USER x PASSWORD 'it's hunter2'", "CREATE USER PASSWORD 'hunter2'", "CREAT USER x PASSWORD 'hunter2'",
		"BACKUP TO 'ftp://x:hunter2@localhost/dir'",
		"BACKUP TO 's3://key:hunter2/x@bucket/dir'",
		"BACKUP TO 's3://bucket/dir?region=eu&secret_key=hunter2'",
		"ALTER USER x PASSWORD 2hunter2", "ALTER USER x IDENTIFIED BY hunter2", "SELECT 'a; ALTER /**/ ROLE x PASSWORD $$hunter2$$",
		"ALTER USER ann PASSWORD 'a' PASSWORD 'hunter2'", "CREATE USER ann PASSWORD 'hunter2'", "CREATE USER x PASSWORD 'hunter2' VALID UNTIL 'soon'",
		"CREATE USER x PASSWORD 'hunter2' REPLICATION", "SET PASSWORD = PASSWORD('hunter2')", "ALTER USER ann PASSWORD '" + strings.Repeat("hunter2", 200) + "'",
	} {
		_, err := s.admin.Exec(t.Context(), sql).ReadAll()
		got := fails(t, s.admin, sql, harness.State(err))
		if strings.Contains(fmt.Sprintf("%#v", *got), "hunter2") || got.Position != 0 {
			t.Errorf("%s: %#v", sql, *got)
		}
	}
	if got := fails(t, s.admin, "SELECT password FROM FROM", "42601"); got.Position == 0 {
		t.Error("a column's name has cost an error its position")
	}
	refuses(t, s.addr, "user=ann password=hunter2", "28P01")
	refuses(t, s.addr, "user=hunter2 password=ann", "28P01")
	log, err := os.ReadFile(s.logFile)
	if harness.Check(t, err); strings.Count(string(log), "authentication failed") != 2 || regexp.MustCompile("hunter2|sesame|master|SCRAM").Match(log) {
		t.Errorf("the log has:\n%s", log)
	}
}

func TestTLS(t *testing.T) {
	certFile, keyFile := harness.Certificate(t)
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	harness.Check(t, err)
	admission := pg.Admission{Certificate: &certificate}
	s := serve(t, admission, locked)
	verified := "user=ann password=sesame sslmode=verify-full sslrootcert=" + certFile
	for _, binding := range []string{"require", "disable"} {
		harness.Expect(t, s.as(verified+" channel_binding="+binding), "SELECT repeat('a', 100000)", strings.Repeat("a", 100000))
	}
	refuses(t, s.addr, verified+" password=wrong", "28P01")

	exposed := s.listen(admission, asRemote)
	refuses(t, exposed, "user=ann password=sesame", "28000")
	_, err = connect(t, exposed, verified)
	harness.Check(t, err)

	early := s.dial()
	early.Send(&pgproto3.SSLRequest{})
	early.Send(startup("ann"))
	early.expectRefusal("08P01")
}

func TestConnectionLimits(t *testing.T) {
	s := serve(t, pg.Admission{MaxConnections: 10}, "CREATE USER one CONNECTION LIMIT 1; CREATE USER many")
	only := s.as("user=one")
	refuses(t, s.addr, "user=one", "53300")
	for range 7 {
		s.as("user=many")
	}
	refuses(t, s.addr, "user=many", "53300")
	s.as("")
	refuses(t, s.addr, "", "53300")
	only.Conn().Close()
	s.admin.Conn().Close()
	harness.Eventually(t, func() error {
		_, err := connect(t, s.addr, "user=one")
		return err
	})
}

func TestStrangersCannotKeepUsersOut(t *testing.T) {
	s := serve(t, pg.Admission{MaxConnections: 5, StartupTimeout: time.Hour}, locked)
	oldest := s.dial()
	for range 100 {
		s.dial()
	}
	s.as("user=ann password=sesame")
	harness.Expect(t, s.admin, "SELECT 1", "1")
	if _, err := oldest.socket.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest stranger got %v", err)
	}
}

func TestLimitsBeforeAuthentication(t *testing.T) {
	s := serve(t, pg.Admission{}, locked)
	for _, answer := range []string{
		framed('p', strings.Repeat("x", 2000))[:5], framed('Q', "SELECT 1\x00"), framed('p', ""), framed('p', "SCRAM-SHA-256\x00"), "p\x00\x00\x00\x00",
		framed('p', "PLAIN\x00\x00\x00\x00\x01x"), framed('p', "SCRAM-SHA-256\x00\x00\x00\x00\x01x"),
		framed('p', "SCRAM-SHA-256\x00\x00\x00\x00\x11n,a=troupe,n=,r=x"),
	} {
		c := s.dial()
		c.ask(startup("ann"))
		_, err := io.WriteString(c.socket, answer)
		harness.Check(t, err)
		c.expectRefusal("08P01")
	}
	s.addr = s.listen(pg.Admission{StartupTimeout: 50 * time.Millisecond}, func(l net.Listener) net.Listener { return l })
	silent, stalled := s.dial(), s.dial()
	stalled.Send(startup("ann"))
	harness.Check(t, stalled.Flush())
	for _, c := range []rawClient{silent, stalled} {
		_, err := io.ReadAll(c.socket)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("a client that said nothing was kept")
		}
	}
}

// rawClient speaks in single messages.
type rawClient struct {
	*pgproto3.Frontend
	t      *testing.T
	socket net.Conn
}

func (s *server) dial() rawClient {
	socket, err := net.Dial("tcp", s.addr)
	harness.Check(s.t, err)
	s.t.Cleanup(func() { socket.Close() })
	harness.Check(s.t, socket.SetDeadline(time.Now().Add(time.Minute)))
	return rawClient{pgproto3.NewFrontend(socket, socket), s.t, socket}
}

func startup(user string) *pgproto3.StartupMessage {
	return &pgproto3.StartupMessage{ProtocolVersion: 3 << 16, Parameters: map[string]string{"user": user, "database": "troupe"}}
}

func framed(kind byte, body string) string {
	return string(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(body)+4))) + body
}

func (c rawClient) ask(messages ...pgproto3.FrontendMessage) pgproto3.BackendMessage {
	for _, message := range messages {
		c.Send(message)
	}
	harness.Check(c.t, c.Flush())
	answer, err := c.Receive()
	harness.Check(c.t, err)
	return answer
}

func (c rawClient) expectRefusal(state string) {
	c.t.Helper()
	answer := c.ask()
	if refusal, ok := answer.(*pgproto3.ErrorResponse); !ok || refusal.Code != state {
		c.t.Errorf("got %#v, want %s", answer, state)
	}
}

// salt returns what the server tells anyone of a user's verifier.
func (s *server) salt(user string) string {
	c := s.dial()
	c.ask(startup(user))
	answer := c.ask(&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte("n,,n=,r=nonce")})
	_, salt, _ := strings.Cut(string(answer.(*pgproto3.AuthenticationSASLContinue).Data), ",")
	return salt
}
