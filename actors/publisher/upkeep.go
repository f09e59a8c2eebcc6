package publisher

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/host"
)

// This is the work on meta that no commit waits for.

// checkpoints is the state of applying the log to Badger.
type checkpoints struct {
	// busy is set during one, and for a while after one has failed.
	busy bool
	// lastFailure keeps a lasting fault from filling the log.
	lastFailure string
}

type (
	checkpointed  struct{ err error }
	checkpointDue struct{}
)

// answer is the result of a job that the janitor waits for.
type answer struct {
	to      *actor.PID
	message host.Message
}

func (p *publisher) checkpointIfDue() {
	if store := p.env.Meta; p.roster == nil && !p.checkpoints.busy && store.CheckpointDue() {
		p.checkpoints.busy = true
		p.self.IO(func() host.Message { return checkpointed{store.Checkpoint()} })
	}
}

func (p *publisher) checkpointed(err error) {
	if err == nil {
		p.checkpoints.busy = false
		p.checkpointIfDue()
		return
	}
	if err.Error() != p.checkpoints.lastFailure {
		p.self.Log.Warn("cannot apply the commit log", "error", err)
	}
	p.checkpoints.lastFailure = err.Error()
	p.self.After(retryAfter, checkpointDue{})
}

func (p *publisher) reclaim(m Reclaim) {
	if p.roster != nil {
		p.planReclaim(m)
		return
	}
	writer, held := p.writer, p.held()
	p.self.IO(func() host.Message {
		unlisted, err := writer.Reclaim(held)
		return answer{m.ReplyTo, Reclaimed{unlisted, err}}
	})
}

func (p *publisher) barrier(m Barrier) {
	if p.roster != nil {
		p.chores = append(p.chores, &chore{barrier: m})
		return
	}
	if p.sync != nil {
		p.afterSync = append(p.afterSync, m)
		return
	}
	// An empty append fails if the log has, even under a predecessor.
	writer := p.writer
	p.self.IO(func() host.Message { return answer{m.ReplyTo, Passed{m.ID, writer.Append(nil)}} })
}
