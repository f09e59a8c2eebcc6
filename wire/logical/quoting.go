package logical

import (
	"strconv"
	"strings"
)

// quoteName always quotes, since the source's keywords are not Troupe's.
func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quoteTable(schema, name string) string { return quoteName(schema) + "." + quoteName(name) }

// quoteText relies on standard_conforming_strings.
func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func quoteAll(texts []string, quote func(string) string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return strings.Join(quoted, ", ")
}

func oidArray(oids []uint32) string {
	var list []byte
	for _, oid := range oids {
		list = append(strconv.AppendUint(list, uint64(oid), 10), ',')
	}
	return "'{" + strings.TrimSuffix(string(list), ",") + "}'::oid[]"
}
