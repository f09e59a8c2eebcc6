package parquet

import (
	"github.com/parquet-go/parquet-go/deprecated"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// maxDepth is how deep a schema's groups may nest.
const maxDepth = 100

// schema is a file's columns, and the leaves that they are stored in.
type schema struct {
	columns []*node
	leaves  []*leaf
}

type shape uint8

const (
	scalarShape shape = iota
	listShape         // of one child
	mapShape          // of a key and a value
	structShape
)

// node is a value, without the groups that Parquet wraps it in.
type node struct {
	name     string
	shape    shape
	children []*node
	// leaves are all that the value is stored in.
	leaves []*leaf
	// definition is the least level at which the value is not NULL. A list or a map has members
	// at a greater one, and all but the first of them start at the level repetition.
	definition, repetition int32
	// refusal is set if the value cannot be read.
	refusal error
}

// isArray reports whether n is a list of scalars.
func (n *node) isArray() bool { return n.shape == listShape && n.children[0].shape == scalarShape }

func (n *node) columnType() types.Type {
	switch {
	case n.refusal != nil:
		return types.Of(types.Text)
	case n.shape == scalarShape:
		return n.leaves[0].typ
	case n.isArray():
		return types.ArrayOf(n.leaves[0].typ)
	default:
		return types.Of(types.JSONB)
	}
}

// field is an element of the schema as it is stored.
type field struct {
	*spec.SchemaElement
	children               []*field
	leaves                 []*leaf
	definition, repetition int32
}

func (f *field) isRepeated() bool { return f.RepetitionType.V == spec.Repeated }

// schemaReader makes a tree of the elements, which are listed depth first.
type schemaReader struct {
	elements []spec.SchemaElement
	leaves   []*leaf
}

func readSchema(elements []spec.SchemaElement) (s schema, err error) {
	r := schemaReader{elements: elements, leaves: make([]*leaf, 0, len(elements))}
	root, err := r.read(&field{}, 0)
	if err != nil {
		return s, err
	}
	if len(r.elements) > 0 {
		return s, damaged("its schema has fields outside the root")
	}
	for _, child := range root.children {
		s.columns = append(s.columns, child.node())
	}
	s.leaves = r.leaves
	return s, nil
}

func (r *schemaReader) read(parent *field, depth int) (*field, error) {
	switch {
	case len(r.elements) == 0:
		return nil, damaged("its schema ends early")
	case depth > maxDepth:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "Parquet schema nests deeper than %d levels", maxDepth)
	case types.CheckEncoding([]byte(r.elements[0].Name)) != nil:
		return nil, damaged("the name %q is not text", r.elements[0].Name)
	}
	f := &field{SchemaElement: &r.elements[0], definition: parent.definition, repetition: parent.repetition}
	r.elements = r.elements[1:]
	if depth > 0 && f.RepetitionType.V != spec.Required {
		f.definition++
	}
	if depth > 0 && f.isRepeated() {
		f.repetition++
	}
	first := len(r.leaves)
	if depth > 0 && f.Type.Valid && f.NumChildren.V == 0 {
		r.leaves = append(r.leaves, newLeaf(f, first))
	}
	for range f.NumChildren.V {
		child, err := r.read(f, depth+1)
		if err != nil {
			return nil, err
		}
		f.children = append(f.children, child)
	}
	f.leaves = r.leaves[first:]
	return f, nil
}

// node returns what f stands for. A repeated field outside a list or a map is a list by itself.
func (f *field) node() *node {
	if f.isRepeated() {
		return f.container(listShape, f, f.single())
	}
	return f.single()
}

// container returns a list or a map that has a member for each occurrence of repeated.
func (f *field) container(s shape, repeated *field, children ...*node) *node {
	n := &node{name: f.Name, shape: s, leaves: f.leaves, definition: repeated.definition - 1, repetition: repeated.repetition}
	return n.with(children...)
}

func (n *node) with(children ...*node) *node {
	for _, child := range children {
		if n.children = append(n.children, child); n.refusal == nil {
			n.refusal = child.refusal
		}
	}
	return n
}

// single returns what one occurrence of f stands for.
func (f *field) single() *node {
	n := &node{name: f.Name, shape: structShape, leaves: f.leaves, definition: f.definition}
	switch {
	case len(f.leaves) == 0:
		n.refusal = sqlerr.Unsupported("a Parquet group without fields")
		return n
	case len(f.children) == 0:
		n.shape, n.refusal = scalarShape, f.leaves[0].refusal
		return n
	}
	annotation, inner := logicalType(f.SchemaElement), f.children[0]
	wraps := len(f.children) == 1 && inner.isRepeated()
	switch annotation.(type) {
	case *spec.VariantType:
		n.refusal = sqlerr.Unsupported("the Parquet type VARIANT")
	case *spec.ListType:
		if wraps {
			return f.list(inner)
		}
	case *spec.MapType:
		if wraps {
			return f.mapOf(inner)
		}
	}
	for _, child := range f.children {
		n.with(child.node())
	}
	return n
}

// list follows the format's rules of backward compatibility, by which the repeated field may be the element itself.
func (f *field) list(repeated *field) *node {
	if len(repeated.children) != 1 || repeated.children[0].isRepeated() || repeated.Name == "array" || repeated.Name == f.Name+"_tuple" {
		return f.container(listShape, repeated, repeated.single())
	}
	return f.container(listShape, repeated, repeated.children[0].node())
}

// mapOf returns a map or, if that would have no values or keys that JSON cannot spell, a list of the entries.
func (f *field) mapOf(entry *field) *node {
	if len(entry.children) == 2 {
		if key := entry.children[0].node(); key.shape == scalarShape {
			return f.container(mapShape, entry, key, entry.children[1].node())
		}
	}
	return f.list(entry)
}

var (
	millis = spec.TimeUnit{Value: &spec.MilliSeconds{}}
	micros = spec.TimeUnit{Value: &spec.MicroSeconds{}}
)

// convertedTypes are what older writers' annotations mean.
var convertedTypes = map[deprecated.ConvertedType]spec.LogicalTypeValue{
	deprecated.UTF8:            &spec.StringType{},
	deprecated.Enum:            &spec.EnumType{},
	deprecated.Json:            &spec.JsonType{},
	deprecated.List:            &spec.ListType{},
	deprecated.Map:             &spec.MapType{},
	deprecated.MapKeyValue:     &spec.MapType{},
	deprecated.Date:            &spec.DateType{},
	deprecated.TimeMillis:      &spec.TimeType{Unit: millis},
	deprecated.TimeMicros:      &spec.TimeType{Unit: micros},
	deprecated.TimestampMillis: &spec.TimestampType{IsAdjustedToUTC: true, Unit: millis},
	deprecated.TimestampMicros: &spec.TimestampType{IsAdjustedToUTC: true, Unit: micros},
	deprecated.Int8:            &spec.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &spec.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Uint8:           &spec.IntType{BitWidth: 8},
	deprecated.Uint16:          &spec.IntType{BitWidth: 16},
	deprecated.Uint32:          &spec.IntType{BitWidth: 32},
	deprecated.Uint64:          &spec.IntType{BitWidth: 64},
}

// logicalType returns an element's annotation, or nil.
func logicalType(e *spec.SchemaElement) spec.LogicalTypeValue {
	switch {
	case e.LogicalType.Value != nil || !e.ConvertedType.Valid:
		return e.LogicalType.Value
	case e.ConvertedType.V == deprecated.Decimal:
		return &spec.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	default:
		return convertedTypes[e.ConvertedType.V]
	}
}
