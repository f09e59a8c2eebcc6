package format

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
)

// dorisOptions takes headers, each as name:value.
func dorisOptions(headers ...string) (Options, error) {
	o := Defaults(Delimited)
	o.Tolerant = true
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		if known, err := o.Set(name, value); err != nil || !known {
			return o, fmt.Errorf("known %v: %w", known, err)
		}
	}
	return o, o.Validate()
}

func mustOptions(t testing.TB, headers ...string) Options {
	t.Helper()
	o, err := dorisOptions(headers...)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// sorted is what a tolerant read gives. Its rows start with their lines.
type sorted struct {
	rows []string
	Rejects
}

func (s *sorted) add(parser Parser, block Block) error {
	parsed, err := parser.Parse(block)
	if err != nil {
		return err
	}
	for i, row := range printed(parsed.Batch) {
		s.rows = append(s.rows, fmt.Sprintf("%d:%s", parsed.Lines[i], row))
	}
	s.Count, s.First = s.Count+parsed.Count, append(s.First, parsed.First...)
	return nil
}

func (s sorted) errors() (list []string) {
	for _, reject := range s.First {
		list = append(list, describe(reject.Err))
	}
	return list
}

func sortOut(o Options, columns []catalog.Column, data string, chunkBytes int) (s sorted, err error) {
	parser := NewParser("t", columns, o)
	err = eachBlock(o, data, chunkBytes, func(block Block) error { return s.add(parser, block) })
	return s, err
}

const comma, enclose, withNames = "column_separator:,", `enclose:"`, "format:csv_with_names"

func TestDelimitedRows(t *testing.T) {
	o, columns := mustOptions(t), columnsOf(integer, text)
	f := func(data string, want ...string) {
		t.Helper()
		for size := 1; size <= len(data)+1; size++ {
			if got, err := sortOut(o, columns, data, size); err != nil || got.Count > 0 || !slices.Equal(got.rows, want) {
				t.Fatalf("%q in chunks of %d: got %q, %q, %s; want %q", data, size, got.rows, got.errors(), describe(err), want)
			}
		}
	}
	f("\uFEFF1\ta\r\n\r\n  \n2\tb\r", "1:1|a", "4:2|b")
	f("\\N\t\\N\n\t\n1\t\\\\N\\t\\\n", "1:NULL|NULL", "2:NULL|", `3:1|\\N\t\`)
	f("1\t\"a\n2\ta\rb\"\n", `1:1|"a`, "2:2|a\rb\"")
	o = mustOptions(t, comma, enclose)
	f("\uFEFF\"1\",\"a,\n\"\"b\"\"\"\r\n2,5\" disk\n\"\",\"\\N\"\n4,\"C:\\\"", "1:1|a,\n\"b\"", `3:2|5" disk`, `4:NULL|\N`, `5:4|C:\`)
	o = mustOptions(t, comma, "enclose:'", `escape:\`)
	f(`1,'a\'\\''\n'`+"\n"+`2,a\'`, `1:1|a'\'\n`, `2:2|a\'`)
	o = mustOptions(t, `column_separator:\x01`, `line_delimiter:\x02`)
	f("1\x01a\r\nb\x022\x01\x02\n", "1:1|a\r\nb", "2:2|")
	o = mustOptions(t, "column_separator:||", `line_delimiter:$\r\n`, enclose)
	f("1|||\"a$\r\n2||\"$\r\n\"$\r\n3||$\n", `1:1||"a`, "2:2|$\r\n", "4:3|$\n")
	o = mustOptions(t, `column_separator:\x00`)
	f("1\x00é\n", "1:1|é")
	o = mustOptions(t, "trim_double_quotes:true", "empty_field_as_null:TRUE")
	f("\"1\"\t\"a\"\"\"\n2\t\n3\t\"\"\n4\t\"\n", `1:1|a""`, "2:2|NULL", "3:3|NULL", `4:4|"`)
	o = mustOptions(t, comma, enclose, "skip_lines:2")
	f("\"A title\n\n1,a\n", "3:1|a")
	f("only a title")
	o = mustOptions(t, comma, withNames, "skip_lines:1")
	f("\uFEFF\n \r\n\"a\",\"b\nc\"\n1,\"x,\"\"y\"\"\"\n2,\"Weird Al\" Yankovic\n", `5:1|x,"y"`, `6:2|"Weird Al" Yankovic`)
	o = mustOptions(t, comma, "format:CSV_WITH_NAMES_AND_TYPES", "enclose:none")
	f("a,b\nint,text\n1,\"x\"", `3:1|"x"`)

	o, columns = mustOptions(t), columnsOf(text)
	f("a\n\n\\.\r\n\r\n \n", "1:a", `3:\.`, "5: ")
	o, columns = mustOptions(t, "strict_mode:false"), columnsOf(integer, types.Type{Kind: types.Varchar, Length: 2}, types.Of(types.JSONB))
	f("x\téééé\t{\n99999999999\tab\t\n", "1:NULL|éé|NULL", "2:NULL|ab|NULL")

	o, columns = Defaults(CSV), columnsOf(text, text)
	o.Tolerant, o.Origin, o.SkipLines, o.Header = true, ByFunction, 1, SkipHeader
	f("\uFEFF5\" disks\r\n\r\na,b\r\n\\.,\n \n", `4:\.|NULL`)
}

func TestRejects(t *testing.T) {
	o, columns := mustOptions(t, comma), columnsOf(integer, types.Type{Kind: types.Varchar, Length: 5})
	columns[0].NotNull = true
	// The bad row comes first, and a good one after it.
	f := func(data, want string) {
		t.Helper()
		for size := 1; size <= len(data)+6; size++ {
			got, err := sortOut(o, columns, data+"\n7,ok\n", size)
			if err != nil || got.Count != 1 || !strings.HasPrefix(got.errors()[0], want) || !slices.Equal(got.rows, []string{"2:7|ok"}) {
				t.Fatalf("%q in chunks of %d: got %q, %q, %s\nwant %s", data, size, got.rows, got.errors(), describe(err), want)
			}
		}
	}
	f("x,abcdef", `22P02 invalid input syntax for type integer: "x"; line 1, column a: "x"; `)
	f("1,abcdef", `22001 value too long for type character varying(5); line 1, column b: "abcdef"`)
	f(",a", `23502 null value in column "a" of relation "t" violates not-null constraint; line 1: ",a"`)
	f("1,\xe9", "22021 invalid byte sequence for encoding \"UTF8\": 0xe9; line 1, column b: \"\uFFFD\"")
	f("1;a", `22P04 wrong number of fields: got 1, expected 2; missing data for column "b"; line 1: "1;a"; The fields seem to be separated by ";". Set column_separator to ";".`)
	f("1,a,", `22P04 wrong number of fields: got 3, expected 2; line 1: "1,a,"; The line ends in a delimiter`)
	f(`1,"a,b"`, `22P04 wrong number of fields: got 3, expected 2; line 1: "1,"a,b""; The fields seem to be quoted`)
	f(`"1","a"`, `22P02 invalid input syntax for type integer: ""1""; line 1, column a: ""1""; The fields seem to be quoted`)
	f("A,B", `22P02 invalid input syntax for type integer: "A"; line 1, column a: "A"; If the first line has the columns' names, set format`)
	f("1,a\r2,b\r", "22P04 wrong number of fields: got 3, expected 2; line 1: \"1,a\r2,b\"; If the file's lines end in a bare CR")
	o = mustOptions(t, comma, enclose)
	f(`1,"a\"b"`, `22P04 text follows the closing quote of a field; line 1: "1,"a\"b""; A field that has a quote must be in quotes itself, with that quote written as "". If it is written as \", set escape`)
	f("1,\"a\"\r2,b", "22P04 unquoted carriage return")
	o = mustOptions(t, comma, "strict_mode:false")
	f("x,abcdef", `22P02 invalid input syntax for type integer: "x"; line 1, column a`)
	f("1,\xe9", "22021 ")
	o = Defaults(CSV)
	o.Tolerant = true
	f("1,a\rb\r\"\"", "22P04 unquoted carriage return")
}

func TestSwallowedLinesCount(t *testing.T) {
	got, err := sortOut(mustOptions(t, comma, enclose), columnsOf(integer, text), "1,a\n2,\"b\n3,c\n4,d\n", 5)
	if err != nil || got.Count != 3 || len(got.First) != 1 || got.First[0].Source != "2,\"b\n3,c\n4,d\n" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadRowsPastTheDescribedOnesCostLittle(t *testing.T) {
	const rows = 20_000
	parser := NewParser("t", columnsOf(integer, text), mustOptions(t, comma))
	block := Block{Data: []byte(strings.Repeat("too,many,fields\n\\N\n", rows/2)), FirstLine: 1}
	allocations := testing.AllocsPerRun(1, func() {
		if got, err := parser.Parse(block); err != nil || got.Len != 0 || got.Count != rows || len(got.First) != MaxRejects {
			t.Fatalf("got %d rejects, %v", got.Count, err)
		}
	})
	if allocations > rows/4 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestRecords(t *testing.T) {
	csv := Defaults(CSV)
	csv.Tolerant, csv.Origin = true, ByLoad
	messages := [][]byte{[]byte("1,a"), nil, []byte("2,\"b\n"), []byte("\uFEFF3,\"c\"\r\n4,d\n"), []byte("x,e\n5,"), []byte("6,f")}
	for kind, o := range map[string]Options{"": mustOptions(t, comma, enclose), "NULL": csv} {
		var got sorted
		err := got.add(NewParser("t", columnsOf(integer, text), o), Records(10, messages))
		if want := []string{"10:1|a", "13:3|c", "13:4|d", "14:5|" + kind, "15:6|f"}; err != nil || !slices.Equal(got.rows, want) {
			t.Errorf("got %q, %v", got.rows, err)
		}
		if got.Count != 2 || got.First[0].Line != 12 || got.First[1].Err.Where != `line 14, column a: "x"` {
			t.Errorf("got %d rejects: %q", got.Count, got.errors())
		}
	}
}

func TestDelimitedRowLimit(t *testing.T) {
	chunk := []byte(`"` + strings.Repeat("x", maxRowBytes/2))
	for _, headers := range [][]string{{enclose}, {"line_delimiter:||"}, {"skip_lines:1"}} {
		splitter := NewSplitter(mustOptions(t, headers...))
		_, first := splitter.Split(slices.Clip(chunk))
		if _, err := splitter.Split(slices.Clip(chunk)); first != nil || !strings.HasPrefix(describe(err), "54000 row is longer than the limit of 64 MiB; line 1") {
			t.Errorf("%q: got %v, then %s", headers, first, describe(err))
		}
	}
}

func TestHeaderNames(t *testing.T) {
	o := mustOptions(t, comma, withNames)
	f := func(data, want string) {
		t.Helper()
		for _, source := range []io.Reader{strings.NewReader(data), iotest.OneByteReader(strings.NewReader(data))} {
			in := bufio.NewReaderSize(source, 1<<10)
			names, err := HeaderNames(in, o)
			if got := strings.Join(names, "|") + describe(err); got != want && (err == nil || !strings.HasPrefix(got, want)) {
				t.Errorf("%q: got %s, want %s", data, got, want)
			}
			if rest, _ := io.ReadAll(in); string(rest) != data {
				t.Errorf("%q: %q is left", data, rest)
			}
		}
	}
	f("\n", "")
	f("a,b", "a|b")
	f("\uFEFF\r\n Id , \"full name\",\"x,\"\"y\"\"\" \r\n1,2,3\n", `Id|full name|x,"y"`)
	f("a,b,\n", `22P04 field 3 of the header has no name; line 1: "a,b,"; Remove`)
	f("\"a;b\"\n", "a;b")
	f("\"a\";\"b\"\n", `22P04 the header has a single name; line 1: ""a";"b""; The fields seem to be separated by ";"`)
	f("a,b\r1,2\r", "22P04 unquoted carriage return")
	f("\xff\xfea\x00\n\x00", "22021 ")
	f("\"a,b\n"+strings.Repeat("1,2\n", 300), "54000 the header does not end within the limit of 1 KiB; line 1; The usual cause is a quote")
	o = mustOptions(t, "format:csv_with_names_and_types")
	f("a\tb\nint\ttext\n", "a|b")
	f("a,b\n", `22P04 the header has a single name; line 1: "a,b"; The fields seem to be separated by ",". Set column_separator to ",".`)
}

func TestSet(t *testing.T) {
	f := func(want string, headers ...string) {
		t.Helper()
		for range 2 {
			if _, err := dorisOptions(headers...); !strings.HasPrefix(describe(err), want) || want == "" && err != nil {
				t.Errorf("%q: got %s, want %s", headers, describe(err), want)
			}
			slices.Reverse(headers)
		}
	}
	f("", "format:JSON", comma, enclose, `line_delimiter:\n`, "trim_double_quotes:true", "skip_lines:0", "empty_field_as_null:false")
	f("", "format:parquet", `line_delimiter:\x02`)
	f("", withNames, `escape:\`)
	f(`0A000 the format "orc" is not supported`, "format:orc")
	f(`0A000 the format "arrow" is not supported`, "format:arrow")
	f("0A000 a line_delimiter other than \\n with the format json", "format:json", "line_delimiter:,")
	f("0A000 skip_lines with the format parquet", "format:parquet", "skip_lines:1")
	f("22023 skip_lines cannot be used", withNames, "skip_lines:2")
	f("22023 skip_lines must be a number", "skip_lines:-1")
	f("22023 strict_mode must be true or false", "strict_mode:1")
	f("22023 column_separator must be from 1 to 64 bytes", "column_separator:")
	f("22023 column_separator must be written with two", `column_separator:\x1`)
	f("22023 neither column_separator nor", "column_separator:||", "line_delimiter:|")
	f("22023 enclose must be one ASCII character", "enclose:«")
	f("22023 enclose must not be a part", "enclose:,", comma)
	f("22023 escape applies within enclosed fields", `escape:\`)

	for value, want := range map[string]string{`\x1f`: "\x1f", `\X0102\x0A`: "\x01\x02\n", `|\t|`: "|\t|", `\`: `\`, `\\t`: `\t`, "§": "§"} {
		if got, err := delimiterOption("", value); err != nil || got != want {
			t.Errorf("%s: got %q, %v", value, got, err)
		}
	}
}
