package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// WithIDs makes edits whose new objects take the Count ids from First on, which ReserveIDs has set aside.
type WithIDs struct {
	First ID
	Count int
	Edits []Edit
	// Removes is what they removed when they were first made, in order. Drops go by name, and must not come to take other relations.
	Removes []ID
	// Alters are the tables that they changed then, as those were before. Later statements will name them, and must find the same.
	Alters []*Table
}

func (edit WithIDs) apply(e *editor) error {
	// A snapshot may be older than the reservation, and must not give its ids to the transaction's next edits too.
	next := max(e.Catalog.nextID, edit.First+ID(edit.Count))
	defer func() { e.Catalog.nextID = next }()
	e.Catalog.nextID = edit.First
	if at := slices.IndexFunc(edit.Alters, e.Catalog.HasRenamed); at >= 0 {
		return edit.Alters[at].alteredMeanwhile()
	}
	before := len(e.removedRelations)
	for _, inner := range edit.Edits {
		if err := inner.apply(e); err != nil {
			return err
		}
	}
	dropsOthers := slices.ContainsFunc(e.removedRelations[before:], func(id ID) bool {
		_, isMeant := slices.BinarySearch(edit.Removes, id)
		return !isMeant
	})
	if dropsOthers || e.Catalog.nextID > edit.First+ID(edit.Count) {
		return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to a concurrent change of the catalog")
	}
	return nil
}
