package catalog

import "github.com/troupe-db/troupe/internal/sqlerr"

// WithIDs makes edits whose new objects take the Count ids from First on, which ReserveIDs has set aside.
type WithIDs struct {
	First ID
	Count int
	Edits []Edit
}

func (edit WithIDs) apply(e *editor) error {
	next := e.Catalog.nextID
	defer func() { e.Catalog.nextID = next }()
	e.Catalog.nextID = edit.First
	for _, inner := range edit.Edits {
		if err := inner.apply(e); err != nil {
			return err
		}
	}
	if e.Catalog.nextID > edit.First+ID(edit.Count) {
		return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to a concurrent change of the catalog")
	}
	return nil
}
