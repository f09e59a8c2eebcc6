package pgcatalog

import (
	"time"

	"github.com/troupe-db/troupe/internal/types"
)

type value = types.Value

var (
	null    = types.Null
	text    = types.TextValue
	boolean = types.BoolValue
	char    = types.InternalCharValue
)

type integer interface {
	~int | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

func number[N integer](n N) value { return types.IntValue(int64(n)) }

// optional is NULL for an empty text.
func optional(s string) value { return value{Text: s, Null: s == ""} }

func only(isKnown bool, v value) value {
	if isKnown {
		return v
	}
	return null
}

func either[T any](isFirst bool, first, second T) T {
	if isFirst {
		return first
	}
	return second
}

// yesOrNo is information_schema's boolean.
func yesOrNo(b bool) value { return text(either(b, "YES", "NO")) }

func moment(t time.Time) value { return only(!t.IsZero(), number(types.TimestampOf(t.UTC()))) }

func constant[T any](v value) func(T) value { return func(T) value { return v } }

// array is NULL if items is nil.
func array[T any](element types.Kind, items []T, valueOf func(T) value) value {
	if items == nil {
		return null
	}
	var b types.ArrayBuilder
	for _, item := range items {
		b.Add(types.Of(element), valueOf(item))
	}
	return types.Borrowed(must(b.AppendTo(nil)))
}

func mapped[T, U any](items []T, change func(T) U) []U {
	changed := make([]U, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}

func kept[T any](items []T, keep func(T) bool) (some []T) {
	for _, item := range items {
		if keep(item) {
			some = append(some, item)
		}
	}
	return some
}
