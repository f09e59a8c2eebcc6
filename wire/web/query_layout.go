package web

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

// layout writes one result.
type layout interface {
	contentType() string
	appendColumns(dst []byte, columns []bind.Column) []byte
	appendRow(dst []byte, clock types.Clock, batch *vector.Batch, row int) []byte
	appendEnding(dst []byte, e ending) []byte
}

type shownColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// jsonLayout is one document that has a line for the columns, for each row and for the ending.
type jsonLayout struct {
	asText, hasRows bool
	text            []byte
}

func (*jsonLayout) contentType() string { return jsonType }

func (*jsonLayout) appendColumns(dst []byte, columns []bind.Column) []byte {
	shown := make([]shownColumn, len(columns))
	for i, c := range columns {
		shown[i] = shownColumn{c.Name, pgtype.Format(pgtype.OID(c.Type), c.Modifier())}
	}
	dst = append(append(dst, `{"columns":`...), bytes.TrimSpace(encodeJSON(shown, ""))...)
	return append(dst, `,"rows":[`...)
}

func (l *jsonLayout) appendRow(dst []byte, clock types.Clock, batch *vector.Batch, row int) []byte {
	if l.hasRows {
		dst = append(dst, ',')
	}
	dst, l.hasRows = append(dst, '\n', '['), true
	for i, v := range batch.Columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		if l.asText && !v.IsNull(row) {
			l.text = format.AppendTextAt(clock, l.text[:0], v, row)
			dst = jsonb.AppendQuoted(dst, l.text)
		} else {
			dst = format.AppendJSONAt(clock, dst, v, row)
		}
	}
	return append(dst, ']')
}

func (*jsonLayout) appendEnding(dst []byte, e ending) []byte {
	return append(append(dst, "\n],"...), encodeJSON(e, "")[len("{"):]...)
}

// csvLayout is RFC 4180, for spreadsheets.
type csvLayout struct{ text []byte }

func (*csvLayout) contentType() string { return "text/csv; charset=utf-8" }

func (*csvLayout) appendColumns(dst []byte, columns []bind.Column) []byte {
	if columns == nil {
		return dst
	}
	// Without the mark, Excel takes the file to be in a legacy encoding.
	dst = append(dst, byteOrderMark...)
	for i, c := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendTextCell(dst, []byte(c.Name))
	}
	return append(dst, "\r\n"...)
}

func (l *csvLayout) appendRow(dst []byte, clock types.Clock, batch *vector.Batch, row int) []byte {
	for i, v := range batch.Columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.IsNull(row) {
			continue
		}
		// To a spreadsheet, -Infinity is a formula.
		if l.text = format.AppendTextAt(clock, l.text[:0], v, row); v.Type.IsNumber() && string(l.text) != "-Infinity" {
			dst = append(dst, l.text...)
		} else {
			dst = appendTextCell(dst, l.text)
		}
	}
	return append(dst, "\r\n"...)
}

func (*csvLayout) appendEnding(dst []byte, _ ending) []byte { return dst }

// appendTextCell also quotes the separators of other regions, at which a spreadsheet may start a cell.
func appendTextCell(dst, text []byte) []byte {
	isFormula := looksLikeFormula(text)
	if len(text) > 0 && !isFormula && !bytes.ContainsAny(text, "\",;\t\r\n") {
		return append(dst, text...)
	}
	if dst = append(dst, '"'); isFormula {
		dst = append(dst, '\'')
	}
	for _, c := range text {
		if dst = append(dst, c); c == '"' {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// looksLikeFormula allows for spreadsheets that trim spaces, or take the full-width signs for their own.
func looksLikeFormula(text []byte) bool {
	first, _ := utf8.DecodeRune(bytes.TrimLeftFunc(text, unicode.IsSpace))
	return strings.ContainsRune("=+-@＝＋－＠", first) || len(text) > 0 && (text[0] == '\t' || text[0] == '\r')
}
