package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	compactRowsets = 10
	compactRows    = 10_000 // In each rowset: enough to fill a page of every column.
)

// merge is one way to compact the wide table, with a stopped server and a data folder to copy for each run.
type merge struct {
	contender
	properties string
	rows, runs int
	original   string
	digest     query

	seconds, peaks, growths               []float64
	inputBytes, outputBytes, writtenBytes int64
}

func runCompact(ctx context.Context, c config) (*report, error) {
	const manual = `"disable_auto_compaction" = "true"`
	rows := c.scaled(compactRows)
	merges := []*merge{
		{contender: contender{name: "vertical"}, properties: manual, rows: rows, runs: c.runs},
		{contender: contender{name: "horizontal"}, properties: manual + `, "vertical_compaction_num_columns_per_group" = "10000"`, rows: rows, runs: c.runs},
		{contender: contender{name: "vertical-10x"}, properties: manual, rows: 10 * rows, runs: 1},
	}
	r := &report{title: fmt.Sprintf(
		"ADMIN COMPACT of %d overlapping rowsets of %d columns, each time by a new process; medians of %d runs, and one at 10x; every column checked",
		compactRowsets, wideColumns, c.runs)}
	defer func() { stopAll(r.contenders) }()
	for _, m := range merges {
		m.dir = filepath.Join(c.scratchDir, m.name)
		var err error
		if m.engine, err = newTroupe(ctx, c, m.dir); err == nil {
			r.contenders = append(r.contenders, m.contender)
			err = m.prepare(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.name, err)
		}
	}
	if err := merges[1].digest.want.differsFrom(merges[0].digest.want); err != nil {
		return nil, fmt.Errorf("the two ways start from different rows: %w", err)
	}
	for run := range c.runs {
		for _, m := range merges {
			if run >= m.runs {
				continue
			}
			if err := m.run(ctx); err != nil {
				return nil, fmt.Errorf("%s: %w", m.name, err)
			}
		}
	}
	add := func(label string, figure func(*merge) float64) { addEach(r, label, merges, figure) }
	add("rows", func(m *merge) float64 { return float64(compactRowsets * m.rows) })
	add("time (s)", func(m *merge) float64 { return median(m.seconds) })
	add("peak memory (MB)", func(m *merge) float64 { return median(m.peaks) })
	add("peak over the idle server (MB)", func(m *merge) float64 { return median(m.growths) })
	add("on disk before (MB)", func(m *merge) float64 { return megabytes(m.inputBytes) })
	add("on disk after (MB)", func(m *merge) float64 { return megabytes(m.outputBytes) })
	add("written / on disk after", func(m *merge) float64 { return float64(m.writtenBytes) / float64(m.outputBytes) })
	return r, nil
}

// prepare loads the rowsets, whose keys interleave at random, and sets the data folder aside.
func (m *merge) prepare(ctx context.Context) (err error) {
	progress("loading the table for %s", m.name)
	if err := m.start(ctx); err != nil {
		return err
	}
	if _, _, err := m.query(ctx, wideDDL(m.properties)); err != nil {
		return err
	}
	random, path := rand.New(rand.NewPCG(1, 0)), m.dir+".csv"
	defer os.Remove(path)
	for rowset := range compactRowsets {
		err := writeCSV(path, func(yield func(wideRow) bool) {
			for i, step := 0, 0; i < m.rows && yield(wideRow(step*compactRowsets+rowset)); i++ {
				step += 1 + random.IntN(8)
			}
		})
		if err != nil {
			return err
		}
		if _, _, err := m.load(ctx, "wide", path); err != nil {
			return err
		}
	}
	if m.inputBytes, err = m.storedBytes(ctx, compactRowsets); err != nil {
		return err
	}
	m.digest = query{name: "the digest of all columns", sql: wideDigestSQL()}
	if m.digest.want, _, err = m.query(ctx, m.digest.sql); err != nil {
		return err
	}
	if _, err := m.stop(); err != nil {
		return err
	}
	m.original = m.dir + "-original"
	return os.Rename(m.dir, m.original)
}

// run compacts a copy of the original, which the kernel has cached and has finished writing.
func (m *merge) run(ctx context.Context) error {
	progress("compacting: %s", m.name)
	if err := os.CopyFS(m.dir, os.DirFS(m.original)); err != nil {
		return err
	}
	if err := m.eachFile(unix.Fsync); err != nil {
		return err
	}
	if err := m.start(ctx); err != nil {
		return err
	}
	idle, err := peakMemory(m.pid())
	if err != nil {
		return err
	}
	writtenBefore, err := writtenBytes(m.pid())
	if err != nil {
		return err
	}
	_, took, err := m.query(ctx, "ADMIN COMPACT TABLE wide")
	if err != nil {
		return err
	}
	peak, err := peakMemory(m.pid())
	if err != nil {
		return err
	}
	m.seconds, m.peaks, m.growths = append(m.seconds, took.Seconds()), append(m.peaks, megabytes(peak)), append(m.growths, megabytes(peak-idle))
	if m.writtenBytes, err = writtenBytes(m.pid()); err != nil {
		return err
	}
	m.writtenBytes -= writtenBefore
	if m.outputBytes, err = m.storedBytes(ctx, 1); err != nil {
		return err
	}
	if _, err := m.digest.timeOn(ctx, m.contender); err != nil {
		return err
	}
	if _, err := m.stop(); err != nil {
		return err
	}
	return os.RemoveAll(m.dir)
}

// storedBytes returns the size of the table's files, which must make up so many rowsets.
func (m *merge) storedBytes(ctx context.Context, rowsets int) (int64, error) {
	r, _, err := m.query(ctx, "SELECT count(*), sum(bytes) FROM sys.rowsets WHERE row_count > 0")
	if err != nil {
		return 0, err
	}
	if got := r[0][0].Text; got != strconv.Itoa(rowsets) {
		return 0, fmt.Errorf("the table has %s rowsets, want %d", got, rowsets)
	}
	return strconv.ParseInt(r[0][1].Text, 10, 64)
}
