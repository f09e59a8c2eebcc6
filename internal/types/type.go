// Package types defines SQL's data types and single values: their ranges,
// their order, their arithmetic, and their text and binary forms.
package types

import (
	"fmt"
	"strings"
)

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

	TimestampTZ Kind = 15 // a Timestamp in UTC
	Time        Kind = 16 // microseconds since midnight
	Interval    Kind = 17 // months, days and microseconds in 128 bits
	Char        Kind = 18 // held without its trailing spaces if the type has a Length, and else with them
	UUID        Kind = 19 // 16 bytes
	Bytea       Kind = 20
	JSON        Kind = 21 // its text
	JSONB       Kind = 22
	Array       Kind = 23 // of Type.Element()
	Record      Kind = 24 // a row, whose every value holds its fields' names and types

	// These are PostgreSQL's system types, which its catalogs are made of.
	OID          Kind = 25 // 32 bits without a sign
	XID          Kind = 26 // likewise
	Name         Kind = 27 // text of up to MaxNameBytes
	InternalChar Kind = 28 // "char": see InternalCharValue
	NodeTree     Kind = 29 // an expression, as text
	ACLItem      Kind = 30 // its text
	Void         Kind = 31 // no bytes
	Int2Vector   Kind = 32 // an array whose subscripts start at 0: see VectorValue
	OIDVector    Kind = 33
	RegClass     Kind = 34 // an oid and its object's name: see ReferenceValue and Names
	RegType      Kind = 35
	RegNamespace Kind = 36
	RegProc      Kind = 37
	RegProcedure Kind = 38
	RegOper      Kind = 39
	RegOperator  Kind = 40
	RegRole      Kind = 41

	Bitmap   Kind = 42 // a sketch.Bitmap
	HLL      Kind = 43 // a sketch.HLL
	AggState Kind = 44 // of Type.Signature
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
	// Precision is a Decimal's digits, or the digits after the point of a time's seconds.
	Precision uint8 `json:",omitzero"`
	// Scale is a Decimal's digits after the point.
	Scale uint8 `json:",omitzero"`
	// Length is a Varchar's limit or a Char's width in characters, or 0 for none.
	Length int32 `json:",omitzero"`
	// Of is the kind of an Array's elements, to which the modifiers then belong.
	Of Kind `json:",omitzero"`
	// Signature is an AggState's.
	Signature Signature `json:",omitzero"`
	// Shape numbers a Record's list of fields among those of one statement, or is 0 if only its values know them.
	Shape uint16 `json:"-"`
}

// ArrayOf returns the type of arrays, of any number of dimensions, of a type that is not one.
func ArrayOf(element Type) Type {
	element.Kind, element.Of = Array, element.Kind
	return element
}

// Element returns the type of an Array's elements.
func (t Type) Element() Type {
	t.Kind, t.Of = t.Of, Unknown
	return t
}

// Of returns the type of a kind that is written without modifiers.
func Of(kind Kind) Type {
	if kind >= Timestamp && kind <= Interval {
		return Type{Kind: kind, Precision: MaxTimestampPrecision}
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
	case Text, Varchar, Unknown, Char, UUID, Bytea, JSON, JSONB, Array, Record:
		return Textual
	}
	if t.Kind >= Name {
		return Textual
	}
	return Integral
}

// IsText reports whether t is a type of characters. Other types of the Textual class hold bytes of their own form.
func (t Type) IsText() bool {
	return t.Kind == Text || t.Kind == Varchar || t.Kind == Char || t.Kind == Unknown || t.Kind == Name
}

// IsTemporal reports whether t is a date, a time or an interval.
func (t Type) IsTemporal() bool { return t.Kind >= Date && t.Kind <= Interval }

// IsNested reports whether t's values hold other values.
func (t Type) IsNested() bool { return t.Kind >= JSON && t.Kind <= Record || t.IsVector() }

// IsSystem reports whether t is one of the types that PostgreSQL has for its catalogs.
func (t Type) IsSystem() bool { return t.Kind >= OID && t.Kind <= RegRole }

// IsPlain reports whether Compare orders t's values as SQL does. Values of
// the other types are hashed, sorted and compared by way of a key that is plain.
func (t Type) IsPlain() bool {
	return !t.IsNested() && !t.IsSketch() && t.Kind != Interval && (t.Kind != Char || t.Length > 0)
}

// EqualIsIdentical is false of a type whose equal values can be told apart, as 1.0 and 1.00 can, or 0 and -0.
func (t Type) EqualIsIdentical() bool {
	return t.IsPlain() && t.Class() != Floating && t.Kind != Numeric
}

// IsComparable reports whether SQL can compare t's values.
func (t Type) IsComparable() bool {
	return t.Kind != JSON && t.Of != JSON && !t.IsSketch() && !t.Element().IsSketch()
}

// IsInteger reports whether t is one of TINYINT to LARGEINT.
func (t Type) IsInteger() bool { return t.Kind >= TinyInt && t.Kind <= LargeInt }

// IsNumber reports whether t is an integer, a float or a decimal.
func (t Type) IsNumber() bool { return t.Kind >= TinyInt && t.Kind <= Numeric }

var kindNames = [...]string{
	Unknown: "unknown", Bool: "boolean", TinyInt: "tinyint", SmallInt: "smallint", Int: "integer",
	BigInt: "bigint", LargeInt: "largeint", Real: "real", Double: "double precision", Decimal: "numeric",
	Numeric: "numeric", Text: "text", Varchar: "character varying", Date: "date",
	Timestamp: "timestamp without time zone", TimestampTZ: "timestamp with time zone", Time: "time without time zone",
	Interval: "interval", Char: "character", UUID: "uuid", Bytea: "bytea", JSON: "json", JSONB: "jsonb",
	Array: "array", Record: "record",
	OID: "oid", XID: "xid", Name: "name", InternalChar: `"char"`, NodeTree: "pg_node_tree", ACLItem: "aclitem", Void: "void",
	Int2Vector: "int2vector", OIDVector: "oidvector", RegClass: "regclass", RegType: "regtype", RegNamespace: "regnamespace",
	RegProc: "regproc", RegProcedure: "regprocedure", RegOper: "regoper", RegOperator: "regoperator", RegRole: "regrole",
	Bitmap: "bitmap", HLL: "hll", AggState: "agg_state",
}

// String returns the name that PostgreSQL's messages use.
func (k Kind) String() string { return kindNames[k] }

// Name returns the name that PostgreSQL's messages use, which has no modifier but a Signature.
func (t Type) Name() string {
	switch {
	case t.Kind == Array:
		return t.Element().Name() + "[]"
	case t.Signature.Func != 0:
		return fmt.Sprintf("%s<%s>", t.Kind, t.Signature)
	default:
		return t.Kind.String()
	}
}

// String returns SQL that declares the type.
func (t Type) String() string {
	switch {
	case t.Kind == Decimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Kind == Array:
		return t.Element().String() + "[]"
	case t.Length > 0:
		return fmt.Sprintf("%s(%d)", t.Kind, t.Length)
	case t.Kind == Char:
		return "bpchar"
	case t.IsTemporal() && t.Precision < Of(t.Kind).Precision:
		name, zone, _ := strings.Cut(t.Kind.String(), " ")
		return strings.TrimSpace(fmt.Sprintf("%s(%d) %s", name, t.Precision, zone))
	default:
		return t.Name()
	}
}
