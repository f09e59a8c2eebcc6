package s3client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"

	"github.com/troupe-db/troupe/storage/s3"
)

// Client implements s3.Objects.
type Client struct {
	caller
	core *minio.Core
	at   s3.Location
	// uploading has an element for each request that is sending content.
	uploading chan struct{}

	uploadsMu sync.Mutex
	// unfinished has the ids of the uploads that the last listing showed, by name.
	unfinished map[string][]string
	warnOnce   sync.Once
}

// Path implements s3.Objects.
func (c *Client) Path(name string) string { return c.at.Path(name) }

func (c *Client) ping(ctx context.Context) error {
	_, err := c.core.StatObject(ctx, c.at.Bucket, c.at.Prefix+"troupe.probe", minio.StatObjectOptions{})
	return err
}

// Get implements s3.Objects. A further attempt goes on from where the last one broke off.
func (c *Client) Get(ctx context.Context, name string, offset, length int64, to io.Writer) (sizeBytes int64, err error) {
	end := offset + length
	err = c.call(ctx, func() error {
		var options minio.GetObjectOptions
		options.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, end-1))
		body, info, header, err := c.core.GetObject(ctx, c.at.Bucket, c.at.Prefix+name, options)
		if err != nil {
			return err
		}
		defer body.Close()
		var first, last int64
		if _, err := fmt.Sscanf(header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &sizeBytes); err != nil {
			first, sizeBytes = 0, info.Size // The answer is the whole object.
		}
		if offset >= sizeBytes && sizeBytes >= 0 {
			return nil
		} else if first != offset || sizeBytes < 0 {
			return localError{fmt.Errorf("S3 at %s does not serve ranges", c.endpoint)}
		}
		n, err := io.CopyN(localWriter{to}, body, min(end, sizeBytes)-offset)
		offset += n
		return err
	})
	if statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
		return c.sizeOf(ctx, name)
	}
	return sizeBytes, err
}

func (c *Client) sizeOf(ctx context.Context, name string) (sizeBytes int64, err error) {
	err = c.call(ctx, func() error {
		info, err := c.core.StatObject(ctx, c.at.Bucket, c.at.Prefix+name, minio.StatObjectOptions{})
		sizeBytes = info.Size
		return err
	})
	return sizeBytes, err
}

type localWriter struct{ io.Writer }

func (w localWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		return n, localError{err}
	}
	return n, nil
}

// List implements s3.Objects.
func (c *Client) List(ctx context.Context, prefix string) (found []s3.Object, err error) {
	err = c.call(ctx, func() error {
		found = nil
		for info := range c.core.ListObjectsIter(ctx, c.at.Bucket, minio.ListObjectsOptions{Prefix: c.at.Prefix + prefix}) {
			if info.Err != nil {
				return info.Err
			}
			// Consoles make an empty object of the prefix itself, to show as a folder.
			if name := strings.TrimPrefix(info.Key, c.at.Prefix); name != "" {
				found = append(found, s3.Object{Name: name, Modified: info.LastModified})
			}
		}
		return ctx.Err() // The library ends such a listing as if it were whole.
	})
	if err == nil && prefix == "" {
		found, err = c.withUnfinished(ctx, found)
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(found, func(a, b s3.Object) int { return cmp.Compare(a.Name, b.Name) })
	return found, nil
}

// Delete implements s3.Objects.
func (c *Client) Delete(ctx context.Context, name string) error {
	c.uploadsMu.Lock()
	uploads := c.unfinished[name]
	c.uploadsMu.Unlock()
	for _, id := range uploads {
		if err := c.abort(ctx, name, id); err != nil {
			return err
		}
	}
	err := c.call(ctx, func() error {
		return c.core.RemoveObject(ctx, c.at.Bucket, c.at.Prefix+name, minio.RemoveObjectOptions{})
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
