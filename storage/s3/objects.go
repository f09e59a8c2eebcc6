// Package s3 keeps a database's files in an object store, behind a cache on the local disk.
// It has no clock and starts no goroutine: the network lies beneath Objects, in package s3client.
//
// It is a part of the engine and may change.
package s3

import (
	"context"
	"io"
	"time"
)

// Objects is one prefix of a bucket: the seam that the simulator replaces. It is safe for concurrent use.
// Retries lie beneath it, so an error is final. A Put or a Delete that has failed may still take effect, even later.
type Objects interface {
	// Put makes an object appear whole, in the place of any that has the name.
	Put(ctx context.Context, name string, content io.ReaderAt, sizeBytes int64) error
	// Get writes what an object has of a range, which may be nothing, and returns the size of the whole. A missing one is fs.ErrNotExist.
	Get(ctx context.Context, name string, offset, length int64, to io.Writer) (sizeBytes int64, err error)
	// List returns those whose names begin so, in ascending order. A longer prefix is listed once, with its slash.
	// A list of all has the unfinished uploads too, so that whoever removes abandoned files removes those as well.
	List(ctx context.Context, prefix string) ([]Object, error)
	// Delete also ends the uploads of that name which List has shown. A missing object is no error.
	Delete(ctx context.Context, name string) error
	// Path returns what messages call an object.
	Path(name string) string
}

// Object is an entry of a listing.
type Object struct {
	Name string
	// Modified is by the store's clock.
	Modified time.Time
}
