package planner

import (
	"fmt"
	"time"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/backup"
)

// placePoll is how often a backup tries for a place that another has. That one may be in another process.
const placePoll = 50 * time.Millisecond

func (s *statement) backUp(b *bind.Backup) {
	if !s.standsOutside("BACKUP") {
		return
	}
	if err := s.account.Reserve(backup.MemoryBytes); err != nil {
		s.abort(err)
		return
	}
	// A backup holds the files that it needs. The snapshot would also keep all that are written and merged away meanwhile.
	// But only a snapshot keeps them from another node's janitor.
	if s.env.Seat == nil {
		s.releaseSnapshot()
	}
	s.backup = s.env.Backups.Start(b.URL, s.self.Now)
	s.backup.Verifies = b.Verify
	s.stepBackup(s.catchUpWithPlace)
}

// catchUpWithPlace follows the taking of the place, where another node may have left a backup of commits that this one has yet to apply.
func (s *statement) catchUpWithPlace() {
	if s.env.Seat == nil {
		s.continueBackup()
		return
	}
	id := s.self.Unique()
	s.ask(id, func() {
		s.self.Send(s.env.Seat.PID(), cluster.Await{ID: id, What: cluster.CatchUp, ReplyTo: s.self.PID()})
	}, func(answer host.Message) {
		s.request = nil
		if err := answer.(cluster.Answer).Err; err != nil {
			s.abort(err)
		} else {
			s.continueBackup()
		}
	})
}

func (s *statement) continueBackup() { s.stepBackup(s.continueBackup) }

// stepBackup comes back to the actor after each step, where a cancel ends the statement.
func (s *statement) stepBackup(then func()) {
	run := s.backup
	s.progress().Show(run.Progress())
	s.jobs++
	s.self.IO(func() host.Message {
		switch done, err := run.Step(); {
		case err == backup.ErrBusy:
			return jobEvent{s, offloaded{next: func() { s.pause(placePoll, func() { s.stepBackup(then) }) }}}
		case done:
			return jobEvent{s, offloaded{s.reportBackup, err}}
		default:
			return jobEvent{s, offloaded{next: then}}
		}
	})
}

func (s *statement) reportBackup() {
	report, columns, row := s.backup.Report, bind.BackupColumns(), &vector.Batch{Len: 1}
	for i, figure := range []int64{int64(report.Commit), report.FilesCopied, report.BytesCopied, report.FilesReused, report.BytesReused, report.MetadataBytes} {
		row.Columns = append(row.Columns, vector.New(columns[i].Type))
		row.Columns[i].Append(types.IntValue(figure))
	}
	if report.FilesReplaced > 0 {
		s.warn(sqlerr.Warning, fmt.Sprintf("the earlier backup had missing or damaged files, which were copied again: files=%d", report.FilesReplaced))
	}
	if report.Untidy != nil {
		s.warn(sqlerr.Warning, "the backup is whole, but files that it does not need are left: "+report.Untidy.Error())
	}
	s.backup, s.result.Rows = nil, 1
	s.tellBegun(Begun{Columns: columns})
	s.self.Send(s.client, Rows{s.Ref, row})
	s.end(Ended{})
}

// dropBackup clears away one that was cut short, once no job has it.
func (s *statement) dropBackup() {
	if run := s.backup; run != nil {
		s.backup = nil
		s.self.IO(func() host.Message {
			run.Close()
			return nil
		})
	}
}
