package publisher

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// LabelAct is what a commit does with its label.
type LabelAct uint8

const (
	// Take stores a label that must be free. If that has a Precommit, the steps are checked and not published.
	Take LabelAct = iota
	// Finish publishes a precommitted label's rows, which are the steps, and stores the label without them.
	Finish
	// Abort removes a precommitted label.
	Abort
)

// LabelTaken is the cause of the error for a load whose label another has.
type LabelTaken struct{ Holder *meta.Label }

func (e LabelTaken) Error() string {
	status := "VISIBLE"
	if e.Holder.Precommit != nil {
		status = "PRECOMMITTED"
	}
	return fmt.Sprintf("Label [%s] has already been used, relate to txn [%d], status [%s].", e.Holder.Name, e.Holder.Txn, status)
}

// Check returns why the act cannot be done to a label, given the one that is stored under its name, or nil. The words are Doris's.
func (act LabelAct) Check(l, holder *meta.Label) error {
	switch {
	case act == Take && holder == nil:
	case act == Take:
		return sqlerr.New(sqlerr.DuplicateObject, "%w", LabelTaken{holder})
	case holder == nil || holder.Txn != l.Txn:
		return NoSuchLabel(l.Name)
	case holder.Precommit == nil:
		return sqlerr.New(sqlerr.ObjectNotInState, "transaction [%d] is already visible, not pre-committed.", l.Txn)
	}
	return nil
}

// NoSuchLabel is the error for settling a load that is not stored.
func NoSuchLabel(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "transaction with label [%.140s] not found", name)
}

// hasLabel reports whether a commit must wait for the round's outcome, to learn who has its label.
func (r *round) hasLabel(l *meta.Label) bool {
	return l != nil && slices.ContainsFunc(r.txns, func(t *txn) bool {
		return t.Label != nil && t.Label.Database == l.Database && t.Label.Name == l.Name
	})
}

func (p *publisher) checkLabel(t *txn) error {
	l := t.Label
	if l == nil {
		return nil
	}
	for i := 0; i < len(t.Steps) && l.Precommit != nil; i++ {
		if err := checkProved(p.catalog, t.Steps[i]); err != nil {
			return err
		}
	}
	err := t.Act.Check(l, p.env.Meta.LabelNamed(l.Database, l.Name))
	if err == nil && l.Precommit != nil && len(p.env.Meta.Precommitted()) >= maxPrecommitted {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "%d loads are precommitted already", maxPrecommitted).WithHint("Commit or abort some.")
	}
	return err
}

// maxPrecommitted bounds the memory of their rows, and the work of each edit of the catalog.
const maxPrecommitted = 1000

// Stranded is the cause of checkStranded's error.
type Stranded struct {
	Table string
	Label *meta.Label
}

func (e Stranded) Error() string { return fmt.Sprintf("table %q has a precommitted load", e.Table) }

// checkStranded refuses an edit after which a precommitted load could not be published.
func (p *publisher) checkStranded(edited *catalog.Catalog) error {
	for _, l := range p.env.Meta.Precommitted() {
		table := p.catalog.TableByID(l.Table)
		if table == nil || l.Expires <= p.self.Now().Unix() {
			continue
		}
		for _, write := range l.Precommit.Writes {
			// A rollup's writes are checked as the base's are, since one may have become the base.
			step := Step{Address: tablet.Address{Tablet: write.Tablet.InPlane(table.Plane), Table: table}, Through: l.Precommit.Through}
			if step.Segments = write.Segments; checkWrite(edited, step) != nil || checkProved(edited, step) != nil {
				return sqlerr.New(sqlerr.ObjectInUse, "%w", Stranded{table.Name, l}).
					WithHint("Commit or abort the load first: COMMIT PREPARED '%[1]s', or ROLLBACK PREPARED '%[1]s'.", l.Name)
			}
		}
	}
	return nil
}

// checkProved refuses a precommitted write that a tablet would have to test against a new NOT NULL, and so might refuse.
func checkProved(c *catalog.Catalog, step Step) error {
	if step.Edit != nil {
		return nil
	}
	if table := c.TableByID(step.Table.Root()); table != nil && table.Proved != step.Table.Proved {
		return errTightened(table)
	}
	return nil
}

// label puts a transaction's act in its commit.
func (t *txn) label(commit *meta.Commit) {
	if t.Label != nil && t.Act != Take {
		commit.Unlabel = []meta.TxnID{t.Label.Txn}
	}
	if t.Act != Abort {
		commit.Label = t.Label
	}
}

// staleLabels returns, once a second, those that a round should remove along the way. So an idle node keeps them longer.
// DDL always looks, since it may strand a precommit that has expired.
func (p *publisher) staleLabels(r *round) (stale []meta.TxnID, haveFiles bool) {
	now := p.self.Now().Unix()
	if now == p.labelsSwept && !r.editsCatalog() {
		return nil, false
	}
	p.labelsSwept = now
	for _, l := range p.env.Meta.StaleLabels(now, p.env.MaxLabels) {
		if !r.hasLabel(l) {
			stale, haveFiles = append(stale, l.Txn), haveFiles || l.Precommit != nil
		}
	}
	return stale, haveFiles
}
