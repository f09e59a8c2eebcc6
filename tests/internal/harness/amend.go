package harness

import (
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/supervision/mirrortest"
)

// Amend stores a subscription, a change of one or its position, as the server would after talking to a source.
func Amend(t testing.TB, node *supervision.Node, advance *catalog.Advance, edits ...catalog.Edit) {
	t.Helper()
	session, err := node.ConnectMirror(catalog.Superuser, node.Catalog().Database(catalog.FirstDatabase).ID, 0, nil)
	Check(t, err)
	defer session.Close()
	mirrortest.Amend(t, session.Execute, advance, edits...)
}
