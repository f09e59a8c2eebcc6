package web

import (
	"bytes"
	"encoding/json"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// request is one that has a route.
type request struct {
	*http.Request
	server *Server
	socket net.Conn
	body   body
	// user is set once the client has authenticated.
	user string
}

func newRequest(s *Server, r *http.Request) *request {
	socket := r.Context().Value(socketKey{}).(net.Conn)
	return &request{Request: r, server: s, socket: socket, body: body{source: r.Body, socket: socket, stall: s.admission.StallTimeout}}
}

type reply struct {
	status      int
	contentType string
	content     []byte
}

func textReply(status int, text string) reply {
	return reply{status, "text/plain; charset=utf-8", []byte(text)}
}

func jsonReply[T any](status int, value T) reply {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "    ")
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return reply{status, "application/json", content.Bytes()}
}

// envelope is what Doris's front end wraps its answers in.
type envelope[T any] struct {
	Msg   string `json:"msg"`
	Code  int    `json:"code"`
	Data  T      `json:"data"`
	Count int    `json:"count"`
}

func success[T any](data T) reply {
	return jsonReply(http.StatusOK, envelope[T]{Msg: "success", Data: data})
}

// refusal is for a client that is not let in.
func refusal(status int, err error) reply {
	return jsonReply(status, envelope[string]{Msg: http.StatusText(status), Code: status, Data: explain(err)})
}

func failure(err error) reply {
	return jsonReply(statusOf(err), envelope[string]{Msg: "Error", Code: 1, Data: explain(err)})
}

// statusOf follows Doris, whose failures have status 200, except where a client is not let in or should come back later.
func statusOf(err error) int {
	switch {
	case sqlerr.Is(err, sqlerr.InvalidAuthorization):
		return http.StatusUnauthorized
	case sqlerr.Is(err, sqlerr.TooManyConnections) || sqlerr.Is(err, sqlerr.AdminShutdown):
		return http.StatusServiceUnavailable
	default:
		return http.StatusOK
	}
}

// explain puts all that an error says into one text.
func explain(err error) string {
	e := sqlerr.From(err)
	text, joint := e.Message, ". "
	if e.Where != "" {
		text += " (" + e.Where + ")"
	}
	for _, sentence := range []string{e.Detail, e.Hint} {
		if sentence != "" {
			text, joint = text+joint+sentence, " "
		}
	}
	return text
}

func (q *request) send(w http.ResponseWriter, r reply) {
	header := w.Header()
	header.Set("Content-Type", r.contentType)
	header.Set("Content-Length", strconv.Itoa(len(r.content)))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	if r.status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", `Basic realm="Troupe", charset="UTF-8"`)
	}
	unread := q.ContentLength != 0 && !q.body.isWhole()
	// A deadline that has passed ends the context of the connection, and so of its later requests.
	if interrupted := q.body.release(); interrupted || unread || q.Context().Err() != nil {
		header.Set("Connection", "close")
	}
	q.socket.SetWriteDeadline(time.Now().Add(requestTimeout))
	w.WriteHeader(r.status)
	w.Write(r.content)
	if unread && http.NewResponseController(w).Flush() == nil {
		q.body.linger(q.user != "")
	}
}
