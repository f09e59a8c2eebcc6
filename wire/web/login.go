package web

import (
	"context"
	"net/http"
	"net/netip"
	"time"

	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

// goneGrace lets the load of a client that has closed only its sending side end as it should.
const goneGrace = time.Second

// authenticated lets only users reach an answer, and refuses others as Doris does.
func authenticated(answer func(*request) reply) func(*request) reply {
	return func(q *request) reply {
		if err := q.logIn(); err != nil {
			return refusal(http.StatusUnauthorized, err)
		}
		return answer(q)
	}
}

func (q *request) logIn() error {
	user, password, given := q.BasicAuth()
	if !given {
		return sqlerr.New(sqlerr.InvalidAuthorization, "Basic authentication is required").
			WithHint("Give a user and its password, which may be empty, as with curl -u troupe:")
	}
	s := q.server
	if challenge := s.node.Challenge(user, s.local); challenge != nil && !s.passwords.Meets(*challenge, password) {
		return s.node.RefuseLogin(user, s.log.With("client", q.RemoteAddr))
	}
	q.user = user
	return nil
}

// inSession does work on a connection to the path's database.
func (q *request) inSession(startup []settings.Setting, work func(*supervision.Session, supervision.Place) error) error {
	place := q.server.node.Place(q.PathValue("db"))
	return q.connected(place.Database, startup, goneGrace, func(session *supervision.Session) error { return work(session, place) })
}

// connected does work on a connection, and cancels it some grace after the client has closed. For that time the request counts as a client, and has left the lobby.
func (q *request) connected(database string, startup []settings.Setting, grace time.Duration, work func(*supervision.Session) error) error {
	s := q.server
	s.lobby.Leave(q.socket)
	defer s.lobby.Enter(q.socket)
	vacate, err := s.node.Admit(q.user, s.admission.MaxConnections)
	if err != nil {
		return err
	}
	defer vacate()
	session, err := s.node.Connect(q.user, database, startup)
	if err != nil {
		return err
	}
	defer session.Close()

	client, _ := netip.ParseAddrPort(q.RemoteAddr) // It is zero for a socket that has none.
	session.Serve(client, func() { q.body.interrupt(supervision.ErrShutdown) })
	session.Attend()
	session.Note(q.Method + " " + q.URL.EscapedPath())
	// Unlike a termination, a cancel lets a commit that is under way tell its outcome.
	defer context.AfterFunc(s.life, func() {
		q.body.interrupt(supervision.ErrShutdown)
		session.Cancel()
	})()
	defer context.AfterFunc(q.Context(), func() { time.AfterFunc(grace, session.Cancel) })()

	err = work(session)
	if cause := q.body.interrupted(); cause != nil && (sqlerr.Is(err, sqlerr.QueryCanceled) || sqlerr.Is(err, sqlerr.AdminShutdown)) {
		if err = session.Terminated(); err == nil {
			return cause
		}
	}
	return err
}
