package web

import (
	"fmt"
	"net/http"
	"time"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

const (
	// maxQueryBytes is the limit of a message in PostgreSQL's protocol. More data than this belongs in a load.
	maxQueryBytes = 64 << 20
	// flushBytes is how much of a result is held back. One that is smaller has the status of its outcome.
	flushBytes = 32 << 10
)

// script is the statements of a request, on their way.
type script struct {
	*queryBody
	request *request
	session *supervision.Session
	layout  layout
	// unsent is the end of the reply so far.
	unsent []byte
	ending ending
	// committed counts the statements up to the last COMMIT that has succeeded.
	committed int
}

// ending is what follows the rows.
type ending struct {
	Command  *string     `json:"command,omitzero"`
	Commands []string    `json:"commands,omitzero"`
	Error    *shownError `json:"error,omitzero"`
	Notices  []notice    `json:"notices"`
	Elapsed  float64     `json:"elapsed_ms"`
}

type notice struct {
	Severity string       `json:"severity"`
	Code     sqlerr.State `json:"code"`
	Message  string       `json:"message"`
	Detail   string       `json:"detail,omitzero"`
}

func (q *request) query() reply {
	if err := q.logIn(); err != nil {
		return errorReply(err)
	} else if _, err := q.parameters(); err != nil {
		return errorReply(err)
	}
	data, release, err := q.readBody(maxQueryBytes, "Send many rows by Stream Load.")
	if err != nil {
		return errorReply(err)
	}
	defer release()
	body, err := readQueryBody(data)
	if err != nil {
		return errorReply(err)
	}
	s := &script{queryBody: body, request: q, layout: &jsonLayout{asText: body.values == "text"}, ending: ending{Notices: []notice{}}}
	if body.format == "csv" {
		s.layout = &csvLayout{}
	}
	began := time.Now()
	err = q.connected(body.database, body.startup, 0, s.run)
	s.ending.Elapsed = float64(time.Since(began).Microseconds()) / 1000
	return s.conclude(err)
}

// conclude tells of commands only if all have succeeded, and so are durable.
func (s *script) conclude(err error) reply {
	tags := s.ending.Commands
	if len(tags) < 2 || err != nil {
		s.ending.Commands = nil
	}
	if err == nil {
		s.ending.Command = &tags[len(tags)-1]
	} else {
		s.ending.Error = show(err, s.sql)
		s.ending.Error.Committed = tags[:s.committed]
		whole := s.ending.Error.reply()
		if whole.status == http.StatusUnauthorized && s.session != nil {
			whole.status = http.StatusBadRequest // The client is logged in. It is a subscription's source that refuses.
		} else if whole.status == http.StatusInternalServerError {
			s.request.server.log.Error("a statement failed", "state", s.ending.Error.Code, "error", s.ending.Error.Message)
		}
		if !s.request.streams {
			return whole
		} else if s.format == "csv" {
			s.request.breakOff() // The format has no other way to tell of an error.
		}
	}
	return reply{http.StatusOK, s.layout.contentType(), s.layout.appendEnding(s.unsent, s.ending)}
}

// run is like a Query message: the statements are one transaction unless they say otherwise, and a syntax error anywhere runs nothing.
func (s *script) run(session *supervision.Session) error {
	s.session = session
	statements, arguments, err := s.prepare()
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if err := refuseClientCopy(statement); err != nil {
			return err
		}
	}
	if len(statements) == 0 {
		s.unsent, s.ending.Commands = s.layout.appendColumns(nil, nil), []string{""}
	} else if len(statements) > 1 {
		session.Gather()
	}
	for i, statement := range statements {
		if err := s.execute(statement, arguments, i == len(statements)-1); err != nil {
			return err
		}
	}
	if err := session.Sync(); err != nil || !session.InBlock() {
		return err
	}
	return sqlerr.New(sqlerr.ActiveTransaction, "the request left a transaction open, which was rolled back").
		WithHint("A transaction cannot span requests. End it with COMMIT.")
}

func (s *script) prepare() (statements []parse.Statement, arguments []expr.Const, err error) {
	if len(s.parameters) == 0 {
		statements, err = s.session.Parse(s.sql)
		return statements, nil, err
	}
	prepared, err := s.session.Prepare("", s.sql, nil)
	if err != nil {
		return nil, nil, err
	} else if len(prepared.Params) != len(s.parameters) {
		return nil, nil, sqlerr.New(sqlerr.ProtocolViolation, "the request has %d parameters, but its statement takes %d", len(s.parameters), len(prepared.Params))
	}
	for i, t := range prepared.Params {
		value, err := format.ParseJSONValue(s.session.Clock(), t, s.parameters[i])
		if err != nil {
			located := *sqlerr.From(err)
			located.Where = fmt.Sprintf("parameter $%d", i+1)
			return nil, nil, &located
		}
		arguments = append(arguments, expr.Const{Value: value, T: t})
	}
	return []parse.Statement{prepared.Statement}, arguments, nil
}

func refuseClientCopy(statement parse.Statement) error {
	switch c, isCopy := statement.(*parse.Copy); {
	case !isCopy || c.Outside != nil:
		return nil
	case c.From:
		return sqlerr.Unsupported("COPY FROM STDIN over HTTP").WithHint("Send the rows to PUT /api/{database}/{table}/_stream_load.").At(c.Position())
	default:
		return sqlerr.Unsupported("COPY TO STDOUT over HTTP").WithHint(`Send the query itself, with "format":"csv".`).At(c.Position())
	}
}

func (s *script) execute(statement parse.Statement, arguments []expr.Const, isLast bool) error {
	e, err := s.session.Execute(statement, arguments)
	if err != nil {
		return err
	}
	defer e.Close()
	if isLast {
		if err := s.sendRows(e); err != nil {
			return err
		}
	}
	result, err := e.Finish()
	if err != nil {
		return err
	}
	if result.Counted {
		result.Command += fmt.Sprint(" ", result.Rows)
	}
	if s.ending.Commands = append(s.ending.Commands, result.Command); result.Command == string(parse.Commit) {
		s.committed = len(s.ending.Commands)
	}
	for _, n := range result.Notices {
		shown := notice{"NOTICE", n.State, n.Message, n.Detail}
		if n.Warning {
			shown.Severity = "WARNING"
		}
		if s.session.Settings().Sends(n.Warning) {
			s.ending.Notices = append(s.ending.Notices, shown)
		}
	}
	return nil
}

// sendRows asks for no more rows while the client has not taken the last.
func (s *script) sendRows(e *supervision.Execution) error {
	s.unsent = s.layout.appendColumns(nil, e.Columns)
	for clock := s.session.Clock(); ; {
		batch, err := e.Next()
		if batch == nil {
			return err
		}
		for row := range batch.Len {
			if s.unsent = s.layout.appendRow(s.unsent, clock, batch, row); len(s.unsent) < flushBytes {
				continue
			}
			if err := s.request.stream(s.layout.contentType(), s.unsent); err != nil {
				return err
			}
			s.unsent = s.unsent[:0]
		}
	}
}
