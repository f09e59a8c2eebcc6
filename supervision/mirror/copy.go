package mirror

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/activity"
)

// copyWidth is how many tables are read at once. Each takes a connection and a core of the source.
const copyWidth = 4

// copyTables opens a transaction, in which some tables get their rows from a new snapshot. It commits
// once the others have come as far, so that no reader sees one table at another time than the rest.
func (a *attempt) copyTables() error {
	a.report.Phase = activity.Copying
	a.tell(a.report)
	snapshot, err := a.source.Snapshot(a.subscription.Publications)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	survey := snapshot.Survey()
	a.copiedAt, a.awaited = survey.At, nil
	a.noteSurvey(survey)

	var published []*replication.Published
	var copied []*table
	for _, t := range a.tables {
		now, err := a.prepareCopy(t)
		if err != nil {
			return t.blame(err)
		}
		if now != nil {
			published, copied = append(published, now), append(copied, t)
			a.report.Copies = append(a.report.Copies, activity.Copy{Table: t.Table, Expected: now.Rows})
		}
	}
	a.index()
	a.tell(a.report)
	snapshot.Copy(published, copyWidth)
	if err := a.takeChunks(snapshot, published, copied); err != nil {
		return err
	}
	if slices.ContainsFunc(a.tables, func(t *table) bool { return t.isFollowed() && !t.isCopied }) {
		return nil
	}
	a.reached = survey.At
	if err := a.review(); err != nil {
		return err
	}
	return a.commit()
}

// prepareCopy empties a table and gives it the snapshot's shape. It returns nil if the table is not to be copied.
func (a *attempt) prepareCopy(t *table) (*replication.Published, error) {
	now := a.newest.byName[nameOf(&t.Source)]
	if now == nil {
		if !t.needsCopy() {
			return nil, nil
		}
		return nil, a.unpublish(t, a.newest)
	}
	d, err := a.driftOf(t, now)
	switch {
	case err != nil:
		return nil, err
	case !t.needsCopy() && (d.copyFor == "" || d.pauseFor != "" || !t.IsExact()):
		return nil, nil
	case now.Refusal != nil || now.Unreadable != nil:
		return nil, cmp.Or(now.Refusal, now.Unreadable)
	}
	if !t.IsNew {
		if err := a.truncate(t); err != nil {
			return nil, err
		}
	}
	t.NeedsCopy, t.IsNew, t.SkippedCopy, t.isCopied = "", false, false, true
	return now, a.reshape(t, d)
}

func (a *attempt) takeChunks(snapshot replication.Snapshot, published []*replication.Published, copied []*table) error {
	places := map[*replication.Published]int{}
	for i, p := range published {
		places[p] = i
	}
	copies, shownAt := slices.Clone(a.report.Copies), a.node.Now()
	for {
		chunk, err := snapshot.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if chunk.Table == nil {
			return err
		}
		t, progress := copied[places[chunk.Table]], &copies[places[chunk.Table]]
		if err == nil {
			err = a.writeCopied(t, chunk)
		}
		if err != nil {
			return t.blame(err)
		}
		// The load's own count is megabytes behind.
		progress.Rows += int64(bytes.Count(chunk.Data, []byte{'\n'}))
		if progress.HasBegun, progress.IsDone = true, chunk.IsLast; chunk.IsLast {
			a.uncommitted.CopiedRows += progress.Rows
		}
		if now := a.node.Now(); chunk.IsLast || now.Sub(shownAt) >= a.timing.Pace {
			a.report.Copies, shownAt = slices.Clone(copies), now
			a.tell(a.report)
		}
	}
}
