package format

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// jsonOptions takes the words "tolerant" and "lenient", and options as name=value.
func jsonOptions(t testing.TB, words ...string) Options {
	o := Defaults(JSON)
	for _, word := range words {
		o.Tolerant, o.Lenient = o.Tolerant || word == "tolerant", o.Lenient || word == "lenient"
		if name, value, isOption := strings.Cut(word, "="); isOption {
			if known, err := o.Set(name, value); !known || err != nil {
				t.Fatalf("%s: %v, %v", word, known, err)
			}
		}
	}
	return o
}

// printedJSON has "-" for an absent value, and each row's line before it if lines are known.
func printedJSON(rows Rows) (lines []string) {
	for row := range rows.Len {
		var values []string
		for i, v := range rows.Columns {
			switch {
			case !v.IsNull(row):
				values = append(values, string(AppendText(nil, v, row)))
			case rows.Absent != nil && rows.Absent[i] != nil && rows.Absent[i][row]:
				values = append(values, "-")
			default:
				values = append(values, "NULL")
			}
		}
		if rows.Lines != nil {
			values[0] = fmt.Sprint(rows.Lines[row], ":", values[0])
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return lines
}

// loadJSON returns the good rows and then the bad ones, or else the error.
func loadJSON(o Options, columns []catalog.Column, data string, chunkBytes int) string {
	splitter, parser := NewSplitter(o), NewParser("t", columns, o)
	var good, bad []string
	parse := func(block Block, err error) error {
		if err != nil || len(block.Data) == 0 {
			return err
		}
		rows, err := parser.Parse(block)
		if err == nil {
			good = append(good, printedJSON(rows)...)
			for _, reject := range rows.First {
				bad = append(bad, fmt.Sprintf("bad %d: %s", reject.Line, reject.Err.Message))
			}
		}
		return err
	}
	var err error
	for chunk := range slices.Chunk([]byte(data), chunkBytes) {
		if err = parse(splitter.Split(chunk)); err != nil {
			break
		}
	}
	if err == nil {
		err = parse(splitter.Finish())
	}
	if err != nil {
		return fmt.Sprintf("%s @ %s", sqlerr.From(err).Message, sqlerr.From(err).Where)
	}
	return strings.Join(append(good, bad...), "; ")
}

func TestJSONShapes(t *testing.T) {
	const a, b = `{"a":1,"b":"x"}`, `{"a":2,"b":"y"}`
	const pretty = "{\n  \"a\": 1,\n  \"b\": \"x\"\n}"
	for _, data := range []string{
		a + "\n" + b + "\n", a + "\n" + b, "\uFEFF" + a + "\r\n\r\n \t\r\n" + b + "\r\n", a + b, a + "\r" + b, a + "\n\uFEFF" + b,
		"[" + a + "," + b + "]", "\uFEFF\n [\r\n" + a + " ,\n" + b + "\n]\n\n", "[" + a + "]\n[]\n[" + b + "]\n", a + "\n[" + b + "]",
		pretty + "\n" + b, "[" + pretty + "," + b + "]", a + "\n{\"a\":2,\n\"b\":\"y\"}", "{\"a\":1,\n\"b\":\"x\"}" + b,
		`{"B":"x","z":[{"a":5}],"A":1}` + "\n" + `{"a":7,"\u0062":"\u0079","a":2,"A":9}`,
	} {
		for _, option := range []string{"", "read_json_by_line=true", "read_json_by_line=false", "strip_outer_array=true", "strip_outer_array=false"} {
			if got := loadJSON(jsonOptions(t, option), columnsOf(integer, text), data, 3); got != "1|x; 2|y" {
				t.Errorf("%q with %s: %s", data, option, got)
			}
		}
	}
}

func TestJSONEndsAtCopysMarker(t *testing.T) {
	long := `{"a":1,"z":"` + strings.Repeat("x", framingBytes/2) + `"}`
	for _, rows := range []string{"{\"a\":1}\n{\"a\":1}\n{\"a\":1}", long + "\n" + long + "\n" + long, "[" + long + ",\n" + long + "," + long + "]"} {
		for _, chunkBytes := range []int{1, 2, 3, 1 << 20} {
			for _, end := range []string{"\n\\.\n", "\r\n\\.\r\n", "\n\\."} {
				if got := loadJSON(jsonOptions(t), columnsOf(integer), rows+end, chunkBytes); got != "1; 1; 1" {
					t.Errorf("%.20q ending in %q, in chunks of %d: %s", rows, end, chunkBytes, got)
				}
			}
			if got := loadJSON(jsonOptions(t), columnsOf(integer), rows+"\n\\.\n{\"a\":2}\n", chunkBytes); !strings.HasPrefix(got, "end-of-copy marker is not") {
				t.Errorf("%.20q with a row after the marker, in chunks of %d: %s", rows, chunkBytes, got)
			}
		}
	}
}

func TestJSONRows(t *testing.T) {
	f := func(options, data, want string) {
		t.Helper()
		if got := loadJSON(jsonOptions(t, strings.Fields(options)...), columnsOf(integer, text), data, 5); got != want {
			t.Errorf("%q\n got %s\nwant %s", data, got, want)
		}
	}
	f("", " \n", "")
	f("", "[]", "")
	f("", `{"a":null}{"b":null}`, "NULL|-; -|NULL")
	f("", `{"a":true,"b":{"k": [1]}} {"a":"7","b":1.50} {"a":false,"b":"\ud83d\ude00\n"}`, "1|{\"k\": [1]}; 7|1.50; 0|😀\n")

	f(`jsonpaths=["$.s.id","$.legs[1].km"]`, `{"legs":[0,{"km":2.5}],"s":{"id":1}}{"s":{"id":1},"s":{},"legs":[0,{"km":null}]}`, "1|2.5; -|NULL")
	f(`jsonpaths=["$.a","$."]`, `[{"a": 1}]`, `1|{"a": 1}`)
	f(`jsonpaths=["$['x.y']","$.\"q\".[\"r\"]"]`, `{"x.y":1,"q":{"r":"s"}}`, `1|s`)
	f(`jsonpaths=["$.a","$.l[*].k"]`, `{"a":1,"l":[{"k":"x"},3,{"k":[2]}]}{"a":2,"l":"[]"}{"l":[]}`, `1|["x",[2]]; 2|-; -|[]`)
	f(`jsonpaths=["$.l[0]","$.l[*]"]`, `{"l":[1, 2]}`, `1|[1, 2]`)
	f(`jsonpaths=["$[1]","$[0]"]`, "[\"x\",1]\n[\"y\",2]", `1|x; 2|y`)
	f(`jsonpaths=["$[1]","$[0]"] strip_outer_array=true`, `[["x",1],["y",2]]`, `1|x; 2|y`)
	f(`jsonpaths=["$.z"]`, `{"z":1,"b":2}`, `1|-`)
	f(`jsonpaths=["$.a","$.b","$.c"]`, `{"a":1}`, `jsonpaths has 3 paths for 2 columns @ `)
	f(`json_root=$.p`, `[{"p":{"a":1},"a":5},{"p":[{"a":2},{"a":3}]},{"p":[]}]`, "1|-; 2|-; 3|-")
	f(`json_root=$[1].p[*] jsonpaths=["$.z"]`, `[0,{"p":[{"z":2}]}]`, "2|-")

	f("", "{\"a\":1}\n\n{\"a\":\"x\"}\n{", `invalid input syntax for type integer: "x" @ COPY t, line 3, column a: "x"`)
	f("", "[\n{\"a\":1},\n{\"a\":1.5}]", `invalid input syntax for type integer: "1.5" @ COPY t, line 3, column a: "1.5"`)
	f("", `{"b":"\u0000"}`, `unsupported Unicode escape sequence @ COPY t, line 1, column b: "\u0000"`)
	f("", "{\"b\":\"\xe9\"}", "invalid byte sequence for encoding \"UTF8\": 0xe9 0x22 0x7d @ COPY t, line 1, column b: \"\uFFFD\"")
	f("", `{"A1":1}`, `no key of the JSON object matches a column: expected any of a, b @ COPY t, line 1: "{"A1":1}"`)
	f("", "{\n\"a\":1,\n\"z\":[1,]}", `invalid JSON: invalid character ',' at start of value @ COPY t, line 3, position 8: ""z":[1,]"`)
	f("", `[{"a":1} {"a":2}]`, `invalid JSON: expected "," or "]" after an array's element @ COPY t, line 1, position 10: "{"`)
	f("", "{\"a\":1}\n  {\"b\":\"é\",}\n", `invalid JSON: invalid character ',' at start of value @ COPY t, line 2, position 12: "{"b":"é",}"`)
	f("", "\uFEFF["+strings.Repeat(`{"b":"é"},`, framingBytes/5)+"x]", `invalid JSON: invalid character 'x' at start of value @ COPY t, line 1, position 32762: "x"`)

	const cutShort = "invalid JSON: the input ends within a value @ COPY t, line "
	f("tolerant", `[{"a":1},{"a":2}`, cutShort+"1, position 17")
	f("tolerant read_json_by_line=true", `[{"a":1},{"a`, cutShort+`1, position 13: "{"a"`)
	f("tolerant json_root=$.p", `{"p":[`+strings.Repeat(`{"a":1},`, framingBytes/4)+strings.Repeat(" ", shownBytes), cutShort+`1, position 32875: "...`+strings.Repeat(" ", 75)+`"`)
	f("tolerant", "{\n\"a\":1\n}\n{\n\"a\":", cutShort+`5, position 5: ""a":"`)
	f("tolerant", "{\"a\":\n{\"a\":2}\n{\"a\":\"x\"}\n{\"a\":4} x\n5\n{\"b\":\"\n{\"a\":7}\n", `2:2|-; 7:7|-; `+
		`bad 1: invalid JSON: the line ends within a value; bad 3: invalid input syntax for type integer: "x"; `+
		`bad 4: invalid JSON: invalid character 'x' at start of value; bad 5: JSON row is not an object; bad 6: invalid JSON: the line ends within a value`)
	f("tolerant read_json_by_line=true", "[{\"a\":1},{]\n[{\"a\":2}]", `2:2|-; bad 1: invalid JSON: invalid character ']' at start of value`)
	f("tolerant json_root=$.p", "{\n\"p\":[\n{\"a\":1},\n{}]}\n{\"p\":null}", `3:1|-; `+
		`bad 4: no key of the JSON object matches a column: expected any of a, b; bad 5: json_root selects nothing in the JSON value`)
	f("tolerant lenient", `{"a":"x","b":"\ud800"}`, `1:NULL|NULL`)
}

func TestJSONValues(t *testing.T) {
	f := func(typ types.Type, value, want string, options ...string) {
		t.Helper()
		got, _, _ := strings.Cut(loadJSON(jsonOptions(t, options...), columnsOf(typ), `{"a":`+value+"}\n", 99), " @ ")
		if got != want {
			t.Errorf("%s into %s: got %s, want %s", value, typ, got, want)
		}
	}
	json, jsonb, integers := types.Of(types.JSON), types.Of(types.JSONB), types.ArrayOf(integer)
	f(types.DecimalOf(38, 20), "123456789012345678.12345678901234567891", "123456789012345678.12345678901234567891")
	f(types.Of(types.BigInt), "9007199254740993", "9007199254740993")
	f(types.DecimalOf(5, 2), "1.5e1", "15.00")
	f(types.Of(types.Double), `"-Infinity"`, "-Infinity")
	f(types.Of(types.Bool), "1", "t")
	f(integer, "-12.000", "-12")
	f(integer, "1.5E7", "15000000")
	f(integer, "1e-50", `invalid input syntax for type integer: "1e-50"`)
	f(integer, "1.00000000000000000000000000000000000000001", `invalid input syntax for type integer: "1.00000000000000000000000000000000000000001"`)
	f(integer, "3e9", `value "3000000000" is out of range for type integer`)
	f(integer, `"true"`, `invalid input syntax for type integer: "true"`)
	f(json, `"a\n"`, `"a\n"`)
	f(json, `{"b" : 1, "b":"\u0000"}`, `{"b" : 1, "b":"\u0000"}`)
	f(jsonb, `{"b":1,"a":[true]}`, `{"a": [true], "b": 1}`)
	f(jsonb, `"1"`, `"1"`)
	f(jsonb, `null`, `NULL`)
	f(integers, `[ 1, "2", null, true ]`, "{1,2,NULL,1}")
	f(integers, `[[1,2],[3,4]]`, "{{1,2},{3,4}}")
	f(integers, `[]`, "{}")
	f(integers, `[[],[]]`, "{}")
	f(integers, `"{1,2}"`, "{1,2}")
	f(integers, `[[1],[2,3]]`, "arrays within an array must have matching dimensions")
	f(integers, `[1,[2]]`, "arrays within an array must have matching dimensions")
	f(integers, `{}`, "expected a JSON array for type integer[], but found an object")
	f(types.ArrayOf(text), `["a\"",{"k":1}]`, `{"a\"","{\"k\":1}"}`)
	f(types.ArrayOf(text), `["", "null", null]`, `{"","null",NULL}`)
	f(types.ArrayOf(jsonb), `[[1],"x"]`, `{[1],"\"x\""}`)
	f(types.Type{Kind: types.Varchar, Length: 2}, `"ééé"`, "value too long for type character varying(2)")
	f(types.Type{Kind: types.Varchar, Length: 2}, `"é\u00e9é"`, "éé", "lenient")
}

func TestJSONMessages(t *testing.T) {
	columns := columnsOf(integer, text)
	columns[1].NotNull = true
	var messages [][]byte
	for _, m := range []string{`{"a":1}`, `[{"a":2},{"a":3}]`, `{"a":`, "4}", "", "{\"a\":5}\n{\n{\"a\":6}\n", "{\n\"a\":7\n}", "[\n{\"a\":8},\n", `{"b":null}`} {
		messages = append(messages, []byte(m))
	}
	rows, err := NewParser("t", columns, jsonOptions(t, "tolerant")).Parse(Records(10, messages))
	if err != nil {
		t.Fatal(err)
	}
	var bad []int64
	for _, reject := range rows.First {
		bad = append(bad, reject.Line)
	}
	if got := fmt.Sprint(printedJSON(rows), bad); got != "[10:1|- 11:2|- 11:3|- 15:5|- 15:6|- 16:7|-] [12 13 15 17 18]" {
		t.Error(got)
	}
}

func TestJSONLimits(t *testing.T) {
	f := func(data, want string) {
		t.Helper()
		if got := loadJSON(jsonOptions(t), columnsOf(integer), data, 8<<20); !strings.HasPrefix(got, want) {
			t.Errorf("got %.200s, want %s", got, want)
		}
	}
	nested := func(depth int) string {
		return `{"a":1,"z":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	const tooDeep = "JSON is nested deeper than the limit of 1000 levels"
	f(nested(1000), "1")
	f(nested(1001), tooDeep)
	f("["+nested(1000)+strings.Repeat(" ", framingBytes)+"]", "1")
	f(strings.Repeat("[", 1<<20), tooDeep)

	swelling := strings.Repeat(`{"a":1e100000}`+"\n", 1000)
	if got := loadJSON(jsonOptions(t, "tolerant"), columnsOf(types.Of(types.JSONB)), swelling, 1<<20); !strings.Contains(got, "over 16 times") {
		t.Errorf("numbers that swell: %.200s", got)
	}
	if _, err := sortOut(mustOptions(t), columnsOf(types.Of(types.JSONB)), swelling, 1<<20); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("numbers that swell in CSV: %v", err)
	}
	splitter := &jsonSplitter{framing: byLine, carry: make([]byte, maxRowBytes)}
	if _, err := splitter.Split([]byte("x")); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("a line past the limit: %v", err)
	}
}

func TestJSONOptionsAreRefused(t *testing.T) {
	for _, option := range []string{
		"jsonpaths=$.a", "jsonpaths=[]", `jsonpaths=["a"]`, "json_root=$..a", "json_root=$.*", "json_root=$[-1]", "json_root=$[1",
		"json_root=$.a.", `json_root=$."a`, "json_root=$a", "json_root=$[*].a", "strip_outer_array=maybe", "fuzzy_parse=2",
	} {
		o := Defaults(JSON)
		name, value, _ := strings.Cut(option, "=")
		if _, err := o.Set(name, value); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", option, err)
		}
	}
}
