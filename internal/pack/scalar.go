package pack

import (
	"math/bits"
	"reflect"
	"time"
	"unsafe"
)

func fillScalar(c *codec) {
	switch c.t.Kind() {
	case reflect.Bool:
		c.write = writeUnsigned[uint8]
		c.read = func(r *reader, p unsafe.Pointer) { *(*bool)(p) = at([]bool{false, true}, r.number()) }
	case reflect.Int:
		c.write, c.read = writeSigned[int], readSigned[int]
	case reflect.Int8:
		c.write, c.read = writeSigned[int8], readSigned[int8]
	case reflect.Int16:
		c.write, c.read = writeSigned[int16], readSigned[int16]
	case reflect.Int32:
		c.write, c.read = writeSigned[int32], readSigned[int32]
	case reflect.Int64:
		c.write, c.read = writeSigned[int64], readSigned[int64]
	case reflect.Uint:
		c.write, c.read = writeUnsigned[uint], readUnsigned[uint]
	case reflect.Uint8:
		c.write, c.read = writeUnsigned[uint8], readUnsigned[uint8]
	case reflect.Uint16:
		c.write, c.read = writeUnsigned[uint16], readUnsigned[uint16]
	case reflect.Uint32, reflect.Float32:
		c.write, c.read = writeUnsigned[uint32], readUnsigned[uint32]
	case reflect.Uint64:
		c.write, c.read = writeUnsigned[uint64], readUnsigned[uint64]
	case reflect.Float64:
		// A round number ends in zeros, which a varint drops if they come first.
		c.write = func(w *writer, p unsafe.Pointer) { w.number(bits.ReverseBytes64(*(*uint64)(p))) }
		c.read = func(r *reader, p unsafe.Pointer) { *(*uint64)(p) = bits.ReverseBytes64(r.number()) }
	case reflect.String:
		c.write = func(w *writer, p unsafe.Pointer) { w.text(*(*string)(p)) }
		c.read = func(r *reader, p unsafe.Pointer) { *(*string)(p) = r.text() }
	default:
		panic("pack: unhandled type " + c.t.String())
	}
}

type (
	signed interface {
		int | int8 | int16 | int32 | int64
	}
	unsigned interface {
		uint | uint8 | uint16 | uint32 | uint64
	}
)

func writeUnsigned[N unsigned](w *writer, p unsafe.Pointer) { w.number(uint64(*(*N)(p))) }

func readUnsigned[N unsigned](r *reader, p unsafe.Pointer) {
	n := r.number()
	if *(*N)(p) = N(n); uint64(N(n)) != n {
		fail("%d does not fit %T", n, N(0))
	}
}

func writeSigned[N signed](w *writer, p unsafe.Pointer) {
	n := int64(*(*N)(p))
	w.number(uint64(n<<1 ^ n>>63))
}

func readSigned[N signed](r *reader, p unsafe.Pointer) {
	zigzag := r.number()
	n := int64(zigzag>>1) ^ -int64(zigzag&1)
	if *(*N)(p) = N(n); int64(N(n)) != n {
		fail("%d does not fit %T", n, N(0))
	}
}

// instant is a time as stored ones are: it has its offset from UTC, but neither its zone's rules nor a monotonic reading.
type instant struct {
	seconds            int64
	nanos, secondsEast int
	isLocal            bool
}

func init() {
	As(func(t time.Time) instant {
		_, east := t.Zone()
		return instant{t.Unix(), t.Nanosecond(), east, t.Location() == time.Local}
	}, func(i instant) (time.Time, error) {
		t := time.Unix(i.seconds, int64(i.nanos))
		switch _, east := t.Zone(); {
		case i.isLocal && east == i.secondsEast:
			return t, nil
		case i.secondsEast == 0:
			return t.UTC(), nil
		default:
			return t.In(time.FixedZone("", i.secondsEast)), nil
		}
	})
}
