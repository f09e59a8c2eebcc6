package mirror

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

// table is a mirror as an attempt's open transaction has it.
type table struct {
	catalog.Mirror
	// isAltered is set while the Mirror differs from the stored one.
	isAltered bool
	// isCopied says that its rows are from the attempt's snapshot.
	isCopied bool
	// lackedRows is set once the source has changed a row that was never here.
	lackedRows bool

	// truncatedAt has the place of each part's latest truncation, until a survey from after that has been reviewed.
	truncatedAt map[uint32]replication.LSN

	pending
	// load, unless nil, is open. Statements do not see its rows until it is sealed.
	load *supervision.Execution
}

func (t *table) needsCopy() bool { return t.NeedsCopy != "" }

// isFollowed reports whether the table's rows depend on the stream.
func (t *table) isFollowed() bool { return !t.needsCopy() && t.Source.Terms != "" }

// layOut works out how changes find their rows in the table that a catalog has.
func (t *table) layOut(c *catalog.Catalog) error {
	here := c.TableByID(t.Table)
	if here == nil {
		return sqlerr.New(sqlerr.SerializationFailure, "the subscription has changed")
	}
	if err := checkSuits(here, &t.Source); err != nil {
		return t.blame(err)
	}
	names := uniqueKey(here)
	if t.replaces = names != nil; !t.replaces {
		names = t.Source.Identity
	}
	t.identity = nil
	for _, name := range names {
		t.identity = append(t.identity, slices.IndexFunc(t.Source.Columns, func(c catalog.SourceColumn) bool { return c.Name == name }))
	}
	return nil
}

func (t *table) namesAt(positions []int) []parse.Ident {
	names := make([]parse.Ident, len(positions))
	for i, position := range positions {
		names[i].Text = t.Source.Columns[position].Name
	}
	return names
}
