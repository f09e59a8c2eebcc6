package supervision

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pack"
	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

func TestEveryFieldOfEveryMessageCanTravel(t *testing.T) {
	if err := pack.Check(); err != nil {
		t.Error(err)
	}
}

// packedLine is an Encoder and its Decoder.
type packedLine struct {
	pack.Encoder
	pack.Decoder
	bytes []byte
}

func (l *packedLine) carry(t testing.TB, message any) (got any) {
	var err error
	if l.bytes, err = l.Append(l.bytes[:0], message); err == nil {
		got, err = l.Read(l.bytes)
	}
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// messageFiller sets every exported field at random. It takes the values that must make sense from samples.
type messageFiller struct {
	*rand.Rand
	samples map[reflect.Type]any
}

func (f messageFiller) fill(v reflect.Value, depth int) {
	if sample, has := f.samples[v.Type()]; has {
		if sample != nil && f.IntN(4) > 0 {
			v.Set(reflect.ValueOf(sample))
		}
		return
	}
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(int64(f.Uint64()) >> f.IntN(64))
	case v.CanUint():
		v.SetUint(f.Uint64() >> f.IntN(64))
	case v.CanFloat():
		v.SetFloat(f.NormFloat64())
	case kind == reflect.Bool:
		v.SetBool(f.IntN(2) == 0)
	case kind == reflect.String:
		v.SetString(strings.Repeat("é", f.IntN(3)))
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				f.fill(value, depth)
			}
		}
	case kind == reflect.Array:
		f.fill(v.Index(f.IntN(v.Len())), depth)
	case kind == reflect.Interface || depth == 0 || f.IntN(4) == 0:
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem(), depth-1)
	case kind == reflect.Slice:
		n := f.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			f.fill(v.Index(i), depth-1)
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range f.IntN(3) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			f.fill(key, depth-1)
			f.fill(value, depth-1)
			v.SetMapIndex(key, value)
		}
	}
}

// everyKindOfVector has NULLs, wide words, scales, a dictionary and a selection.
func everyKindOfVector(rows int) *vector.Batch {
	text := types.Of(types.Text)
	b, dict := vector.NewBatch([]types.Type{types.Of(types.BigInt), types.Of(types.Numeric), types.Of(types.Double), text}), vector.New(text)
	dict.AppendText([]byte("entry"))
	for i := range int64(rows) {
		b.AppendValues(types.IntValue(i), types.Value{Int: types.Int128{High: i + 1}, Scale: 2}, types.Value{Float: 0.1, Null: i%2 == 0}, types.TextValue("some text"))
		b.Sel = append(b.Sel, int32(i))
	}
	b.Columns, b.Sel = append(b.Columns, &vector.Vector{Type: text, Ints: make([]int64, rows), Dict: dict}), b.Sel[1:]
	return b
}

var crossingTable = catalog.Table{ID: 3, Name: "t", Columns: catalog.HiddenColumns(), Partitions: []catalog.Partition{{FirstTablet: 4, Buckets: 2}}}

func TestRandomMessagesArriveEqual(t *testing.T) {
	marks := roaring.New()
	if stored, err := roaring.BitmapOf(1, 2, 1<<20).ToBytes(); err != nil || marks.UnmarshalBinary(stored) != nil {
		t.Fatal("no bitmap")
	}
	f := messageFiller{rand.New(rand.NewPCG(1, 2)), map[reflect.Type]any{
		reflect.TypeFor[error]():               sqlerr.New(sqlerr.ObjectInUse, "%w", publisher.Stale{1}).WithHint("Wait.").WithDetail("Busy.").At(7),
		reflect.TypeFor[catalog.Edit]():        catalog.As{Role: 1, Edit: &catalog.SetJobState{Reason: "none"}},
		reflect.TypeFor[*catalog.Catalog]():    nil,
		reflect.TypeFor[*publisher.Snapshot](): nil,
	}}
	for _, sample := range []any{
		crossingTable, &crossingTable, marks, everyKindOfVector(3), actor.NewPID("node", "actor"), time.Unix(5, 6).UTC(),
		&search.Query{Kind: search.Regexp, Pattern: regexp.MustCompile("a+")}, &catalog.Edited{IDs: 2, Notices: []sqlerr.Notice{{Message: "skipped"}}},
	} {
		f.samples[reflect.TypeOf(sample)] = sample
	}
	var line packedLine
	tried := 0
	for _, message := range pack.Registered() {
		if !slices.Contains([]string{"tablet", "publisher", "compactor", "catalog"}, path.Base(message.PkgPath())) {
			continue
		}
		tried++
		for range 20 {
			want := reflect.New(message).Elem()
			f.fill(want, 5)
			if got := line.carry(t, want.Interface()); !reflect.DeepEqual(got, want.Interface()) {
				t.Fatalf("a %v:\n got %+v\nwant %+v", message, got, want)
			}
		}
	}
	if tried < 100 {
		t.Errorf("only %d types were tried", tried)
	}
}

func TestErrorsThatReceiversLookForKeepTheirIdentity(t *testing.T) {
	across := func(err error) error {
		return new(packedLine).carry(t, publisher.Outcome{Err: err}).(publisher.Outcome).Err
	}
	for _, sentinel := range []error{tablet.ErrClaimed, tablet.ErrClaimLost} {
		if across(sentinel) != sentinel || !errors.Is(across(fmt.Errorf("tablet 3: %w", sentinel)), sentinel) {
			t.Errorf("%v is another error", sentinel)
		}
	}
	if stale, _ := across(publisher.Stale{4}).(publisher.Stale); len(stale) != 1 {
		t.Errorf("got %v", stale)
	}
	label := &meta.Label{Name: "load", Commit: 9}
	got := across(errors.Join(sqlerr.New(sqlerr.DuplicateObject, "%w", publisher.LabelTaken{Holder: label}), publisher.Stranded{Label: label}))
	taken, _ := errors.AsType[publisher.LabelTaken](got)
	stranded, _ := errors.AsType[publisher.Stranded](got)
	if !sqlerr.Is(got, sqlerr.DuplicateObject) || !reflect.DeepEqual(taken.Holder, label) || !reflect.DeepEqual(stranded.Label, label) {
		t.Errorf("got %#v", got)
	}
}

func TestAViewOfLongTextCarriesOnlyItsOwn(t *testing.T) {
	view := *everyKindOfVector(1000).Columns[3]
	view.Offsets = view.Offsets[500:503]
	var line packedLine
	got := line.carry(t, tablet.Found{Found: rowset.Found{Rows: &vector.Batch{Columns: []*vector.Vector{&view}, Len: 2}}}).(tablet.Found).Rows.Columns[0]
	if got.Len() != 2 || string(got.Text(1)) != "some text" || len(line.bytes) > 100 {
		t.Errorf("got %+v in %d bytes", got, len(line.bytes))
	}
}

func BenchmarkCrossing(b *testing.B) {
	for name, message := range map[string]any{
		"get": tablet.Get{
			Address: tablet.Address{Tablet: 4, Table: &crossingTable}, ID: 1 << 20, Snapshot: 1 << 20,
			Wanted: rowset.Wanted{Keys: [][]byte{[]byte("some key")}, Columns: []int{1, 2}}, ReplyTo: actor.NewPID("node", "troupe/planner12"),
		},
		"batch": tablet.Found{Found: rowset.Found{Rows: everyKindOfVector(vector.BatchRows)}},
	} {
		b.Run(name, func(b *testing.B) {
			var line packedLine
			for b.Loop() {
				line.carry(b, message)
			}
			b.SetBytes(int64(len(line.bytes)))
			b.ReportMetric(float64(len(line.bytes)), "bytes")
		})
	}
}
