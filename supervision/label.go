package supervision

import (
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
)

// LabelTaken is the cause of the error for a load whose label another has.
type LabelTaken = publisher.LabelTaken

// LabelState is what has become of a load that was stored, in Doris's words.
type LabelState string

const (
	LabelUnknown      LabelState = "UNKNOWN"
	LabelPrecommitted LabelState = "PRECOMMITTED"
	// LabelCommitted lasts from a commit's sync to the snapshot that has its rows.
	LabelCommitted LabelState = "COMMITTED"
	LabelVisible   LabelState = "VISIBLE"
)

// LabelState returns that of a database's label, and the table that it loaded. It checks no privilege.
func (n *Node) LabelState(database catalog.ID, name string) (LabelState, catalog.ID) {
	label, snapshot := n.labels.LabelNamed(database, name), n.snapshots.Acquire()
	defer snapshot.Release()
	switch {
	case label == nil:
		return LabelUnknown, 0
	case label.Precommit != nil:
		return LabelPrecommitted, label.Table
	case label.Commit > snapshot.Commit:
		return LabelCommitted, label.Table
	default:
		return LabelVisible, label.Table
	}
}
