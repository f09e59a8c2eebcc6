package s3client

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/internal/disk"
	"github.com/troupe-db/troupe/storage/s3"
)

// LeaseTerm is how long the lease of a server that has died keeps others out.
const LeaseTerm = time.Minute

const (
	ownPrefix   = "troupe."
	leasePrefix = ownPrefix + "lock-"
	// A backup has its place alone, and restores share it.
	aloneEnding, sharedEnding = ".backup", ".restore"
)

var (
	// ErrLeased says that another has the prefix.
	ErrLeased = errors.New("the prefix is in use")

	errLapsed = errors.New("the lease on the prefix could not be renewed in time, and another backup may have it")
)

// Lease stands in for the flock of a backup's folder. It is an empty object with a random name, which is
// written again and again. Each rival writes its own and then lists, so at least one sees the other.
// Its age is told by the store's clock alone.
//
// As s3.Objects it refuses every change once it may have lapsed.
type Lease struct {
	s3.Objects
	ctx  context.Context
	name string
	term time.Duration
	// stop ends the renewals, and waits for that.
	stop func()

	mu sync.Mutex
	// renewed is when the last renewal that came in time began.
	renewed time.Time
}

// TakeLease returns ErrLeased if another lease is in the way. It refuses a prefix that is a database's store.
func TakeLease(ctx context.Context, objects s3.Objects, isShared bool, term time.Duration) (*Lease, error) {
	l := &Lease{Objects: objects, ctx: ctx, name: leasePrefix + rand.Text() + aloneEnding, term: term, renewed: time.Now()}
	if isShared {
		l.name = strings.TrimSuffix(l.name, aloneEnding) + sharedEnding
	}
	if err := l.write(); err != nil {
		return nil, disk.Fault(err, "lock", objects.Path(""))
	}
	if err := l.checkRivals(isShared); err != nil {
		_ = objects.Delete(ctx, l.name) // If it stays, it lapses.
		return nil, err
	}
	renewing, end := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() { l.renew(renewing) })
	l.stop = func() {
		end()
		renewer.Wait()
	}
	return l, nil
}

// write is not cut short by Close, since it might then arrive after the removal.
func (l *Lease) write() error {
	return l.Objects.Put(l.ctx, l.name, strings.NewReader(""), 0)
}

func (l *Lease) checkRivals(isShared bool) error {
	found, err := l.List(l.ctx, ownPrefix)
	own := slices.IndexFunc(found, func(o s3.Object) bool { return o.Name == l.name })
	switch {
	case err != nil:
		return disk.Fault(err, "list", l.Path(""))
	case slices.ContainsFunc(found, s3.IsMarker):
		return sqlerr.New(sqlerr.InvalidParameterValue, "%q is the store of a database, and no place for a backup", l.Path("")).
			WithHint("Give each store and each backup a prefix of its own.")
	case own < 0:
		return sqlerr.New(sqlerr.IOError, "could not lock %q: the store does not list an object that it has just taken", l.Path(""))
	}
	for i, rival := range found {
		switch {
		case i == own || !strings.HasPrefix(rival.Name, leasePrefix):
		case found[own].Modified.Sub(rival.Modified) > l.term:
			_ = l.Objects.Delete(l.ctx, rival.Name) // If it stays, the next one tries.
		case !isShared || strings.HasSuffix(rival.Name, aloneEnding):
			return ErrLeased
		}
	}
	return nil
}

func (l *Lease) renew(ctx context.Context) {
	for sleep(ctx, l.term/10); ctx.Err() == nil && l.check() == nil; sleep(ctx, l.term/10) {
		// A renewal that comes too late does not count: a rival may have come and gone.
		if began := time.Now(); l.write() == nil && l.check() == nil {
			l.mu.Lock()
			l.renewed = began
			l.mu.Unlock()
		}
	}
}

// check leaves half of the term for a request that it admits.
func (l *Lease) check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.renewed) > l.term/2 {
		return errLapsed
	}
	return nil
}

// Put implements s3.Objects.
func (l *Lease) Put(ctx context.Context, name string, content io.ReaderAt, sizeBytes int64) error {
	if err := l.check(); err != nil {
		return err
	}
	if err := l.Objects.Put(ctx, name, content, sizeBytes); err != nil {
		return err
	}
	return l.check()
}

// Delete implements s3.Objects.
func (l *Lease) Delete(ctx context.Context, name string) error {
	if err := l.check(); err != nil {
		return err
	}
	return l.Objects.Delete(ctx, name)
}

// Close gives the prefix up.
func (l *Lease) Close() error {
	l.stop()
	return l.Objects.Delete(l.ctx, l.name)
}
