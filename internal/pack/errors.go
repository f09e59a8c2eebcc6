package pack

import (
	"reflect"
	"slices"
)

var errorType = reflect.TypeFor[error]()

// An error begins with one of these.
const (
	noError = iota
	// sentinelError is followed by its place among the sentinels.
	sentinelError
	// typedError is followed by its type and value.
	typedError
	// wordedError is followed by its text and its causes.
	wordedError
)

// worded is what is left of an error whose type is not registered.
type worded struct {
	text   string
	causes []error
}

func (e *worded) Error() string { return e.text }

func (e *worded) Unwrap() []error { return e.causes }

func (w *writer) error(err error) {
	if err == nil {
		w.number(noError)
	} else if place := slices.Index(w.sentinels, err); place >= 0 {
		w.number(sentinelError)
		w.number(uint64(place))
	} else if _, isRegistered := w.plan.places[reflect.TypeOf(err)]; isRegistered {
		w.number(typedError)
		w.dynamic(err)
	} else {
		w.number(wordedError)
		w.text(err.Error())
		causes := causesOf(err)
		w.length(len(causes), causes == nil)
		w.enter()
		for _, cause := range causes {
			w.error(cause)
		}
		w.leave()
	}
}

func causesOf(err error) []error {
	switch e := err.(type) {
	case interface{ Unwrap() []error }:
		return e.Unwrap()
	case interface{ Unwrap() error }:
		if cause := e.Unwrap(); cause != nil {
			return []error{cause}
		}
	}
	return nil
}

func (r *reader) error() error {
	switch kind := r.number(); kind {
	case noError:
	case sentinelError:
		return at(r.sentinels, r.number())
	case typedError:
		return r.dynamic().Interface().(error)
	case wordedError:
		e := &worded{text: r.text()}
		r.enter()
		for range r.length(1) {
			e.causes = append(e.causes, r.error())
		}
		r.leave()
		return e
	default:
		fail("it has an error of kind %d", kind)
	}
	return nil
}
