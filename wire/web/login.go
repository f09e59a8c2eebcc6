package web

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

// goneGrace lets the request of a client that has closed only its sending side end as it should.
const goneGrace = time.Second

// authenticated lets only users reach an answer, and no web page in their name.
func authenticated(answer func(*request) reply) func(*request) reply {
	return func(q *request) reply {
		if site := q.Header.Get("Sec-Fetch-Site"); q.Header.Get("Origin") != "" || site != "" && site != "none" {
			return refusal(http.StatusForbidden, sqlerr.New(sqlerr.InvalidAuthorization, "requests from web pages are not served"))
		}
		user, password, given := q.BasicAuth()
		if !given {
			return refusal(http.StatusUnauthorized, sqlerr.New(sqlerr.InvalidAuthorization, "Basic authentication is required").
				WithHint("Give a user and its password, which may be empty, as with curl -u troupe:"))
		}
		s := q.server
		switch challenge := s.node.Challenge(user, s.local); {
		case challenge != nil && !s.passwords.Meets(*challenge, password):
			return refusal(http.StatusUnauthorized, s.node.RefuseLogin(user, s.log.With("client", q.RemoteAddr)))
		case challenge == nil && !q.namesHostSafely():
			return refusal(http.StatusForbidden, sqlerr.New(sqlerr.InvalidAuthorization, "a server without a password is not served as %.100q", q.Host).
				WithHint("Call it localhost or by its address, or set a password."))
		}
		q.user = user
		return answer(q)
	}
}

// namesHostSafely is false for a name that its owner could have pointed here, to make this server a web page's own origin.
func (q *request) namesHostSafely() bool {
	host := (&url.URL{Host: q.Host}).Hostname()
	_, err := netip.ParseAddr(host)
	return err == nil || strings.EqualFold(host, "localhost")
}

// inSession does work on a connection to the path's database. For that time the request counts as a client, and has left the lobby.
func (q *request) inSession(startup []settings.Setting, work func(*supervision.Session, supervision.Place) error) error {
	s := q.server
	s.lobby.Leave(q.socket)
	defer s.lobby.Enter(q.socket)
	vacate, err := s.node.Admit(q.user, s.admission.MaxConnections)
	if err != nil {
		return err
	}
	defer vacate()
	place := s.node.Place(q.PathValue("db"))
	session, err := s.node.Connect(q.user, place.Database, startup)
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
	defer context.AfterFunc(q.Context(), func() { time.AfterFunc(goneGrace, session.Cancel) })()

	err = work(session, place)
	if cause := q.body.interrupted(); cause != nil && (sqlerr.Is(err, sqlerr.QueryCanceled) || sqlerr.Is(err, sqlerr.AdminShutdown)) {
		if err = session.Terminated(); err == nil {
			return cause
		}
	}
	return err
}
