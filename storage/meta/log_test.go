package meta

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

func newLogFolder(t *testing.T, logBytes int64) (folder, *fileLog) {
	f := realFolder(t.TempDir(), logBytes, nil)
	check(os.Mkdir(f.logDir(), 0o700))
	check(createLog(f.logDir(), logBytes))
	l := must(openLog(f))
	t.Cleanup(func() { l.Close() })
	return f, l
}

// recordOf fills its blocks, so that every byte of them matters.
func recordOf(index uint64, blocks int) []byte {
	return bytes.Repeat([]byte{byte(index)}, blocks*payloadBytes)
}

func logRecord(l *fileLog, index uint64, record []byte) {
	check(l.Reserve(len(record), false))
	check(l.Append(index, record))
}

// replayed returns the indexes that a restart finds.
func replayed(f folder, after uint64) (indexes []uint64, err error) {
	l, err := openLog(f)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	err = l.Replay(after, func(index uint64, record []byte) error {
		if !bytes.Equal(record, recordOf(index, len(record)/payloadBytes)) {
			return fmt.Errorf("record %d changed", index)
		}
		indexes = append(indexes, index)
		return nil
	})
	return indexes, err
}

func wantReplay(t *testing.T, f folder, after uint64, want ...uint64) {
	t.Helper()
	if got, err := replayed(f, after); err != nil || !slices.Equal(got, want) {
		t.Fatalf("replayed %v, %v; want %v", got, err, want)
	}
}

// recycledLog holds records 9 and 10, unapplied, at the start of a file that is full of older ones.
func recycledLog(t *testing.T) (folder, *fileLog) {
	f, l := newLogFolder(t, 4*blockBytes)
	for index := uint64(1); index <= 10; index++ {
		logRecord(l, index, recordOf(index, 1))
		l.Trim(min(index, 8))
	}
	if filepath.Base(l.active.Name()) != "a.log" || l.active.end != 3*blockBytes {
		t.Fatalf("the log is at %d of %s", l.active.end, l.active.Name())
	}
	return f, l
}

func TestTornAtEveryByte(t *testing.T) {
	f, l := recycledLog(t)
	at, old := l.active.end, make([]byte, 2*blockBytes)
	must(l.active.ReadAt(old, at))
	written := appendBlocks(nil, 11, recordOf(11, 2), l.active.sizeBytes)
	// The survey alone, since Replay would sync eight thousand times.
	for cut := range written {
		for _, torn := range [][]byte{slices.Concat(written[:cut], old[cut:]), slices.Concat(old[:cut+1], written[cut+1:])} {
			must(l.active.WriteAt(torn, at))
			s := survey{after: 8, records: map[uint64][]byte{}}
			check(s.read(&logFile{File: l.active.File, sizeBytes: at + 2*blockBytes}))
			if whole := bytes.Equal(torn, written); s.begun > 11 || s.records[9] == nil || s.records[10] == nil || whole != (s.records[11] != nil) {
				t.Fatalf("cut at %d: begun %d, %d records", cut, s.begun, len(s.records))
			} else if !whole && cut%257 == 0 {
				wantReplay(t, f, 8, 9, 10)
			}
		}
	}
}

func TestTwoTornWritesMakeNoRecord(t *testing.T) {
	f, l := recycledLog(t)
	first := appendBlocks(nil, 11, recordOf(11, 2), l.active.sizeBytes)
	second := appendBlocks(nil, 11, recordOf(99, 2), l.active.sizeBytes)
	must(l.active.WriteAt(slices.Concat(first[:blockBytes], second[blockBytes:]), l.active.end))
	wantReplay(t, f, 8, 9, 10)
	logRecord(l, 11, recordOf(11, 1))
	logRecord(l, 12, recordOf(12, 1))
	wantReplay(t, f, 8, 9, 10, 11, 12)
}

func flip(path string, offset int64) {
	file := must(os.OpenFile(path, os.O_RDWR, 0))
	defer file.Close()
	b := []byte{0}
	must(file.ReadAt(b, offset))
	must(file.WriteAt([]byte{b[0] ^ 1<<(offset%8)}, offset))
}

func TestFlippedBitInLog(t *testing.T) {
	f, l := recycledLog(t)
	path := l.active.Name()
	for block := range int64(5) {
		for _, within := range []int64{0, 4, 8, 12, 15, 16, 23, 24, 28, 32, 2000, blockBytes - 1} {
			flip(path, block*blockBytes+within)
			switch block {
			case 0, 1: // the header; a record with another behind it
				_, err := replayed(f, 8)
				wantError(t, err, sqlerr.DataCorrupted, fmt.Sprintf("%q is damaged at offset %d", path, block*blockBytes))
			case 2:
				wantReplay(t, f, 8, 9)
			default:
				wantReplay(t, f, 8, 9, 10)
			}
			flip(path, block*blockBytes+within)
		}
	}
	// The last record of one file, with the next in the other.
	flip(l.spare.Name(), 4*blockBytes+100)
	_, err := replayed(f, 7)
	wantError(t, err, sqlerr.DataCorrupted, fmt.Sprintf("%q is damaged at offset %d", l.spare.Name(), 4*blockBytes))
}

func TestLogThatDoesNotMeetTheKV(t *testing.T) {
	f, _ := recycledLog(t)
	_, err := replayed(f, 1)
	wantError(t, err, sqlerr.DataCorrupted, "record 2 is neither")
	_, err = replayed(f, 12)
	wantError(t, err, sqlerr.DataCorrupted, "ends at record 10")
}

func TestLogCutShort(t *testing.T) {
	f, l := newLogFolder(t, 2*blockBytes)
	for index := uint64(1); index <= 4; index++ {
		logRecord(l, index, recordOf(index, 2))
	}
	check(l.active.Truncate(l.active.end - 2*blockBytes))
	_, err := replayed(f, 0)
	wantError(t, err, sqlerr.DataCorrupted, "ends too soon")
}

func TestLogGrowsAndShrinks(t *testing.T) {
	f, l := newLogFolder(t, 4*blockBytes)
	logRecord(l, 1, recordOf(1, 1))
	logRecord(l, 2, recordOf(2, 1500))
	logRecord(l, 3, recordOf(3, 1))
	wantReplay(t, f, 0, 1, 2, 3)
	for index := uint64(4); index < 20; index++ {
		l.Trim(index - 1)
		logRecord(l, index, recordOf(index, 1))
		wantReplay(t, f, index-1, index)
	}
	for _, file := range []*logFile{l.active, l.spare} {
		if size := must(file.Stat()).Size(); size > 9*blockBytes {
			t.Fatalf("%s keeps %d bytes", file.Name(), size)
		}
	}
}
