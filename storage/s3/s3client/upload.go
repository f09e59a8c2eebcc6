package s3client

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/troupe-db/troupe/storage/s3"
)

const (
	// partBytes is the most that one request sends, and so repeats. A larger file goes in parts.
	partBytes = 16 << 20
	// maxParts is S3's limit.
	maxParts = 10_000
	// maxUploading requests send at once, and partsAtOnce of them for one file.
	maxUploading, partsAtOnce = 16, 4
)

// errNoReceipt keeps a proxy's page from passing for an upload. The library takes any 200 for one, unless it is in parts.
var errNoReceipt = errors.New("another server seems to answer in its place: an upload got no ETag")

// Put implements s3.Objects.
func (c *Client) Put(ctx context.Context, name string, content io.ReaderAt, sizeBytes int64) error {
	if sizeBytes > partBytes {
		return c.putInParts(ctx, name, content, sizeBytes)
	}
	return c.send(ctx, content, 0, sizeBytes, func(body io.Reader, digest string) error {
		stored, err := c.core.PutObject(ctx, c.at.Bucket, c.at.Prefix+name, body, sizeBytes, digest, "", minio.PutObjectOptions{DisableContentSha256: true})
		if err == nil && stored.ETag == "" {
			return errNoReceipt
		}
		return err
	})
}

// send gives a range its MD5, which the store checks before it keeps the bytes. Every store knows that sum.
func (c *Client) send(ctx context.Context, content io.ReaderAt, offset, length int64, attempt func(body io.Reader, digest string) error) error {
	c.uploading <- struct{}{}
	defer func() { <-c.uploading }()
	if err := c.admit(ctx); err != nil {
		return err
	}
	hash := md5.New()
	if _, err := io.Copy(hash, io.NewSectionReader(content, offset, length)); err != nil {
		return err
	}
	digest := base64.StdEncoding.EncodeToString(hash.Sum(nil))
	return c.call(ctx, func() error { return attempt(io.NewSectionReader(localReader{content}, offset, length), digest) })
}

type localReader struct{ io.ReaderAt }

func (r localReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, offset)
	if n < len(p) {
		return n, localError{err}
	}
	return n, nil
}

func (c *Client) putInParts(ctx context.Context, name string, content io.ReaderAt, sizeBytes int64) error {
	var id string
	err := c.call(ctx, func() (err error) {
		id, err = c.core.NewMultipartUpload(ctx, c.at.Bucket, c.at.Prefix+name, minio.PutObjectOptions{})
		return err
	})
	if err != nil {
		return err
	}
	parts, err := c.sendParts(ctx, name, id, content, sizeBytes)
	if err == nil {
		err = c.complete(ctx, name, id, parts, sizeBytes)
	}
	if err != nil {
		_ = c.abort(ctx, name, id) // If it stays, List shows it.
	}
	return err
}

func (c *Client) sendParts(ctx context.Context, name, id string, content io.ReaderAt, sizeBytes int64) ([]minio.CompletePart, error) {
	step := max(partBytes, sizeBytes/maxParts+1)
	parts := make([]minio.CompletePart, (sizeBytes+step-1)/step)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for i := range parts {
		offset := int64(i) * step
		length := min(step, sizeBytes-offset)
		group.Go(func() error {
			return c.send(ctx, content, offset, length, func(body io.Reader, digest string) error {
				options := minio.PutObjectPartOptions{Md5Base64: digest, DisableContentSha256: true}
				part, err := c.core.PutObjectPart(ctx, c.at.Bucket, c.at.Prefix+name, id, i+1, body, length, options)
				parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: part.ETag}
				return err
			})
		})
	}
	return parts, group.Wait()
}

func (c *Client) complete(ctx context.Context, name, id string, parts []minio.CompletePart, sizeBytes int64) error {
	attempts := 0
	err := c.call(ctx, func() error {
		attempts++
		_, err := c.core.CompleteMultipartUpload(ctx, c.at.Bucket, c.at.Prefix+name, id, parts, minio.PutObjectOptions{})
		return err
	})
	// The upload is gone if an earlier attempt completed it, and only the answer was lost.
	if attempts > 1 && statusOf(err) == http.StatusNotFound {
		if stored, missing := c.sizeOf(ctx, name); missing == nil && stored == sizeBytes {
			return nil
		}
	}
	return err
}

func (c *Client) abort(ctx context.Context, name, id string) error {
	err := c.call(ctx, func() error { return c.core.AbortMultipartUpload(ctx, c.at.Bucket, c.at.Prefix+name, id) })
	if r, _ := errors.AsType[refusal](err); r.Code == "NoSuchUpload" {
		return nil
	}
	return err
}

// withUnfinished adds the uploads in parts to a listing, and keeps their ids for Delete. Their age
// does not tell which are abandoned: only whoever knows their writers does.
func (c *Client) withUnfinished(ctx context.Context, found []s3.Object) ([]s3.Object, error) {
	uploads, err := c.listUploads(ctx)
	if status := statusOf(err); status == http.StatusForbidden || status == http.StatusNotImplemented {
		c.warnOnce.Do(func() {
			c.dialer.log.Warn("cannot list unfinished uploads, so those that a crash leaves will stay", "store", c.at.String(), "error", err)
		})
	} else if err != nil {
		return nil, err
	}
	stored, unfinished := map[string]bool{}, map[string][]string{}
	for _, o := range found {
		stored[o.Name] = true
	}
	for _, upload := range uploads {
		switch name := strings.TrimPrefix(upload.Key, c.at.Prefix); {
		case strings.Contains(name, "/"):
		case stored[name] && strings.HasSuffix(name, ".seg"):
			// A segment is written once. This upload was begun by a request whose answer was lost, and nobody else would end it.
			_ = c.abort(ctx, name, upload.UploadID)
		default:
			if !stored[name] && unfinished[name] == nil {
				found = append(found, s3.Object{Name: name, Modified: upload.Initiated})
			}
			unfinished[name] = append(unfinished[name], upload.UploadID)
		}
	}
	c.uploadsMu.Lock()
	defer c.uploadsMu.Unlock()
	c.unfinished = unfinished
	return found, nil
}

func (c *Client) listUploads(ctx context.Context) (uploads []minio.ObjectMultipartInfo, _ error) {
	const pageUploads = 1000
	for page := (minio.ListMultipartUploadsResult{IsTruncated: true}); page.IsTruncated; uploads = append(uploads, page.Uploads...) {
		key, id := page.NextKeyMarker, page.NextUploadIDMarker
		err := c.call(ctx, func() (err error) {
			page, err = c.core.ListMultipartUploads(ctx, c.at.Bucket, c.at.Prefix, key, id, "", pageUploads)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return uploads, nil
}
