package files

import (
	"bytes"
	"cmp"
	"io"
	"math"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/compress"
)

// The usual sample takes some tens of milliseconds. Files share it, and one that is larger than its
// share also gives spots at even steps up to its end, since a file is often sorted.
const (
	sampleBytes = 4 << 20
	// leastBytes is the least that is read of any file, and the size of a spot.
	leastBytes  = 32 << 10
	sampleSpots = 32
	sampleFiles = sampleBytes / leastBytes
)

// sampler takes a sample of one file.
type sampler interface {
	// add takes at most so many rows, and returns their count. If the block is a spot, its
	// lines have no numbers and it may start within a row, so it counts only if all of it is well formed.
	add(b format.Block, most int, isSpot bool) (rows int, err error)
}

// sampleEach gives take the files of the sample: all, unless they are many and must be alike.
func (t *Table) sampleEach(take func(*file) error) error {
	count := len(t.files)
	if !t.unites && t.sampleRows == 0 {
		count = min(count, sampleFiles)
	}
	for i := range count {
		if err := take(t.files[i*(len(t.files)-1)/max(count-1, 1)]); err != nil {
			return err
		}
	}
	t.Rows = t.Rows * len(t.files) / max(count, 1)
	return nil
}

// sample also adds the file's rows to the table's estimate. It reports whether it has seen the file's last row.
func (t *Table) sample(f *file, to sampler) (sawEnd bool, _ error) {
	in, err := t.openText(f)
	if err != nil {
		return false, err
	}
	defer in.Close()
	shareBytes, rows, most := int64(max(sampleBytes/len(t.files), leastBytes)), 0, math.MaxInt
	if t.sampleRows > 0 {
		most = t.sampleRows
	}
	for seenBytes := int64(0); rows < most && (t.sampleRows != 0 || seenBytes < shareBytes || rows == 0 || in.drained); seenBytes += leastBytes {
		b, err := in.nextBlock(leastBytes)
		if err == io.EOF && f.isCut() && rows == 0 {
			return false, f.tooFewRows("a quote that is never closed, and one object that holds all the rows")
		} else if err == io.EOF {
			t.Rows += rows
			return !f.isCut(), nil
		} else if err != nil {
			return false, err
		}
		added, err := to.add(b, most-rows, false)
		if err = cmp.Or(err, t.checkStopped()); err != nil {
			return false, err
		}
		rows += added
	}
	t.Rows += int(float64(rows) * float64(in.stored.Size()) / float64(in.offset()))
	if t.sampleRows != 0 || in.codec != compress.None {
		return false, nil
	}
	return in.sampleSpots(to, int64(max(sampleSpots/len(t.files), 1)))
}

func (in *text) sampleSpots(to sampler, count int64) (sawEnd bool, _ error) {
	from, last := in.offset(), max(in.stored.Size()-leastBytes, 0)
	for i := range count {
		spot := make([]byte, leastBytes)
		n, err := in.stored.ReadAt(spot, last-max(last-from, 0)/count*(count-1-i))
		if err != nil && err != io.EOF {
			return false, in.locate(err)
		}
		_, lines, _ := bytes.Cut(spot[:n], []byte("\n"))
		if i+1 < count {
			lines = lines[:bytes.LastIndexByte(lines, '\n')+1]
		}
		rows, err := to.add(format.Block{Data: lines}, math.MaxInt, true)
		if err != nil {
			return false, err
		}
		sawEnd = rows > 0
	}
	return sawEnd, nil
}
