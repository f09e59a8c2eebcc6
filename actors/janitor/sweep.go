package janitor

import (
	"slices"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/blob"
)

const (
	// filesPerTick spaces out the sweeps of a large folder, as each reads all its names.
	filesPerTick = 20_000
	// A remote store charges for each listing, of a thousand names at a time. So a rest follows each. After
	// so many rests it is listed with no cause too, since an upload that was given up may yet arrive.
	remoteFilesPerTick = 100
	remoteDueRests     = 10
)

// sweeper removes orphans: files that no rowset lists and no writer will commit. The order is the proof.
//
//  1. List the files whose writers have ended.
//  2. Pass a Barrier, after which no record can come to list one of them.
//  3. Remove those that meta does not list.
type sweeper struct {
	due, running bool
	restTicks    int
	// idleTicks have passed since the last sweep began.
	idleTicks int
	// barrier is set while the suspects wait for it.
	barrier  uint64
	suspects []blob.ID
}

type (
	listed struct {
		ended []blob.ID
		files int
		err   error
	}
	swept struct{ err error }
)

func (j *janitor) sweep() {
	s, env := &j.sweeper, j.env
	s.due = env.Rowsets.TakeEnded() || s.due
	if s.idleTicks++; env.Files.IsRemote() && s.idleTicks >= remoteDueRests*env.RemoteRestTicks {
		s.due = true
	}
	if s.restTicks > 0 {
		s.restTicks--
		return
	}
	if !s.due || s.running {
		return
	}
	s.due, s.running, s.idleTicks = false, true, 0
	j.self.IO(func() host.Message {
		ids, err := env.Files.List()
		files := len(ids)
		return listed{slices.DeleteFunc(ids, func(id blob.ID) bool { return env.Rowsets.Writing(id.Writer) }), files, err}
	})
}

func (j *janitor) listed(m listed) {
	s := &j.sweeper
	if s.restTicks = m.files / filesPerTick; j.env.Files.IsRemote() {
		s.restTicks = max(j.env.RemoteRestTicks, m.files/remoteFilesPerTick)
	}
	if m.err != nil || len(m.ended) == 0 {
		j.swept(m.err)
		return
	}
	s.barrier, s.suspects = j.self.Unique(), m.ended
	j.askBarrier()
}

func (j *janitor) askBarrier() {
	switch s := &j.sweeper; {
	case s.barrier == 0:
	case j.env.Seat.Leads():
		j.self.Send(j.env.Publisher, publisher.Barrier{ID: s.barrier, ReplyTo: j.self.PID()})
	default:
		*s = sweeper{due: true}
	}
}

func (j *janitor) passed(m publisher.Passed) {
	s, env := &j.sweeper, j.env
	if m.ID != s.barrier {
		return
	}
	suspects := s.suspects
	s.barrier, s.suspects = 0, nil
	if m.Err != nil {
		j.swept(m.Err)
		return
	}
	j.self.IO(func() host.Message {
		stored, err := env.Meta.Files()
		if err != nil {
			return swept{err}
		}
		return swept{env.remove(slices.DeleteFunc(suspects, func(id blob.ID) bool {
			_, isStored := stored[id]
			return isStored
		}))}
	})
}

func (j *janitor) swept(err error) {
	j.sweeper.running = false
	j.sweeper.due = j.failed("remove abandoned files", err) || j.sweeper.due
}
