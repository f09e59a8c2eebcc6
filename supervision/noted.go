package supervision

import (
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/parse"
)

// noted is the text that a session is at. Only its goroutine uses it.
type noted struct {
	// clipped is as much of sql as may be kept for long.
	sql, clipped string
	at           time.Time
	// isFresh is set until a statement has been listed under it.
	isFresh bool
	// script is a text of several statements. spans are those that have not had their turn.
	script string
	spans  []parse.Span
}

// Note records the text that the session is at.
func (s *Session) Note(sql string) {
	s.noted = noted{sql: sql, clipped: sql, at: s.node.host.Now(), isFresh: true}
	if len(sql) > activity.MaxQueryBytes {
		s.noted.clipped = clip(sql)
	}
	b := &s.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shown.Query, b.shown.QueryStart = s.noted.clipped, s.noted.at
}

// clip returns a copy of a text's start, which keeps no longer text alive.
func clip(text string) string { return strings.Clone(text[:min(len(text), activity.MaxQueryBytes)]) }

// turnTo moves on to a statement, if it is one of a script's.
func (s *Session) turnTo(statement parse.Statement) {
	n := &s.noted
	for len(n.spans) > 0 && statement.Position() > n.spans[0].From {
		span := n.spans[0]
		if n.spans = n.spans[1:]; statement.Position() <= span.To {
			n.sql = n.script[span.From:span.To]
			n.clipped, n.at, n.isFresh = clip(n.sql), s.node.host.Now(), true
		}
	}
	if len(n.spans) == 0 {
		n.script = ""
	}
}

// spend lets go of all of the current statement's text but its start.
func (n *noted) spend() { n.sql, n.isFresh = n.clipped, false }
