package web

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/supervision"
)

// request is one that has a route.
type request struct {
	*http.Request
	response http.ResponseWriter
	server   *Server
	socket   net.Conn
	body     body
	// user is set once the client has authenticated.
	user string
	// streams is set once the start of the reply has been sent.
	streams bool
}

func newRequest(s *Server, w http.ResponseWriter, r *http.Request) *request {
	socket := r.Context().Value(socketKey{}).(net.Conn)
	return &request{Request: r, response: w, server: s, socket: socket, body: body{source: r.Body, socket: socket, stall: s.admission.StallTimeout}}
}

type reply struct {
	status      int
	contentType string
	content     []byte
}

func textReply(status int, text string) reply {
	return reply{status, "text/plain; charset=utf-8", []byte(text)}
}

const jsonType = "application/json"

// jsonReply is indented, as Doris's are.
func jsonReply[T any](status int, value T) reply {
	return reply{status, jsonType, encodeJSON(value, "    ")}
}

func lineReply[T any](status int, value T) reply {
	return reply{status, jsonType, encodeJSON(value, "")}
}

// encodeJSON ends in a newline.
func encodeJSON[T any](value T, indent string) []byte {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return content.Bytes()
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

// parameters returns those of the URL, if it has no others than these, and each at most once.
func (q *request) parameters(known ...string) (url.Values, error) {
	given, err := url.ParseQuery(q.URL.RawQuery)
	if err != nil {
		return nil, invalid("the URL's parameters cannot be read: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, name) {
			return nil, invalid("the URL's parameter %.100q is unknown", name)
		} else if len(given[name]) > 1 {
			return nil, invalid("the URL's parameter %q is given twice", name)
		} else if err := types.CheckEncoding([]byte(given.Get(name))); err != nil {
			return nil, err
		}
	}
	return given, nil
}

// readBody returns the whole of one, which counts against the node's memory until release.
func (q *request) readBody(limitBytes int64, hint string) (data []byte, release func(), err error) {
	defer context.AfterFunc(q.server.life, func() { q.body.interrupt(supervision.ErrShutdown) })()
	if q.ContentLength <= limitBytes {
		if data, release, err = q.server.node.Hold(io.LimitReader(&q.body, limitBytes+1)); int64(len(data)) <= limitBytes {
			return data, release, err
		}
		release()
	}
	return nil, nil, tooLarge{sqlerr.New(sqlerr.ProgramLimitExceeded, "the body exceeds the limit of %d MiB", limitBytes>>20).WithHint("%s", hint)}
}

func (q *request) setHeaders(contentType string) http.Header {
	header := q.response.Header()
	header.Set("Content-Type", contentType)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	return header
}

// stream sends a part of a reply of status 200, and waits until the client has room for it.
func (q *request) stream(contentType string, part []byte) error {
	if !q.streams {
		// By the end, an interrupt may have spoilt the connection, and it would be too late to say so.
		q.setHeaders(contentType).Set("Connection", "close")
		q.streams = true
		q.resetOnClose(true)
	}
	q.body.allowWrite()
	_, err := q.response.Write(part)
	if err == nil {
		err = http.NewResponseController(q.response).Flush()
	}
	if err != nil {
		return sqlerr.New(sqlerr.ConnectionFailure, "connection to client lost: %w", err)
	}
	return nil
}

// resetOnClose is for HTTP/1.0, which proxies still speak. It has no chunks, so an orderly close says that the reply is whole.
func (q *request) resetOnClose(resets bool) {
	switch socket, isTCP := q.socket.(*net.TCPConn); {
	case !isTCP || q.ProtoAtLeast(1, 1):
	case resets:
		socket.SetLinger(0)
	default:
		socket.SetLinger(-1)
	}
}

// breakOff ends a reply that streams so that no client takes it for whole. It does not return.
func (q *request) breakOff() {
	q.socket.Close() // Otherwise TLS would close in good order.
	panic(http.ErrAbortHandler)
}

// send sends a reply, or the rest of one that streams.
func (q *request) send(r reply) {
	if q.streams {
		q.resetOnClose(q.stream(r.contentType, r.content) != nil)
		return
	}
	w, header := q.response, q.setHeaders(r.contentType)
	header.Set("Content-Length", strconv.Itoa(len(r.content)))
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
