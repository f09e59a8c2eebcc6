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
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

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
	// HTTP/2 would send each further attempt down the one connection that has fallen silent.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &Dialer{timing: timing, log: log, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: time.Minute,
		TLSHandshakeTimeout: timing.Silence, DisableCompression: true, Protocols: &protocols,
	}}
}

// Close waits for what the clients still do, whose contexts must have ended.
func (d *Dialer) Close() {
	d.jobs.Wait()
	d.transport.CloseIdleConnections()
}

// Dial returns a client with the keys that the environment has. It asks nobody for others, and does no I/O.
func (d *Dialer) Dial(l s3.Location) (*Client, error) {
	id, secret := variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY")
	if id == "" || secret == "" {
		return nil, sqlerr.New(sqlerr.ObjectNotInState, "there are no keys for %q", l.String()).
			WithHint("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the server's environment.")
	}
	region := cmp.Or(l.Region, variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"), "us-east-1")
	endpoint := cmp.Or(l.Endpoint, variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL"), "https://s3."+region+".amazonaws.com")
	if !s3.IsEndpoint(endpoint) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the variables AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or AWS_REGION give no valid endpoint for %q", l.String()).
			WithHint("An endpoint is http:// or https://, a host and perhaps a port.")
	}
	server, _ := url.Parse(endpoint)
	// With a region, the library sends no request to find it. It also puts that region's host in the place of any of Amazon's.
	region = cmp.Or(l.Region, s3utils.GetRegionFromURL(*server), region)
	core, err := minio.NewCore(server.Host, &minio.Options{
		Creds: credentials.NewStaticV4(id, secret, variable("AWS_SESSION_TOKEN")), Region: region,
		Secure: server.Scheme == "https", Transport: watchedTransport{d}, MaxRetries: 1,
	})
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot use the endpoint of %q: %w", l.String(), err)
	}
	core.SetS3EnableDualstack(strings.Contains(server.Host, ".dualstack.")) // It would otherwise choose a host that nobody has named.
	c := &Client{core: core, at: l, uploading: make(chan struct{}, maxUploading)}
	c.caller = caller{dialer: d, endpoint: server.Scheme + "://" + server.Host, ping: c.ping}
	return c, nil
}

// variable drops the space around a value, such as the newline of the file that it came from.
func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }
