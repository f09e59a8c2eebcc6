package expr

import (
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/types"
)

// longLiteral reads a number that 38 digits cannot hold exactly. It stays text
// until it is evaluated, since a cast may first make a float of it.
var longLiteral = &function{name: castName, body: castBody}

// Number types a number as SQL writes it: as the narrowest of INTEGER, BIGINT and DECIMAL that holds it.
func Number(text string) Expr {
	if !strings.ContainsAny(text, ".eE") {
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
	return &Call{fn: longLiteral, t: numeric, args: []Expr{digits}, hash: hashOf(digits), size: 2}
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

// readLongLiteral reads e straight into a type, if it is a long literal and the type can take it.
func readLongLiteral(e Expr, to types.Type) (*Const, bool) {
	call, ok := e.(*Call)
	if !ok || call.fn != longLiteral || !to.IsNumber() {
		return nil, false
	}
	v, err := types.ParseText(to, []byte(call.args[0].(*Const).Value.Text))
	return &Const{Value: v, T: to}, err == nil
}
