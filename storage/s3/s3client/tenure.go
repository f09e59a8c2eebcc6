package s3client

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/internal/disk"
	"github.com/troupe-db/troupe/storage/s3"
)

// TurnPause is how long a change to a store waits for the turn that outdates the copies of its data folder.
const TurnPause = 5 * time.Second

const (
	turnPrefix = ownPrefix + "turn-"
	wayOut     = "remove the objects " + turnPrefix + "*, and check every table."
)

// Turn tells a data folder from its copies, which have its identity too. The folder remembers each
// turn before the store gets it, as an empty object. So only a copy can find a later one there, or another of its own count.
type Turn struct {
	Count uint64
	Token uint64 `json:",string"`
}

// rank is the start of a name. Names sort by it.
func (t Turn) rank() string { return fmt.Sprintf("%s%016x", turnPrefix, t.Count) }
func (t Turn) name() string { return fmt.Sprintf("%s-%016x", t.rank(), t.Token) }

// Tenure is a data folder's hold on its store. It takes a turn at the start, and another soon after any change.
// As s3.Objects it refuses every change once a copy of the folder has taken one.
type Tenure struct {
	s3.Objects
	ctx      context.Context
	remember func(Turn) error
	pause    time.Duration
	// stop ends the turns that follow changes, and waits for that.
	stop func()

	hasChanged atomic.Bool

	mu   sync.Mutex
	turn Turn
	// confirmed is when the last listing began that showed no rival.
	confirmed time.Time
}

// TakeTenure refuses a data folder that a copy has overtaken. last is the turn that remember has last made durable, or zero.
func TakeTenure(ctx context.Context, objects s3.Objects, last Turn, remember func(Turn) error, pause time.Duration) (*Tenure, error) {
	t := &Tenure{Objects: objects, ctx: ctx, remember: remember, pause: pause, turn: last}
	// A server must start on a full disk, so that room can be made.
	if err := t.advance(ctx); sqlerr.Is(err, sqlerr.DiskFull) {
		t.hasChanged.Store(true)
	} else if err != nil {
		return nil, err
	}
	keeping, end := context.WithCancel(ctx)
	var keeper sync.WaitGroup
	keeper.Go(func() {
		for sleep(keeping, pause); keeping.Err() == nil; sleep(keeping, pause) {
			t.followChanges(keeping)
		}
	})
	t.stop = func() {
		end()
		keeper.Wait()
	}
	return t, nil
}

// CheckUnused refuses a store that any data folder has been started on.
func CheckUnused(ctx context.Context, objects s3.Objects) error {
	_, err := (&Tenure{Objects: objects}).confirm(ctx)
	return err
}

// followChanges tells nobody of a failure: the next change meets it too.
func (t *Tenure) followChanges(ctx context.Context) {
	if t.hasChanged.Swap(false) && t.advance(ctx) != nil {
		t.hasChanged.Store(true)
	}
}

// confirm returns the names of the store's turns, unless one is a rival's.
func (t *Tenure) confirm(ctx context.Context) (names []string, _ error) {
	began := time.Now()
	found, err := t.List(ctx, turnPrefix)
	if err != nil {
		return nil, disk.Fault(err, "list", t.Path(""))
	}
	// The turn is read after the listing, so that no own one in there is later.
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, o := range found {
		if o.Name >= t.turn.rank() && o.Name != t.turn.name() {
			return nil, sqlerr.New(sqlerr.ObjectNotInState, "another copy of this data folder has used the store %q since, and each would remove the other's files", t.Path("")).
				WithHint("Use that copy, or restore a backup to another store. If that copy is lost for good, " + wayOut)
		}
		names = append(names, o.Name)
	}
	t.confirmed = began
	return names, nil
}

// advance is for one goroutine at a time.
func (t *Tenure) advance(ctx context.Context) error {
	names, err := t.confirm(ctx)
	// A folder gets no more than one turn ahead of its store, or it could overtake a copy unseen.
	switch {
	case err != nil, t.turn.Count == 0, slices.Contains(names, t.turn.name()):
	case len(names) > 0 && slices.Max(names) < (Turn{Count: t.turn.Count - 1}).rank():
		err = sqlerr.New(sqlerr.ObjectNotInState, "the store %q is older than this data folder, and may lack its files", t.Path("")).
			WithHint("Give the store that the folder last ran on. If that is lost for good, " + wayOut)
	default:
		err = t.publish(ctx)
	}
	if err != nil {
		return err
	}
	next := Turn{t.turn.Count + 1, rand.Uint64()}
	if err := t.remember(next); err != nil {
		return err
	}
	t.mu.Lock()
	t.turn = next
	t.mu.Unlock()
	return t.publish(ctx)
}

// publish writes and then lists, so of two that try at once, at least one sees the other.
func (t *Tenure) publish(ctx context.Context) error {
	own := t.turn.name()
	if err := t.Objects.Put(ctx, own, strings.NewReader(""), 0); err != nil {
		return disk.Fault(err, "write file", t.Path(own))
	}
	names, err := t.confirm(ctx)
	if sqlerr.Is(err, sqlerr.ObjectNotInState) {
		_ = t.Objects.Delete(ctx, own) // The rival may not have seen it yet.
	}
	for _, name := range names {
		if name != own {
			_ = t.Objects.Delete(ctx, name) // If it stays, the next turn tries.
		}
	}
	return err
}

// change asks the store first only after a lull, since each turn confirms the tenure too.
func (t *Tenure) change(ctx context.Context, request func() error) error {
	t.mu.Lock()
	isConfirmed := time.Since(t.confirmed) < 2*t.pause
	t.mu.Unlock()
	if !isConfirmed {
		if _, err := t.confirm(ctx); err != nil {
			return err
		}
	}
	defer t.hasChanged.Store(true)
	return request()
}

// Put implements s3.Objects.
func (t *Tenure) Put(ctx context.Context, name string, content io.ReaderAt, sizeBytes int64) error {
	return t.change(ctx, func() error { return t.Objects.Put(ctx, name, content, sizeBytes) })
}

// Delete implements s3.Objects.
func (t *Tenure) Delete(ctx context.Context, name string) error {
	return t.change(ctx, func() error { return t.Objects.Delete(ctx, name) })
}

// Close takes the turn that the last changes wait for, if the store answers.
func (t *Tenure) Close() {
	t.stop()
	t.followChanges(t.ctx)
}
