package s3client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/storage/s3/s3test"
)

var (
	patient = Timing{Silence: time.Minute, Patience: time.Minute, Backoff: time.Millisecond, Probe: time.Minute}
	hasty   = Timing{Silence: time.Minute, Patience: 20 * time.Millisecond, Backoff: time.Millisecond, Probe: time.Minute}
)

const content = "0123456789"

func serveContent(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(content))
}

func answer(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>so it is</Message></Error>", code)
}

// dialMock numbers the requests from 1.
func dialMock(t *testing.T, timing Timing, handle func(n int64, w http.ResponseWriter, r *http.Request)) *Client {
	t.Setenv("AWS_ACCESS_KEY_ID", "key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
	var count atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(count.Add(1), w, r) }))
	t.Cleanup(server.Close)
	dialer := NewDialer(timing, slog.New(slog.DiscardHandler))
	t.Cleanup(dialer.Close)
	c, err := dialer.Dial(s3.Location{Bucket: "bucket", Prefix: "p/", Endpoint: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func get(ctx context.Context, c *Client) (string, error) {
	var got bytes.Buffer
	size, err := c.Get(ctx, "a", 2, 6, &got)
	return fmt.Sprint(&got, " of ", size), err
}

func TestAReadGoesOnWhereItBrokeOff(t *testing.T) {
	c := dialMock(t, patient, func(n int64, w http.ResponseWriter, r *http.Request) {
		switch n {
		case 1:
			answer(w, http.StatusServiceUnavailable, "SlowDown")
		case 2:
			panic(http.ErrAbortHandler)
		case 3:
			whole := httptest.NewRecorder()
			serveContent(whole, r)
			maps.Copy(w.Header(), whole.Header())
			w.WriteHeader(whole.Code)
			w.Write(whole.Body.Bytes()[:2])
		default:
			serveContent(w, r)
		}
	})
	got, err := get(t.Context(), c)
	if moved := c.dialer.Meters.ByKind[Get].Bytes.Load(); got != "234567 of 10" || err != nil || moved > 100 {
		t.Error(got, err, moved)
	}
}

func TestARefusalIsNotRepeated(t *testing.T) {
	for code, status := range map[string]int{"AccessDenied": 403, "NoSuchBucket": 404, "NoSuchKey": 404} {
		c := dialMock(t, patient, func(_ int64, w http.ResponseWriter, _ *http.Request) { answer(w, status, code) })
		_, err := get(t.Context(), c)
		if !strings.Contains(fmt.Sprint(err), code) || errors.Is(err, fs.ErrNotExist) != (code == "NoSuchKey") || c.dialer.Meters.ByKind[Get].Requests.Load() != 1 {
			t.Error(code, err)
		}
	}
}

func TestAServerThatIgnoresRangesGivesNoWrongBytes(t *testing.T) {
	c := dialMock(t, patient, func(_ int64, w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Range")
		serveContent(w, r)
	})
	if got, err := get(t.Context(), c); !strings.Contains(fmt.Sprint(err), "does not serve ranges") {
		t.Error(got, err)
	}
}

func TestInAnOutageOnlyProbesGoOut(t *testing.T) {
	var isUp atomic.Bool
	var gets atomic.Int64
	c := dialMock(t, hasty, func(_ int64, w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			gets.Add(1)
		}
		if isUp.Load() {
			serveContent(w, r)
		} else {
			answer(w, http.StatusInternalServerError, "InternalError")
		}
	})
	_, first := get(t.Context(), c)
	before := gets.Load()
	if _, second := get(t.Context(), c); !errors.Is(first, blob.ErrUnreachable) || second != first || before < 2 || gets.Load() != before {
		t.Fatal(first, second, before, gets.Load())
	}
	isUp.Store(true)
	if _, err := get(t.Context(), c); err != nil {
		t.Error(err)
	}
}

func TestSilenceEndsARequestAndSoDoesItsContext(t *testing.T) {
	timing := hasty
	timing.Silence = 20 * time.Millisecond
	c := dialMock(t, timing, func(_ int64, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	if _, err := get(t.Context(), c); !errors.Is(err, blob.ErrUnreachable) || !strings.Contains(err.Error(), "no answer within 20ms") {
		t.Error(err)
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	c = dialMock(t, patient, func(_ int64, _ http.ResponseWriter, r *http.Request) {
		cancel(io.ErrClosedPipe)
		<-r.Context().Done()
	})
	if _, err := c.List(ctx, ""); err != io.ErrClosedPipe {
		t.Error(err)
	}
}

func TestKeysComeOnlyFromTheVariables(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	_, err := NewDialer(patient, nil).Dial(s3.Location{Bucket: "bucket", Endpoint: "http://127.0.0.1:1"})
	if !strings.Contains(fmt.Sprint(err), "no keys") {
		t.Error(err)
	}
}

// Signing a URL sends nothing.
func TestTheHostAndTheRegionAreThoseGiven(t *testing.T) {
	for name, value := range map[string]string{"ACCESS_KEY_ID": "key\r\n", "SECRET_ACCESS_KEY": "hunter2", "REGION": "eu-north-1", "ENDPOINT_URL_S3": "", "ENDPOINT_URL": ""} {
		t.Setenv("AWS_"+name, value)
	}
	for _, c := range []struct{ endpoint, region, wantHost, wantRegion string }{
		{"", "", "bucket.s3.eu-north-1.amazonaws.com", "eu-north-1"},
		{"", "cn-north-1", "bucket.s3.cn-north-1.amazonaws.com.cn", "cn-north-1"},
		{"https://s3.eu-west-1.amazonaws.com", "", "bucket.s3.eu-west-1.amazonaws.com", "eu-west-1"},
		{"https://s3.dualstack.eu-west-1.amazonaws.com", "", "bucket.s3.dualstack.eu-west-1.amazonaws.com", "eu-west-1"},
		{"http://127.0.0.1:1", "auto", "127.0.0.1:1", "auto"},
	} {
		client, err := NewDialer(patient, nil).Dial(s3.Location{Bucket: "bucket", Endpoint: c.endpoint, Region: c.region})
		if err != nil {
			t.Fatal(err)
		}
		signed, err := client.core.PresignedGetObject(t.Context(), "bucket", "a", time.Minute, nil)
		if err != nil {
			t.Fatal(err)
		}
		if scope := strings.Split(signed.Query().Get("X-Amz-Credential"), "/"); signed.Host != c.wantHost || scope[0] != "key" || scope[2] != c.wantRegion {
			t.Errorf("%+v: got %s and %q", c, signed.Host, scope)
		}
	}
}

func TestARedirectNamesTheRegion(t *testing.T) {
	c := dialMock(t, patient, func(_ int64, w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("x-amz-bucket-region", "eu-west-1")
		answer(w, http.StatusMovedPermanently, "PermanentRedirect")
	})
	if _, err := c.List(t.Context(), ""); !strings.Contains(fmt.Sprint(err), "region is eu-west-1") {
		t.Error(err)
	}
}

func TestAWebServerDoesNotPassForAStore(t *testing.T) {
	for tag, want := range map[string]string{"": "no ETag", `"page"`: "does not list"} {
		c := dialMock(t, hasty, func(_ int64, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("ETag", tag)
			io.WriteString(w, "<html><body>Welcome</body></html>")
		})
		if err := s3.Claim(t.Context(), c, 1); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with the ETag %q: %v", tag, err)
		}
	}
}

func TestLeasesKeepEachOtherOutUntilTheyLapse(t *testing.T) {
	bucket := s3test.NewBucket()
	take := func(isShared bool, want error) *Lease {
		t.Helper()
		lease, err := TakeLease(t.Context(), bucket, isShared, time.Hour)
		if err != want {
			t.Fatalf("got %v, want %v", err, want)
		}
		return lease
	}
	first, second := take(true, nil), take(true, nil)
	take(false, ErrLeased)
	if err := errors.Join(first.Close(), second.Close()); err != nil || len(bucket.Names()) > 0 {
		t.Fatal(err, bucket.Names())
	}
	dead := take(false, nil)
	dead.stop()
	bucket.Advance(time.Hour)
	take(true, ErrLeased)
	take(false, ErrLeased)
	bucket.Advance(time.Second)
	defer take(false, nil).Close()
	dead.renewed = dead.renewed.Add(-time.Hour)
	if put, removed := dead.Put(t.Context(), "a", strings.NewReader(""), 0), dead.Delete(t.Context(), "a"); put != errLapsed || removed != errLapsed || len(bucket.Names()) != 1 {
		t.Error(put, removed, bucket.Names())
	}
}

func TestALeaseIsRenewed(t *testing.T) {
	bucket := s3test.NewBucket()
	lease, err := TakeLease(t.Context(), bucket, false, 3*time.Second)
	if err != nil {
		t.Fatal(err)
	}
	defer lease.Close()
	bucket.Advance(time.Hour)
	for err == nil && bucket.Calls().Puts < 3 {
		time.Sleep(10 * time.Millisecond)
		err = lease.check()
	}
	if _, rival := TakeLease(t.Context(), bucket, false, time.Minute); rival != ErrLeased {
		t.Error(err, rival)
	}
}
