package types

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// MaxNameBytes is where a Name is cut off.
const MaxNameBytes = 63

// IsVector reports whether t is int2vector or oidvector.
func (t Type) IsVector() bool { return t.Kind == Int2Vector || t.Kind == OIDVector }

// AsArray returns the type of array that a vector is held as, and any other type as it is.
func (t Type) AsArray() Type {
	switch t.Kind {
	case Int2Vector:
		return ArrayOf(Of(SmallInt))
	case OIDVector:
		return ArrayOf(Of(OID))
	default:
		return t
	}
}

// VectorValue returns an int2vector or an oidvector, whose numbers are within the limits of an array.
func VectorValue[N ~int | ~int16 | ~int64 | ~uint32](numbers []N) Value {
	var b ArrayBuilder
	for _, n := range numbers {
		b.Add(Of(BigInt), IntValue(int64(n)))
	}
	held, err := b.AppendVector(nil)
	if err != nil {
		panic(err)
	}
	return Borrowed(held)
}

// AppendVector appends the array, with one dimension that starts at 0.
func (b *ArrayBuilder) AppendVector(dst []byte) ([]byte, error) {
	return b.AppendShaped(dst, []Dim{{Length: int32(b.Len())}})
}

func parseVector(t Type, text []byte) (Value, error) {
	var b ArrayBuilder
	element := t.AsArray().Element()
	for number := range bytes.FieldsSeq(text) {
		v, err := ParseText(element, number)
		if err != nil {
			return Value{}, err
		}
		b.Add(element, v)
	}
	held, err := b.AppendVector(nil)
	return Borrowed(held), err
}

func appendVector(dst []byte, a ArrayView) []byte {
	for i := range a.Len() {
		if i > 0 {
			dst = append(dst, ' ')
		}
		dst = a.Value(Of(BigInt), i).Int.Append(dst)
	}
	return dst
}

// parseOID takes a negative integer for the unsigned one of the same 32 bits.
func parseOID(kind Kind, text []byte) (Value, error) {
	n, err := strconv.ParseInt(string(trimSpace(text)), 10, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return Value{}, invalidSyntax(kind, text)
	case n < math.MinInt32 || n > math.MaxUint32:
		return Value{}, sqlerr.New(sqlerr.NumericOutOfRange, `value "%s" is out of range for type %s`, text, kind)
	default:
		return IntValue(int64(uint32(n))), nil
	}
}

func cutName(text []byte) []byte {
	end := min(len(text), MaxNameBytes)
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// InternalCharValue returns the "char" of a byte. It is held as it prints: 0 as nothing, and beyond ASCII in octal.
func InternalCharValue(c byte) Value {
	switch {
	case c == 0:
		return Value{}
	case c < utf8.RuneSelf:
		return TextValue(string(rune(c)))
	default:
		return TextValue(fmt.Sprintf(`\%03o`, c))
	}
}

// InternalCharByte returns the byte that text stands for as a "char".
func InternalCharByte(text []byte) byte {
	if len(text) == len(`\000`) && text[0] == '\\' {
		if n, err := strconv.ParseUint(string(text[1:]), 8, 8); err == nil {
			return byte(n)
		}
	}
	if len(text) == 0 {
		return 0
	}
	return text[0]
}

var aclItemPattern = regexp.MustCompile(`^(\w*|("[^"]*")+)=([arwdDxtXUCTcsAm]\*?)*/(\w+|("[^"]*")+)$`)

func parseACLItem(text []byte) (Value, error) {
	if !aclItemPattern.Match(text) {
		return Value{}, invalidSyntax(ACLItem, text)
	}
	return TextValue(string(text)), nil
}

// A reference, which is a value of regclass or another reg* type, is held as its oid in
// four big-endian bytes and then the name that it prints as. So it prints without a catalog, sorts
// by its oid, and is good for one statement: no table stores one.
const referenceOIDBytes = 4

// IsReference reports whether t is regclass or another of the reg* types.
func (t Type) IsReference() bool { return t.Kind >= RegClass && t.Kind <= RegRole }

// ReferenceValue returns a value of any reg* type.
func ReferenceValue(oid uint32, name string) Value {
	return Borrowed(append(binary.BigEndian.AppendUint32(make([]byte, 0, referenceOIDBytes+len(name)), oid), name...))
}

// Reference takes a value of a reg* type apart.
func (v Value) Reference() (oid uint32, name string) {
	return binary.BigEndian.Uint32(v.Bytes()), v.Text[referenceOIDBytes:]
}

// Names finds the objects that references stand for, as one statement sees them. Any thread may use it.
type Names interface {
	// NameOf returns an object's name as SQL would write it, or "" if there is no such object.
	NameOf(kind Kind, oid uint32) string
	// OIDOf finds an object by the SQL that names it.
	OIDOf(kind Kind, name string) (uint32, error)
}

// ReferenceTo returns the reference to an oid. One that no object has prints as its number.
func (c Clock) ReferenceTo(kind Kind, oid uint32) Value {
	if oid == 0 && (kind == RegOper || kind == RegOperator) {
		return ReferenceValue(0, "0")
	}
	if oid == 0 {
		return ReferenceValue(0, "-")
	}
	if c.Names != nil {
		if name := c.Names.NameOf(kind, oid); name != "" {
			return ReferenceValue(oid, name)
		}
	}
	return ReferenceValue(oid, strconv.FormatUint(uint64(oid), 10))
}

// parseReference without Names only keeps a name, so that a statement can read it again.
func (c Clock) parseReference(kind Kind, text []byte) (Value, error) {
	switch digits, rest := span(text, isDigit); {
	case string(text) == "-":
		return c.ReferenceTo(kind, 0), nil
	case len(digits) > 0 && len(rest) == 0:
		v, err := parseOID(OID, text)
		return c.ReferenceTo(kind, uint32(v.Int.Low)), err
	case c.Names == nil:
		return ReferenceValue(0, string(text)), nil
	}
	oid, err := c.Names.OIDOf(kind, string(text))
	return c.ReferenceTo(kind, oid), err
}
