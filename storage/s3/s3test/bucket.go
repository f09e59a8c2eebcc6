// Package s3test has an object store in memory, for tests that need no server.
// It is a part of the engine and may change.
package s3test

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/troupe-db/troupe/storage/s3"
)

// Bucket implements s3.Objects.
type Bucket struct {
	mu      sync.Mutex
	objects map[string]object
	fault   error
	// stalled, unless nil, is closed when calls may go on.
	stalled chan struct{}
	now     time.Time
	calls   Calls
}

// Calls counts those that were begun.
type Calls struct{ Puts, Gets, Lists, Deletes int }

type object struct {
	data     []byte
	modified time.Time
}

// NewBucket returns an empty one.
func NewBucket() *Bucket { return &Bucket{objects: map[string]object{}} }

// Fail makes every call fail so, or none if err is nil.
func (b *Bucket) Fail(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fault = err
}

// Stall makes every call wait, until resume or the end of its context.
func (b *Bucket) Stall() (resume func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	stalled := make(chan struct{})
	b.stalled = stalled
	return sync.OnceFunc(func() { close(stalled) })
}

// Advance moves the bucket's clock, which otherwise stands still.
func (b *Bucket) Advance(by time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.now = b.now.Add(by)
}

// Names returns those of the objects, in order.
func (b *Bucket) Names() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.objects))
}

// Bytes returns a copy of an object.
func (b *Bucket) Bytes(name string) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.objects[name].data)
}

// Set stores an object, as another program would.
func (b *Bucket) Set(name string, data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.objects[name] = object{data, b.now}
}

// Calls returns the counts so far.
func (b *Bucket) Calls() Calls {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.calls
}

func (b *Bucket) begin(ctx context.Context, count *int) error {
	b.mu.Lock()
	*count++
	stalled, fault := b.stalled, b.fault
	b.mu.Unlock()
	if stalled != nil {
		select {
		case <-stalled:
		case <-ctx.Done():
		}
	}
	if fault != nil {
		return fault
	}
	return context.Cause(ctx)
}

// Put implements s3.Objects.
func (b *Bucket) Put(ctx context.Context, name string, content io.ReaderAt, sizeBytes int64) error {
	if err := b.begin(ctx, &b.calls.Puts); err != nil {
		return err
	}
	data := make([]byte, sizeBytes)
	if n, err := content.ReadAt(data, 0); n < len(data) {
		return err
	}
	b.Set(name, data)
	return nil
}

// Get implements s3.Objects.
func (b *Bucket) Get(ctx context.Context, name string, offset, length int64, to io.Writer) (int64, error) {
	if err := b.begin(ctx, &b.calls.Gets); err != nil {
		return 0, err
	}
	b.mu.Lock()
	o, found := b.objects[name]
	b.mu.Unlock()
	if !found {
		return 0, fs.ErrNotExist
	}
	sizeBytes := int64(len(o.data))
	_, err := to.Write(o.data[min(offset, sizeBytes):min(offset+length, sizeBytes)])
	return sizeBytes, err
}

// List implements s3.Objects.
func (b *Bucket) List(ctx context.Context, prefix string) (found []s3.Object, _ error) {
	if err := b.begin(ctx, &b.calls.Lists); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(b.objects)) {
		if strings.HasPrefix(name, prefix) {
			found = append(found, s3.Object{Name: name, Modified: b.objects[name].modified})
		}
	}
	return found, nil
}

// Delete implements s3.Objects.
func (b *Bucket) Delete(ctx context.Context, name string) error {
	if err := b.begin(ctx, &b.calls.Deletes); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.objects, name)
	return nil
}

// Path implements s3.Objects.
func (b *Bucket) Path(name string) string { return "s3://memory/" + name }
