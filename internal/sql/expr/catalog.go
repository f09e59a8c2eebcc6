package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Catalogs is what functions can ask about the objects that pg_catalog lists. A Value is NULL if there is no such object.
type Catalogs interface {
	RoleName(oid uint32) string
	// IsVisible takes the word in a function's name, such as "table", as HasPrivilege does.
	IsVisible(sort string, oid uint32) types.Value
	IsPublishable(oid uint32) types.Value
	// TemporarySchema returns 0 if the connection has none.
	TemporarySchema() uint32
	// Description takes the name of the catalog that lists the object, or "" for any, and column 0 for the whole.
	Description(home string, oid uint32, column int) types.Value
	SharedDescription(home string, oid uint32) types.Value

	Expression(tree string, pretty bool) string
	IndexDefinition(oid uint32, column int, pretty bool) types.Value
	ConstraintDefinition(oid uint32, pretty bool) types.Value
	ViewDefinition(oid uint32, pretty bool) types.Value
	RuleDefinition(oid uint32, pretty bool) types.Value
	FunctionArguments(oid uint32) types.Value
	FunctionResult(oid uint32) types.Value
	FunctionDefinition(oid uint32) types.Value
	// SequenceState is NULL too if the role may not read the sequence.
	SequenceState(oid uint32) (last, isCalled types.Value, err error)

	// HasPrivilege and HasRole take a nil who for the current role.
	HasPrivilege(sort string, who *Object, what Object, column *Object, privileges string) (types.Value, error)
	HasRole(who *Object, what Object, privileges string) (types.Value, error)
	DefaultACL(kind string, owner uint32) (types.Value, error)
	// ExplodeACL returns the rows of aclexplode for one item.
	ExplodeACL(item string) ([][]types.Value, error)

	// WantSizes has a table measured before the statement runs, or with 0 the database's. WantAllSizes is for those of every database.
	WantSizes(oid uint32)
	WantAllSizes()
	RelationSize(oid uint32) (types.Value, error)
	DatabaseSize(Object) (types.Value, error)
}

// Object is an argument that is either a name or a number.
type Object struct {
	IsNamed bool
	Name    string
	Number  int64
}

// question is one row's call of a catalog function.
type question struct {
	Catalogs
	s   *step
	row int32
}

func (q question) oid(i int) uint32 {
	if arg := q.s.args[i]; arg.Type.IsReference() {
		oid, _ := arg.borrow(q.row).Reference()
		return oid
	}
	return uint32(q.s.args[i].intAt(q.row))
}

// text, number and flag are zero for an argument that the overload lacks.
func (q question) text(i int) string {
	if i >= len(q.s.args) {
		return ""
	}
	return string(q.s.args[i].textAt(q.row))
}

func (q question) number(i int) int {
	if i >= len(q.s.args) {
		return 0
	}
	return int(q.s.args[i].intAt(q.row))
}

func (q question) flag(i int) bool { return q.number(i) != 0 }

func (q question) object(i int) *Object {
	if q.s.args[i].Type.IsText() {
		return &Object{IsNamed: true, Name: q.text(i)}
	}
	return &Object{Number: int64(q.number(i))}
}

func defineChecked(name string, result types.Kind, answer func(question) (types.Value, error), params ...types.Kind) function {
	return define(name, result, sessionBody(func(s *step, row int32) (types.Value, error) {
		return answer(question{s.call.session.Catalogs(), s, row})
	}), params...)
}

func defineAsking(name string, result types.Kind, answer func(question) types.Value, params ...types.Kind) function {
	return defineChecked(name, result, func(q question) (types.Value, error) { return answer(q), nil }, params...).neverFailing()
}

func catalogFunctions() []function {
	const text, oid, boolean, regclass = types.Text, types.OID, types.Bool, types.RegClass
	described := func(q question) types.Value { return q.Description(q.text(1), q.oid(0), 0) }
	all := []function{
		defineAsking("pg_get_userbyid", types.Name, func(q question) types.Value { return types.TextValue(q.RoleName(q.oid(0))) }, oid),
		defineAsking("obj_description", text, described, oid),
		defineAsking("obj_description", text, described, oid, text),
		defineAsking("col_description", text, func(q question) types.Value { return q.Description("pg_class", q.oid(0), q.number(1)) }, oid, types.Int),
		defineAsking("shobj_description", text, func(q question) types.Value { return q.SharedDescription(q.text(1), q.oid(0)) }, oid, text),
		defineAsking("pg_relation_is_publishable", boolean, func(q question) types.Value { return q.IsPublishable(q.oid(0)) }, regclass),
		defineAsking("pg_my_temp_schema", oid, func(q question) types.Value { return types.IntValue(int64(q.TemporarySchema())) }),
		// The catalogs show no other connection's temporary schema, and no tablespace has a place of its own.
		define("pg_is_other_temp_schema", boolean, constantBody(types.BoolValue(false)), oid).neverFailing(),
		define("pg_tablespace_location", text, constantBody(types.TextValue("")), oid).neverFailing(),
		defineChecked("pg_sequence_last_value", types.BigInt, lastValueOfSequence, regclass),
		defineAskingSet("pg_get_sequence_data", func(c Catalogs, sequence types.Value) ([][]types.Value, error) {
			oid, _ := sequence.Reference()
			last, isCalled, err := c.SequenceState(oid)
			return [][]types.Value{{last, isCalled}}, err
		}, regclass).withColumns([]string{"last_value", "is_called"}, types.BigInt, boolean),
		// Scans are not counted, no table is a partition of another, and there are no extensions.
		define("pg_stat_get_numscans", types.BigInt, constantBody(types.Null), oid).neverFailing(),
		defineSet("pg_partition_ancestors", regclass, noRows, regclass).withColumns([]string{"relid"}, regclass),
		defineSet("pg_available_extensions", text, noRows).withColumns([]string{"name", "default_version", "comment"}, types.Name, text, text),
	}
	for _, sort := range []string{
		"table", "type", "function", "operator", "collation", "opclass", "opfamily", "conversion", "statistics_obj", "ts_config", "ts_dict", "ts_parser", "ts_template",
	} {
		all = append(all, defineAsking("pg_"+sort+"_is_visible", boolean, func(q question) types.Value { return q.IsVisible(sort, q.oid(0)) }, oid))
	}
	return slices.Concat(all, definitionFunctions(), privilegeFunctions(), measuringFunctions())
}

func lastValueOfSequence(q question) (types.Value, error) {
	last, isCalled, err := q.SequenceState(q.oid(0))
	if isCalled != types.BoolValue(true) {
		return types.Null, err
	}
	return last, nil
}

// listedRows yields rows that are few enough to list at once.
type listedRows struct {
	list func(args []*vector.Vector, row int) ([][]types.Value, error)
	left [][]types.Value
}

func defineAskingSet(name string, list func(Catalogs, types.Value) ([][]types.Value, error), param types.Kind) function {
	return defineSet(name, types.Text, func(call SetCall) Generator {
		return &listedRows{list: func(args []*vector.Vector, row int) ([][]types.Value, error) {
			return list(call.session.Catalogs(), args[0].Value(row))
		}}
	}, param)
}

func noRows(SetCall) Generator {
	return &listedRows{list: func([]*vector.Vector, int) ([][]types.Value, error) { return nil, nil }}
}

func (g *listedRows) Start(args []*vector.Vector, row int) (err error) {
	g.left, err = g.list(args, row)
	return err
}

func (g *listedRows) Append(out []*vector.Vector, limit int) (int, error) {
	rows := min(limit, len(g.left))
	for _, row := range g.left[:rows] {
		for i, v := range row {
			out[i].Append(v)
		}
	}
	g.left = g.left[rows:]
	return rows, nil
}
