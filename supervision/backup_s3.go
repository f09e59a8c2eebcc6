package supervision

import (
	"errors"
	"io"
	"math/rand/v2"
	"time"

	"github.com/troupe-db/troupe/storage/backup"
	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/storage/s3/s3client"
)

// leasePoll is about how long a backup or a restore waits before it tries again for a prefix. Each try is three requests.
const leasePoll = time.Second

// openPlace returns a prefix to back up to, or backup.ErrBusy after a pause.
func (b *buckets) openPlace(url string) (backup.Place, error) {
	objects, err := b.dial(url)
	if err != nil {
		return backup.Place{}, err
	}
	lease, err := b.lease(objects, false)
	if err != nil {
		return backup.Place{}, err
	}
	files, err := b.open(lease, 0)
	if err != nil {
		return backup.Place{}, errors.Join(err, lease.Close())
	}
	return backup.Place{FS: files, Closer: lease}, nil
}

// readPlace returns a prefix to restore from. If a backup is under way, it says so and waits.
func (b *buckets) readPlace(url string, waiting func()) (backup.Place, error) {
	objects, err := b.dial(url)
	if err != nil {
		return backup.Place{}, err
	}
	lease, err := b.lease(objects, true)
	if err == backup.ErrBusy {
		waiting()
	}
	for err == backup.ErrBusy {
		lease, err = b.lease(objects, true)
	}
	// The lease only spares it a file that goes missing, so keys that cannot write will do. Any other fault shows again.
	place := backup.Place{FS: s3.ReadOnly(b.ctx, objects), Closer: io.NopCloser(nil)}
	if err == nil {
		place.Closer = lease
	}
	return place, nil
}

func (b *buckets) lease(objects s3.Objects, isShared bool) (*s3client.Lease, error) {
	lease, err := s3client.TakeLease(b.ctx, objects, isShared, s3client.LeaseTerm)
	if err != s3client.ErrLeased {
		return lease, err
	}
	// Two that have turned each other away must not meet again.
	select {
	case <-b.ctx.Done():
	case <-time.After(leasePoll/2 + rand.N(leasePoll)):
	}
	return nil, backup.ErrBusy
}

// restoreTarget returns what opens the storage that a restore fills. It refuses a store that is not vacant, and changes nothing.
func (b *buckets) restoreTarget() (open func() (*Storage, error), _ error) {
	dir := b.config.DataDir
	if b.config.Store == "" {
		return func() (*Storage, error) {
			if err := untie(dir); err != nil {
				return nil, err
			}
			return OpenFolder(dir, 0, b.config.Logger)
		}, nil
	}
	objects, err := b.dial(b.config.Store)
	if err != nil {
		return nil, err
	}
	// Only an unfinished restore leaves a tie here. Its files are written again, and the first start removes any others.
	earlier, _ := readTie(dir)
	if earlier.Identity != 0 && s3.Verify(b.ctx, objects, earlier.Identity) == nil {
		return func() (*Storage, error) { return b.openToFill(objects, earlier.Identity) }, s3client.CheckUnused(b.ctx, objects)
	}
	return func() (*Storage, error) {
		claimed, err := b.claim(objects, 0)
		if err != nil {
			return nil, err
		}
		return b.openToFill(objects, claimed.Identity)
	}, s3.CheckVacant(b.ctx, objects, 0)
}

func (b *buckets) openToFill(objects s3.Objects, identity uint64) (*Storage, error) {
	files, err := b.open(objects, identity)
	if err != nil {
		return nil, err
	}
	storage, err := b.openLocalPart(identity)
	if err == nil {
		storage.Files = files
	}
	return storage, err
}
