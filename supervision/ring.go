package supervision

// ring keeps the last so many values that it was given.
type ring[T any] struct {
	values []T
	// oldest is the place of the next value, once it is full.
	oldest int
}

func (r *ring[T]) add(value *T, most int) {
	if len(r.values) < most {
		r.values = append(r.values, *value)
		return
	}
	r.values[r.oldest] = *value
	if r.oldest++; r.oldest == most {
		r.oldest = 0
	}
}

// appendTo adds the values to a list, oldest first.
func (r *ring[T]) appendTo(list []T) []T {
	return append(append(list, r.values[r.oldest:]...), r.values[:r.oldest]...)
}
