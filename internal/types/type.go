// Package types defines SQL's data types and single values: their ranges,
// their order, their arithmetic, and their text and binary forms.
package types

import "fmt"

// Kind is a type without its modifiers. The numbers are stored, so they never change.
type Kind uint8

const (
	// Unknown is the type of a NULL, a quoted literal or a parameter until its context decides.
	Unknown   Kind = 0
	Bool      Kind = 1 // 0 or 1
	TinyInt   Kind = 2
	SmallInt  Kind = 3
	Int       Kind = 4
	BigInt    Kind = 5
	LargeInt  Kind = 6 // ±(2^127 - 1)
	Real      Kind = 7 // held as the float64 of the same value
	Double    Kind = 8
	Decimal   Kind = 9  // an integer scaled by 10^Type.Scale
	Numeric   Kind = 10 // a decimal whose every value has a scale of its own
	Text      Kind = 11
	Varchar   Kind = 12
	Date      Kind = 13 // days since 2000-01-01
	Timestamp Kind = 14 // microseconds since 2000-01-01 00:00
)

const (
	// MaxDigits is the most decimal digits that 128 bits always hold.
	MaxDigits = 38
	// MaxTimestampPrecision is microseconds.
	MaxTimestampPrecision = 6
)

// Type is a kind with its modifiers. Equal types compare equal with ==.
type Type struct {
	Kind Kind
	// Precision is a Decimal's digits, or a Timestamp's digits after the point.
	Precision uint8 `json:",omitzero"`
	// Scale is a Decimal's digits after the point.
	Scale uint8 `json:",omitzero"`
	// Length is a Varchar's limit in characters, or 0 for none.
	Length int32 `json:",omitzero"`
}

// Of returns the type of a kind that is written without modifiers.
func Of(kind Kind) Type {
	if kind == Timestamp {
		return Type{Kind: Timestamp, Precision: MaxTimestampPrecision}
	}
	return Type{Kind: kind}
}

// DecimalOf returns DECIMAL(precision, scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: uint8(precision), Scale: uint8(scale)}
}

// Class is how values are held in memory and on disk. Three classes serve
// every type, which keeps kernels and encodings few.
type Class uint8

const (
	Integral Class = iota
	Floating
	Textual
)

// Class returns how the type's values are held.
func (t Type) Class() Class {
	switch t.Kind {
	case Real, Double:
		return Floating
	case Text, Varchar, Unknown:
		return Textual
	default:
		return Integral
	}
}

// IsInteger reports whether t is one of TINYINT to LARGEINT.
func (t Type) IsInteger() bool { return t.Kind >= TinyInt && t.Kind <= LargeInt }

// IsNumber reports whether t is an integer, a float or a decimal.
func (t Type) IsNumber() bool { return t.Kind >= TinyInt && t.Kind <= Numeric }

var kindNames = [...]string{
	Unknown: "unknown", Bool: "boolean", TinyInt: "tinyint", SmallInt: "smallint", Int: "integer",
	BigInt: "bigint", LargeInt: "largeint", Real: "real", Double: "double precision", Decimal: "numeric",
	Numeric: "numeric", Text: "text", Varchar: "character varying", Date: "date",
	Timestamp: "timestamp without time zone",
}

// String returns the name that PostgreSQL's messages use.
func (k Kind) String() string { return kindNames[k] }

// String returns SQL that declares the type.
func (t Type) String() string {
	switch {
	case t.Kind == Decimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Kind == Varchar && t.Length > 0:
		return fmt.Sprintf("character varying(%d)", t.Length)
	case t.Kind == Timestamp && t.Precision < MaxTimestampPrecision:
		return fmt.Sprintf("timestamp(%d) without time zone", t.Precision)
	default:
		return t.Kind.String()
	}
}
