package disk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/storage/s3"
)

// Mishap is a way in which one request to a bucket goes wrong.
type Mishap string

// All but the last three fail, and do nothing.
const (
	FailedPut    Mishap = "put"
	FailedGet    Mishap = "get"
	FailedList   Mishap = "list"
	FailedDelete Mishap = "delete"
	// SilentPut and SilentDelete fail, though they have taken effect. LatePut takes effect at Land.
	SilentPut    Mishap = "silent-put"
	SilentDelete Mishap = "silent-delete"
	LatePut      Mishap = "late-put"
)

// Mishaps lists them all.
var Mishaps = []Mishap{FailedPut, FailedGet, FailedList, FailedDelete, SilentPut, SilentDelete, LatePut}

var errUnavailable = errors.New("the store does not answer")

// Bucket implements s3.Objects. All that it has is durable.
type Bucket struct {
	objects map[string][]byte
	late    []object
	failing []Mishap
	// Down fails every request.
	Down bool
	// Changes counts the requests to put or delete.
	Changes int
	// Note hears of what the faults did, and Deleting of each object just before it goes.
	Note, Deleting func(string)
}

type object struct {
	name string
	data []byte
}

// NewBucket returns an empty one.
func NewBucket() *Bucket {
	return &Bucket{objects: map[string][]byte{}, Note: func(string) {}, Deleting: func(string) {}}
}

// FailNext makes the next request that can go wrong in a way do so.
func (b *Bucket) FailNext(m Mishap) { b.failing = append(b.failing, m) }

func (b *Bucket) meets(m Mishap) bool {
	i := slices.Index(b.failing, m)
	if i >= 0 {
		b.failing = slices.Delete(b.failing, i, i+1)
		b.Note("failed " + string(m) + " in the store")
	}
	return i >= 0
}

func (b *Bucket) refuses(m Mishap) bool {
	if b.Down {
		b.Note("outage of the store")
	}
	return b.Down || b.meets(m)
}

// Put implements s3.Objects.
func (b *Bucket) Put(_ context.Context, name string, content io.ReaderAt, sizeBytes int64) error {
	if b.Changes++; b.refuses(FailedPut) {
		return errUnavailable
	}
	data := make([]byte, sizeBytes)
	if _, err := io.ReadFull(io.NewSectionReader(content, 0, sizeBytes), data); err != nil {
		return err
	}
	if b.meets(LatePut) {
		b.late = append(b.late, object{name, data})
		return errUnavailable
	}
	if b.objects[name] = data; b.meets(SilentPut) {
		return errUnavailable
	}
	return nil
}

// Get implements s3.Objects.
func (b *Bucket) Get(_ context.Context, name string, offset, length int64, to io.Writer) (int64, error) {
	if b.refuses(FailedGet) {
		return 0, errUnavailable
	}
	data, exists := b.objects[name]
	if !exists {
		return 0, fs.ErrNotExist
	}
	rest := data[min(offset, int64(len(data))):]
	_, err := to.Write(rest[:min(length, int64(len(rest)))])
	return int64(len(data)), err
}

// List implements s3.Objects.
func (b *Bucket) List(_ context.Context, prefix string) (objects []s3.Object, err error) {
	if b.refuses(FailedList) {
		return nil, errUnavailable
	}
	for _, name := range b.Names() {
		if strings.HasPrefix(name, prefix) {
			objects = append(objects, s3.Object{Name: name})
		}
	}
	return objects, nil
}

// Delete implements s3.Objects.
func (b *Bucket) Delete(_ context.Context, name string) error {
	if b.Changes++; b.refuses(FailedDelete) {
		return errUnavailable
	}
	if _, exists := b.objects[name]; exists {
		b.Deleting(name)
	}
	if delete(b.objects, name); b.meets(SilentDelete) {
		return errUnavailable
	}
	return nil
}

// Path implements s3.Objects.
func (b *Bucket) Path(name string) string { return "s3://bucket/" + name }

// Names returns those of the objects, in order.
func (b *Bucket) Names() []string { return slices.Sorted(maps.Keys(b.objects)) }

// HasLate reports whether an upload has yet to land.
func (b *Bucket) HasLate() bool { return len(b.late) > 0 }

// Land makes the late uploads take effect.
func (b *Bucket) Land() {
	for _, o := range b.late {
		b.objects[o.name] = o.data
	}
	b.late = nil
}

// Heal ends every fault but the late uploads.
func (b *Bucket) Heal() { b.Down, b.failing = false, nil }
