package meta

import (
	"bytes"
	"slices"
)

// overlay is the net effect of one owner's unapplied operations.
type overlay struct {
	cleared bool
	// entries ascend by key. A nil Value deletes.
	entries []Entry
}

func byKey(a, b Entry) int { return bytes.Compare(a.Key, b.Key) }

func overlayOf(operations []operation) overlay {
	var o overlay
	for _, op := range slices.Backward(operations) {
		if op.Key == nil {
			o.cleared = true
			break
		}
		o.entries = append(o.entries, op.Entry)
	}
	slices.SortStableFunc(o.entries, byKey)
	o.entries = slices.CompactFunc(o.entries, func(a, b Entry) bool { return byKey(a, b) == 0 })
	return o
}

// hides reports whether what the KV holds under e's key is out of date.
func (o overlay) hides(e Entry) bool {
	_, found := slices.BinarySearchFunc(o.entries, e, byKey)
	return found || o.cleared
}

// over turns the owner's entries in the KV into its current ones, in order.
func (o overlay) over(stored []Entry) []Entry {
	current := slices.DeleteFunc(stored, o.hides)
	for _, e := range o.entries {
		if e.Value != nil {
			current = append(current, e)
		}
	}
	slices.SortFunc(current, byKey)
	return current
}
