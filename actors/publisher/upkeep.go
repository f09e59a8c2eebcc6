package publisher

import (
	"errors"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// upkeep is the state of the work on meta that no commit waits for.
type upkeep struct {
	checkpointing, reclaiming bool
	// paused holds off both after a failure, until the timer fires.
	paused   bool
	timerSet bool
	// lastFailure keeps a lasting fault from filling the log.
	lastFailure string
}

type (
	checkpointed struct{ err error }
	reclaimed    struct{ err error }
	upkeepDue    struct{}
)

func (p *publisher) upkeepEvent(message host.Message) {
	u := &p.upkeep
	var err error
	switch m := message.(type) {
	case checkpointed:
		u.checkpointing, err = false, m.err
	case reclaimed:
		u.reclaiming, err = false, m.err
	case upkeepDue:
		u.paused, u.timerSet = false, false
	}
	if err != nil {
		if err.Error() != u.lastFailure {
			p.self.Log.Warn("cannot tidy the metadata", "error", err)
		}
		u.paused, u.lastFailure = true, err.Error()
	}
	p.keepUp()
}

func (p *publisher) keepUp() {
	u, env, writer := &p.upkeep, p.env, p.writer
	if !u.paused && !u.checkpointing && env.Meta.CheckpointDue() {
		u.checkpointing = true
		p.self.IO(func() host.Message { return checkpointed{env.Meta.Checkpoint()} })
	}
	reclaimable := env.Meta.Reclaimable()
	if !u.paused && !u.reclaiming && reclaimable != 0 {
		if horizon := env.Snapshots.horizon(); horizon >= reclaimable {
			u.reclaiming = true
			p.self.IO(func() host.Message { return reclaimed{reclaim(writer, env.Files, horizon)} })
		}
	}
	// Releasing a snapshot sends no message, so the horizon has to be looked at again.
	if !u.timerSet && (u.paused || reclaimable != 0 && !u.reclaiming) {
		u.timerSet = true
		p.self.After(retryAfter, upkeepDue{})
	}
}

// reclaim forgets what no snapshot can read any more, and removes its files.
func reclaim(writer *meta.Writer, files *blob.Store, horizon meta.CommitNumber) error {
	unlisted, err := writer.Reclaim(horizon)
	for _, id := range unlisted {
		err = errors.Join(err, files.Remove(id))
	}
	return err
}
