package expr

import "github.com/troupe-db/troupe/internal/types"

// briefBytes is the most text that a brief program may hold.
const briefBytes = 256 << 10

// IsBrief reports whether e depends on nothing but its columns and has no part that was too large or too slow
// to fold. An actor may then compute it for a few rows, and can do so again with no other effect.
func IsBrief(e Expr) bool {
	isBrief := true
	Walk(e, func(part Expr) {
		call, isCall := part.(*Call)
		isBrief = isBrief && !(isCall && (call.volatile || call.fn.unsteady || call.isConstant()))
	})
	return isBrief
}

// About what a node of an expression takes, compiled, and a value besides its text.
const nodeBytes, valueBytes = 128, 48

// SizeBytes returns about the memory that e and its program take.
func SizeBytes(e Expr) (size int) {
	Walk(e, func(part Expr) {
		size += nodeBytes
		switch part := part.(type) {
		case *Const:
			size += len(part.Value.Text)
		case *Call:
			size += ValuesBytes(part.set)
		}
	})
	return size
}

// ValuesBytes returns about the memory that constants take.
func ValuesBytes(values []types.Value) (size int) {
	for i := range values {
		size += valueBytes + len(values[i].Text)
	}
	return size
}

// CompileBrief is Compile for a program that, as folding does, fails where it would be slow or make much text.
func CompileBrief(exprs []Expr) *Program {
	p := Compile(exprs)
	p.machine.foldBytes = briefBytes
	return p
}

// CompileBriefFilter is the same for CompileFilter.
func CompileBriefFilter(e Expr) *Filter {
	f := CompileFilter(e)
	f.machine.foldBytes = briefBytes
	return f
}

// Free drops the program's text, and with it the last result.
func (p *Program) Free() { p.machine.free() }

// Free drops the filter's text.
func (f *Filter) Free() { f.machine.free() }
