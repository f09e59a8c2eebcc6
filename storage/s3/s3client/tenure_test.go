package s3client

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/storage/s3/s3test"
)

// folder is copied by assignment.
type folder struct {
	turn  Turn
	fault error
}

func (f *folder) start(t *testing.T, objects s3.Objects, pause time.Duration) (*Tenure, error) {
	tenure, err := TakeTenure(t.Context(), objects, f.turn, func(next Turn) error {
		if f.fault == nil {
			f.turn = next
		}
		return f.fault
	}, pause)
	if err == nil {
		t.Cleanup(tenure.stop)
	}
	return tenure, err
}

func (f *folder) mustStart(t *testing.T, objects s3.Objects) *Tenure {
	t.Helper()
	tenure, err := f.start(t, objects, time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	return tenure
}

func expectOvertaken(t *testing.T, err error) {
	t.Helper()
	if !sqlerr.Is(err, sqlerr.ObjectNotInState) {
		t.Fatalf("got %v", err)
	}
}

// hooked lets a Put fail, or a rival run before it.
type hooked struct {
	*s3test.Bucket
	beforePut func() error
}

func (h hooked) Put(ctx context.Context, name string, content io.ReaderAt, sizeBytes int64) error {
	if err := h.beforePut(); err != nil {
		return err
	}
	return h.Bucket.Put(ctx, name, content, sizeBytes)
}

func TestStartsThatFailNeitherLockAFolderOutNorPutItAhead(t *testing.T) {
	bucket, original := s3test.NewBucket(), folder{}
	original.mustStart(t, bucket)
	copied := original
	failStarts := func(f *folder) {
		for range 5 {
			if _, err := f.start(t, hooked{bucket, func() error { return io.ErrClosedPipe }}, time.Hour); !errors.Is(err, io.ErrClosedPipe) {
				t.Fatal(err)
			}
		}
	}
	failStarts(&copied)
	failStarts(&original)
	original.mustStart(t, bucket)
	_, err := copied.start(t, bucket, time.Hour)
	expectOvertaken(t, err)
	original.fault = sqlerr.New(sqlerr.DiskFull, "full")
	if original.mustStart(t, bucket); len(bucket.Names()) != 1 {
		t.Error(bucket.Names())
	}
}

func TestAnOldCopyOfTheStoreIsRefused(t *testing.T) {
	bucket, old, f := s3test.NewBucket(), s3test.NewBucket(), folder{}
	f.mustStart(t, bucket)
	old.Set(bucket.Names()[0], nil)
	f.mustStart(t, bucket)
	f.mustStart(t, bucket)
	_, err := f.start(t, old, time.Hour)
	expectOvertaken(t, err)
}

func TestOfTwoCopiesThatStartAtOnceOneFails(t *testing.T) {
	bucket, first, second := s3test.NewBucket(), folder{}, folder{}
	_, err := first.start(t, hooked{bucket, func() error {
		second.mustStart(t, bucket)
		return nil
	}}, time.Hour)
	expectOvertaken(t, err)
	second.mustStart(t, bucket)
}

func TestAServerWhoseCopyHasStartedChangesNothing(t *testing.T) {
	bucket, original := s3test.NewBucket(), folder{}
	tenure, copied := original.mustStart(t, bucket), original
	copied.mustStart(t, bucket)
	bucket.Set("a", nil)
	tenure.confirmed = tenure.confirmed.Add(-2 * time.Hour)
	expectOvertaken(t, tenure.Delete(t.Context(), "a"))
	expectOvertaken(t, tenure.Put(t.Context(), "b", strings.NewReader(""), 0))
	if names := bucket.Names(); len(names) != 2 || names[0] != "a" {
		t.Error(names)
	}
}

func TestAChangeOutdatesACopyOfARunningServersFolder(t *testing.T) {
	bucket, original := s3test.NewBucket(), folder{}
	tenure, err := original.start(t, bucket, time.Millisecond)
	copied := original
	if err := errors.Join(err, tenure.Put(t.Context(), "a", strings.NewReader(""), 0)); err != nil {
		t.Fatal(err)
	}
	for bucket.Calls().Deletes == 0 {
		time.Sleep(time.Millisecond)
	}
	_, err = copied.start(t, bucket, time.Hour)
	expectOvertaken(t, err)
}
