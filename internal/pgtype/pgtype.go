// Package pgtype says how PostgreSQL's clients know Troupe's types: by OID, modifier and name.
package pgtype

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/types"
)

// The OIDs that code names.
const (
	UnknownOID = 705
	NumericOID = 1700
)

const (
	// VariableLength is the Length of a type whose values differ in size.
	VariableLength = -1
	// NoModifier is the modifier of a type that is written without any.
	NoModifier = -1
	// lengthHeader is counted in the modifiers of types of variable length.
	lengthHeader = 4
	// allIntervalFields is in the modifier of an interval that has a precision.
	allIntervalFields = 0x7fff << 16
)

// Type is a built-in type as pg_type shows it.
type Type struct {
	OID  uint32
	Name string
	// Kind is Unknown for a type of which Troupe has no values.
	Kind types.Kind
	// Array is the type of arrays of this one, and Element that of its subscripts. Either may be 0.
	Array, Element           uint32
	Length                   int16
	Category, Align, Storage byte
	Preferred                bool
	Collation                uint32
}

// IsPseudo reports whether typtype is 'p' and not 'b'.
func (t *Type) IsPseudo() bool { return t.Category == 'P' || t.Category == 'X' }

// IsByValue is typbyval.
func (t *Type) IsByValue() bool { return t.Length > 0 && t.Length <= 8 }

// Input returns the name of the function that PostgreSQL reads the type with. Drivers know arrays by it.
func (t *Type) Input() string { return t.functionPrefix() + "in" }

// Output is Input for writing.
func (t *Type) Output() string { return t.functionPrefix() + "out" }

// Receive is Input for the binary format.
func (t *Type) Receive() string { return t.functionPrefix() + "recv" }

// Send is Output for the binary format.
func (t *Type) Send() string { return t.functionPrefix() + "send" }

func (t *Type) functionPrefix() string {
	switch t.Kind {
	case types.Array:
		return "array_"
	case types.JSON, types.JSONB, types.NodeTree, types.Numeric, types.UUID, types.Bitmap, types.HLL, types.AggState:
		return t.Name + "_"
	}
	if t.Category == 'P' || types.Of(t.Kind).IsTemporal() {
		return t.Name + "_"
	}
	return t.Name
}

// All has the types and their arrays, by OID. It must not be changed.
var All = func() []Type {
	all := slices.Clone(elements)
	for _, t := range elements {
		if t.Array == 0 {
			continue
		}
		array := Type{
			OID: t.Array, Name: "_" + t.Name, Kind: types.Array, Element: t.OID, Length: VariableLength,
			Category: 'A', Align: 'i', Storage: 'x', Collation: t.Collation,
		}
		if t.Align == 'd' {
			array.Align = 'd'
		}
		if t.Kind == types.Record {
			array.Category = 'P'
		}
		all = append(all, array)
	}
	slices.SortFunc(all, func(a, b Type) int { return cmp.Compare(a.OID, b.OID) })
	return all
}()

var byKind = func() (byKind [math.MaxUint8 + 1]*Type) {
	for i := range All {
		byKind[All[i].Kind] = &All[i]
	}
	// These go by the OIDs of others.
	byKind[types.Unknown], byKind[types.TinyInt] = byKind[types.Text], byKind[types.SmallInt]
	byKind[types.LargeInt], byKind[types.Decimal] = byKind[types.Numeric], byKind[types.Numeric]
	return byKind
}()

// ByOID returns a type, or nil.
func ByOID(oid uint32) *Type {
	if i, ok := slices.BinarySearchFunc(All, oid, func(t Type, oid uint32) int { return cmp.Compare(t.OID, oid) }); ok {
		return &All[i]
	}
	return nil
}

// ByName returns the type of a typname, or nil.
func ByName(name string) *Type {
	if i := slices.IndexFunc(All, func(t Type) bool { return t.Name == name }); i >= 0 {
		return &All[i]
	}
	return nil
}

// Of returns the type that clients take t for.
func Of(t types.Type) *Type { return ByOID(OID(t)) }

// OID returns the OID of Of(t). The arrays that PostgreSQL has no type for pass as text[].
func OID(t types.Type) uint32 {
	if t.Kind == types.Array {
		return cmp.Or(byKind[t.Of].Array, byKind[types.Text].Array)
	}
	return byKind[t.Kind].OID
}

// Length returns typlen of Of(t).
func Length(t types.Type) int16 { return byKind[t.Kind].Length }

// Modifier returns PostgreSQL's typmod.
func Modifier(t types.Type) int32 {
	switch {
	case t.Kind == types.Array:
		return Modifier(t.Element())
	case t.Kind == types.Decimal:
		return (int32(t.Precision)<<16 | int32(t.Scale)) + lengthHeader
	case t.Signature.Func != 0:
		return int32(t.Signature.Func)<<16 | int32(t.Signature.Args[0])<<8 | int32(t.Signature.Args[1])
	case t.Length > 0:
		return t.Length + lengthHeader
	case t.Precision == types.Of(t.Kind).Precision:
		return NoModifier
	case t.Kind == types.Interval:
		return allIntervalFields | int32(t.Precision)
	default:
		return int32(t.Precision)
	}
}

// TypeOf undoes OID, unless Troupe has no values of that type.
func TypeOf(oid uint32) (types.Type, bool) {
	switch t := ByOID(oid); {
	case t == nil || t.Kind == types.Unknown:
		return types.Type{}, false
	case t.Kind == types.Array:
		element, ok := TypeOf(t.Element)
		return types.ArrayOf(element), ok
	default:
		return types.Of(t.Kind), true
	}
}

// Name returns a type's name as format_type(oid, NULL) and regtype do, or "" if there is no such type.
func Name(oid uint32) string {
	switch t := ByOID(oid); {
	case t == nil:
		return ""
	case t.Kind == types.Array:
		return Name(t.Element) + "[]"
	case t.Name == "any":
		return `"any"`
	case t.Kind == types.Unknown:
		return t.Name
	default:
		return t.Kind.String()
	}
}

// Format returns SQL that declares a type, as format_type does.
func Format(oid uint32, modifier int32) string {
	t := ByOID(oid)
	switch {
	case oid == 0:
		return "-"
	case t == nil:
		return "???"
	case t.Kind == types.Array:
		return Format(t.Element, modifier) + "[]"
	case t.Kind == types.Char && modifier < 0:
		return t.Name
	}
	name, size := Name(oid), modifier-lengthHeader
	signature := types.Signature{Func: types.StateFunc(modifier >> 16), Args: [2]types.Kind{types.Kind(modifier >> 8), types.Kind(modifier)}}
	switch {
	case t.Kind == types.AggState && signature.IsKept():
		return types.Type{Kind: t.Kind, Signature: signature}.String()
	case t.Kind == types.Numeric && size >= 0:
		return fmt.Sprintf("%s(%d,%d)", name, size>>16, size&math.MaxUint16)
	case (t.Kind == types.Varchar || t.Kind == types.Char) && size > 0:
		return fmt.Sprintf("%s(%d)", name, size)
	case types.Of(t.Kind).IsTemporal() && modifier >= 0 && uint16(modifier) != math.MaxUint16:
		name, zone, _ := strings.Cut(name, " ")
		return strings.TrimSpace(fmt.Sprintf("%s(%d) %s", name, uint16(modifier), zone))
	default:
		return name
	}
}
