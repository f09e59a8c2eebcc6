package loader

import (
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/pack"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// deputy buffers, merges and writes the runs that another node's loader sends for this node's tablets.
type deputy struct {
	buffers
	order appoint

	// unpacked are the consignments that have arrived and are not yet buffered. A job decodes the first.
	unpacked []consignment
	// files are the durable ones.
	files []deputysFile
	// state is what the next receipt is to say. told is the last one, and reported counts the files up to it.
	state, told receipt
	reported    int
}

type decoded struct {
	cargo
	err error
}

func produceDeputy(env *Env, order appoint) host.Producer {
	return func(self *host.Self) host.Actor {
		return &deputy{order: order, state: receipt{Appointment: order.Appointment}, buffers: buffers{
			self: self, env: env, account: env.Memory.NewAccount(), next: order.First, hasCrumbs: order.HasCrumbs,
		}}
	}
}

func (d *deputy) Receive(message host.Message) {
	switch m := message.(type) {
	case host.Started:
		// A predecessor's rows are lost, and its files have this one's names.
		d.state.IsGone = m.Again
		d.becomeLarge()
	case inquiry:
		d.reported = min(m.Files, len(d.files))
		d.report(true)
	case host.Ending:
		// A durable file may have committed. If not, it is the janitor's once the load's writer has ended.
		d.close(func(f *file) bool { return f.segment.Bytes > 0 })
	default:
		if !d.state.IsGone && d.state.Err == nil {
			d.work(message)
		}
	}
}

func (d *deputy) work(message host.Message) {
	if d.state.Err = d.handle(message); d.state.Err == nil {
		d.shed()
		if d.hasRoom() {
			d.state.Credited = d.state.Arrived - len(d.unpacked)
		}
		d.state.IsDone = d.flushedAll && d.flushing == 0
	}
	if d.next.Seq-d.order.First.Seq > filesPerDeputy {
		d.state.Err = errTooManyFiles
	}
	if d.state.Err != nil || d.state.Credited > d.told.Credited || d.state.IsDone != d.told.IsDone || len(d.files) > d.reported {
		d.report(false)
	}
}

var errTooManyFiles = sqlerr.New(sqlerr.ProgramLimitExceeded, "a load can write at most %d files on one node", filesPerDeputy)

func (d *deputy) handle(message host.Message) error {
	switch m := message.(type) {
	case consignment:
		if m.Number != d.state.Arrived {
			break // It is a repeat, or follows one that was lost.
		}
		d.state.Arrived++
		d.account.Charge(int64(len(m.Packed)))
		if d.unpacked = append(d.unpacked, m); len(d.unpacked) == 1 {
			d.decode()
		}
	case decoded:
		return d.decoded(m)
	case written:
		return d.written(m)
	case synced:
		if err := d.synced(m); err != nil {
			return err
		}
		d.files = append(d.files, deputysFile{m.file.bucket.Tablet, m.segment})
	}
	return nil
}

func (d *deputy) decode() {
	packed := d.unpacked[0].Packed
	d.self.Compute(func() host.Message {
		message, err := new(pack.Decoder).Read(packed)
		if err != nil {
			return decoded{err: err}
		}
		return decoded{cargo: message.(cargo)}
	})
}

func (d *deputy) decoded(m decoded) error {
	if m.err != nil {
		return m.err
	}
	first := d.unpacked[0]
	d.unpacked[0], d.unpacked = consignment{}, d.unpacked[1:]
	d.account.Release(int64(len(first.Packed)))
	for _, parcel := range m.cargo {
		b := d.buckets[parcel.Tablet]
		if b == nil {
			b = d.addBucket(parcel.Tablet, modeAmong(d.order.Modes, parcel.Tablet))
		}
		if err := d.buffer(b, parcel.Rows); err != nil {
			return err
		}
	}
	if first.IsLast {
		d.flushAll(func(*bucket) bool { return false })
	} else if len(d.unpacked) > 0 {
		d.decode()
	}
	return nil
}

func (d *deputy) report(answers bool) {
	d.told = d.state
	d.told.FilesBefore, d.told.Files, d.told.Answers = d.reported, d.files[d.reported:], answers
	d.reported = len(d.files)
	d.self.Send(d.order.ReplyTo, d.told)
}
