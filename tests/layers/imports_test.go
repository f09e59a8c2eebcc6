// Package layers_test keeps the shape of the code: which package may import
// which, and what the packages that must run deterministically may not use.
package layers_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module     = "github.com/troupe-db/troupe"
	protoactor = "github.com/asynkron/protoactor-go"
)

// layers lists folders from the top down. A package is in the longest one that holds it.
var layers = [][]string{
	{"cmd", "simtests", "bench", "tests", "examples"},
	{"."},
	{"wire"},
	{"supervision"},
	{"actors/refresher", "actors/subscriber"},
	{"actors/planner"},
	{"actors/loader", "actors/janitor", "actors/worker", "actors/sequencer"},
	{"actors/publisher"},
	{"actors/compactor", "actors/clerk"},
	{"actors/tablet"},
	{"actors/cluster"},
	{"actors"}, // What the actors share.
	{"storage"},
	{"internal/sql/change"}, // It carries out what the rest has bound.
	{"internal/sql"},
	{"internal"},
}

// strangers lists what a folder must not reach even through other packages, although it lies below.
var strangers = map[string][]string{
	"storage":      {module + "/internal/sql", protoactor},
	"internal/sql": {protoactor},
	// The reference model shares no code with the engine.
	"simtests/model": {module},
}

// embedders are programs like any user's: of this module, they import only the root package.
var embedders = []string{"cmd", "examples"}

// goPackage is what go list says of a package, without its tests.
type goPackage struct {
	ImportPath, Dir                                  string
	Imports, Deps, GoFiles, CgoFiles, IgnoredGoFiles []string
}

func (p goPackage) folder() string { return folderOf(p.ImportPath) }

func folderOf(importPath string) string {
	return filepath.ToSlash(filepath.Clean("." + strings.TrimPrefix(importPath, module)))
}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

func listPackages(t *testing.T) []goPackage {
	// go test's cache cannot see what go list reads, so the tree is read here too.
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "../.." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	list := exec.Command("go", "list", "-json", module+"/...")
	// With cgo off, go list would hide the files that use it.
	list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=1"), t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	if !slices.ContainsFunc(packages, func(p goPackage) bool { return p.folder() == "actors/tablet" }) {
		t.Fatal("go list did not find the engine")
	}
	return packages
}

// depthOf returns a folder's index in layers, or -1.
func depthOf(folder string) int {
	depth, longest := -1, 0
	for i, layer := range layers {
		for _, candidate := range layer {
			if within(folder, candidate) && len(candidate) > longest {
				depth, longest = i, len(candidate)
			}
		}
	}
	return depth
}

func importFaults(p goPackage) (faults []string) {
	depth := depthOf(p.folder())
	if depth < 0 {
		faults = append(faults, "is in no layer")
	}
	if len(p.CgoFiles) > 0 {
		faults = append(faults, "uses cgo")
	}
	for _, imported := range p.Imports {
		if within(imported, module) && depthOf(folderOf(imported)) < depth {
			faults = append(faults, fmt.Sprintf("imports %s, which is above it", folderOf(imported)))
		}
		isEmbedder := slices.ContainsFunc(embedders, func(folder string) bool { return within(p.folder(), folder) })
		if isEmbedder && within(imported, module) && imported != module {
			faults = append(faults, fmt.Sprintf("imports %s, which is beneath the root package", folderOf(imported)))
		}
	}
	for folder, forbidden := range strangers {
		for _, stranger := range forbidden {
			if within(p.folder(), folder) && slices.ContainsFunc(p.Deps, func(dep string) bool { return within(dep, stranger) }) {
				faults = append(faults, "depends on "+stranger)
			}
		}
	}
	return faults
}

func TestImportsPointDown(t *testing.T) {
	for _, p := range listPackages(t) {
		for _, fault := range importFaults(p) {
			t.Errorf("%s %s", p.folder(), fault)
		}
	}
}

func TestImportFaultsAreFound(t *testing.T) {
	for _, c := range []struct {
		from, to string
		faults   int
	}{
		{"/wire/pg", module + "/supervision", 0},
		{"/actors/planner", module + "/actors/tablet", 0},
		{"/storage/segment", module + "/internal/sqlerr", 0},
		{"/wire/pg", module, 1},
		{"/cmd/server", module, 0},
		{"/cmd/server", module + "/internal/kernel", 1},
		{"/examples/embed", module + "/supervision", 1},
		{"/actors/tablet", module + "/actors/publisher", 1},
		{"/actors/janitor", module + "/actors/publisher", 0},
		{"/actors/publisher", module + "/actors/janitor", 1},
		{"/actors/compactor", module + "/actors/tablet", 0},
		{"/actors/compactor", module + "/actors/publisher", 1},
		{"/actors/tablet", module + "/actors/compactor", 1},
		{"/internal/sql/change", module + "/internal/sql/bind", 0},
		{"/internal/sql/bind", module + "/internal/sql/change", 1},
		{"/internal/sql/change", module + "/storage/rowset", 1},
		{"/storage/meta", module + "/actors/tablet", 1},
		{"/storage/segment", module + "/internal/sql/expr", 1},
		{"/storage/blob", protoactor + "/actor", 1},
		{"/internal/sql/exec", module + "/storage/segment", 1},
		{"/internal/sql/exec", protoactor + "/actor", 1},
		{"/internal/catalog", module + "/internal/sql/parse", 1},
		{"/utilities", "fmt", 1},
	} {
		p := goPackage{ImportPath: module + c.from, Imports: []string{c.to}, Deps: []string{c.to}}
		if faults := importFaults(p); len(faults) != c.faults {
			t.Errorf("%s importing %s: got %q, want %d faults", c.from, c.to, faults, c.faults)
		}
	}
	if importFaults(goPackage{ImportPath: module + "/internal/kernel", CgoFiles: []string{"sum.go"}}) == nil {
		t.Error("cgo was allowed")
	}
}
