package meta

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

const (
	// firstLogBytes keeps a new store small. Files double from there as they fill.
	firstLogBytes = 256 << 10
	// urgentLogBytes is kept ahead of ordinary records: 32 drops and reclaims on a full disk.
	urgentLogBytes = 128 << 10
)

var logNames = [2]string{"a.log", "b.log"}

// fileLog writes to one of two preallocated files, and turns to the other once
// this one is full and all of the other is trimmed. Until then, this one grows.
type fileLog struct {
	folder        folder
	active, spare *logFile
	// turning says that Reserve chose the spare file for the next record.
	turning bool
	// leaving asks for that turn before the active file is full, so that it can shrink.
	leaving bool
	trimmed atomic.Uint64
	buffer  []byte
}

type logFile struct {
	*os.File
	firstBytes, sizeBytes int64
	// last is the index of the newest whole record, and end the offset after it.
	last uint64
	end  int64
}

func createLog(dir string, logBytes int64) error {
	sizeBytes := blockBytes + wholeBlocks(min(logBytes, firstLogBytes))
	for _, name := range logNames {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		_, err = file.Write(encodeHeader(sizeBytes))
		if err := errors.Join(err, writeZeros(file, blockBytes, sizeBytes), file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return disk.SyncDir(dir)
}

func wholeBlocks(sizeBytes int64) int64 { return sizeBytes / blockBytes * blockBytes }

func openLog(f folder) (*fileLog, error) {
	active, err := openLogFile(filepath.Join(f.logDir(), logNames[0]))
	if err != nil {
		return nil, err
	}
	spare, err := openLogFile(filepath.Join(f.logDir(), logNames[1]))
	if err != nil {
		_ = active.Close()
		return nil, err
	}
	return &fileLog{folder: f, active: active, spare: spare}, nil
}

func openLogFile(path string) (*logFile, error) {
	file, err := openPart(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	f := &logFile{File: file, end: blockBytes}
	if err := f.readHeader(); err != nil {
		_ = file.Close()
		return nil, disk.Fault(err, "read file", path)
	}
	return f, nil
}

func (f *logFile) readHeader() error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	block := make([]byte, blockBytes)
	if _, err := f.ReadAt(block, 0); err != nil && err != io.EOF {
		return err
	}
	format, firstBytes, ok := decodeHeader(block)
	f.firstBytes, f.sizeBytes = firstBytes, wholeBlocks(info.Size())
	switch {
	case !ok:
		return sqlerr.Damaged(f.Name(), 0, "its header fails its checksum")
	case format > formatVersion:
		return newerFormat(f.Name(), format)
	}
	return f.checkSize(firstBytes)
}

func (f *logFile) checkSize(leastBytes int64) error {
	if f.sizeBytes < leastBytes {
		return sqlerr.Damaged(f.Name(), f.sizeBytes, "the file ends too soon")
	}
	return nil
}

func (l *fileLog) Path() string { return l.folder.logDir() }

func (l *fileLog) Trim(index uint64) { l.trimmed.Store(index) }

func (l *fileLog) Close() error { return errors.Join(l.active.Close(), l.spare.Close()) }

func (l *fileLog) Reserve(sizeBytes int, urgent bool) error {
	need, ahead := loggedBytes(sizeBytes), wholeBlocks(min(urgentLogBytes, l.folder.logBytes))
	usualBytes := blockBytes + wholeBlocks(l.folder.logBytes) + ahead
	turnAt := l.active.sizeBytes
	if !urgent {
		if err := l.folder.needRoom(l.active.Name(), commitReserveBytes+need); err != nil {
			return err
		}
		need, turnAt = need+ahead, usualBytes
	}
	l.turning = l.spareIsFree() && l.active.last != 0 && (l.leaving || l.active.end+need > turnAt)
	// A file that a large record or a late checkpoint stretched shrinks again.
	if err := l.cutSpare(usualBytes); err != nil {
		return err
	}
	file, offset := l.place()
	switch want := offset + need; {
	case want <= file.sizeBytes:
		return nil
	case urgent:
		return file.grow(want)
	case want <= usualBytes:
		return file.grow(min(max(want, 2*file.sizeBytes), usualBytes))
	default:
		return file.grow(want + usualBytes)
	}
}

func (l *fileLog) spareIsFree() bool { return l.spare.last <= l.trimmed.Load() }

// cutSpare shortens the spare file if it is free, but never below its first size.
func (l *fileLog) cutSpare(sizeBytes int64) error {
	keep := max(sizeBytes, l.spare.firstBytes)
	if !l.spareIsFree() || l.spare.sizeBytes <= keep {
		return nil
	}
	if err := l.spare.Truncate(keep); err != nil {
		return err
	}
	l.spare.sizeBytes = keep
	return nil
}

// Shrink cannot cut the active file: its newest record tells its size, and Replay holds it to that.
func (l *fileLog) Shrink() (more bool, err error) {
	l.leaving = l.active.sizeBytes > l.active.firstBytes && l.active.last <= l.trimmed.Load()
	return l.leaving, l.cutSpare(0)
}

// place returns where the next record goes.
func (l *fileLog) place() (*logFile, int64) {
	if l.turning {
		return l.spare, blockBytes
	}
	return l.active, l.active.end
}

func (f *logFile) grow(sizeBytes int64) error {
	err := writeZeros(f.File, f.sizeBytes, sizeBytes)
	if err == nil {
		err = disk.SyncData(f.File)
	}
	if err != nil {
		_ = f.Truncate(f.sizeBytes) // Gives the space back; zeros that stay do no harm.
		return disk.Fault(err, "extend file", f.Name())
	}
	f.sizeBytes = sizeBytes
	return nil
}

func (l *fileLog) Append(index uint64, record []byte) error {
	file, offset := l.place()
	blocks := appendBlocks(l.buffer[:0], index, record, file.sizeBytes)
	if cap(blocks) <= keptBufferBytes {
		l.buffer = blocks
	}
	if _, err := file.WriteAt(blocks, offset); err != nil {
		return err
	}
	if err := disk.SyncData(file.File); err != nil {
		return err
	}
	file.last, file.end = index, offset+int64(len(blocks))
	if l.turning {
		l.active, l.spare, l.turning, l.leaving = l.spare, l.active, false, false
	}
	return nil
}
