package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/types"
)

// pathfinder has scans yield the paths that a query follows through their jsonb columns.
// A path is NULL where its column is and raises no error, so it may be read beneath any join or filter.
type pathfinder struct {
	*optimizer
	sources map[yielded]pathSource
	named   map[pathName]ID
	// shared has what the scans of each CTE want of it, in terms of its own columns.
	shared map[*logical.CTE][]wantedPath
	scans  map[*logical.CTE][]sharedScan
}

// sharedScan is the new scan of a CTE. columns has, for some of the CTE's paths, the scan's own.
type sharedScan struct {
	*logical.CTEScan
	columns renaming
}

type yielded struct {
	node   logical.Node
	column ID
}

// pathSource is where a jsonb column's values come from. A union's is the least of its inputs'.
type pathSource uint8

const (
	computedJSON pathSource = iota
	scannedJSON
	scannedVariant
)

// wantedPath asks a node that yields the path's Column to yield the path too, as id.
type wantedPath struct {
	expr.JSONPath
	cast types.JSONCast
	id   ID
}

type pathName struct {
	column ID
	name   string
}

// name returns SQL that reads the path from a column, which tells it from all others of that column.
func (w *wantedPath) name(column string) string {
	for i, key := range w.Keys {
		operator := "->"
		switch {
		case i < len(w.Keys)-1:
		case w.cast.ViaText || w.Type.Kind == types.Text:
			operator = "->>"
		case w.Type.Kind == types.Bool && w.cast.To != w.Type:
			operator = " ? "
		}
		column += operator + expr.Format(&expr.Const{Value: types.TextValue(key), T: types.Of(types.Text)}, nil)
	}
	switch w.cast.To {
	case types.Type{}:
		return column
	case w.Type:
		return "(" + column + ")::" + w.Type.String()
	default:
		return "failures of (" + column + ")::" + w.cast.To.String()
	}
}

// readPaths comes after every pass that matches expressions, or asks for a table's statistics by column.
func (o *optimizer) readPaths(r logical.Relation) logical.Relation {
	if o.Literal || !o.columns.Has(types.Of(types.JSONB)) {
		return r
	}
	p := pathfinder{o, map[yielded]pathSource{}, map[pathName]ID{}, map[*logical.CTE][]wantedPath{}, map[*logical.CTE][]sharedScan{}}
	root, ctes := p.node(r.Node, nil), o.sharedBy(r.Node)
	if len(ctes) == 0 && len(p.named) == 0 {
		return r
	}
	// Each CTE comes after all that read it.
	for _, cte := range slices.Backward(ctes) {
		cte.Node, cte.Columns = p.node(cte.Node, p.shared[cte]), slices.Clip(cte.Columns)
		for _, w := range p.shared[cte] {
			cte.Columns = append(cte.Columns, w.id)
			for _, scan := range p.scans[cte] {
				if _, wants := scan.columns[w.id]; !wants {
					scan.columns[w.id] = o.columns.New(w.Type)
				}
				scan.Columns = append(scan.Columns, scan.columns[w.id])
			}
		}
	}
	return o.prune(logical.Relation{Node: root, Columns: r.Columns})
}

// want returns the column that will hold a path.
func (p pathfinder) want(wanted *[]wantedPath, w wantedPath) ID {
	p.spend(len(w.Keys) + len(*wanted)/8)
	name := pathName{w.Column, w.name("")}
	if _, known := p.named[name]; !known {
		p.named[name] = p.columns.New(w.Type)
	}
	if w.id = p.named[name]; !slices.ContainsFunc(*wanted, func(other wantedPath) bool { return other.id == w.id }) {
		*wanted = append(*wanted, w)
	}
	return w.id
}

// sourceAmong returns that of a column which one of some nodes yields.
func (p pathfinder) sourceAmong(nodes []logical.Node, column ID) pathSource {
	for _, node := range nodes {
		if p.outputs(node).has(column) {
			source, known := p.sources[yielded{node, column}]
			if !known {
				source = p.source(node, column)
				p.sources[yielded{node, column}] = source
			}
			return source
		}
	}
	return computedJSON
}

func (p pathfinder) source(node logical.Node, column ID) pathSource {
	p.spend(1)
	at := slices.Index(defines(node), column)
	switch n := node.(type) {
	case *logical.Scan:
		// A path of a combined value is not the combined path.
		if stored := n.Table.Column(n.Positions[at]); stored.IsCombined() {
			return computedJSON
		} else if stored.Variant {
			return scannedVariant
		}
		return scannedJSON
	case *logical.CTEScan:
		return p.sourceAmong([]logical.Node{n.CTE.Node}, n.CTE.Columns[at])
	case *logical.SetOp:
		least := scannedVariant
		for _, input := range n.Inputs {
			least = min(least, p.sourceAmong([]logical.Node{input.Node}, input.Columns[at]))
		}
		return least
	case *logical.Compute:
		if at >= 0 {
			path, ok := expr.AsJSONPath(n.Exprs[at])
			if column = path.Column; !ok {
				return computedJSON
			}
		}
	case *logical.Aggregate, *logical.Recursive:
		return computedJSON
	}
	return p.sourceAmong(inputs(node), column)
}

// node must ask for no facts of what it returns, as CTEs are not final yet.
func (p pathfinder) node(node logical.Node, wanted []wantedPath) logical.Node {
	switch n := node.(type) {
	case *logical.Scan:
		return scanWithPaths(n, wanted)
	case *logical.CTEScan:
		return p.cteScan(n, wanted)
	case *logical.SetOp:
		return p.union(n, wanted)
	case *logical.Filter:
		restated := copyOf(n)
		restated.Condition, node = p.restated(n.Condition, inputs(n)), restated
	case *logical.Aggregate:
		counting := copyOf(n)
		counting.Calls, node = slices.Clone(n.Calls), counting
		for i, call := range n.Calls {
			if call.Func == expr.Count && !call.Distinct && len(call.Args) == 1 {
				counting.Calls[i].Args = []expr.Expr{p.nullAlike(call.Args[0], inputs(n), &wanted)}
			}
		}
	case *logical.Compute:
		for i, w := range wanted {
			if at := slices.Index(n.Columns, w.Column); at >= 0 {
				defined, _ := expr.AsJSONPath(n.Exprs[at])
				wanted[i].Column, wanted[i].Keys = defined.Column, append(defined.Keys, w.Keys...)
			}
		}
	}
	below := inputs(node)
	node = mapExprs(node, func(e expr.Expr) expr.Expr { return p.expr(e, below, &wanted) })
	return mapInputs(node, func(input logical.Node) logical.Node {
		return p.node(input, slices.DeleteFunc(slices.Clone(wanted), func(w wantedPath) bool { return !p.outputs(input).has(w.Column) }))
	})
}

// restated turns tests of whole documents into tests of paths, where a filter makes no difference between false and NULL.
// Any deeper, an AND would go on to evaluate what such a test guards.
func (p pathfinder) restated(condition expr.Expr, below []logical.Node) expr.Expr {
	conjuncts, hasChanged := slices.Clone(conjunctsOf(condition)), false
	for i, conjunct := range conjuncts {
		branches := slices.Clone(expr.Disjuncts(conjunct))
		p.spend(len(branches))
		for j, branch := range branches {
			if test := expr.RestateJSONTest(branch); test != branch && p.sourceAmong(below, expr.FirstColumn(test).Index) != computedJSON {
				branches[j], conjuncts[i], hasChanged = test, nil, true
			}
		}
		if conjuncts[i] == nil {
			conjuncts[i] = expr.Or(branches)
		}
	}
	if !hasChanged {
		return condition
	}
	return expr.And(conjuncts)
}

// nullAlike returns e or, for a VARIANT, a path that is NULL in the same rows and needs no document put together.
func (p pathfinder) nullAlike(e expr.Expr, below []logical.Node, wanted *[]wantedPath) expr.Expr {
	if column, ok := e.(*expr.Column); ok && column.T.Kind == types.JSONB && p.sourceAmong(below, column.Index) == scannedVariant {
		return p.read(p.want(wanted, wantedPath{JSONPath: expr.JSONPath{Column: column.Index, Keys: []string{""}, Type: types.Of(types.Bool)}}))
	}
	return e
}

// expr reads each longest path in e from a column of its own.
func (p pathfinder) expr(e expr.Expr, below []logical.Node, wanted *[]wantedPath) expr.Expr {
	p.spend(1)
	if path, cast, ok := expr.AsJSONCast(e); ok && len(path.Keys) > 0 && p.sourceAmong(below, path.Column) == scannedVariant {
		results, failures := wantedPath{JSONPath: path, cast: cast}, wantedPath{JSONPath: path, cast: cast}
		results.Type, failures.Type = cast.To, types.Of(types.JSONB)
		return expr.StoredCast(cast, p.read(p.want(wanted, results)), p.read(p.want(wanted, failures)))
	}
	if path, ok := expr.AsJSONPath(e); ok && len(path.Keys) > 0 && p.sourceAmong(below, path.Column) != computedJSON {
		return p.read(p.want(wanted, wantedPath{JSONPath: path}))
	}
	if column, ok := expr.NullTested(e).(*expr.Column); ok {
		return expr.Is(p.nullAlike(column, below, wanted), expr.IsNull)
	}
	if first := expr.FirstColumn(e); first != nil && first.T.Kind == types.JSONB && p.sourceAmong(below, first.Index) != computedJSON {
		if spelled := expr.SpellOutJSONPaths(e); spelled != e {
			return p.expr(spelled, below, wanted)
		}
	}
	return expr.MapArgs(e, func(arg expr.Expr) expr.Expr { return p.expr(arg, below, wanted) })
}

func scanWithPaths(n *logical.Scan, wanted []wantedPath) logical.Node {
	if len(wanted) == 0 {
		return n
	}
	scan, stored := *n, len(n.Table.Columns)
	scan.Positions, scan.Columns = slices.Clone(n.Positions), slices.Clone(n.Columns)
	var paths []catalog.Column
	places := map[pathName]int{}
	for _, w := range wanted {
		source := n.Positions[slices.Index(n.Columns, w.Column)]
		whole := &n.Table.Columns[source]
		name := pathName{source, w.name(whole.Name)}
		if _, known := places[name]; !known {
			places[name] = stored + len(paths)
			paths = append(paths, catalog.Column{
				ID: whole.ID, Name: name.name, Type: w.Type, Aggregation: whole.Aggregation, Missing: whole.Missing, Path: w.Keys, Cast: w.cast,
			})
		}
		scan.Positions, scan.Columns = append(scan.Positions, places[name]), append(scan.Columns, w.id)
	}
	for i, position := range n.Positions {
		if position >= stored {
			scan.Positions[i] += len(paths) // The row's id follows every column.
		}
	}
	scan.Table = n.Table.WithPaths(paths...)
	return &scan
}

// cteScan leaves the scan's new columns to be added once all its CTE's are known.
func (p pathfinder) cteScan(n *logical.CTEScan, wanted []wantedPath) logical.Node {
	scan, shared := sharedScan{&logical.CTEScan{CTE: n.CTE, Columns: slices.Clone(n.Columns)}, renaming{}}, p.shared[n.CTE]
	copies := &logical.Compute{Input: scan.CTEScan}
	for _, w := range wanted {
		w.Column = n.CTE.Columns[slices.Index(n.Columns, w.Column)]
		path := p.want(&shared, w)
		if first, repeats := scan.columns[path]; repeats {
			copies.Exprs, copies.Columns = append(copies.Exprs, p.read(first)), append(copies.Columns, w.id)
		} else {
			scan.columns[path] = w.id
		}
	}
	p.shared[n.CTE], p.scans[n.CTE] = shared, append(p.scans[n.CTE], scan)
	return copies // Pruning drops it if it is empty.
}

func (p pathfinder) union(n *logical.SetOp, wanted []wantedPath) logical.Node {
	union := copyOf(n)
	union.Inputs, union.Columns = nil, slices.Clone(n.Columns)
	for _, w := range wanted {
		union.Columns = append(union.Columns, w.id)
	}
	for _, input := range n.Inputs {
		var own []wantedPath
		columns := slices.Clone(input.Columns)
		for _, w := range wanted {
			w.Column = input.Columns[slices.Index(n.Columns, w.Column)]
			columns = append(columns, p.want(&own, w))
		}
		union.Inputs = append(union.Inputs, logical.Relation{Node: p.node(input.Node, own), Columns: columns})
	}
	return union
}
