package model

import (
	"slices"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	row := func(k, a int64) Row { return Row{K: k, A: a, B: Null, S: Null, Note: Null} }
	load := func(begin, end int64, result Result, r Row) *Call {
		return &Call{Name: "load", Op: Load{Rows: []Row{r}}, Begin: begin, End: end, Result: result}
	}
	read := func(begin, end int64, rows ...Row) *Call {
		return &Call{Name: "read", Op: Read{Everything}, Begin: begin, End: end, Result: success(rows, true)}
	}
	one := Success(1, nil)
	bump := func() *Call {
		return &Call{Name: "update", Op: Change{Where: Everything, AddA: 1}, Begin: 3, End: 8, Result: one}
	}
	// block makes calls one transaction, which commits at the moment after the last.
	block := func(repeatable bool, calls ...*Call) []*Call {
		txn, end := &Transaction{Repeatable: repeatable, Begin: calls[0].Begin}, calls[len(calls)-1].End
		calls = append(calls, &Call{Name: "commit", Op: Commit{}, Begin: end + 1, End: end + 2, Result: Success(0, nil)})
		for i, call := range calls {
			call.In, call.Follows = txn, calls[:i]
		}
		return calls
	}
	first := func() *Call { return load(1, 2, one, row(1, 1)) }
	ddl := func(begin int64, op Op) *Call {
		return &Call{Name: "ddl", Op: op, Begin: begin, End: begin + 1, Result: done}
	}
	wide := Row{K: 1, B: Wide}
	loadBoth := func(begin int64, rows ...Row) *Call {
		return &Call{Name: "load", Op: Load{Rows: rows}, Begin: begin, Committed: 8, End: 9, Result: Success(2, nil)}
	}
	duplicate := func() *Call {
		return &Call{Name: "read", Op: Read{Everything}, Begin: 9, End: 10, Result: DuplicateKey}
	}
	// restarted has a block fail before its commit, on a table with a primary key.
	restarted := func(calls []*Call) []*Call {
		calls[0].In.MayLoseLocks = true
		for _, call := range calls {
			call.Table = 1
		}
		return calls[:len(calls)-1]
	}
	conflict := func() *Call {
		return &Call{Name: "update", Op: Change{Where: Everything}, Begin: 9, End: 10, Result: NotSerializable}
	}
	for name, c := range map[string]struct {
		calls []*Call
		want  string
	}{
		"a read during a write sees it":   {[]*Call{load(1, 4, one, row(1, 1)), read(2, 3, row(1, 1))}, ""},
		"or does not":                     {[]*Call{load(1, 4, one, row(1, 1)), read(2, 3)}, ""},
		"a read after it must":            {[]*Call{load(1, 2, one, row(1, 1)), read(3, 4)}, "only the model has:  1 rows | 1 1 NULL"},
		"a row does not go back":          {[]*Call{load(1, 9, one, row(1, 1)), read(2, 3, row(1, 1)), read(4, 5)}, "explains read"},
		"a key shows once":                {[]*Call{load(1, 4, one, row(1, 1)), load(2, 3, one, row(1, 2)), read(5, 6, row(1, 1), row(1, 2))}, "explains read"},
		"an unknown write may be there":   {[]*Call{load(1, 2, "", row(1, 1)), read(3, 4, row(1, 1))}, ""},
		"or not":                          {[]*Call{load(1, 2, "", row(1, 1)), read(3, 4)}, ""},
		"but does not come after its end": {[]*Call{load(1, 2, "", row(1, 1)), read(3, 4), read(5, 6, row(1, 1))}, "explains read"},
		"racing updates both count":       {[]*Call{load(1, 2, one, row(1, 1)), bump(), bump(), read(9, 10, row(1, 3))}, ""},
		"and neither is lost":             {[]*Call{load(1, 2, one, row(1, 1)), bump(), bump(), read(9, 10, row(1, 2))}, "only the engine has: 1 2 NULL"},
		"an error must have its cause":    {[]*Call{load(1, 2, NoTable, row(1, 1))}, "only the engine has: error 42P01"},

		"what is dropped comes back":       {[]*Call{first(), ddl(3, Drop{}), ddl(5, Recover{What: WholeTable}), read(7, 8, row(1, 1))}, ""},
		"with its rows":                    {[]*Call{first(), ddl(3, Drop{}), ddl(5, Recover{What: WholeTable}), read(7, 8)}, "explains read"},
		"unless it was forced":             {[]*Call{first(), ddl(3, Drop{Force: true}), ddl(5, Recover{What: WholeTable})}, "explains ddl"},
		"no row is in a dropped partition": {[]*Call{ddl(1, ClearPartition{Drops: true}), load(3, 4, one, row(1, 1))}, "only the model has:  error 23514"},
		"no NULL is under NOT NULL":        {[]*Call{first(), ddl(3, SetNotNull{true})}, "only the model has:  error 23502"},

		"a replaced row may miss a narrowing": {[]*Call{ddl(2, Retype{Narrow: true}), loadBoth(1, wide, row(1, 1))}, ""},
		"but not one that came before":        {[]*Call{ddl(2, Retype{Narrow: true}), loadBoth(4, wide, row(1, 1))}, "only the model has:  error 22003"},
		"and a stored row never does":         {[]*Call{ddl(2, Retype{Narrow: true}), loadBoth(1, row(1, 1), wide)}, "error 22003"},

		"a transaction reads its own write":  {block(false, first(), read(3, 4, row(1, 1))), ""},
		"and must":                           {block(false, first(), read(3, 4)), "explains read"},
		"but others do not":                  {append(block(false, first(), read(5, 6, row(1, 1))), read(3, 4, row(1, 1))), "explains read"},
		"it sees what others commit":         {append(block(false, read(1, 2), read(5, 6, row(1, 1))), load(3, 4, one, row(1, 1))), ""},
		"unless it is repeatable":            {append(block(true, read(1, 2), read(5, 6, row(1, 1))), load(3, 4, one, row(1, 1))), "explains read"},
		"no write comes before its commit":   {append(block(false, bump(), read(11, 12, row(1, 2))), first(), load(9, 10, one, row(1, 5))), "another write has come between"},
		"NOT NULL is proved on the newest":   {append(block(true, read(3, 4, row(1, 1)), ddl(7, SetNotNull{true})), first(), &Call{Op: Change{Where: Everything, Deletes: true}, Begin: 5, End: 6, Result: one}), ""},
		"which must have no NULL":            {append(block(true, read(3, 4, row(1, 1)), ddl(7, SetNotNull{true})), first()), "error 23502"},
		"a taken key may fail any statement": {restarted(slices.Insert(block(false, first(), duplicate()), 1, load(3, 4, one, row(1, 5)))), ""},
		"if it is taken":                     {restarted(block(false, first(), duplicate())), "only the engine has: error 23505"},
		"a conflict needs another's write":   {block(true, read(1, 2), conflict()), "explains update"},
		"and may then come":                  {append(block(true, read(1, 2), conflict()), load(3, 4, one, row(1, 1))), ""},
	} {
		if err := Check([]Schema{{Keying: Replaces}, {Keying: Refuses}}, c.calls); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
