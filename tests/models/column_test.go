package models

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A value is a small integer that each column prints in its own way, in the same order. Sums of codes print as sums.
const null = -1 << 62

type columnType struct {
	sql     string
	print   func(code int) string
	numeric bool
}

var columnTypes = []columnType{
	{"INT", strconv.Itoa, true},
	{"BIGINT", func(code int) string { return scaled(code, 11, "") }, true},
	{"DECIMAL(36,2)", func(code int) string { return scaled(code, 22, ".00") }, true},
	{"DATE", func(code int) string { return time.Date(2000, 1, code, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) }, false},
	{"TEXT", func(code int) string { return fmt.Sprintf("a_long_shared_prefix_%07d", code+1_000_000) }, false},
	{"DOUBLE", strconv.Itoa, true},
}

// sequenceTypes can order a key's events.
var sequenceTypes = []columnType{columnTypes[0], columnTypes[1], columnTypes[3]}

func scaled(code, zeros int, fraction string) string {
	if code == 0 {
		return "0" + fraction
	}
	return strconv.Itoa(code) + strings.Repeat("0", zeros) + fraction
}

type column struct {
	columnType
	name, aggregation string
	// fallback is the code of its default.
	fallback int
}

func (c column) text(code int, nullText string) string {
	if code == null {
		return nullText
	}
	return c.print(code)
}

func (c column) literal(code int) string {
	if code == null {
		return "NULL"
	}
	return "'" + c.print(code) + "'"
}
