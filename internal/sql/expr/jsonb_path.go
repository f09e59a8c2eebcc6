package expr

import (
	"github.com/troupe-db/troupe/internal/sql/expr/jsonpath"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

func jsonPathFunctions() []function {
	const document, text, boolean = types.JSONB, types.Text, types.Bool
	params := []types.Kind{document, text, document, boolean}
	all := []function{
		define("jsonb_path_exists", boolean, pathBody(pathExists), params...),
		define("jsonb_path_match", boolean, pathBody(pathMatches), params...),
		define("jsonb_path_query_first", document, pathBody(firstItem), params...),
		define("jsonb_path_query_array", document, pathBody(allItems), params...),
		defineSet("jsonb_path_query", document, func(SetCall) Generator { return &pathGenerator{} }, params...),
	}
	empty, _ := jsonb.Parse(nil, []byte("{}"))
	noVariables := &Const{Value: types.TextValue(string(empty)), T: types.Of(document)}
	for i := range all {
		all[i] = all[i].withParams([]string{"target", "path", "vars", "silent"}, noVariables, Bool(false))
	}
	silently := func(operator, name string) function {
		return defineForm(operator, boolean, func(b Builder, args []Expr) (Expr, error) {
			return b.Function(name, args[0], args[1], noVariables, Bool(true))
		}, document, text).asOperator(operator)
	}
	return append(all, silently("@?", "jsonb_path_exists"), silently("@@", "jsonb_path_match"))
}

// pathSearch holds the items that a path found in one row. It reads a path only if that differs from the last.
type pathSearch struct {
	source string
	path   *jsonpath.Path
	items  []jsonb.Value
	// cutShort is set if a silent search met an error.
	silent, cutShort bool
}

func (p *pathSearch) run(document, source, variables []byte, silent bool) (err error) {
	if p.path == nil || p.source != string(source) {
		path, err := jsonpath.Parse(string(source))
		if err != nil {
			return err
		}
		p.source, p.path = string(source), path
	}
	if jsonb.Value(variables).Kind() != jsonb.Object {
		return sqlerr.New(sqlerr.InvalidParameterValue, `"vars" argument is not an object`)
	}
	p.items, err = p.path.Find(document, variables)
	if p.silent, p.cutShort = silent, silent && jsonpath.IsMismatch(err); p.cutShort {
		return nil
	}
	return err
}

func pathBody(result func(*pathSearch) (types.Value, error)) func(*step) error {
	return func(s *step) error {
		p := kept[pathSearch](s)
		return s.eachValue(func(row int32) (types.Value, error) {
			if err := s.machine.interruption(); err != nil {
				return types.Null, err
			}
			if err := p.run(s.args[0].textAt(row), s.args[1].textAt(row), s.args[2].textAt(row), s.args[3].isTrue(row)); err != nil {
				return types.Null, err
			}
			return result(p)
		})
	}
}

func pathExists(p *pathSearch) (types.Value, error) {
	if p.cutShort {
		return types.Null, nil
	}
	return types.BoolValue(len(p.items) > 0), nil
}

func pathMatches(p *pathSearch) (types.Value, error) {
	switch single := len(p.items) == 1; {
	case single && (p.items[0].Kind() == jsonb.True || p.items[0].Kind() == jsonb.False):
		return types.BoolValue(p.items[0].Kind() == jsonb.True), nil
	case p.silent, single && p.items[0].Kind() == jsonb.Null:
		return types.Null, nil
	default:
		return types.Null, sqlerr.New(sqlerr.SingletonJSONItemRequired, "single boolean result is expected")
	}
}

func firstItem(p *pathSearch) (types.Value, error) {
	if len(p.items) == 0 {
		return types.Null, nil
	}
	return types.Borrowed(p.items[0]), nil
}

func allItems(p *pathSearch) (types.Value, error) {
	var b jsonb.Builder
	b.Begin(jsonb.Array)
	for _, item := range p.items {
		b.Value(item)
	}
	b.End()
	held, err := b.Finish(nil)
	return types.Borrowed(held), err
}

type pathGenerator struct{ pathSearch }

func (g *pathGenerator) Start(args []*vector.Vector, row int) error {
	return g.run(args[0].Text(row), args[1].Text(row), args[2].Text(row), args[3].Value(row) == types.BoolValue(true))
}

func (g *pathGenerator) Append(out []*vector.Vector, limit int) (rows int, err error) {
	for ; rows < limit && len(g.items) > 0; rows++ {
		if len(out[0].Bytes)+len(g.items[0]) > maxTextBytes {
			return 0, textTooLong()
		}
		out[0].AppendText(g.items[0])
		g.items = g.items[1:]
	}
	return rows, nil
}
