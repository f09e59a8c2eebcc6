package catalog

import (
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// An edit may be committed on a newer catalog than it was bound on, which SQL cannot arrange at will.
func TestEditsOfATableThatHasChanged(t *testing.T) {
	apply := func(c *Catalog, edit Edit) *Catalog {
		t.Helper()
		edited, err := c.Apply([]Edit{edit})
		if err != nil {
			t.Fatal(err)
		}
		return edited.Catalog
	}
	start := apply(New(Objects{}), CreateDatabase{Name: FirstDatabase})
	schema := start.Schema(start.Database(FirstDatabase).ID, PublicSchema).ID
	start = apply(start, CreateTable{Table: Table{Schema: schema, Name: "t", Model: Duplicate, Compaction: DefaultCompaction()}})
	table := start.Table(schema, "t")

	pause, timeSeries := Property{"disable_auto_compaction", "true"}, Property{"compaction_policy", "time_series"}
	setPause, setPolicy := AlterTable{table.ID, []Property{pause}}, AlterTable{table.ID, []Property{timeSeries}}
	if got := apply(apply(start, setPause), setPolicy).TableByID(table.ID).Tunings(); !slices.Equal(got, []Property{pause, timeSeries}) {
		t.Errorf("two changes of different properties left %v", got)
	}
	drop, rewrite := DropRelations{Kind: TableKind, Paths: []Path{{schema, "t"}}}, AddPrimaryKey{Table: table.ID, Name: "key"}
	for _, c := range []struct {
		first, second Edit
		want          sqlerr.State
	}{
		{drop, setPause, sqlerr.UndefinedTable},
		{drop, rewrite, sqlerr.UndefinedTable},
		{setPolicy, rewrite, sqlerr.InvalidTableDefinition},
		{rewrite, rewrite, sqlerr.SerializationFailure},
		{rewrite, setPolicy, sqlerr.InvalidParameterValue},
	} {
		if _, err := apply(start, c.first).Apply([]Edit{c.second}); !sqlerr.Is(err, c.want) {
			t.Errorf("%T after %T: got %v, want %s", c.second, c.first, err, c.want)
		}
	}
}
