package disk_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/simtests/disk"
	"github.com/troupe-db/troupe/storage/backup"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// The simulator's faults seldom fall within a backup's last step, and hardly ever in those of several backups in a row.
func TestNoSeriesOfInterruptionsHarmsTheLastBackup(t *testing.T) {
	chance := rand.New(rand.NewPCG(1, 1))
	s, source, d := &subject{T: t}, disk.New(chance).Storage(), disk.New(chance)
	store, err := meta.Open(source.Log, source.KV, 8<<10)
	s.check(err)
	env := &backup.Env{Meta: store, Files: blob.NewStore(source.Files), Open: func(string) (backup.Place, error) { return d.OpenPlace() }, Abandon: func() {}}
	writer := store.Fence()

	// Each commit adds a file, and retires the one before the last.
	commit := func(n int) {
		segment := meta.Segment{ID: blob.ID{Writer: uint64(n)}, Bytes: 2, Checksum: xxh3.Hash([]byte{byte(n), 1})}
		file, err := env.Files.Create(segment.ID)
		s.check(err)
		_, err = file.Write([]byte{byte(n), 1})
		s.check(err)
		s.check(file.Sync())
		change := meta.Change{Tablet: 1, Base: meta.Revision(n - 1), Add: meta.Rowset{ID: meta.Revision(n), Segments: []meta.Segment{segment}}}
		if n > 2 {
			change.Retire = []meta.Revision{meta.Revision(n - 2)}
		}
		s.check(writer.Append([]meta.Commit{{Number: meta.CommitNumber(n), Changes: []meta.Change{change}}}))
		unlisted, err := writer.Reclaim(meta.Held{meta.CommitNumber(n)})
		s.check(err)
		for _, id := range unlisted {
			s.check(env.Files.Remove(id))
		}
	}
	var acknowledged meta.CommitNumber
	unanswered := 0
	for n := 1; n <= 3000; n++ {
		commit(n)
		if n > 1 {
			d.DieIn(chance.IntN(45))
			for range chance.IntN(3) {
				d.FailNext([]disk.Op{disk.Remove, disk.Remove, disk.Remove, disk.SyncDir, disk.Sync, disk.Read}[chance.IntN(6)])
			}
		}
		run := env.Start("", time.Now)
		done, err := run.Step()
		for !done {
			done, err = run.Step()
		}
		if err == nil && !d.Dead() {
			acknowledged = run.Commit
		}
		if whole := min(n, 2) + len([]string{"metadata", "manifest"}); err == nil && run.Untidy == nil && len(d.PlaceFiles()) != whole {
			t.Fatalf("backup %d leaves %v", n, d.PlaceFiles())
		}
		d.Recover()
		if d.Heal(); chance.IntN(4) == 0 {
			d.LosePower()
		}

		found, err := backup.Find(d.PlaceAfterPowerLoss())
		s.check(err)
		blank := d.Blank().Storage()
		if s.check(found.Restore(blank.Files, blank.KV)); found.Commit < acknowledged {
			t.Fatalf("after backup %d, a restore finds commit %d and not %d", n, found.Commit, acknowledged)
		} else if found.Commit > acknowledged {
			unanswered++
		}
	}
	if unanswered == 0 || acknowledged < 2900 {
		t.Errorf("%d restores were of unanswered backups, and the last answer was to %d", unanswered, acknowledged)
	}
}
