//go:build clients

package server_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/blob/blobtest"
	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/storage/s3/s3client"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

func testS3Conformance(t *testing.T, s *harness.S3) {
	blobtest.Conform(t, func(t *testing.T) (blob.FS, func() blob.FS) {
		objects, _ := harness.DialS3(t, strings.Replace(s.NewURL(t), "?", "/a%20b+%C3%A9?", 1), s3client.DefaultTiming())
		withNewCache := func() blob.FS {
			folder, err := blob.Disk(t.TempDir())
			harness.Check(t, err)
			cache, err := s3.OpenCache(folder, 1<<20)
			harness.Check(t, err)
			t.Cleanup(func() { cache.Close() })
			return s3.NewFiles(t.Context(), objects, cache, 1, nil)
		}
		return withNewCache(), withNewCache
	})
}

func testS3Listings(t *testing.T, s *harness.S3) {
	url := s.NewURL(t)
	objects, meters := harness.DialS3(t, url, s3client.DefaultTiming())
	var want []string
	var puts errgroup.Group
	puts.SetLimit(8)
	for i := range 1010 {
		name := fmt.Sprintf("%04d", i)
		want = append(want, name)
		puts.Go(func() error { return objects.Put(t.Context(), name, strings.NewReader(""), 0) })
	}
	harness.Check(t, puts.Wait())
	harness.Check(t, objects.Put(t.Context(), "below/a", strings.NewReader("a"), 1))
	if got := s.Names(t, url); !slices.Equal(got, append(want, "below/")) {
		t.Errorf("got %d names, which end in %v", len(got), got[max(len(got)-3, 0):])
	}
	found, err := objects.List(t.Context(), "0")
	if harness.Check(t, err); len(found) != 1000 || meters.ByKind[s3client.List].Requests.Load() == 0 {
		t.Errorf("got %d names", len(found))
	}
}

func testS3Parts(t *testing.T, s *harness.S3) {
	proxy, data := s.NewProxy(t), make([]byte, 17<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	url := proxy.Through(s.NewURL(t))
	objects, meters := harness.DialS3(t, url, s3client.DefaultTiming())

	// The first answer to each request is lost: to the upload's start, to its parts, and to its completion.
	var seen sync.Map
	proxy.Set(func(w http.ResponseWriter, r *http.Request, real http.Handler) {
		if _, isRetry := seen.LoadOrStore(r.Method+r.URL.String(), true); !isRetry {
			real.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		real.ServeHTTP(w, r)
	})
	harness.Check(t, objects.Put(t.Context(), "a.seg", bytes.NewReader(data), int64(len(data))))
	proxy.Mend()
	var got bytes.Buffer
	size, err := objects.Get(t.Context(), "a.seg", 15<<20, 3<<20, &got)
	if harness.Check(t, err); size != int64(len(data)) || !bytes.Equal(got.Bytes(), data[15<<20:]) || meters.ByKind[s3client.Put].Requests.Load() < 8 {
		t.Errorf("got %d of %d bytes", got.Len(), size)
	}

	// An upload that breaks off cannot be aborted either. It shows as a file, which can be removed.
	proxy.Set(func(w http.ResponseWriter, r *http.Request, real http.Handler) {
		if !r.URL.Query().Has("uploads") {
			panic(http.ErrAbortHandler)
		}
		real.ServeHTTP(w, r)
	})
	hasty, _ := harness.DialS3(t, url, s3client.Timing{Silence: time.Minute, Patience: 10 * time.Millisecond, Backoff: time.Millisecond, Probe: time.Minute})
	if hasty.Put(t.Context(), "b.seg", bytes.NewReader(data), int64(len(data))) == nil {
		t.Fatal("the upload went through")
	}
	proxy.Mend()
	found, err := objects.List(t.Context(), "")
	if harness.Check(t, err); len(found) != 2 || found[1].Name != "b.seg" {
		t.Fatal(found)
	}
	harness.Check(t, objects.Delete(t.Context(), "b.seg"))
	location, _ := s3.ParseURL(url)
	left, err := s.Core.ListMultipartUploads(t.Context(), location.Bucket, location.Prefix, "", "", "", 100)
	if harness.Check(t, err); len(left.Uploads) > 0 || !slices.Equal(s.Names(t, url), []string{"a.seg"}) {
		t.Error(left.Uploads, s.Names(t, url))
	}
}
