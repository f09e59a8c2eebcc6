package expr

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/types"
)

// longLiteral reads a number that 38 digits cannot hold exactly. It stays text
// until it is evaluated, since a cast may first make a float of it.
var longLiteral = &function{name: castName, body: castBody}

// Number types a number as SQL writes it: as the narrowest of INTEGER, BIGINT and DECIMAL that holds it.
func Number(text string) Expr {
	if strings.ContainsAny(text, "xXoObB") {
		if v, err := types.ParseText(types.Of(types.LargeInt), []byte(text)); err == nil {
			text = string(v.Int.Append(nil))
		}
	}
	if text = strings.ReplaceAll(text, "_", ""); !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && n == int64(int32(n)) {
			return &Const{Value: types.IntValue(n), T: types.Of(types.Int)}
		} else if err == nil {
			return &Const{Value: types.IntValue(n), T: types.Of(types.BigInt)}
		}
	}
	numeric := types.Of(types.Numeric)
	if v, err := types.ParseText(numeric, []byte(text)); err == nil && int(v.Scale) == writtenScale(text) {
		return decimalConst(v)
	}
	if v, err := types.ParseText(types.Of(types.LargeInt), []byte(text)); err == nil {
		return &Const{Value: v, T: types.Of(types.LargeInt)}
	}
	digits := &Const{Value: types.TextValue(text), T: types.Of(types.Text)}
	return &Call{fn: longLiteral, t: numeric, args: []Expr{digits}, hash: hashOf(digits), size: 2, long: true, canFail: true}
}

// writtenScale returns how many digits a number has after its point, once its exponent is applied.
func writtenScale(text string) int {
	exponent := 0
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		clamped, _ := strconv.ParseInt(text[at+1:], 10, 32)
		text, exponent = text[:at], int(clamped)
	}
	_, fraction, _ := strings.Cut(text, ".")
	return max(len(fraction)-exponent, 0)
}

// decimalConst returns a Numeric value as a constant of the narrowest Decimal that holds it.
func decimalConst(v types.Value) *Const {
	digits := max(int(v.Scale), 1)
	for digits < types.MaxDigits && v.Int.Abs().Cmp(types.Pow10(digits)) >= 0 {
		digits++
	}
	return &Const{Value: types.Value{Int: v.Int}, T: types.DecimalOf(digits, int(v.Scale))}
}

// readLongLiteral reads e straight into a type that can take it, if e is a long
// literal, its negative, or a choice that has one among its results.
func (b Builder) readLongLiteral(e Expr, to types.Type) (Expr, bool) {
	call, ok := e.(*Call)
	if !ok || !call.long || !to.IsNumber() {
		return nil, false
	}
	if call.fn == longLiteral {
		v, err := types.ParseText(to, []byte(call.args[0].(*Const).Value.Text))
		return &Const{Value: v, T: to}, err == nil
	}
	if to.Class() != types.Floating {
		return nil, false
	}
	args := slices.Clone(call.args)
	for i, arg := range args {
		if arg.Type().Kind != types.Bool {
			args[i] = b.convert(arg, to)
		}
	}
	return newCall(call.fn, to, args...), true
}

// passesLongLiteral reports whether the call may yield a long literal, unchanged but for its sign.
func (e *Call) passesLongLiteral() bool {
	passes := e.fn == caseForm || e.fn == coalesce || e.fn == greatest || e.fn == least || e.fn.name == "-" && len(e.args) == 1
	return passes && slices.ContainsFunc(e.args, isLong)
}

func isLong(e Expr) bool {
	call, ok := e.(*Call)
	return ok && call.long
}

// isBeyondDecimals reports whether e is a literal so large or so small that its
// float compares with every decimal as it would itself.
func isBeyondDecimals(e Expr) bool {
	read, _ := Builder{}.readLongLiteral(e, types.Of(types.Double))
	c, ok := read.(*Const)
	return ok && c.Value.Float != 0 && math.Abs(math.Log10(math.Abs(c.Value.Float))) >= types.MaxDigits+1
}
