package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	rowStoreColumns, rowStoreRows = 200, 200_000
	rowStoreLookups               = 2000
)

// keyedNumbers has its row's number before its values.
type keyedNumbers struct{ numbers }

func (n keyedNumbers) appendCSV(line []byte) []byte {
	return n.numbers.appendCSV(append(strconv.AppendInt(line, int64(n.row), 10), ','))
}

// measureRowStore looks whole rows up in two tables, of which the first has store_row_column.
func measureRowStore(ctx context.Context, c config, r *report, server contender) error {
	rows, path, tables := c.scaled(rowStoreRows), server.dir+".csv", [2]string{"by_row", "by_column"}
	defer os.Remove(path)
	err := writeCSV(path, func(yield func(keyedNumbers) bool) {
		for row := 0; row < rows && yield(keyedNumbers{numbers{row, rowStoreColumns}}); row++ {
		}
	})
	if err != nil {
		return err
	}
	var definitions strings.Builder
	for i := range rowStoreColumns {
		fmt.Fprintf(&definitions, ", c%d INT", i)
	}
	var loads [2]time.Duration
	for i, table := range tables {
		progress("loading %s", table)
		if err := runAll(ctx, server, fmt.Sprintf(`CREATE TABLE %s (k INT PRIMARY KEY%s) PROPERTIES ("store_row_column" = "%t")`, table, &definitions, i == 0)); err != nil {
			return err
		}
		if _, loads[i], err = server.load(ctx, table, path); err != nil {
			return err
		}
		if _, err := server.engine.(*troupe).conn.Prepare(ctx, table, "SELECT * FROM "+table+" WHERE k = $1", nil); err != nil {
			return err
		}
	}
	r.addRatio(fmt.Sprintf("loading %d columns with a row store", rowStoreColumns), "without", loads[0].Seconds()*1e3, loads[1].Seconds()*1e3)
	var times [2][]float64
	random := rand.New(rand.NewPCG(1, 1))
	for range rowStoreLookups * (1 + c.runs) {
		row := random.IntN(rows)
		for i, table := range tables {
			took, err := timeWideLookup(server.engine.(*troupe), table, row)
			if err != nil {
				return err
			}
			times[i] = append(times[i], took)
		}
	}
	r.addRatio("a lookup with a row store", "without", median(times[0][rowStoreLookups:]), median(times[1][rowStoreLookups:]))
	return nil
}

func timeWideLookup(server *troupe, prepared string, row int) (milliseconds float64, _ error) {
	began := time.Now()
	got, err := appendLines(nil, server.conn.ExecPrepared(context.Background(), prepared, [][]byte{[]byte(strconv.Itoa(row))}, nil, nil))
	took := time.Since(began)
	if want := (keyedNumbers{numbers{row, rowStoreColumns}}).appendCSV(nil); err == nil && string(got) != string(want) {
		err = fmt.Errorf("%s: got %q, want %q", prepared, got, want)
	}
	return took.Seconds() * 1e3, err
}
