package types

import (
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/cockroachdb/apd/v3"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// randomWord favours the patterns that make carries and wrong guesses in long division.
func randomWord(r *rand.Rand) uint64 {
	return []uint64{0, 1, 1 << 63, 1<<63 - 1, 1<<64 - 1, 1<<64 - 2, r.Uint64(), r.Uint64() >> r.IntN(64)}[r.IntN(8)]
}

func bigOf(words ...uint64) *big.Int {
	n := new(big.Int)
	for i, word := range words {
		n.Or(n, new(big.Int).Lsh(new(big.Int).SetUint64(word), uint(64*i)))
	}
	return n
}

func (a Int128) big() *big.Int {
	n := new(big.Int).Lsh(big.NewInt(a.High), 64)
	return n.Add(n, bigOf(a.Low))
}

func TestInt128(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	random := func() Int128 {
		return Int128{Low: randomWord(r), High: int64(randomWord(r)>>1) * r.Int64N(2)}.negIf(r.IntN(2) == 0)
	}
	for range 30_000 {
		a, b := random(), random()
		x, y := a.big(), b.big()
		check := func(name string, op func(Int128) (Int128, bool), want *big.Int) {
			if got, ok := op(b); ok != (want.BitLen() < 128) || ok && got.big().Cmp(want) != 0 {
				t.Fatalf("%v %s %v = %v, %v; want %v", x, name, y, got.big(), ok, want)
			}
		}
		check("+", a.Add, new(big.Int).Add(x, y))
		check("-", a.Sub, new(big.Int).Sub(x, y))
		check("*", a.Mul, new(big.Int).Mul(x, y))
		if b.Sign() != 0 {
			check("/", func(b Int128) (Int128, bool) { q, _ := a.QuoRem(b); return q, true }, new(big.Int).Quo(x, y))
			check("%", func(b Int128) (Int128, bool) { _, r := a.QuoRem(b); return r, true }, new(big.Int).Rem(x, y))
		}
		if f, _ := x.Float64(); a.Float64() != f || a.Cmp(b) != x.Cmp(y) || string(a.Append(nil)) != x.String() {
			t.Fatalf("%v: float %v, text %s, compared with %v: %d", x, a.Float64(), a.Append(nil), y, a.Cmp(b))
		}
	}
}

func TestLongDivision(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	random := func() (x uint256) {
		for i := range 1 + r.IntN(4) {
			x[i] = randomWord(r)
		}
		return x
	}
	for range 50_000 {
		x, y := random(), random()
		if y == (uint256{}) {
			continue
		}
		wantQ, wantR := new(big.Int).QuoRem(bigOf(x[:]...), bigOf(y[:]...), new(big.Int))
		if q, r := x.quoRem(y); bigOf(q[:]...).Cmp(wantQ) != 0 || bigOf(r[:]...).Cmp(wantR) != 0 {
			t.Fatalf("%x / %x = %x, %x", x, y, q, r)
		}
		if want := len(bigOf(y[:]...).String()); y.digits() != want {
			t.Fatalf("%x has %d digits, not %d", y, want, y.digits())
		}
	}
}

// exact truncates, so that the one rounding that counts is quantized's.
var exact = apd.Context{Precision: 200, MaxExponent: 1000, MinExponent: -1000, Rounding: apd.RoundDown}

// quantized prints d at the largest scale from high down to low at which it has at most 38 digits.
func quantized(t *testing.T, d *apd.Decimal, low, high int) string {
	halfUp := exact
	halfUp.Rounding = apd.RoundHalfUp
	for scale := high; scale >= low; scale-- {
		var q apd.Decimal
		if _, err := halfUp.Quantize(&q, d, int32(-scale)); err != nil {
			t.Fatal(err)
		}
		if q.Negative = q.Negative && !q.IsZero(); q.NumDigits() <= MaxDigits {
			return q.Text('f')
		}
	}
	return string(sqlerr.NumericOutOfRange)
}

// outcome prints a value, or the state of an error.
func outcome(t Type, v Value, err error) string {
	if err != nil {
		return string(sqlerr.From(err).State)
	}
	return string(AppendText(nil, t, v))
}

func TestNumericAgainstAPD(t *testing.T) {
	r, numeric := rand.New(rand.NewPCG(3, 0)), Of(Numeric)
	random := func() (Value, *apd.Decimal) {
		alphabet, digits := []string{"0123456789", "9", "0005", "49"}[r.IntN(4)], make([]byte, 1+r.IntN(MaxDigits))
		for i := range digits {
			digits[i] = alphabet[r.IntN(len(alphabet))]
		}
		text := []string{"", "-"}[r.IntN(2)] + string(digits) + "e-" + strconv.Itoa(r.IntN(1+r.IntN(MaxDigits+1)))
		v, err := ParseText(numeric, []byte(text))
		d, _, apdErr := apd.NewFromString(text)
		if err != nil || apdErr != nil {
			t.Fatal(text, err, apdErr)
		}
		return v, d
	}
	for range 10_000 {
		a, x := random()
		b, y := random()
		check := func(name string, op func(a, b Value) (Value, error), oracle func(d, x, y *apd.Decimal) (apd.Condition, error), scale int) {
			var d apd.Decimal
			if _, err := oracle(&d, x, y); err != nil {
				t.Fatal(err)
			}
			v, err := op(a, b)
			if got, want := outcome(numeric, v, err), quantized(t, &d, 0, min(scale, MaxDigits)); got != want {
				t.Fatalf("%v %s %v = %s, want %s", x, name, y, got, want)
			}
		}
		larger := int(max(a.Scale, b.Scale))
		check("+", AddNumeric, exact.Add, larger)
		check("-", SubNumeric, exact.Sub, larger)
		check("*", MulNumeric, exact.Mul, int(a.Scale+b.Scale))
		if !y.IsZero() {
			check("/", DivNumeric, exact.Quo, quotientScale(a, b))
			check("%", ModNumeric, exact.Rem, larger)
		}
		if f, _ := x.Float64(); NumericToFloat(a.Int, int(a.Scale)) != f || Compare(numeric, a, b) != x.Cmp(y) {
			t.Fatalf("%v: float %v, compared with %v: %d", x, NumericToFloat(a.Int, int(a.Scale)), y, Compare(numeric, a, b))
		}
		scale := int(b.Scale)
		decimal, want := DecimalOf(MaxDigits, scale), quantized(t, x, scale, scale)
		if v, err := ParseText(decimal, []byte(x.String())); outcome(decimal, v, err) != want {
			t.Fatalf("%v as %s = %s, want %s", x, decimal, outcome(decimal, v, err), want)
		}
		n, ok := Rescale(a.Int, int(a.Scale), scale)
		if fits := ok && decimal.holds(n); fits != (want != "22003") || fits && outcome(decimal, Value{Int: n}, nil) != want {
			t.Fatalf("%v at scale %d = %v, %v; want %s", x, scale, n.big(), ok, want)
		}
	}
}

func TestQuotientsHavePostgresDigits(t *testing.T) {
	for _, c := range [][3]string{
		{"1", "3", "0.33333333333333333333"},
		{"10", "4", "2.5000000000000000"},
		{"2", "2", "1.00000000000000000000"},
		{"0", "7", "0.00000000000000000000"},
		{"37734107.00", "1478493", "25.5220058532573370"},
		{"56586554400.73", "1478493", "38273.129734621672"},
		{"73902.91", "-1478493", "-0.04998529583839761162"},
		{"0.0001", "30000", "0.0000000033333333333333333333"},
		{"100000000000000000000", "3", "33333333333333333333"},
		{"1", "0.0", "22012"},
	} {
		a, _ := ParseText(Of(Numeric), []byte(c[0]))
		b, _ := ParseText(Of(Numeric), []byte(c[1]))
		if v, err := DivNumeric(a, b); outcome(Of(Numeric), v, err) != c[2] {
			t.Errorf("%s / %s = %s, want %s", c[0], c[1], outcome(Of(Numeric), v, err), c[2])
		}
	}
}
