package format

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// explain adds the likely cause, where the row as a whole shows one.
func (p *textParser) explain(err *sqlerr.Error, r row, line int64) *sqlerr.Error {
	s, o, width := &p.scanner, &p.scanner.options, len(p.columns)
	other, count := otherDelimiter(o, r.text, func(count int) bool { return count == width || r.count == 1 && count > width })
	isQuoted := func(f field) bool { return f != nullField && hasPrefix(s.text(f), `"`) }
	switch first := r.fields[0]; {
	case r.count == 1 && len(bytes.TrimSpace(r.text)) == 0:
		return err.WithHint("The line is blank, and counts as a row. Remove it.")
	case r.count != width && o.endsInBareCR(r.text):
		return err.WithHint(carriageReturnHint)
	case r.count != width && count > 0:
		return err.WithHint("%s", delimiterHint(o, other))
	case o.Kind == Delimited && o.Quote == 0 && slices.ContainsFunc(r.fields, isQuoted):
		return err.WithHint(`The fields seem to be quoted. Quotes are data unless enclose is set to ".`)
	case r.count == width && line == 1 && first != nullField && strings.EqualFold(string(s.text(first)), p.columns[0].Name):
		return err.WithHint("If the first line has the columns' names, %s.",
			[...]string{ByCopy: "add the option HEADER", ByLoad: "set format to csv_with_names", ByFunction: "add header => true"}[o.Origin])
	case r.count == width+1 && bytes.HasSuffix(r.text, []byte(o.separator)):
		return err.WithHint("The line ends in a delimiter, which starts one more field.")
	}
	return err
}

// otherDelimiter returns the usual delimiter that cuts text into the most fields, of a count that fits. The count is 0 if none does.
func otherDelimiter(o *Options, text []byte, fits func(count int) bool) (best byte, bestCount int) {
	for _, delimiter := range []byte(",;\t|") {
		count := bytes.Count(text, []byte{delimiter}) + 1
		if string(delimiter) != o.separator && count > max(bestCount, 1) && fits(count) {
			best, bestCount = delimiter, count
		}
	}
	return best, bestCount
}

func delimiterHint(o *Options, delimiter byte) string {
	name, plain, literal := fmt.Sprintf(`"%c"`, delimiter), string(delimiter), fmt.Sprintf("'%c'", delimiter)
	if delimiter == '\t' {
		name, plain, literal = "tabs", `\t`, `E'\t'`
	}
	switch {
	case o.Origin == ByLoad:
		return fmt.Sprintf(`The fields seem to be separated by %s. Set column_separator to "%s".`, name, plain)
	case o.Origin == ByFunction:
		return fmt.Sprintf("The fields seem to be separated by %s. Add delim => %s.", name, literal)
	case delimiter == ',' && o.Kind != CSV:
		return "The fields seem to be separated by commas. Add the option FORMAT csv."
	default:
		return fmt.Sprintf("The fields seem to be separated by %s. Add the option DELIMITER %s.", name, literal)
	}
}

func quotingHint(o *Options) string {
	hint := fmt.Sprintf("A field that has a quote must be in quotes itself, with that quote written as %c%c.", o.Escape, o.Quote)
	switch {
	case o.Origin != ByLoad:
		return hint
	case o.quoteIsImplied:
		return hint + " If quotes are plain data in this file, set enclose to none."
	case o.Escape == o.Quote:
		return hint + fmt.Sprintf(` If it is written as \%c, set escape to \.`, o.Quote)
	default:
		return hint
	}
}

// endsInBareCR reports whether what was read as one line looks like many that end in CR.
func (o *Options) endsInBareCR(line []byte) bool {
	return o.lineEnd == "\n" && bytes.IndexByte(line, '\n') < 0 && bytes.IndexByte(trimLineEnds(line), '\r') >= 0
}
