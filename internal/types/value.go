package types

// Value is one datum. Its type is known from its context, and the type's
// class says which field holds it. Bulk data lives in vectors instead.
type Value struct {
	Int   Int128
	Float float64
	Text  string
	// Scale belongs to a Numeric. A Decimal's scale is in its type.
	Scale uint8
	Null  bool
}

// Null is the NULL of any type.
var Null = Value{Null: true}

// IntValue returns a value of an integral type.
func IntValue(n int64) Value { return Value{Int: Int128Of(n)} }

// FloatValue returns a value of a floating type.
func FloatValue(f float64) Value { return Value{Float: f} }

// TextValue returns a value of a textual type.
func TextValue(s string) Value { return Value{Text: s} }

// BoolValue returns a boolean.
func BoolValue(b bool) Value {
	if b {
		return IntValue(1)
	}
	return IntValue(0)
}
