// Package s3client speaks S3's protocol, with minio-go. It is a network edge, and so has goroutines and the real clock.
//
// It is a part of the engine and may change.
package s3client

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/s3"
)

// Timing says how long a client waits.
type Timing struct {
	// Silence ends a request in which no byte has moved for so long.
	Silence time.Duration
	// A request that has failed is tried again for Patience, after pauses that double from Backoff.
	Patience, Backoff time.Duration
	// Probe is how long a request waits to hear whether a store that was out of reach is back.
	Probe time.Duration
}

// DefaultTiming returns that of a server.
func DefaultTiming() Timing {
	return Timing{Silence: 10 * time.Second, Patience: 5 * time.Second, Backoff: 50 * time.Millisecond, Probe: time.Second}
}

// idleConnections to one host are kept, so that parallel fetches need no new handshakes.
const idleConnections = 64

// Dialer makes clients that share connections and meters. It is safe for concurrent use.
type Dialer struct {
	Meters Meters

	timing    Timing
	log       *slog.Logger
	transport *http.Transport
	// jobs are the goroutines that outlive a call. They end with its context.
	jobs sync.WaitGroup
}

// NewDialer returns a dialer that logs outages.
func NewDialer(timing Timing, log *slog.Logger) *Dialer {
	return &Dialer{timing: timing, log: log, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: time.Minute,
		TLSHandshakeTimeout: timing.Silence, DisableCompression: true,
	}}
}

// Close waits for what the clients still do, whose contexts must have ended.
func (d *Dialer) Close() {
	d.jobs.Wait()
	d.transport.CloseIdleConnections()
}

// Dial returns a client with the keys that the environment has. It asks nobody for others, and does no I/O.
func (d *Dialer) Dial(l s3.Location) (*Client, error) {
	id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	if id == "" || secret == "" {
		return nil, sqlerr.New(sqlerr.ObjectNotInState, "there are no keys for %q", l.String()).
			WithHint("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the server's environment.")
	}
	// With a region, the library sends no request to find it.
	region := cmp.Or(l.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1")
	endpoint := cmp.Or(l.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3."+region+".amazonaws.com")
	if !s3.IsEndpoint(endpoint) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the variables AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or AWS_REGION give no valid endpoint for %q", l.String()).
			WithHint("An endpoint is http:// or https://, a host and perhaps a port.")
	}
	server, _ := url.Parse(endpoint)
	core, err := minio.NewCore(server.Host, &minio.Options{
		Creds: credentials.NewStaticV4(id, secret, os.Getenv("AWS_SESSION_TOKEN")), Region: region,
		Secure: server.Scheme == "https", Transport: watchedTransport{d}, MaxRetries: 1,
	})
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot use the endpoint of %q: %w", l.String(), err)
	}
	c := &Client{core: core, at: l, uploading: make(chan struct{}, maxUploading)}
	c.caller = caller{dialer: d, endpoint: server.Scheme + "://" + server.Host, ping: c.ping}
	return c, nil
}
