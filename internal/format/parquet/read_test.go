package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

type element = spec.SchemaElement

func group(name string, repetition spec.FieldRepetitionType, children int32, logical spec.LogicalTypeValue) element {
	return element{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(children), LogicalType: spec.LogicalType{Value: logical}}
}

func scalar(physical spec.Type, width int32, logical spec.LogicalTypeValue) element {
	return element{Name: "v", Type: thrift.New(physical), TypeLength: thrift.New(width), LogicalType: spec.LogicalType{Value: logical}}
}

func integer(name string, repetition spec.FieldRepetitionType) element {
	return element{Name: name, RepetitionType: thrift.New(repetition), Type: thrift.New(spec.Int32)}
}

// page is a chunk's only one. Its levels are digits, each of which becomes a run.
type page struct {
	entries                  int
	repetitions, definitions string
	encoding                 spec.Encoding
	values                   []byte
	edit                     func(*spec.PageHeader, *spec.ColumnMetaData)
}

func plain[T int32 | int64 | uint16 | uint32](values ...T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

// craft returns a file of one column that has no checksums, as another writer may have made it.
func craft(rows int, schema []element, pages ...page) []byte {
	data, row := []byte(magic), spec.RowGroup{NumRows: int64(rows)}
	leaves := slices.DeleteFunc(slices.Clone(schema), func(e element) bool { return !e.Type.Valid })
	for i, p := range pages {
		var body []byte
		for _, levels := range []string{p.repetitions, p.definitions} {
			if levels != "" {
				body = append(body, plain(int32(2*len(levels)))...)
			}
			for _, digit := range []byte(levels) {
				body = append(body, 1<<1, digit-'0')
			}
		}
		body = append(body, p.values...)
		entries := max(p.entries, len(p.definitions), rows)
		h := spec.PageHeader{UncompressedPageSize: int32(len(body)), CompressedPageSize: int32(len(body)), DataPageHeader: thrift.New(spec.DataPageHeader{
			NumValues: int32(entries), Encoding: p.encoding, DefinitionLevelEncoding: spec.RLE, RepetitionLevelEncoding: spec.RLE,
		})}
		meta := spec.ColumnMetaData{Type: leaves[i].Type.V, NumValues: int64(entries), DataPageOffset: int64(len(data))}
		if p.edit != nil {
			p.edit(&h, &meta)
		}
		data = append(append(data, mustEncode(thrift.Marshal(&compact, &h))...), body...)
		row.Columns = append(row.Columns, spec.ColumnChunk{MetaData: meta})
	}
	meta := spec.FileMetaData{Schema: append([]element{group("root", spec.Required, 1, nil)}, schema...), RowGroups: []spec.RowGroup{row}}
	return withFooter(data, mustEncode(thrift.Marshal(&compact, &meta)))
}

func withFooter(data, footer []byte) []byte {
	return slices.Concat(data, footer, plain(int32(len(footer))), []byte(magic))
}

type sample struct {
	want string
	data []byte
}

func flat(want string, e element, encoding spec.Encoding, values []byte) sample {
	return sample{want, craft(strings.Count(want, ";")+1, []element{e}, page{encoding: encoding, values: values})}
}

func flatSamples() []sample {
	nanos, interval := spec.TimeUnit{Value: &spec.NanoSeconds{}}, scalar(spec.FixedLenByteArray, 12, nil)
	interval.ConvertedType = thrift.New(deprecated.Interval)
	oldMillis, oldDecimal := scalar(spec.Int64, 0, nil), scalar(spec.Int32, 0, nil)
	oldMillis.ConvertedType = thrift.New(deprecated.TimestampMillis)
	oldDecimal.ConvertedType, oldDecimal.Precision, oldDecimal.Scale = thrift.New(deprecated.Decimal), thrift.New[int32](4), thrift.New[int32](2)
	text, words, ends := scalar(spec.ByteArray, 0, &spec.EnumType{}), []byte("axaxebaxe"), []uint32{0, 2, 5, 5, 9}
	var squares []int64
	var spelled []string
	for i := range int64(300) {
		squares, spelled = append(squares, i*i*(i%3-1)), append(spelled, fmt.Sprint(i*i*(i%3-1)))
	}
	return []sample{
		flat("255", scalar(spec.Int32, 0, &spec.IntType{BitWidth: 8}), spec.Plain, plain[int32](255)),
		flat("4294967295", scalar(spec.Int32, 0, &spec.IntType{BitWidth: 32}), spec.Plain, plain[int32](-1)),
		flat("1;18446744073709551615", scalar(spec.Int64, 0, &spec.IntType{BitWidth: 64}), spec.Plain, plain[int64](1, -1)),
		flat("-2;65504;5.9604645e-08;Infinity;NaN;-0", scalar(spec.FixedLenByteArray, 2, &spec.Float16Type{}), spec.Plain, plain[uint16](0xc000, 0x7bff, 1, 0x7c00, 0x7e00, 0x8000)),
		flat("-0.05", oldDecimal, spec.Plain, plain[int32](-5)),
		flat("-0.1;25.6", scalar(spec.ByteArray, 0, &spec.DecimalType{Precision: 5, Scale: 1}), spec.Plain, []byte("\x01\x00\x00\x00\xff\x02\x00\x00\x00\x01\x00")),
		flat("-2", scalar(spec.FixedLenByteArray, 20, &spec.DecimalType{Precision: 38}), spec.Plain, append(bytes.Repeat([]byte{0xff}, 19), 0xfe)),
		flat("1969-12-31 23:59:59.999+00", oldMillis, spec.Plain, plain[int64](-1)),
		flat("1970-01-01 00:00:00.000002;1970-01-01 00:00:00.000002;1970-01-01 00:00:00;1969-12-31 23:59:59.999999;2262-04-11 23:47:16.854776",
			scalar(spec.Int64, 0, &spec.TimestampType{Unit: nanos}), spec.Plain, plain[int64](1500, 2500, -499, -501, math.MaxInt64)),
		flat("2000-01-01 00:00:01", scalar(spec.Int96, 0, nil), spec.Plain, plain[uint32](1e9, 0, 2451545)),
		flat("00:00:01.5", scalar(spec.Int32, 0, &spec.TimeType{Unit: millis}), spec.Plain, plain[int32](1500)),
		flat("1 year 2 mons 3 days 00:00:00.004", interval, spec.Plain, plain[uint32](14, 3, 4)),
		flat("t;t;f", scalar(spec.Boolean, 0, nil), spec.RLE, []byte{4, 0, 0, 0, 2 << 1, 1, 1 << 1, 0}),
		flat("1.5;-2", scalar(spec.Double, 0, nil), spec.ByteStreamSplit, mustEncode(new(bytestreamsplit.Encoding).EncodeDouble(nil, []float64{1.5, -2}))),
		flat("2147483647;-2147483648;0", scalar(spec.Int32, 0, nil), spec.DeltaBinaryPacked,
			mustEncode(new(delta.BinaryPackedEncoding).EncodeInt32(nil, []int32{math.MaxInt32, math.MinInt32, 0}))),
		flat(strings.Join(spelled, ";"), scalar(spec.Int64, 0, nil), spec.DeltaBinaryPacked, mustEncode(new(delta.BinaryPackedEncoding).EncodeInt64(nil, squares))),
		flat("ax;axe;;baxe", text, spec.DeltaLengthByteArray, mustEncode(new(delta.LengthByteArrayEncoding).EncodeByteArray(nil, words, ends))),
		flat("ax;axe;;baxe", text, spec.DeltaByteArray, mustEncode(new(delta.ByteArrayEncoding).EncodeByteArray(nil, words, ends))),
		{"7;NULL;8", craft(3, []element{integer("v", spec.Optional)}, page{values: append([]byte{0b1010_0000}, plain[int32](7, 8)...),
			edit: func(h *spec.PageHeader, _ *spec.ColumnMetaData) {
				h.DataPageHeader.V.DefinitionLevelEncoding = spec.BitPacked
			}})},
		{"NULL;7", craft(2, []element{integer("v", spec.Optional)}, page{values: append([]byte{1<<1 | 1, 0b10}, plain[int32](7)...),
			edit: func(h *spec.PageHeader, meta *spec.ColumnMetaData) {
				h.Type, h.DataPageHeader.Valid, meta.Codec = spec.DataPageV2, false, spec.Zstd
				h.DataPageHeaderV2.Set(spec.DataPageHeaderV2{NumValues: 2, DefinitionLevelsByteLength: 2, IsCompressed: thrift.New(false)})
			}})},
		{"7", craft(1, []element{integer("v", spec.Required)}, page{values: []byte{0, 0, 0, 4, 0, 0, 0, 5, 0x40, 7, 0, 0, 0},
			edit: func(h *spec.PageHeader, meta *spec.ColumnMetaData) { h.UncompressedPageSize, meta.Codec = 4, spec.Lz4 }})},
	}
}

func nestedSamples() []sample {
	list, ints := group("v", spec.Optional, 1, &spec.ListType{}), plain[int32](1, 2, 3)
	twoLevels := page{repetitions: "01000", definitions: "22012", values: ints}
	return []sample{
		{"{1,2};{};{3}", craft(3, []element{integer("v", spec.Repeated)}, page{repetitions: "0100", definitions: "1101", values: ints})},
		{"{1,2};NULL;{};{3}", craft(4, []element{list, integer("element", spec.Repeated)}, twoLevels)},
		{"{1,2};NULL;{};{3}", craft(4, []element{list, group("bag", spec.Repeated, 1, nil), integer("item", spec.Required)}, twoLevels)},
		{`[{"a": 1}, {"a": 2}];NULL;[];[{"a": 3}]`, craft(4, []element{list, group("array", spec.Repeated, 1, nil), integer("a", spec.Required)}, twoLevels)},
		{`[{"a": 1}, {"a": 2}];NULL;[];[{"a": 3}]`, craft(4, []element{list, group("v_tuple", spec.Repeated, 1, nil), integer("a", spec.Required)}, twoLevels)},
		{"[[1, 2], [], [3]]", craft(1, []element{list, group("array", spec.Repeated, 1, &spec.ListType{}), integer("array", spec.Repeated)},
			page{repetitions: "0211", definitions: "3323", values: ints})},
		{`{"1": null, "2": 1};{};NULL;{"3": 2}`, craft(4,
			[]element{group("v", spec.Optional, 1, &spec.MapType{}), group("key_value", spec.Repeated, 2, nil), integer("key", spec.Required), integer("value", spec.Optional)},
			page{repetitions: "01000", definitions: "22102", values: ints}, page{repetitions: "01000", definitions: "23103", values: ints})},
		{`{"a": 1, "b": []};NULL;{"a": null, "b": [1, 2]}`, craft(3, []element{group("v", spec.Optional, 2, nil), integer("a", spec.Optional), integer("b", spec.Repeated)},
			page{definitions: "201", values: ints}, page{repetitions: "0001", definitions: "1022", values: ints})},
	}
}

func TestOtherWritersForms(t *testing.T) {
	for _, s := range append(flatSamples(), nestedSamples()...) {
		expectRows(t, s.data, strings.Split(s.want, ";")...)
	}
}

func TestBadFilesAreRefusedByName(t *testing.T) {
	one, good := []element{integer("v", spec.Required)}, flatSamples()[0].data
	edited := func(edit func(*spec.PageHeader, *spec.ColumnMetaData)) []byte {
		return craft(1, one, page{values: plain[int32](1), edit: edit})
	}
	// Runs of a few bytes make a list of 2^30 empty lists.
	run := func(count uint64, level byte) []byte { return append(binary.AppendUvarint(nil, count<<1), level) }
	repetitions, definitions := append(run(1, 0), run(1<<30, 1)...), run(1<<30+1, 1)
	endless := page{entries: 1<<30 + 1, values: slices.Concat(plain(int32(len(repetitions))), repetitions, plain(int32(len(definitions))), definitions)}
	for _, s := range []sample{
		{"not a Parquet file: it has only 0 bytes", nil},
		{"not a Parquet file: it does not start with PAR1", []byte("id,name\n1,Ann\n")},
		{"cut short", good[:len(good)-1]},
		{"encrypted", []byte("PARE\x00\x00\x00\x00PARE")},
		{"footer is longer than the file", []byte("PAR1\xff\xff\xff\x7fPAR1")},
		{"a list has more than", withFooter([]byte(magic), []byte{0x29, 0xfc, 0xff, 0xff, 0xff, 0xff, 0x07})},
		{"nests too deeply", withFooter([]byte(magic), bytes.Repeat([]byte{0x1c}, 1000))},
		{"deeper than 100", craft(1, append(slices.Repeat([]element{group("v", spec.Required, 1, nil)}, 100), one...), page{})},
		{"impossible size", edited(func(h *spec.PageHeader, _ *spec.ColumnMetaData) { h.UncompressedPageSize = 200 << 20 })},
		{"exceeds the limit of 256 MiB", edited(func(h *spec.PageHeader, m *spec.ColumnMetaData) {
			h.UncompressedPageSize, m.TotalUncompressedSize = 1<<30, 1<<30
		})},
		{"compression LZO", edited(func(_ *spec.PageHeader, m *spec.ColumnMetaData) { m.Codec = spec.LZO })},
		{"dictionary lacks", craft(1, one, page{encoding: spec.RLEDictionary, values: []byte{1, 2, 0}})},
		{"fewer values", craft(2, one, page{values: plain[int32](1)})},
		{"do not match", craft(1, []element{integer("v", spec.Repeated)}, page{repetitions: "00", definitions: "00"})},
		{"1048576 parts", craft(1, []element{group("v", spec.Repeated, 1, nil), integer("a", spec.Optional)}, endless)},
		flat(`DECIMAL(39,0) in BYTE_ARRAY is not supported (column "v"`, scalar(spec.ByteArray, 0, &spec.DecimalType{Precision: 39}), spec.Plain, nil),
		flat("stored value 100 is out of range for type numeric(2,0)", scalar(spec.Int32, 0, &spec.DecimalType{Precision: 2}), spec.Plain, plain[int32](100)),
		flat("out of range for type date", scalar(spec.Int32, 0, &spec.DateType{}), spec.Plain, plain[int32](-1e9)),
		flat("out of range for type timestamp", scalar(spec.Int64, 0, &spec.TimestampType{Unit: millis}), spec.Plain, plain[int64](1<<62)),
		flat("invalid input syntax for type json", scalar(spec.FixedLenByteArray, 1, &spec.JsonType{}), spec.Plain, []byte("{")),
		{`"UTF8": 0xc3`, craft(2, []element{scalar(spec.FixedLenByteArray, 1, &spec.StringType{})}, page{values: []byte("é")})},
		{"VARIANT", craft(1, []element{group("v", spec.Required, 1, &spec.VariantType{}), integer("value", spec.Required)}, page{})},
	} {
		_, err := printed(s.data)
		expectError(t, err, s.want)
	}
}

func TestARefusedColumnFailsOnlyWhenItIsRead(t *testing.T) {
	f, err := open(flat("", scalar(spec.ByteArray, 0, &spec.DecimalType{Precision: 76}), spec.Plain, nil).data)
	must(t, err)
	if batch, err := f.Read(0, nil).Next(); err != nil || batch.Len != 1 {
		t.Errorf("got %v, %v", batch, err)
	}
}

func TestPagesCountAsMemory(t *testing.T) {
	data, err := written(Zstd, 1<<30, 1, columnOf(t, types.Of(types.Text), strings.Repeat("x", 1<<20)))
	must(t, err)
	f, err := open(data)
	must(t, err)
	account := memory.NewBudget(1 << 20).NewAccount()
	f.ChargeTo(account)
	source := f.Read(0, []int{0})
	_, err = source.Next()
	if source.Close(); !sqlerr.Is(err, sqlerr.OutOfMemory) || account.Held() != 0 {
		t.Errorf("got %v, and %d bytes are held", err, account.Held())
	}
}

func checkedSample(t testing.TB, c Compression) []byte {
	data, err := written(c, 1<<30, vector.BatchRows,
		columnOf(t, types.Of(types.Text), slices.Repeat([]string{"a", "NULL", "bc"}, 8)...),
		columnOf(t, types.ArrayOf(types.DecimalOf(30, 1)), slices.Repeat([]string{"{1.5,NULL}", "NULL", "{}"}, 8)...))
	must(t, err)
	return data
}

// readsOrRefuses fails on an error that does not say what is wrong with the file.
func readsOrRefuses(t *testing.T, data []byte) []string {
	rows, err := printed(data)
	if err != nil && (sqlerr.Is(err, sqlerr.InternalError) || sqlerr.Is(err, sqlerr.IOError)) {
		t.Fatalf("%q: %v", data, err)
	} else if err != nil {
		return nil
	}
	return rows
}

func TestDamageToAnyByteIsSurvived(t *testing.T) {
	for _, s := range append(nestedSamples(), flatSamples()...) {
		for at := range s.data {
			for _, mask := range []byte{0x01, 0x0c, 0xff} {
				s.data[at] ^= mask
				readsOrRefuses(t, s.data)
				s.data[at] ^= mask
			}
		}
	}
}

// Nothing guards a footer or a header, so only damage to pages must show.
func TestChecksumsShowDamagedPages(t *testing.T) {
	for c := range compressors {
		data := checkedSample(t, Compression(c))
		f, err := open(data)
		must(t, err)
		want := readsOrRefuses(t, data)
		for at := range f.dataEnd {
			data[at] ^= 0x10
			if got := readsOrRefuses(t, data); got != nil && !slices.Equal(got, want) {
				t.Errorf("with byte %d damaged, got %q", at, got)
			}
			data[at] ^= 0x10
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range append(flatSamples(), nestedSamples()...) {
		f.Add(s.data)
	}
	f.Add(checkedSample(f, Uncompressed))
	f.Fuzz(func(t *testing.T, data []byte) { readsOrRefuses(t, data) })
}
