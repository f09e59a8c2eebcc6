package pack

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type (
	shape interface{ area() int }
	dot   struct{}
	box   struct{ w, h int }
	place struct {
		row  int8
		name string
		tail [2]bool
	}
	link struct {
		next  *link
		value int
	}
	everything struct {
		Bool    bool
		ints    [3]int
		i8      int8
		i16     int16
		i32     int32
		i64     int64
		u       uint
		u8      uint8
		u16     uint16
		u32     uint32
		u64     uint64
		f32     float32
		f64     float64
		text    string
		bytes   []byte
		nulls   []bool
		shorts  []int16
		offsets []uint32
		floats  []float64
		digest  [4]byte
		None    [0]int
		dots    []dot
		rows    [][]string
		byPlace map[place][]int
		shapes  []shape
		links   []*link
		schemas []*schema
		pid     *address
		spelled spelled
		at      time.Time
		err     error
	}
	guarded struct {
		mu    sync.Mutex
		hits  atomic.Int64
		cache map[string]func() `pack:"-"`
		words []string
		count int `pack:"-"`
	}
	withFunc   struct{ OnDone []func() }
	withChan   struct{ Inner struct{ Done chan int } }
	withFlag   struct{ Stop *atomic.Bool }
	withKeys   struct{ ByLink map[*link]int }
	withReader struct{ From io.Reader }
	schema     struct {
		name    string
		base    *schema
		padding []byte
	}
	address struct{ node string }
	spelled int
	stale   []int
)

func (dot) area() int       { return 0 }
func (b box) area() int     { return b.w * b.h }
func (stale) Error() string { return "stale" }

type unregistered struct{ dot }

var errBusy, errAlsoBusy = errors.New("busy"), errors.New("busy")

func init() {
	Register[everything]()
	Register[dot]()
	Register[box]()
	Register[*link]()
	Register[*guarded]()
	Register[withFunc]()
	Register[withChan]()
	Register[withFlag]()
	Register[withKeys]()
	Register[withReader]()
	Register[*schema]()
	Register[stale]()
	Register[[]int64]()
	Remember[schema]()
	Sentinels(errBusy, errAlsoBusy)
	Rebuild(func(g *guarded) { g.count = len(g.words) })
	Try(func(n spelled) (string, error) {
		if n < 0 {
			return "", errors.New("it is negative")
		}
		return strconv.Itoa(int(n)), nil
	}, func(text string) (spelled, error) {
		n, err := strconv.Atoi(text)
		return spelled(n), err
	})
	As(func(a *address) []string {
		if a == nil {
			return nil
		}
		return []string{a.node}
	}, func(nodes []string) (*address, error) {
		if nodes == nil {
			return nil, nil
		}
		return &address{nodes[0]}, nil
	})
}

func sample() everything {
	shared, base := &link{value: 7}, &schema{name: "base"}
	return everything{
		Bool: true, ints: [3]int{math.MinInt, -1, math.MaxInt}, i8: math.MinInt8, i16: math.MaxInt16, i32: math.MinInt32, i64: math.MinInt64,
		u: math.MaxUint, u8: 255, u16: 65535, u32: math.MaxUint32, u64: math.MaxUint64, f32: -1.5, f64: math.Inf(-1), text: "a\x00\xff",
		bytes: []byte{}, nulls: []bool{8: true, 10: true}, shorts: []int16{-1, 2, 3}, offsets: []uint32{0, 9}, floats: []float64{0.1},
		digest: [4]byte{1, 2, 3, 4}, dots: make([]dot, 3), rows: [][]string{nil, {}, {"", "x"}},
		byPlace: map[place][]int{{row: -1}: nil, {row: 1, name: "b"}: {}, {row: 1, name: "a"}: {1}, {row: 1, name: "a", tail: [2]bool{1: true}}: {2}},
		shapes:  []shape{nil, dot{}, box{2, 3}, &box{4, 5}, (*box)(nil)}, links: []*link{shared, nil, {next: shared}},
		schemas: []*schema{{name: "derived", base: base}, nil, base}, pid: &address{"here"}, spelled: 12,
		at: time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC), err: stale{1, 2},
	}
}

// line is an Encoder and its Decoder.
type line struct {
	Encoder
	Decoder
}

func (l *line) encode(t testing.TB, message any) []byte {
	t.Helper()
	encoded, err := l.Append(nil, message)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func carry[T any](t testing.TB, l *line, message T) T {
	t.Helper()
	encoded := l.encode(t, message)
	got, err := l.Read(encoded)
	if err != nil {
		t.Fatal(err)
	}
	clear(encoded)
	return got.(T)
}

func TestValuesArriveEqual(t *testing.T) {
	for _, want := range []any{sample(), new(sample()), everything{}, everything{byPlace: map[place][]int{}}, dot{}, (*link)(nil)} {
		if got := carry(t, new(line), want); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestFloatsKeepTheirBits(t *testing.T) {
	for _, bits := range []uint64{0x7ff0_0000_7f80_0001, 0xfff8_dead_ffc0_beef, 1 << 63} {
		got := carry(t, new(line), everything{f32: math.Float32frombits(uint32(bits)), f64: math.Float64frombits(bits), floats: []float64{math.Float64frombits(bits)}})
		if math.Float32bits(got.f32) != uint32(bits) || math.Float64bits(got.f64) != bits || math.Float64bits(got.floats[0]) != bits {
			t.Errorf("%x arrived as %x, %x and %x", bits, got.f32, got.f64, got.floats)
		}
	}
}

func TestTimesKeepTheirOffsets(t *testing.T) {
	for _, want := range []time.Time{{}, time.Unix(5, 6), time.Unix(-1<<40, 7).In(time.FixedZone("far", -12345))} {
		got := carry(t, new(line), everything{at: want}).at
		if got.Format(time.RFC3339Nano) != want.Format(time.RFC3339Nano) || !got.Equal(want) || want.IsZero() && got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestEqualValuesGiveEqualBytes(t *testing.T) {
	want := new(line).encode(t, sample())
	for range 20 {
		if got := new(line).encode(t, sample()); !bytes.Equal(got, want) {
			t.Fatalf("got %x, then %x", want, got)
		}
	}
}

func TestPointersStaySharedWithinAMessage(t *testing.T) {
	var sent everything
	for i := range 3 * fewPointers {
		ring := &link{value: i}
		ring.next, sent.links = ring, append(sent.links, ring)
	}
	sent.links = append(sent.links, sent.links...)
	l := new(line)
	earlier, got := carry(t, l, sent).links, carry(t, l, sent).links
	for i, ring := range got[:3*fewPointers] {
		if ring.value != i || ring.next != ring || got[3*fewPointers+i] != ring || earlier[i] == ring {
			t.Fatalf("link %d is %+v", i, ring)
		}
	}
}

func TestCachesAreSkippedAndRebuilt(t *testing.T) {
	sent := &guarded{cache: map[string]func(){"a": nil}, words: []string{"a", "b"}, count: 9}
	sent.mu.Lock()
	sent.hits.Add(1)
	if got := carry(t, new(line), sent); !got.mu.TryLock() || got.hits.Load() != 0 || got.cache != nil || got.count != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestRevisionsSeeEachValue(t *testing.T) {
	l := new(line)
	Revise(&l.Decoder, func(a *address) { a.node += "!" })
	Revise(&l.Decoder, func(k *link) { k.value++ })
	if got := carry(t, l, sample()); got.pid.node != "here!" || got.links[0].value != 8 || got.links[2].value != 1 {
		t.Errorf("got %+v, %+v and %+v", got.pid, got.links[0], got.links[2])
	}
	if got := carry(t, l, everything{}); got.pid != nil {
		t.Errorf("got %+v", got.pid)
	}
}

func TestErrorsKeepTheirTextsAndCauses(t *testing.T) {
	across := func(err error) error { return carry(t, new(line), everything{err: err}).err }
	if across(errBusy) != errBusy || across(errAlsoBusy) != errAlsoBusy || across(errors.New("busy")) == errBusy {
		t.Error("a sentinel lost its identity, or another error took it")
	}
	want := fmt.Errorf("outer: %w", errors.Join(io.EOF, fmt.Errorf("%w, %w", errAlsoBusy, stale{3})))
	got := across(across(want))
	if cause, _ := errors.AsType[stale](got); got.Error() != want.Error() || !errors.Is(got, errAlsoBusy) || errors.Is(got, errBusy) || len(cause) != 1 {
		t.Errorf("got %#v", got)
	}
}

func TestWhatCannotTravelIsNamed(t *testing.T) {
	deep := &link{}
	for range maxDepth {
		deep = &link{next: deep}
	}
	loop := &schema{}
	loop.base = loop
	for _, c := range []struct {
		message  any
		want     string
		isStatic bool
	}{
		{withFunc{}, "pack.withFunc.OnDone has a func()", true},
		{withChan{}, ".Done has a chan int", true},
		{withFlag{}, "pack.withFlag.Stop has a shared atomic.Bool", true},
		{withKeys{}, "pack.withKeys.ByLink has a map whose keys have no order", true},
		{withReader{}, "pack.withReader.From has a io.Reader, which no registered type is", true},
		{unregistered{}, "pack.unregistered is not registered", false},
		{everything{shapes: []shape{unregistered{}}}, "pack.unregistered is not registered", false},
		{everything{spelled: -1}, "it is negative", false},
		{deep, "nested more than", false},
		{loop, "nested more than", false},
	} {
		out, err := new(Encoder).Append([]byte("kept"), c.message)
		if err == nil || !strings.Contains(err.Error(), c.want) || string(out) != "kept" {
			t.Errorf("%T: got %q and %v, want %q", c.message, out, err, c.want)
		}
		if c.isStatic && !strings.Contains(Check().Error(), c.want) {
			t.Errorf("Check lacks %q", c.want)
		}
	}
}

func TestRememberedValuesTravelOnce(t *testing.T) {
	l, base := new(line), &schema{name: "base", padding: make([]byte, 1000)}
	first := carry(t, l, base)
	for _, again := range []*schema{base, new(*base), {name: "derived", base: base}} {
		if size := len(l.encode(t, again)); size > 40 {
			t.Errorf("%s took %d bytes", again.name, size)
		}
	}
	if carry(t, l, base) != first || carry(t, l, &schema{name: "another", base: base}).base != first {
		t.Error("it arrived as another pointer")
	}
	if l.Forget(); carry(t, l, base) != first {
		t.Error("it arrived as another pointer after Forget")
	}
}

func TestALostDefinitionIsAnError(t *testing.T) {
	l, lost := new(line), &schema{name: "lost"}
	carry(t, l, &schema{name: "from an earlier encoder"})
	l.Encoder = Encoder{}
	l.encode(t, lost)
	if got, err := l.Read(l.encode(t, lost)); !errors.Is(err, ErrForgotten) {
		t.Fatalf("got %+v and %v", got, err)
	}
	if l.Forget(); carry(t, l, lost).name != "lost" {
		t.Error("it did not travel again")
	}
	unsent := &schema{name: "unsent"}
	if _, err := l.Append(nil, everything{schemas: []*schema{unsent}, spelled: -1}); err == nil || carry(t, l, unsent).name != "unsent" {
		t.Error("a message that failed counted as sent")
	}
}

func TestBothEndsForgetInStep(t *testing.T) {
	const count = 3 * rememberedBytes / entryBytes
	l, random := new(line), rand.New(rand.NewPCG(1, 2))
	schemas := make([]*schema, count)
	for i := range schemas {
		schemas[i] = &schema{name: strconv.Itoa(i)}
		for _, want := range []*schema{schemas[i], schemas[random.IntN(i+1)], schemas[0]} {
			if got := carry(t, l, want); got.name != want.name {
				t.Fatalf("got %s, want %s", got.name, want.name)
			}
		}
		if sent, kept := len(l.sent.digests), len(l.received.newer)+len(l.received.older); sent > count/3+1 || kept > 2*count/3+2 {
			t.Fatalf("the ends hold %d and %d values", sent, kept)
		}
	}
}

func TestMalformedInputIsAnErrorOrAValue(t *testing.T) {
	whole := new(line).encode(t, sample())
	for n := range whole {
		if got, err := new(Decoder).Read(whole[:n]); err == nil {
			t.Errorf("the first %d bytes gave %+v", n, got)
		}
	}
	if _, err := new(Decoder).Read(append(whole, 0)); err == nil {
		t.Error("a byte too many was read")
	}
	huge := []byte{0xff, 0xff, 0xff, 0xff, 0x7f}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := range whole {
		for _, change := range [][]byte{{0}, {1}, {2}, {3}, {whole[i] + 1}, {0x7f}, {0xff}, huge} {
			if got, err := new(Decoder).Read(bytes.Join([][]byte{whole[:i], change, whole[i+1:]}, nil)); err == nil {
				new(line).encode(t, got)
			}
		}
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / uint64(8*len(whole)); each > 20_000 {
		t.Errorf("a message of %d bytes took %d of memory", len(whole), each)
	}
	deep := append(new(line).encode(t, (*link)(nil))[:1], bytes.Repeat([]byte{1}, 10*maxDepth)...)
	if _, err := new(Decoder).Read(deep); err == nil || !strings.Contains(err.Error(), "nested more than") {
		t.Errorf("got %v", err)
	}
}

func TestTheFingerprintTellsShapesApart(t *testing.T) {
	of := func(types ...reflect.Type) uint64 { return compile(&declarations{registered: types}).fingerprint }
	versions := []reflect.Type{
		func() reflect.Type { type m struct{ A, B int }; return reflect.TypeFor[m]() }(),
		func() reflect.Type { type m struct{ B, A int }; return reflect.TypeFor[m]() }(),
		func() reflect.Type { type n []int8; type m struct{ A, B n }; return reflect.TypeFor[m]() }(),
		func() reflect.Type { type n []int16; type m struct{ A, B n }; return reflect.TypeFor[m]() }(),
		func() reflect.Type { type n [2]int16; type m struct{ A, B n }; return reflect.TypeFor[m]() }(),
		func() reflect.Type { type n [3]int16; type m struct{ A, B n }; return reflect.TypeFor[m]() }(),
	}
	seen, other := map[uint64]bool{}, reflect.TypeFor[box]()
	for _, version := range versions {
		if seen[of(version, other)] = true; of(version, other) != of(other, version) {
			t.Error("the order of declarations counts")
		}
	}
	if of() == compile(&declarations{assumed: []func() string{func() string { return "more" }}}).fingerprint {
		t.Error("an assumption does not count")
	}
	if len(seen) != len(versions) {
		t.Errorf("%d versions have %d fingerprints", len(versions), len(seen))
	}
}
