package s3_test

import (
	"context"
	"io"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/storage/s3/s3test"
)

func TestTheMarkerIsStoredSo(t *testing.T) {
	bucket := s3test.NewBucket()
	check(t, s3.Claim(t.Context(), bucket, 0xabc))
	check(t, s3.Claim(t.Context(), bucket, 0xabc))
	const name = "troupe.store-0000000000000abc"
	owner, err := s3.Owner(t.Context(), bucket)
	if !slices.Equal(bucket.Names(), []string{name}) || string(bucket.Bytes(name)) != `{"Format":1}` || owner != 0xabc || err != nil {
		t.Errorf("%q has %q, and belongs to %x: %v", bucket.Names(), bucket.Bytes(name), owner, err)
	}
}

// overtaken lets a rival run just before its Put.
type overtaken struct {
	*s3test.Bucket
	rival func()
}

func (o overtaken) Put(ctx context.Context, name string, content io.ReaderAt, sizeBytes int64) error {
	o.rival()
	return o.Bucket.Put(ctx, name, content, sizeBytes)
}

func TestOfTwoClaimsAtOnceOneFails(t *testing.T) {
	bucket := s3test.NewBucket()
	err := s3.Claim(t.Context(), overtaken{bucket, func() { check(t, s3.Claim(t.Context(), bucket, 2)) }}, 1)
	if owner, ownerErr := s3.Owner(t.Context(), bucket); !sqlerr.Is(err, sqlerr.ObjectNotInState) || owner != 2 || ownerErr != nil {
		t.Error(err, owner, ownerErr)
	}
}
