package layers_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// leakedTypes lists the names from beneath the root package that a file's exported declarations show.
func leakedTypes(file *ast.File) (leaked []string) {
	var beneath []string
	for _, spec := range file.Imports {
		if importPath := strings.Trim(spec.Path.Value, `"`); within(importPath, module) {
			beneath = append(beneath, path.Base(importPath))
		}
	}
	ast.FileExports(file)
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.BlockStmt:
			return false
		case *ast.FuncDecl:
			if n.Recv == nil {
				return true
			}
			receiver := n.Recv.List[0].Type
			if pointer, isPointer := receiver.(*ast.StarExpr); isPointer {
				receiver = pointer.X
			}
			return receiver.(*ast.Ident).IsExported()
		case *ast.SelectorExpr:
			if qualifier, ok := n.X.(*ast.Ident); ok && slices.Contains(beneath, qualifier.Name) {
				leaked = append(leaked, qualifier.Name+"."+n.Sel.Name)
			}
		}
		return true
	})
	return leaked
}

func TestTheRootPackageShowsNothingBeneathIt(t *testing.T) {
	files, err := filepath.Glob("../../*.go")
	if err != nil || len(files) == 0 {
		t.Fatal("the root package has no files", err)
	}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		if leaked := leakedTypes(file); leaked != nil {
			t.Errorf("%s shows %v", name, leaked)
		}
	}
}

func TestLeakedTypesAreFound(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "sample.go", `package troupe; import "`+module+`/internal/types"
		type Shown struct { Field types.A; hidden types.X }
		func (*Shown) Method(types.B) { var _ types.X }
		func (hidden) Method(types.X)
		func hidden() types.X`, 0)
	if err != nil {
		t.Fatal(err)
	}
	if leaked := leakedTypes(file); !slices.Equal(leaked, []string{"types.A", "types.B"}) {
		t.Errorf("got %v", leaked)
	}
}
