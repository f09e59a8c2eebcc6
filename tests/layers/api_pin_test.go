package layers_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const apiFile = "testdata/api.txt"

var extendAPI = flag.Bool("extend-api", false, "add the root package's new names to "+apiFile)

// api has a line for each thing that a program may depend on. The names of parameters are no such thing.
type api struct {
	lines []string
	// unlisted is what the lines cannot show: a hidden type, or a type that only the compiler knows.
	unlisted []string
	// imports has the paths of the present file's, by name.
	imports map[string]string
}

func readAPI(files ...*ast.File) *api {
	a := new(api)
	for _, file := range files {
		a.imports = map[string]string{}
		for _, spec := range file.Imports {
			importPath := strings.Trim(spec.Path.Value, `"`)
			if a.imports[path.Base(importPath)] = importPath; spec.Name != nil {
				a.imports[spec.Name.Name] = importPath
			}
		}
		for _, declaration := range file.Decls {
			a.addDeclaration(declaration)
		}
	}
	slices.Sort(a.lines)
	return a
}

func (a *api) add(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

func (a *api) addDeclaration(declaration ast.Decl) {
	switch d := declaration.(type) {
	case *ast.FuncDecl:
		if !d.Name.IsExported() {
			return
		}
		if d.Recv == nil {
			a.add("func %s%s%s", d.Name, a.typeParameters(d.Type.TypeParams), strings.TrimPrefix(a.spell(d.Type), "func"))
		} else if receiver := types.ExprString(d.Recv.List[0].Type); ast.IsExported(strings.TrimPrefix(receiver, "*")) {
			a.add("method (%s) %s%s", receiver, d.Name, strings.TrimPrefix(a.spell(d.Type), "func"))
		}
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			switch s := spec.(type) {
			case *ast.TypeSpec:
				if s.Name.IsExported() {
					a.addType(s)
				}
			case *ast.ValueSpec:
				a.addValues(d.Tok, s)
			}
		}
	}
}

func (a *api) addType(s *ast.TypeSpec) {
	name := s.Name.Name + a.typeParameters(s.TypeParams)
	if s.Assign.IsValid() {
		name += " ="
	}
	structure, isStruct := s.Type.(*ast.StructType)
	if !isStruct {
		// An interface is one line, since a further method would break those who implement it.
		a.add("type %s %s", name, a.spell(s.Type))
		return
	}
	a.add("type %s struct", name)
	for _, field := range structure.Fields.List {
		if field.Names == nil {
			a.add("embedded %s.%s", s.Name, a.spell(field.Type))
		}
		for _, name := range field.Names {
			if name.IsExported() {
				a.add("field %s.%s %s", s.Name, name, a.spell(field.Type))
			}
		}
	}
}

func (a *api) addValues(keyword token.Token, s *ast.ValueSpec) {
	for i, name := range s.Names {
		if !name.IsExported() {
			continue
		}
		line := keyword.String() + " " + name.Name
		if s.Type != nil {
			line += " " + a.spell(s.Type)
		}
		if keyword == token.CONST && i < len(s.Values) && isLiteral(s.Values[i]) {
			line += " = " + types.ExprString(s.Values[i])
		} else if keyword == token.CONST || s.Type == nil {
			a.unlisted = append(a.unlisted, name.Name)
		}
		a.add("%s", line)
	}
}

func isLiteral(e ast.Expr) bool {
	_, is := e.(*ast.BasicLit)
	return is
}

func (a *api) typeParameters(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	return "[" + strings.Trim(strings.TrimPrefix(a.spell(&ast.FuncType{Params: list}), "func"), "()") + "]"
}

// spell prints a type with the paths of its packages. It changes the tree.
func (a *api) spell(e ast.Expr) string {
	var visit func(node ast.Node) bool
	visit = func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FuncType:
			n.Params, n.Results, n.TypeParams = withoutNames(n.Params), withoutNames(n.Results), nil
		case *ast.Field:
			ast.Inspect(n.Type, visit)
			return false
		case *ast.SelectorExpr:
			if qualifier := n.X.(*ast.Ident); a.imports[qualifier.Name] != "" {
				qualifier.Name = a.imports[qualifier.Name]
			}
			return false
		case *ast.Ident:
			if !n.IsExported() && types.Universe.Lookup(n.Name) == nil {
				a.unlisted = append(a.unlisted, n.Name)
			}
		}
		return true
	}
	ast.Inspect(e, visit)
	return types.ExprString(e)
}

func withoutNames(list *ast.FieldList) *ast.FieldList {
	if list == nil {
		return nil
	}
	bare := new(ast.FieldList)
	for _, field := range list.List {
		bare.List = append(bare.List, slices.Repeat([]*ast.Field{{Type: field.Type}}, max(len(field.Names), 1))...)
	}
	return bare
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

func TestTheRootPackageKeepsItsAPI(t *testing.T) {
	paths, err := filepath.Glob("../../*.go")
	if err != nil {
		t.Fatal(err)
	}
	var files []*ast.File
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	text, err := os.ReadFile(apiFile)
	if err != nil {
		t.Fatal(err)
	}
	present, pinned := readAPI(files...), strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' || c == '\r' })
	if present.unlisted != nil {
		t.Fatalf("%v cannot be pinned: show no hidden type, give a variable its type, and give a constant a literal", present.unlisted)
	}
	if lost := without(pinned, present.lines); len(lost) > 0 {
		t.Fatalf("programs may depend on these, which are gone or have changed:\n%s", strings.Join(lost, "\n"))
	}
	if *extendAPI {
		if err := os.WriteFile(apiFile, []byte(strings.Join(present.lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if added := without(present.lines, pinned); len(added) > 0 {
		t.Errorf("these are new. To offer them for good, run go test ./tests/layers -run API -extend-api\n%s", strings.Join(added, "\n"))
	}
}

func TestTheListingOfAnAPI(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "sample.go", `package p; import (d "database/sql"; "io")
		const Most, least = 7, 0
		const Next = Most + 1
		var Default *T
		type T struct { A, b, C map[string]d.DB; io.Reader; F func(n int) (err error); H hidden }
		type I interface { M(a, b int) }
		type Same = T
		func (t *T) Method(a, b int, rest ...any) (n int, _ error)
		func (hidden) Method()
		func New[E any](w io.Writer) E
		func other()`, 0)
	if err != nil {
		t.Fatal(err)
	}
	got, want := readAPI(file), []string{
		"const Most = 7", "const Next", "embedded T.io.Reader", "field T.A map[string]database/sql.DB", "field T.C map[string]database/sql.DB",
		"field T.F func(int) error", "field T.H hidden", "func New[any](io.Writer) E", "method (*T) Method(int, int, ...any) (int, error)",
		"type I interface{M(int, int)}", "type Same = T", "type T struct", "var Default *T",
	}
	if !slices.Equal(got.lines, want) || !slices.Equal(got.unlisted, []string{"Next", "hidden"}) {
		t.Errorf("got %q, and %q", got.lines, got.unlisted)
	}
}
