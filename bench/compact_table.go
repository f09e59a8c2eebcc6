package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// wideColumns counts the key, k, and the values: every tenth is text, and the others are integers of several widths.
const wideColumns = 500

func isWideText(column int) bool { return column%10 == 0 }

func wideDDL(properties string) string {
	definitions := []string{"k BIGINT"}
	for column := 1; column < wideColumns; column++ {
		columnType := "INT"
		if isWideText(column) {
			columnType = "TEXT"
		}
		definitions = append(definitions, fmt.Sprintf("c%d %s", column, columnType))
	}
	return fmt.Sprintf("CREATE TABLE wide (%s) DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1 PROPERTIES (%s)", strings.Join(definitions, ", "), properties)
}

// wideDigestSQL weighs each value by its key, so that one which moved to another row shows.
func wideDigestSQL() string {
	sums := []string{"count(*)", "sum(k)"}
	for column := 1; column < wideColumns; column++ {
		value := fmt.Sprint("c", column)
		if isWideText(column) {
			value = "substr(" + value + ", 2)::int"
		}
		sums = append(sums, "sum("+value+" * (k % 1009))")
	}
	return "SELECT " + strings.Join(sums, ", ") + " FROM wide"
}

// wideRow is the row of a key.
type wideRow int64

func (k wideRow) appendCSV(line []byte) []byte {
	var source rand.PCG
	source.Seed(uint64(k), 0)
	line = strconv.AppendInt(line, int64(k), 10)
	for column := 1; column < wideColumns; column++ {
		line = append(line, ',')
		if isWideText(column) {
			line = append(line, 't')
		}
		line = strconv.AppendUint(line, source.Uint64()>>(60-column%13), 10)
	}
	return append(line, '\n')
}
