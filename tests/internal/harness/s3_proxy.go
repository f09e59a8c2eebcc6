package harness

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// S3Proxy stands between servers and S3, on loopback, and fails or delays their requests.
type S3Proxy struct {
	target, addr string
	intercept    atomic.Pointer[Intercept]
}

// Intercept answers a request, perhaps by way of the real server.
type Intercept func(w http.ResponseWriter, r *http.Request, real http.Handler)

// NewProxy starts by passing everything on.
func (s *S3) NewProxy(t testing.TB) *S3Proxy {
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	real := &httputil.ReverseProxy{
		Transport: transport,
		// The Host header stays, as it is signed.
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", s.Addr },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:     log.New(io.Discard, "", 0),
	}
	p := &S3Proxy{target: s.Addr}
	p.Mend()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*p.intercept.Load())(w, r, real) }))
	p.addr = server.Listener.Addr().(*net.TCPAddr).String()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		transport.CloseIdleConnections()
	})
	return p
}

// Through returns a URL of the server's with the proxy as its endpoint.
func (p *S3Proxy) Through(url string) string { return strings.Replace(url, p.target, p.addr, 1) }

// Set has intercept take every request from now on.
func (p *S3Proxy) Set(intercept Intercept) { p.intercept.Store(&intercept) }

// Mend passes requests on.
func (p *S3Proxy) Mend() { p.Delay(0) }

// Delay passes each request on after so long, as a distant server would.
func (p *S3Proxy) Delay(delay time.Duration) {
	p.Set(func(w http.ResponseWriter, r *http.Request, real http.Handler) {
		time.Sleep(delay)
		real.ServeHTTP(w, r)
	})
}

// Cut hangs up on each request.
func (p *S3Proxy) Cut() {
	p.Set(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
}

// Stall takes each request, and never answers it.
func (p *S3Proxy) Stall() {
	p.Set(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a client that hangs up.
		<-r.Context().Done()
	})
}
