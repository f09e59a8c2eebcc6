package supervision

import (
	"errors"
	"slices"

	"github.com/troupe-db/troupe/actors/clerk"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// LabelState is what has become of a label's load, in Doris's words.
type LabelState string

const (
	Unknown      LabelState = "UNKNOWN"
	Aborted      LabelState = "ABORTED"
	Preparing    LabelState = "PREPARE"
	Precommitted LabelState = "PRECOMMITTED"
	// Committed rows are durable, and about to show.
	Committed LabelState = "COMMITTED"
	Visible   LabelState = "VISIBLE"
)

// HolderIn returns the state of the load whose label has made another fail with err, or Unknown for any other error.
func HolderIn(err error) LabelState {
	switch taken, is := errors.AsType[publisher.LabelTaken](err); {
	case !is:
		return Unknown
	case taken.Holder.Precommit != nil:
		return Precommitted
	default:
		return Visible
	}
}

// checkFree foresees the refusal of a load's label, if that is held by a commit that shows.
func (s *Session) checkFree(name string) error {
	snapshot := s.node.snapshots.Acquire()
	defer snapshot.Release()
	if holder := s.node.meta.LabelNamed(s.database(), name); holder != nil && holder.Commit <= snapshot.Commit {
		return publisher.Take.Check(holder, holder)
	}
	return nil
}

// LabelState tells of a label of the session's database, if the role may load its table.
// Those that are not stored are known only while sys.loads lists them.
func (s *Session) LabelState(name string) (LabelState, error) {
	if err := s.catchUp(); err != nil {
		return Unknown, err
	}
	snapshot := s.node.snapshots.Acquire()
	defer snapshot.Release()
	c, role, stored := snapshot.Catalog, s.settings.Role(), s.node.meta.LabelNamed(s.database(), name)
	if stored == nil {
		loads, err := s.node.loadsNamed(name)
		return s.listedState(c, loads), err
	}
	if c.TableByID(stored.Table) != nil {
		if err := c.Require(role, stored.Table, catalog.Insert); err != nil {
			return Unknown, err
		}
	}
	switch {
	case stored.Precommit != nil:
		return Precommitted, nil
	case stored.Commit > snapshot.Commit:
		return Committed, nil
	default:
		return Visible, nil
	}
}

// loadsNamed returns all nodes' tries of a label.
func (n *Node) loadsNamed(label string) ([]activity.Load, error) {
	if n.Seat() == nil {
		return office{n}.Records(clerk.Loads, label).Loads, nil
	}
	all, err := n.inquire(clerk.Question{Topics: clerk.Loads, Label: label})
	if err != nil {
		return nil, err
	}
	return all.Loads, nil
}

// listedState is that of the try which has come furthest.
func (s *Session) listedState(c *catalog.Catalog, loads []activity.Load) LabelState {
	progress := []string{activity.LoadFailed, activity.LoadInDoubt, activity.LoadRunning, activity.LoadPrecommitted, activity.LoadFinished}
	states := []LabelState{Aborted, Unknown, Preparing, Precommitted, Visible}
	furthest, database := -1, s.database()
	for _, load := range loads {
		if load.Kind == activity.RoutineLoad {
			continue
		}
		if table := c.TableByID(load.Table); table != nil && c.SchemaByID(table.Schema).Database == database && c.Allows(s.settings.Role(), table.ID, catalog.Insert) {
			furthest = max(furthest, slices.Index(progress, load.State))
		}
	}
	if furthest < 0 {
		return Unknown
	}
	return states[furthest]
}

// database returns 0 if the session's has been dropped.
func (s *Session) database() catalog.ID {
	if d := s.node.Catalog().Database(s.settings.Database()); d != nil {
		return d.ID
	}
	return 0
}

// Settle commits or aborts the precommitted load that has the transaction's id, the label, or both. A table, unless nil, must be its own.
func (s *Session) Settle(settle parse.Settle, table *catalog.Table) error {
	if err := s.catchUp(); err != nil {
		return err
	}
	missing, database := error(sqlerr.New(sqlerr.UndefinedObject, "transaction [%d] not found", settle.Txn)), s.database()
	stored := s.node.meta.LabelOf(meta.TxnID(settle.Txn))
	if settle.Txn == 0 {
		missing, stored = publisher.NoSuchLabel(settle.Label), s.node.meta.LabelNamed(database, settle.Label)
	}
	if stored == nil || stored.Database != database || settle.Label != "" && stored.Name != settle.Label || table != nil && stored.Table != table.ID {
		return missing
	}
	settle.Txn, settle.Label = uint64(stored.Txn), stored.Name
	e, err := s.Execute(&settle, nil)
	if err == nil {
		e.Close()
	} else if sqlerr.Is(err, sqlerr.UndefinedObject) {
		return missing
	}
	return err
}
