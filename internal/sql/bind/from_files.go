package bind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format/files"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// fileCall returns the call of read_csv or its kin that stands alone in FROM, or nil.
func fileCall(n *parse.Functions) *parse.Call {
	if call, ok := n.Calls[0].Call.(*parse.Call); ok && len(n.Calls) == 1 && parse.ReadsFiles(call.Name) {
		return call
	}
	return nil
}

// fileItem reads a sample of the files to learn their columns. It does so each time that the statement is bound.
func (s scope) fileItem(n *parse.Functions, call *parse.Call) (*fromItem, error) {
	if err := cmp.Or(s.requireFiles(call.Name), checkPlainCall(call)); err != nil {
		return nil, err
	} else if n.Ordinality {
		return nil, sqlerr.Unsupported("WITH ORDINALITY for %s", call.Name).WithHint("row_number() OVER () numbers the rows in the file's order.")
	}
	defined, err := definedColumns(n.Calls[0])
	if err != nil {
		return nil, err
	}
	options := &files.Options{Function: files.Function(call.Name), Defined: defined, ResolveType: namedType, Stopped: s.env.Stopped, Clock: s.build.Clock}
	paths, isKnown, err := s.fileArguments(call, options)
	if err != nil {
		return nil, err
	}
	var node logical.Node
	var columns []catalog.Column
	var ids []logical.ID
	switch {
	case isKnown:
		table, err := files.Open(paths, options)
		if err != nil {
			return nil, err
		}
		columns, ids = table.Columns, s.newColumns(catalog.TypesOf(table.Columns))
		node = &logical.VirtualScan{Table: fileTable{table, fileTitle(call.Name, paths)}, Positions: firstPositions(len(ids)), Columns: ids}
	case options.Defined == nil:
		return nil, sqlerr.New(sqlerr.IndeterminateDatatype, "the columns of %s cannot be inferred before its parameters have values", call.Name).
			WithHint("Define the columns, as in AS t(id bigint, name text), or write the arguments into the statement.")
	default:
		if columns, err = options.WithFilename(options.Defined); err != nil {
			return nil, err
		}
		ids = s.newColumns(catalog.TypesOf(columns))
		node = &logical.Values{Rows: vector.NewBatch(catalog.TypesOf(columns)), Columns: ids}
	}
	source := &source{name: call.Name}
	for i, column := range columns {
		source.fields = append(source.fields, field{name: column.Name, id: ids[i]})
	}
	return s.item(node, source, n.Alias)
}

// requireFiles also holds while a statement is described or a view is defined, as either shows a file's header.
// A view lends its owner's tables but not the server's files, so both its reader and its owner must be superusers.
func (b *binder) requireFiles(function string) error {
	if err := b.requireSuperuser("read the server's files by " + function); err != nil {
		return err
	} else if !b.env.stillHolds(func(c *catalog.Catalog) bool { return c.IsSuperuser(b.role()) }) {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "the owner of a view that calls %s must be a superuser", function)
	}
	b.views.readsFiles, *b.build.Unsteady = true, true
	return nil
}

// fileArguments sets the options, and returns the paths. While describing, arguments that have parameters are not known.
func (s scope) fileArguments(call *parse.Call, options *files.Options) (paths []string, isKnown bool, err error) {
	names := append(slices.Clone(call.Names), make([]string, len(call.Args))...)[:len(call.Args)]
	if len(names) == 0 || names[0] != "" || slices.Contains(names[1:], "") {
		return nil, false, sqlerr.New(sqlerr.UndefinedFunction, "%s takes a path or a list of paths, and then options by name", call.Name).
			WithHint("Write it as in %s('folder/*', filename => true).", call.Name)
	}
	isKnown = true
	for i, node := range call.Args {
		argument, err := s.fileArgument(node)
		switch {
		case err != nil:
		case argument == nil:
			isKnown = false
		case i == 0:
			paths = argument.Values
		default:
			err = options.Set(names[i], *argument)
		}
		if err != nil {
			return nil, false, pointAt(node, err)
		}
	}
	return paths, isKnown, nil
}

// fileArgument returns nil for one that has a parameter without a value.
func (s scope) fileArgument(node parse.Expr) (*files.Argument, error) {
	e, err := s.key(node)
	if err != nil {
		return nil, err
	}
	var varies, waits bool
	expr.Rewrite(e, func(part expr.Expr) expr.Expr {
		_, isColumn := part.(*expr.Column)
		_, isParam := part.(*expr.Param)
		varies, waits = varies || isColumn, waits || isParam
		return part
	})
	if varies {
		return nil, sqlerr.Unsupported("a column or a subquery among the arguments of a function that reads files")
	} else if waits {
		return nil, nil
	}
	asText := types.Of(types.Text)
	if e.Type().Kind == types.Array {
		asText = types.ArrayOf(asText)
	}
	if e, err = s.build.Cast(e, asText, expr.Explicit); err != nil {
		return nil, err
	}
	value, err := expr.Evaluate(e)
	if err != nil {
		return nil, err
	}
	null := sqlerr.New(sqlerr.NullValueNotAllowed, "a function that reads files takes no NULL")
	if value.Null {
		return nil, null
	} else if asText.Kind != types.Array {
		return &files.Argument{Values: []string{value.Text}}, nil
	}
	array := types.ReadArray([]byte(value.Text))
	argument := &files.Argument{Dimensions: max(len(array.Dims()), 1)}
	if argument.Dimensions > 2 || argument.Dimensions == 2 && array.Dims()[1].Length != 2 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "an array here must be a list, or pairs of a name and a type")
	}
	for i := range array.Len() {
		if array.IsNull(i) {
			return nil, null
		}
		argument.Values = append(argument.Values, string(array.Text(i)))
	}
	return argument, nil
}

func namedType(text string) (types.Type, error) {
	name, err := parse.ParseType(text)
	if err != nil {
		return types.Type{}, unplaced(err)
	}
	t, err := resolveType(name)
	if err != nil {
		return t, unplaced(err)
	}
	return t, nil
}

// fileTitle is what EXPLAIN calls the scan.
func fileTitle(function string, paths []string) string {
	const shown = 3
	quoted := make([]string, min(len(paths), shown))
	for i := range quoted {
		quoted[i] = parse.QuoteString(paths[i])
	}
	if len(paths) > shown {
		quoted = append(quoted, "...")
	}
	return fmt.Sprintf("%s(%s)", function, strings.Join(quoted, ", "))
}

// fileTable implements plan.VirtualTable.
type fileTable struct {
	table *files.Table
	title string
}

func (t fileTable) Rows() int { return t.table.Rows }

func (t fileTable) Narrowed(int, []types.Value) plan.VirtualTable { return t }

func (t fileTable) Scan(positions []int) *plan.VirtualScan {
	scan := &plan.VirtualScan{Name: t.title, Stream: func(a *memory.Account) vector.Stream { return t.table.Stream(positions, a) }}
	for _, position := range positions {
		scan.Columns = append(scan.Columns, t.table.Columns[position])
	}
	return scan
}

// checkFileView refuses a view whose files no longer give the columns that it was defined with.
func checkFileView(view *catalog.View, items []selectItem) error {
	same := len(items) == len(view.Columns)
	for i := 0; same && i < len(items); i++ {
		same = items[i].name == view.Outputs[i] && items[i].value.Type() == view.Columns[i].Type
	}
	if same {
		return nil
	}
	return sqlerr.New(sqlerr.DatatypeMismatch, `the files of view "%s" have other columns or types than when it was created`, view.Name).
		WithHint("Drop the view and create it again. A call that defines its columns, as in AS t(id bigint, name text), keeps them.")
}
