package supervision

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/storage/s3/s3client"
)

const (
	cacheFolder       = "cache"
	defaultCacheBytes = 10 << 30
	// stopGrace is how long a stop lets requests to S3 go on, so that a store which is in reach is left tidy.
	stopGrace = 2 * time.Second
)

var errStopping = errors.New("the server is stopping")

// buckets is a node's way to S3. All its stores and backups share one cache, one set of meters and one end.
type buckets struct {
	ctx    context.Context
	end    context.CancelCauseFunc
	config Config
	dialer *s3client.Dialer
	// tenure is nil unless the data folder has founded a store.
	tenure *s3client.Tenure
	// fetchers are the goroutines that read ahead.
	fetchers sync.WaitGroup

	mu sync.Mutex
	// cache is nil until a store needs it.
	cache *s3.Cache
	// grace is nil until the stop has begun.
	grace *time.Timer
}

func newBuckets(config Config) *buckets {
	b := &buckets{config: config, dialer: s3client.NewDialer(s3client.DefaultTiming(), config.Logger)}
	b.ctx, b.end = context.WithCancelCause(context.Background())
	return b
}

// dial does no I/O.
func (b *buckets) dial(url string) (s3.Objects, error) {
	location, err := s3.ParseURL(url)
	if err != nil {
		return nil, err
	} else if b.config.DialS3 != nil {
		return b.config.DialS3(location)
	}
	return b.dialer.Dial(location)
}

// open returns the files among objects. Under the identity 0, none stays in the cache.
func (b *buckets) open(objects s3.Objects, identity uint64) (*s3.Files, error) {
	cache, err := b.openCache()
	if err != nil {
		return nil, err
	}
	if machine, isReal := b.config.Host.(*host.Machine); isReal {
		machine.ExpectNetwork()
	}
	return s3.NewFiles(b.ctx, objects, cache, identity, b.fetchers.Go), nil
}

func (b *buckets) openCache() (*s3.Cache, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cache != nil {
		return b.cache, nil
	} else if b.config.DataDir == "" {
		return nil, errors.New("S3 needs a data folder for its cache")
	}
	folder, err := blob.Disk(filepath.Join(b.config.DataDir, cacheFolder))
	if err == nil {
		b.cache, err = s3.OpenCache(folder, cmp.Or(b.config.StoreCacheBytes, defaultCacheBytes))
	}
	return b.cache, err
}

// tidyCache removes what a crash has left staged, if S3 has ever been used.
func (b *buckets) tidyCache() error {
	if _, err := os.Stat(filepath.Join(b.config.DataDir, cacheFolder)); err != nil {
		return nil
	}
	_, err := b.openCache()
	return err
}

// BeginStop has the requests to S3 end soon, and so all that waits for them. Stop calls it.
// Whoever first waits for connections to end calls it before that.
func (n *Node) BeginStop() {
	b := n.buckets
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.grace == nil {
		b.grace = time.AfterFunc(stopGrace, func() { b.end(errStopping) })
	}
}

// Close comes after the last job.
func (b *buckets) Close() error {
	if b.tenure != nil {
		b.tenure.Close()
	}
	b.end(errStopping)
	b.fetchers.Wait()
	b.dialer.Close()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.grace != nil {
		b.grace.Stop()
	}
	if b.cache != nil {
		return b.cache.Close()
	}
	return nil
}

// S3 returns the counts of the node's requests and of its cache, if it has used S3.
func (n *Node) S3() (requests *s3client.Meters, cache s3.CacheStats, isUsed bool) {
	b := n.buckets
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cache == nil {
		return nil, cache, false
	}
	return &b.dialer.Meters, b.cache.Stats(), true
}
