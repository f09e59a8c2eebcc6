package format

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// dialect is a plain reader of Delimited, for rows of texts and then perhaps an integer.
type dialect struct {
	separator, lineEnd, quote, escape string
	texts, width                      int
}

func (d dialect) cutLineEnd(data string) (rest string, found bool) {
	if d.lineEnd == "\n" && (data == "\r" || strings.HasPrefix(data, "\r\n")) {
		data = data[1:]
	}
	rest, found = strings.CutPrefix(data, d.lineEnd)
	return rest, found || data == ""
}

func (d dialect) cutPlain(data string) (value, rest string) {
	for i := 0; ; i++ {
		if _, ends := d.cutLineEnd(data[i:]); ends || strings.HasPrefix(data[i:], d.separator) {
			return data[:i], data[i:]
		}
	}
}

func (d dialect) cutField(data string) (value, rest string, ok bool) {
	if d.quote == "" || !strings.HasPrefix(data, d.quote) {
		if value, rest = d.cutPlain(data); value == `\N` {
			value = "NULL"
		}
		return value, rest, true
	}
	for rest = data[1:]; rest != ""; rest = rest[1:] {
		switch pair := rest[:min(2, len(rest))]; {
		case pair == d.quote+d.quote || d.escape != "" && (pair == d.escape+d.quote || pair == d.escape+d.escape):
			rest = rest[1:]
		case rest[:1] == d.quote:
			after, rest := d.cutPlain(rest[1:])
			return value, rest, strings.Trim(after, " ") == ""
		}
		value += rest[:1]
	}
	return "", "", false
}

func (d dialect) read(data string) (rows []string, badLines []int64) {
	for line := int64(1); data != ""; {
		var values []string
		rest, good := data, true
		for ended := false; !ended; {
			value, after, ok := d.cutField(rest)
			values, good = append(values, value), good && ok
			if rest, ended = d.cutLineEnd(after); !ended {
				rest = after[len(d.separator):]
			}
		}
		written, _ := d.cutPlain(data)
		blank := len(values) == 1 && (written == "" || d.width > 1 && strings.TrimSpace(written) == "")
		if good = good && len(values) == d.width; good && d.texts < d.width {
			number, err := strconv.ParseInt(strings.TrimSpace(values[d.texts]), 10, 32)
			if values[d.texts] == "" || values[d.texts] == "NULL" {
				values[d.texts] = "NULL"
			} else {
				values[d.texts], good = fmt.Sprint(number), err == nil
			}
		}
		switch {
		case blank:
		case good:
			rows = append(rows, fmt.Sprintf("%d:%s", line, strings.Join(values, "|")))
		default:
			badLines = append(badLines, line)
		}
		line, data = line+int64(strings.Count(data[:len(data)-len(rest)], d.lineEnd)), rest
	}
	return rows, badLines
}

func TestDelimitedEqualsPlainReader(t *testing.T) {
	for seed := range uint64(4000) {
		r := rand.New(rand.NewPCG(seed, 4))
		d := dialect{separator: pick(r, ",", ",", "\x01", ",,", ",;", "é"), lineEnd: pick(r, "\n", "\n", "\n", "\x02", "\r\n", ";;", "$"), texts: 1 + r.IntN(2)}
		if d.width, d.quote = d.texts+r.IntN(2), pick(r, "", `"`, `"`); d.quote != "" {
			d.escape = pick(r, "", `\`)
		}
		o := mustOptions(t, "column_separator:"+d.separator, "line_delimiter:"+d.lineEnd, "enclose:"+d.quote, "escape:"+d.escape)
		noise := func() string {
			return randomText(r, r.IntN(4), "a", "7", " ", ",", ";", `"`, `""`, `\`, `\N`, "\r", "\n", d.separator, d.lineEnd, strings.Repeat("x", 60))
		}
		var data strings.Builder
		lines, chunkBytes := r.IntN(8), 1+r.IntN(12)
		if seed%200 == 0 { // Long enough for several tiles, and for blocks to have heads.
			lines, chunkBytes = 3000, 3*headBytes+r.IntN(100)
		}
		for range lines {
			for i := range d.width {
				data.WriteString(pick(r, "1", "23", "", `"4"`, pick(r, "5", noise(), `"`+noise()+`"`)))
				if i < d.width-1 {
					data.WriteString(d.separator)
				}
			}
			data.WriteString(pick(r, d.lineEnd, d.lineEnd, d.lineEnd, "\r"+d.lineEnd, pick(r, "", d.lineEnd+d.lineEnd)))
		}
		wantRows, wantLines := d.read(data.String())
		columns := append(columnsOf(text, text)[:d.texts], columnsOf(integer)[:d.width-d.texts]...)
		for _, size := range []int{chunkBytes, data.Len() + 1} {
			got, err := sortOut(o, columns, data.String(), size)
			var gotLines []int64
			for _, reject := range got.First[:min(len(got.First), MaxRejects)] {
				gotLines = append(gotLines, reject.Line)
			}
			if err != nil || !slices.Equal(got.rows, wantRows) || !slices.Equal(gotLines, wantLines[:min(len(wantLines), MaxRejects)]) || got.Count < int64(len(wantLines)) {
				t.Fatalf("seed %d, %#v of %.300q in chunks of %d: %v\n got %.20q, bad %d\nwant %.20q, bad %d", seed, d, data.String(), size, err, got.rows, gotLines, wantRows, wantLines)
			}
		}
	}
}

// The options and the bytes that the plain reader does not know.
func TestTolerantReadingIgnoresChunking(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 5))
		o := mustOptions(t, "column_separator:"+pick(r, ",", ",,", `\xa9`), pick(r, enclose, "enclose:'", "skip_lines:0"), "format:"+pick(r, "csv", "csv_with_names", "csv_with_names_and_types"),
			"trim_double_quotes:"+pick(r, "true", "false"), "empty_field_as_null:"+pick(r, "true", "false"))
		if r.IntN(2) == 0 {
			o = csvWith(func(o *Options) {
				o.Origin, o.Tolerant, o.Header, o.Escape = ByFunction, true, Header(r.IntN(2)), pick[byte](r, '"', '\\')
			})
		}
		o.SkipLines, o.Lenient = r.IntN(3)/2, r.IntN(2) == 0
		columns := columnsOf(text, pick(r, text, integer))[:1+r.IntN(2)]
		columns[len(columns)-1].NotNull = r.IntN(2) == 0
		data := randomText(r, r.IntN(30), "1", "1", "é", "\n", "\n", "\r\n", `\`, "\\.\n", "\uFEFF", ",", ",", `"`, `""`, "'", pick(r, " ", "\r", "\xff"))
		want, wantErr := sortOut(o, columns, data, len(data)+1)
		got, err := sortOut(o, columns, data, 1+r.IntN(5))
		if describe(err) != describe(wantErr) || !slices.Equal(got.rows, want.rows) || got.Count != want.Count || !slices.Equal(got.errors(), want.errors()) {
			t.Fatalf("seed %d, %q:\n got %q, %q, %v\nwant %q, %q, %v", seed, data, got.rows, got.errors(), err, want.rows, want.errors(), wantErr)
		}
		o.Tolerant = false
		if _, err := load(o, columns, data, len(data)+1); describe(err) != append(want.errors(), describe(wantErr))[0] {
			t.Fatalf("seed %d, %q: a strict read fails with %s, and a tolerant one sets aside %q", seed, data, describe(err), want.errors())
		}
	}
}
