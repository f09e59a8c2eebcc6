package pack

import (
	"cmp"
	"reflect"
	"slices"
	"unsafe"
)

func (c *compiler) mapping(made *codec) {
	t, key, elem := made.t, c.codec(made.t.Key()), c.codec(made.t.Elem())
	made.shape = nameOf(key.t)
	made.write = func(w *writer, p unsafe.Pointer) {
		m := reflect.NewAt(t, p).Elem()
		if !w.length(m.Len(), m.IsNil()) {
			return
		}
		entries := make([][2]reflect.Value, 0, m.Len())
		for entry := m.MapRange(); entry.Next(); {
			k, v := reflect.New(key.t).Elem(), reflect.New(elem.t).Elem()
			k.SetIterKey(entry)
			v.SetIterValue(entry)
			entries = append(entries, [2]reflect.Value{k, v})
		}
		slices.SortFunc(entries, func(a, b [2]reflect.Value) int { return compare(a[0], b[0]) })
		w.enter()
		for _, entry := range entries {
			key.write(w, entry[0].Addr().UnsafePointer())
			elem.write(w, entry[1].Addr().UnsafePointer())
		}
		w.leave()
	}
	made.read = func(r *reader, p unsafe.Pointer) {
		count := r.length(key.leastBytes + elem.leastBytes)
		if count < 0 {
			return
		}
		m := reflect.MakeMapWithSize(t, count)
		reflect.NewAt(t, p).Elem().Set(m)
		r.enter()
		for range count {
			k, v := reflect.New(key.t), reflect.New(elem.t)
			key.read(r, k.UnsafePointer())
			elem.read(r, v.UnsafePointer())
			m.SetMapIndex(k.Elem(), v.Elem())
		}
		r.leave()
	}
}

// isOrdered reports whether compare orders a type's values, the same on every node.
func isOrdered(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isOrdered(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if !isOrdered(f.Type) {
				return false
			}
		}
		return true
	default:
		return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Uint64 || t.Kind() == reflect.String
	}
}

func compare(a, b reflect.Value) (order int) {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.Kind() == reflect.String:
		return cmp.Compare(a.String(), b.String())
	case a.Kind() == reflect.Array:
		for i := 0; i < a.Len() && order == 0; i++ {
			order = compare(a.Index(i), b.Index(i))
		}
	case a.Kind() == reflect.Struct:
		for i := 0; i < a.NumField() && order == 0; i++ {
			order = compare(a.Field(i), b.Field(i))
		}
	case a.Bool() && !b.Bool():
		return 1
	case b.Bool() && !a.Bool():
		return -1
	}
	return order
}
