package pgcatalog

import (
	"cmp"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sql/spell"
)

type noConnection struct{ Binder }

func (noConnection) Backends() []activity.Backend            { return nil }
func (noConnection) PreparedStatements() []activity.Prepared { return nil }
func (noConnection) Cursors() []activity.Cursor              { return nil }

// A misspelled name would leave its column NULL or zero.
func TestContentsFillColumnsThatExist(t *testing.T) {
	c := catalog.New(catalog.Objects{})
	r := NewReader(Env{Speller: spell.Speller{Catalog: c}, Settings: must(settings.New(c, catalog.SuperuserName, catalog.FirstDatabase, nil)), Binder: noConnection{}})
	for name, list := range contents {
		for column := range list(r).columns {
			expectColumn(t, name, column)
		}
	}
}

func TestBuiltInOIDsStayApart(t *testing.T) {
	if last := firstFunctionOID + len(functions().all); last >= 12000 {
		t.Errorf("the oids of functions reach %d, among those of the views", last)
	}
	if d := relations(); len(d.byOID) != len(d.all) {
		t.Errorf("%d relations have %d oids", len(d.all), len(d.byOID))
	}
}

func TestNarrowingNamesColumnsThatExist(t *testing.T) {
	for name, columns := range narrowing {
		for _, column := range columns {
			expectColumn(t, name, column)
		}
	}
}

func expectColumn(t *testing.T, name, column string) {
	relation := cmp.Or(Named(CatalogSchema, name), Named(InformationSchema, name))
	if !slices.Contains(spell.Names(relation.Columns), column) {
		t.Errorf("%s has no column %s", name, column)
	}
}
