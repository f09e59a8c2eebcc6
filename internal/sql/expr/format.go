package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/types"
)

// Format writes e as SQL for EXPLAIN, with the given names for its input's columns.
func Format(e Expr, columns []string) string {
	f := formatter{columns: columns}
	f.expr(e)
	return f.String()
}

type formatter struct {
	strings.Builder
	columns []string
}

// spellings holds the operators that people write as words.
var spellings = map[string]string{likeName: "LIKE", likeName + "*": "ILIKE"}

func (f *formatter) expr(e Expr) {
	switch e := e.(type) {
	case *Column:
		f.WriteString(f.columns[e.Index])
	case *Const:
		f.value(e.Value, e.T)
	case *Param:
		fmt.Fprintf(f, "$%d", e.Number)
	case *Call:
		f.call(e)
	}
}

func (f *formatter) value(v types.Value, t types.Type) {
	switch {
	case v.Null:
		f.WriteString("NULL")
	case t.Kind == types.Bool:
		fmt.Fprint(f, v.Int.Low != 0)
	case t.IsNumber():
		f.Write(types.AppendText(nil, t, v))
	default:
		f.WriteString("'" + strings.ReplaceAll(string(types.AppendText(nil, t, v)), "'", "''") + "'")
	}
}

func (f *formatter) list(open string, args []Expr, separator, end string) {
	f.WriteString(open)
	for i, arg := range args {
		if i > 0 {
			f.WriteString(separator)
		}
		f.expr(arg)
	}
	f.WriteString(end)
}

func (f *formatter) call(e *Call) {
	name := cmp.Or(spellings[e.fn.name], e.fn.name)
	switch {
	case e.fn == relabel || name == storedCastName:
		f.expr(e.args[0])
	case name == castName:
		f.list("", e.args, "", "::"+e.t.String())
	case e.fn == caseForm:
		f.WriteString("CASE")
		last := len(e.args) - 1
		for pair := range slices.Chunk(e.args[:last], 2) {
			f.list(" WHEN ", pair, " THEN ", "")
		}
		f.list(" ELSE ", e.args[last:], "", " END")
	case e.fn == greatest || e.fn == least:
		f.list(name+"(", e.args[:e.contenders()], ", ", ")")
	case e.fn == nullIf:
		f.list(name+"(", e.args[:2], ", ", ")")
	case isMatch(e):
		f.list("(", e.args[:2], " "+name+" ", ")")
	case e.fn == inSet:
		f.list("(", e.args, "", " IN (")
		for i, value := range e.set {
			if i > 0 {
				f.WriteString(", ")
			}
			f.value(value, e.args[0].Type())
		}
		f.WriteString("))")
	case e.fn.syntax == infix:
		f.list("(", e.args, " "+name+" ", ")")
	case e.fn.syntax == prefix:
		f.list("("+name+" ", e.args, "", ")")
	case e.fn.syntax == postfix:
		f.list("(", e.args, "", " "+name+")")
	default:
		f.list(name+"(", e.args, ", ", ")")
	}
}
