package format

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

var integer, text = types.Of(types.Int), types.Of(types.Text)

// columnsOf names its columns a, b, c and so on.
func columnsOf(list ...types.Type) (columns []catalog.Column) {
	for i, t := range list {
		columns = append(columns, catalog.Column{Name: string(rune('a' + i%26)), Type: t})
	}
	return columns
}

func csvWith(edit func(*Options)) Options {
	o := Defaults(CSV)
	edit(&o)
	return o
}

// eachBlock splits data in chunks of a size.
func eachBlock(o Options, data string, chunkBytes int, use func(Block) error) error {
	splitter := NewSplitter(o)
	take := func(block Block, err error) error {
		if err != nil || len(block.Data) == 0 {
			return err
		}
		return use(block)
	}
	for chunk := range slices.Chunk([]byte(data), chunkBytes) {
		if err := take(splitter.Split(chunk)); err != nil {
			return err
		}
	}
	return take(splitter.Finish())
}

// load reads data in chunks of a size, and returns each row's values joined by bars.
func load(o Options, columns []catalog.Column, data string, chunkBytes int) (rows []string, err error) {
	parser := NewParser("t", columns, o)
	err = eachBlock(o, data, chunkBytes, func(block Block) error {
		parsed, err := parser.Parse(block)
		if err == nil {
			rows = append(rows, printed(parsed.Batch)...)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func printed(batch *vector.Batch) (rows []string) {
	for row := range batch.Len {
		var line []byte
		for _, v := range batch.Columns {
			if line = append(line, '|'); v.IsNull(row) {
				line = append(line, "NULL"...)
			} else {
				line = AppendText(line, v, row)
			}
		}
		rows = append(rows, string(line[1:]))
	}
	return rows
}

func describe(err error) string {
	if err == nil {
		return ""
	}
	e := sqlerr.From(err)
	return fmt.Sprintf("%s %s; %s; %s", e.State, e.Message, e.Where, e.Hint)
}

func TestRows(t *testing.T) {
	o, columns := Defaults(CSV), columnsOf(integer, text)
	f := func(data string, want ...string) {
		t.Helper()
		for size := 1; size <= len(data)+1; size++ {
			if got, err := load(o, columns, data, size); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%q in chunks of %d: got %q, %s; want %q", data, size, got, describe(err), want)
			}
		}
	}
	f("")
	f("1,a\n2,b\r\n3,c", "1|a", "2|b", "3|c")
	f("\n1,a\n\r\n\n2,b\r\n\r\n", "1|a", "2|b")
	f("\uFEFF\"1\",é\r\n", "1|é")
	f(",\n 7 ,\"\"\n8,", "NULL|NULL", "7|", "8|NULL")
	f("1,\"a,\r\n\"\"b\"\"\"\n2,a\"b,\"c \n", "1|a,\r\n\"b\"", "2|ab,c ")
	f("1,\\N\n\\.\r\n\n", `1|\N`)
	f("1,\"\n\\.\n\"\n\\.", "1|\n\\.\n")
	o = csvWith(func(o *Options) { o.Escape = '\\' })
	f(`1,"a\"`+"\n"+`\\"`+"\n"+`2,\"\x""y"`, "1|a\"\n\\", `2|\\xy`)
	o = csvWith(func(o *Options) {
		o.Header, o.Delimiter, o.Quote, o.Escape, o.Null = MatchHeader, ';', '\'', '\'', "NA"
	})
	f("\uFEFFa;'b'\nNA;'NA'\n1;\n", "NULL|NA", "1|")
	o = csvWith(func(o *Options) { o.Header = SkipHeader })
	f("\"x\ny\",z,extra\n1,a\n", "1|a")
	f("\\.\n")
	o = csvWith(func(o *Options) { o.ForceNull, o.ForceNotNull = []bool{true, false}, []bool{false, true} })
	f("\"\",\n1,\n", "NULL|", "1|")

	o = Defaults(Text)
	f("\\N\t\\\\N\n1\t\r\n\\.\n", `NULL|\N`, "1|")
	f("\\61\t\\b\\f\\n\\r\\t\\v\\q\\x41\\xg\\1011\\303\\xA9\"\n", "1|\b\f\n\r\t\vqAxgA1é\"")
	f("1\ta\\\nb\\\t\\\\\n2\t\\Nx", "1|a\nb\t\\", "2|Nx")
	f("1\t\\N\\", "1|NULL")
	columns = columnsOf(text)
	f("a\n\nb\n", "a", "", "b")
	o = Defaults(CSV)
	f("a\n\n\"\\.\"\n\\.x\n", "a", "NULL", `\.`, `\.x`)
}

func TestErrors(t *testing.T) {
	o, columns := Defaults(CSV), columnsOf(integer, types.Type{Kind: types.Varchar, Length: 5})
	columns[0].NotNull = true
	f := func(data, want string) {
		t.Helper()
		for size := 1; size <= len(data); size++ {
			if _, err := load(o, columns, data, size); !strings.HasPrefix(describe(err), want) {
				t.Fatalf("%q in chunks of %d:\n got %s\nwant %s", data, size, describe(err), want)
			}
		}
	}
	f("1,\"a\n\nb\"\nx,b\n", `22P02 invalid input syntax for type integer: "x"; COPY t, line 4, column a: "x"`)
	f("1,abcdef\nx,b\n", `22001 value too long for type character varying(5); COPY t, line 1, column b: "abcdef"`)
	f("1,x"+strings.Repeat("é", 60), `22001 value too long for type character varying(5); COPY t, line 1, column b: "x`+strings.Repeat("é", 49)+`..."`)
	f("1,a\n,b\n", `23502 null value in column "a" of relation "t" violates not-null constraint; COPY t, line 2: ",b"`)
	f("1,a,\n", `22P04 extra data after last expected column; COPY t, line 1: "1,a,"; The line ends in a delimiter`)
	f("1,a\r\n\r\n\nx,b\n", `22P02 invalid input syntax for type integer: "x"; COPY t, line 4, column a: "x"`)
	f("1,a\r\n \r\n", `22P02 invalid input syntax for type integer: " "; COPY t, line 2, column a: " "; The line is blank`)
	f("1;a\n", `22P02 invalid input syntax for type integer: "1;a"; COPY t, line 1, column a: "1;a"; The fields seem to be separated by ";"`)
	f("A,B\n", `22P02 invalid input syntax for type integer: "A"; COPY t, line 1, column a: "A"; If the first line`)
	f("1,a\n2,\"b\n3,c\n", `22P04 unterminated CSV quoted field; COPY t, line 2: `)
	f("1,a\n2,\xe9t\n", "22021 invalid byte sequence for encoding \"UTF8\": 0xe9 0x74; COPY t, line 2, column b: \"\uFFFDt\"; Save")
	f("1,a\n\\.\n\n2,b", `22P04 data follows the end-of-copy marker; COPY`)

	o.Header = SkipHeader
	f("a,b\r1,a\r", `22P04 unquoted carriage return found in data; COPY t, line 1: "a,b"; If the file's lines end in a bare CR`)
	f("\xff\xfea\x00\r\x00\n\x00", "22021 invalid byte sequence for encoding \"UTF8\": 0xff; COPY t, line 1, column a: \"\uFFFDa\uFFFD\"; Text cannot hold NUL bytes. If the file is UTF-16")
	o.Header = MatchHeader
	f("a,c\n", `22P04 column name mismatch in header line field 2: got "c", expected "b"; COPY t, line 1: "a,c"`)
	f("a,\n", `22P04 column name mismatch in header line field 2: got null value (""), expected "b"`)
	f("a\tb\n", "22P04 wrong number of fields in header line: got 1, expected 2; COPY t, line 1: \"a\tb\"; The fields seem to be separated by tabs")

	o = Defaults(Text)
	f("1\t\\0\n", `22021 invalid byte sequence for encoding "UTF8": 0x00; COPY t, line 1, column b: `)
	f("1\ta\\.\n", `22P04 end-of-copy marker is not alone on its line; COPY t, line 1`)
	f("1\ta\rb\n", `22P04 literal carriage return found in data; COPY t, line 1`)
	f("1,a\n", `22P02 invalid input syntax for type integer: "1,a"; COPY t, line 1, column a: "1,a"; The fields seem to be separated by commas. Add the option FORMAT csv.`)
}

func TestRowLimit(t *testing.T) {
	const tooLong = "54000 row is longer than the limit of 64 MiB; "
	filler := strings.Repeat("2,some more text\n", maxRowBytes/16)
	_, err := load(Defaults(CSV), columnsOf(integer, text), "1,a\n1,\""+filler, 8<<20)
	if want := tooLong + "COPY, line 2; The usual cause is a quote that is never closed."; describe(err) != want {
		t.Errorf("got %s", describe(err))
	}
	_, err = load(Defaults(CSV), columnsOf(integer, text), "1,\""+filler+"\"\n", 2*maxRowBytes)
	if !strings.HasPrefix(describe(err), tooLong+"COPY t, line 1") {
		t.Errorf("in one chunk: got %s", describe(err))
	}
}

func TestBatchesAreTight(t *testing.T) {
	wide := columnsOf(slices.Repeat([]types.Type{integer, text}, 1500)...)
	row := strings.Repeat("1,x,", 1499) + "1,\"" + strings.Repeat("\n", 100_000) + "\"\n"
	parsed, err := NewParser("t", wide, Defaults(CSV)).Parse(Block{Data: bytes.Repeat([]byte(row), 3), FirstLine: 1})
	batch := parsed.Batch
	if err != nil {
		t.Fatal(err)
	}
	if size := batch.SizeBytes(); batch.Len != 3 || size > 500_000 {
		t.Errorf("%d rows take %d bytes", batch.Len, size)
	}
}

func TestValidate(t *testing.T) {
	f := func(o Options, want string) {
		t.Helper()
		if got := strings.TrimSuffix(describe(o.Validate()), "; ; "); got != want {
			t.Errorf("%+v: got %q, want %q", o, got, want)
		}
	}
	f(Defaults(CSV), "")
	f(Defaults(Text), "")
	f(Options{Delimiter: 'n'}, `22023 COPY delimiter cannot be "n"`)
	f(Options{Delimiter: '\n'}, "22023 COPY delimiter cannot be newline or carriage return")
	f(Options{Delimiter: '|', Null: "a|b"}, "0A000 COPY delimiter must not appear in the NULL specification")
	f(Options{Delimiter: '|', ForceNull: []bool{true}}, "0A000 COPY force null available only in CSV mode")
	f(csvWith(func(o *Options) { o.Quote = ',' }), "22023 COPY delimiter and quote must be different")
	f(csvWith(func(o *Options) { o.Escape = 0xc3 }), "0A000 COPY escape must be a single one-byte character")
	f(csvWith(func(o *Options) { o.Null = `"` }), "0A000 CSV quote character must not appear in the NULL specification")
}
