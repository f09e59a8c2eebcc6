package s3client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// Kind is a class of requests, as stores charge for them.
type Kind int

// Get counts HEAD too, and Put each step of a multipart upload.
const (
	Get Kind = iota
	Put
	List
	Delete
	kinds
)

func (k Kind) String() string { return [kinds]string{"get", "put", "list", "delete"}[k] }

// Meters count each request that is sent, be it a retry or a further page.
type Meters struct {
	// Bytes are those of the bodies, both ways.
	ByKind [kinds]struct{ Requests, Bytes atomic.Int64 }
	// Failures counts the attempts that were worth repeating.
	Failures atomic.Int64
}

func kindOf(r *http.Request) Kind {
	switch query := r.URL.Query(); {
	case r.Method == http.MethodDelete:
		return Delete
	case r.Method == http.MethodPut || r.Method == http.MethodPost:
		return Put
	case query.Has("list-type") || query.Has("uploads"):
		return List
	}
	return Get
}

// watchedTransport counts requests, and ends one that falls silent. A deadline for the whole would not fit every size and link.
type watchedTransport struct{ *Dialer }

func (t watchedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	meter, silence := &t.Meters.ByKind[kindOf(r)], t.timing.Silence
	meter.Requests.Add(1)
	ctx, cancel := context.WithCancelCause(r.Context())
	watchdog := time.AfterFunc(silence, func() { cancel(fmt.Errorf("no answer within %v", silence)) })
	moved := func(n int) {
		if meter.Bytes.Add(int64(n)); ctx.Err() == nil {
			watchdog.Reset(silence)
		}
	}
	end := func() {
		cancel(nil)
		watchdog.Stop()
	}
	if r = r.WithContext(ctx); r.Body != nil && r.Body != http.NoBody {
		r.Body = watchedBody{r.Body, moved, func() {}}
	}
	response, err := t.transport.RoundTrip(r)
	if err != nil {
		end()
		return nil, err
	}
	response.Body = watchedBody{response.Body, moved, end}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	moved  func(n int)
	closed func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.moved(n)
	return n, err
}

func (b watchedBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}
