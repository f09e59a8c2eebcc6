package simtests

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/simtests/disk"
	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/storage/backup"
	"github.com/troupe-db/troupe/storage/meta"
)

// backsUp goes to the disk's one place, whatever its URL.
const backsUp = "BACKUP TO 'file:///backup'"

// mostRestoresRead is how many restored disks get a node in a run, as each costs a start.
const mostRestoresRead = 2

var (
	backupReuses      = path("backup reuses files")
	backupWaits       = path("backup waits for another")
	interruptedBackup = path("backup restored though it had no answer")
)

// promise is what any restore must hold from now on.
type promise struct {
	// since is the latest moment at which an acknowledged backup began, or else that at which the first did.
	since int64
	// ticket is the sequence's last value by then.
	ticket int
	// commit is 0 until a backup is acknowledged.
	commit meta.CommitNumber
}

// backups follows those of a run.
type backups struct {
	promise
	// restores wait to be read, each of another commit. The first is being read in the phase restored.
	restores []restore
	// holder was the last to open the place.
	holder *machine
}

type restore struct {
	promise
	found meta.CommitNumber
	disk  *disk.Disk
}

// addBackups gives a fifth of the plans some, unless their partitions follow the clock, which a restored node would catch up with.
func (p *plan) addBackups(d dice) {
	if !d.oneIn(5) || p.tables[0].Keeps > 0 {
		return
	}
	for range d.between(2, 6) {
		i := d.IntN(len(p.statements))
		s := &statement{sql: backsUp, client: p.statements[i].client, timeout: oneOf(d, 0, 0, 0, 0, 0, 5*ms)}
		p.statements = slices.Insert(p.statements, i, s)
	}
}

func (s *simulation) placeOpener(m *machine) backup.Opener {
	return func(string) (backup.Place, error) {
		place, err := s.archive.OpenPlace()
		if s.reachIf(backupWaits, err == backup.ErrBusy); err == nil {
			s.backups.holder = m
		}
		return place, err
	}
}

// backUp returns how many segments the backup has, if it was acknowledged.
func (c *client) backUp(st *statement) (segments int) {
	b, began := &c.backups, promise{since: c.world.Tick(), ticket: c.tickets.last}
	b.promise = cmp.Or(b.promise, began)
	if a := c.perform(st); a.err == nil {
		var copied, reused int
		fmt.Sscan(a.rows[0], &began.commit, &copied, new(int), &reused)
		b.promise = promise{max(b.since, began.since), max(b.ticket, began.ticket), max(b.commit, began.commit)}
		c.reachIf(backupReuses, reused > 0)
		segments = copied + reused
	}
	c.tryRestore()
	return segments
}

// tryRestore sees what a loss of power at this instant would leave of the backups.
func (s *simulation) tryRestore() {
	b := &s.backups
	if b.since == 0 || s.phase == restored {
		return
	}
	found, err := backup.Find(s.archive.PlaceAfterPowerLoss())
	if err != nil && b.commit == 0 {
		return
	}
	blank := s.archive.Blank()
	if err == nil {
		err = found.Restore(blank.Storage().Files, blank.Storage().KV)
	}
	if err != nil {
		s.fail("backup", "no backup can be restored: %v", err)
		return
	}
	if s.observe("a restore finds commit %d", found.Commit); found.Commit < b.commit {
		s.fail("backup", "a restore finds commit %d, though a backup of %d was acknowledged", found.Commit, b.commit)
	}
	s.reachIf(interruptedBackup, found.Commit > b.commit)
	b.restores = slices.DeleteFunc(b.restores, func(r restore) bool { return r.found == found.Commit })
	b.restores = append(b.restores, restore{b.promise, found.Commit, blank})
}

// checkLastBackup sees that a healed node backs up, and leaves nothing else in the place.
func (c *client) checkLastBackup() {
	if c.backups.since == 0 {
		return
	}
	// Those taken among the faults are the ones worth reading.
	worthy := slices.Clone(c.backups.restores)
	const metadataAndManifest = 2
	if segments := c.backUp(&statement{sql: backsUp}); len(c.archive.PlaceFiles()) != segments+metadataAndManifest {
		c.fail("leak", "a backup of %d segments leaves the files %v", segments, c.archive.PlaceFiles())
	}
	if worthy != nil {
		c.backups.restores = worthy
	}
}

// moveToRestored ends the nodes, for a lone one to start on a restored disk. With none left, it ends the run.
func (s *simulation) moveToRestored() {
	b := &s.backups
	if s.phase == restored {
		b.restores = b.restores[1:]
	}
	for len(b.restores) > mostRestoresRead {
		i := int(s.world.Random() % uint64(len(b.restores)))
		b.restores = slices.Delete(b.restores, i, i+1)
	}
	if s.phase = finished; len(b.restores) > 0 {
		s.phase = restored
		for _, m := range s.upMachines() {
			m.stopped = true
		}
		s.successor = b.restores[0].disk
	}
}

// readRestored has the model explain all tables and jobs as one read, at a moment no earlier than was promised.
func (c *client) readRestored() {
	r := c.backups.restores[0]
	var read *model.Call
	add := func(t *table, op model.Op, result model.Result) {
		name := fmt.Sprintf("%s in the backup of commit %d", t.name, r.found)
		read = &model.Call{Name: name, Table: t.place, Op: op, Result: result, Begin: r.since, End: c.world.Tick(), Beside: read}
	}
	if err := c.connect(); err != nil {
		c.fail("backup", "the restored node takes no connection: %v", err)
		return
	}
	// Each ticket is a commit. Rows that the backup has of later commits than its own would not show before those.
	for range 4 {
		if a := c.send(&statement{sql: nextTicket}); a.err != nil {
			c.fail("backup", "the restored node takes no write: %v", a.err)
		} else if ticket, _ := strconv.Atoi(a.rows[0]); ticket <= r.ticket {
			c.fail("result", "the restored sequence gives %d, though it had come to %d", ticket, r.ticket)
		}
	}
	for _, t := range c.tables {
		st := readAll(t)
		if a := c.send(st); a.err == nil {
			add(t, st.op, model.Success(a.count, a.rows))
		} else if add(t, st.op, c.failure(a.err)); read.Result != model.NoTable {
			c.fail("backup", "%s cannot be read: %v", read.Name, a.err)
		}
		if t.stream != nil {
			_, at := c.positionOf(t)
			add(t, model.ReadPosition{}, at.Result())
		}
	}
	if c.calls = append(c.calls, read); c.source != nil {
		c.floor = -1
		c.readMirrors(0)
	}
}
