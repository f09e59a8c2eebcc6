package s3client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/troupe-db/troupe/storage/blob"
)

// caller repeats requests that fail. Once one has used up its patience the store is out of reach, and
// the others fail quickly until a probe is answered: otherwise an outage would take every thread.
type caller struct {
	dialer   *Dialer
	endpoint string
	// ping is a cheap request.
	ping func(context.Context) error

	mu sync.Mutex
	// outage is nil while the store is in reach.
	outage error
	// probe, unless nil, is closed when the ping that began at probed has ended.
	probe  chan struct{}
	probed time.Time
}

// localError is a fault on this side, which another attempt would meet again.
type localError struct{ error }

// refusal is an answer of the store's that another attempt would get again.
type refusal struct {
	endpoint string
	minio.ErrorResponse
}

func (r refusal) Error() string {
	text := fmt.Sprintf("S3 at %s answers %s", r.endpoint, cause(r.ErrorResponse))
	if r.StatusCode == http.StatusMovedPermanently && r.Region != "" {
		text += fmt.Sprintf(" (the bucket's region is %.64s)", r.Region)
	}
	return text
}

// Is takes only a missing key for a missing file. A missing bucket is a wrong address.
func (r refusal) Is(target error) bool { return target == fs.ErrNotExist && r.Code == "NoSuchKey" }

func statusOf(err error) int {
	r, _ := errors.AsType[refusal](err)
	return r.StatusCode
}

// cause words an error without the request's URL, and without a whole page that some other server has sent.
func cause(err error) string {
	if answer, ok := errors.AsType[minio.ErrorResponse](err); ok {
		return fmt.Sprintf("%s: %.200s", answer.Code, answer.Message)
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return err.Error()
}

// judge returns the outcome of an attempt, unless another is worth making.
func (c *caller) judge(err error) (isFinal bool, _ error) {
	if local, ok := errors.AsType[localError](err); ok || err == nil {
		return true, local.error
	}
	if answer, ok := errors.AsType[minio.ErrorResponse](err); ok {
		switch status := answer.StatusCode; {
		case status >= 500 && status != http.StatusNotImplemented, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		case answer.Code == "RequestTimeout", answer.Code == "BadDigest", answer.Code == "InternalError", answer.Code == "SlowDown":
		default:
			return true, refusal{c.endpoint, answer}
		}
	}
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return true, c.unreachable(err)
	}
	return false, c.unreachable(err)
}

func (c *caller) unreachable(err error) error {
	return fmt.Errorf("S3 at %s %w: %s", c.endpoint, blob.ErrUnreachable, cause(err))
}

// call makes attempts until one has an outcome, or patience ends.
func (c *caller) call(ctx context.Context, attempt func() error) error {
	timing := c.dialer.timing
	var deadline time.Time
	for pause := timing.Backoff; ; pause = min(2*pause, timing.Patience/4) {
		if err := c.admit(ctx); err != nil {
			return err
		}
		isFinal, err := c.judge(attempt())
		if isFinal {
			return err
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if c.dialer.Meters.Failures.Add(1); deadline.IsZero() {
			deadline = time.Now().Add(timing.Patience)
		} else if time.Now().After(deadline) {
			c.setOutage(err)
			return err
		}
		sleep(ctx, pause/2+rand.N(pause))
	}
}

func sleep(ctx context.Context, delay time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	}
}

// admit lets a request go out, unless the store is out of reach and a probe finds it so still.
func (c *caller) admit(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	probe := c.startProbe(ctx)
	if probe == nil {
		return nil
	}
	select {
	case <-probe:
	case <-time.After(c.dialer.timing.Probe):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outage
}

// startProbe returns nil if there is no outage. An old probe may hang on a dead connection, and is not joined.
func (c *caller) startProbe(ctx context.Context) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outage == nil {
		return nil
	} else if c.probe != nil && time.Since(c.probed) < c.dialer.timing.Probe/2 {
		return c.probe
	}
	probe := make(chan struct{})
	c.probe, c.probed = probe, time.Now()
	c.dialer.jobs.Go(func() {
		if isAnswered, _ := c.judge(c.ping(ctx)); isAnswered {
			c.setOutage(nil)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if close(probe); c.probe == probe {
			c.probe = nil
		}
	})
	return probe
}

func (c *caller) setOutage(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outage == nil && err != nil {
		c.dialer.log.Warn("S3 is out of reach, and what needs it will fail", "error", err)
	} else if c.outage != nil && err == nil {
		c.dialer.log.Info("S3 is in reach again", "endpoint", c.endpoint)
	}
	c.outage = err
}
