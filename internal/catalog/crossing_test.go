package catalog

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/pack"
	"github.com/troupe-db/troupe/internal/types"
)

func TestEveryEditCanCrossNodes(t *testing.T) {
	sources, _ := filepath.Glob("*.go")
	method, found := regexp.MustCompile(`(?m)^func \((?:\w+ )?\*?(\w+)\) apply\((?:\w+ )?\*editor\)`), 0
	for _, path := range sources {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range method.FindAllStringSubmatch(string(source), -1) {
			if found++; !slices.ContainsFunc(pack.Registered(), func(r reflect.Type) bool { return r.String() == "catalog."+match[1] }) {
				t.Errorf("%s: crossing.go does not register %s", path, match[1])
			}
		}
	}
	if found < 50 {
		t.Errorf("only %d edits were found", found)
	}
}

func TestCopiesOfATableCrossNodesAsTheyAre(t *testing.T) {
	columns := []Column{{ID: DeclaredID(0), Name: "k", Type: types.Of(types.Text)}, {ID: DeclaredID(1), Name: "v", Type: types.Of(types.JSONB)}}
	key := func(text string) PartitionKey { return PartitionKey{{Text: text}} }
	table := &Table{
		ID: 5, Name: "t", Columns: columns, Model: Duplicate, Partitioning: &Partitioning{Kind: ByList, Columns: []ColumnID{columns[0].ID}},
		Partitions: []Partition{
			{ID: 6, Name: "a", FirstTablet: 10, Buckets: 2, Values: []PartitionKey{key("a")}},
			{ID: 7, Name: "b", FirstTablet: 12, Buckets: 2, Values: []PartitionKey{key("b")}},
			{ID: 8, Name: "rest", FirstTablet: 14, Buckets: 1},
		},
		Rollups: []Rollup{{ID: 9, Name: "r", Plane: 1, Columns: columns[:1], Model: Duplicate}},
	}
	table.deriveLookup()
	table.deriveIndexes()
	var encoder pack.Encoder
	var decoder pack.Decoder
	carry := func(sent *Table) *Table {
		t.Helper()
		message, err := encoder.Append(nil, RenewTablets{Bound: sent})
		if err != nil {
			t.Fatal(err)
		}
		got, err := decoder.Read(message)
		if err != nil {
			t.Fatal(err)
		}
		return got.(RenewTablets).Bound
	}

	whole := carry(table)
	derived := whole.InPlane(1) // It is the same each time only if the table keeps its indexes.
	if !reflect.DeepEqual(whole, table) || whole.lookup() != whole.partitionLookup || whole.InPlane(1) != derived || carry(table) != whole {
		t.Errorf("got %+v", whole)
	}
	if index := carry(table.InPlane(1)); !reflect.DeepEqual(index, table.InPlane(1)) {
		t.Errorf("the index is %+v", index)
	}
	if only := carry(table.Only(table.Partitions[2:])); !only.IsNarrowed() || only.Locate(key("a")) != -1 || only.Locate(key("z")) != 0 {
		t.Errorf("the default partition alone is %+v", only)
	}
	if one := carry(table.Confined(13)); !slices.Equal(one.Tablets(), []TabletID{13}) || !slices.Equal(one.InPlane(1).Tablets(), []TabletID{TabletID(13).InPlane(1)}) {
		t.Errorf("one tablet alone is %+v", one)
	}
	path := Column{ID: columns[1].ID, Type: types.Of(types.Text), Path: []string{"x"}}
	if scanned := carry(table.WithPaths(path)); scanned.WithoutPaths() != whole || !reflect.DeepEqual(scanned.Paths(), []Column{path}) {
		t.Errorf("the scan's copy is %+v", scanned)
	}
}
