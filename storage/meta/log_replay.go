package meta

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

// survey is what both files hold, whatever the order of their blocks.
type survey struct {
	after uint64
	// records are the whole ones past after.
	records map[uint64][]byte
	// newest is the label of the newest whole record, and begun the highest index on any sound block.
	newest label
	begun  uint64
	// spoiled lists the blocks that are neither sound nor blank.
	spoiled []spoiledBlock
}

type spoiledBlock struct {
	file   *logFile
	offset int64
	// near holds the indexes of the sound blocks on either side, or 0.
	near [2]uint64
}

func (l *fileLog) Replay(after uint64, visit func(index uint64, record []byte) error) error {
	s := survey{after: after, records: map[uint64][]byte{}}
	for _, file := range []*logFile{l.active, l.spare} {
		// A process that was killed may have left its last record written but not synced.
		if err := disk.SyncData(file.File); err != nil {
			return disk.Fault(err, "sync file", file.Name())
		}
		if err := s.read(file); err != nil {
			return disk.Fault(err, "read file", file.Name())
		}
	}
	if l.spare.last > l.active.last {
		l.active, l.spare = l.spare, l.active
	}
	l.Trim(after)
	if err := l.active.checkSize(int64(s.newest.fileBlocks) * blockBytes); err != nil {
		return err
	}
	next := after + 1
	for s.records[next] != nil {
		next++
	}
	switch {
	case s.begun > next:
		// A record is begun only once the one before it is synced, so this is no torn write.
		return l.lost(next, s.spoiled)
	case s.begun+1 < after:
		// One applied record may be absent: that whose sync failed.
		return damaged(l.Path(), fmt.Errorf("it ends at record %d, but %d were applied", s.begun, after))
	case s.begun == next || slices.ContainsFunc(s.spoiled, func(b spoiledBlock) bool { return b.file == l.active && b.offset == l.active.end }):
		l.folder.logger.Warn("dropped the log's last record, which is incomplete", "log", l.Path(), "record", l.active.last+1)
	}
	for index := after + 1; index < next; index++ {
		if err := visit(index, s.records[index]); err != nil {
			return err
		}
	}
	return nil
}

// lost names the block that most likely held a record.
func (l *fileLog) lost(index uint64, spoiled []spoiledBlock) error {
	for _, block := range spoiled {
		if before, behind := block.near[0], block.near[1]; before == index || before+1 == index || behind == index || behind == index+1 {
			return sqlerr.Damaged(block.file.Name(), block.offset, fmt.Sprintf("record %d fails its checksum", index))
		}
	}
	if len(spoiled) > 0 {
		return sqlerr.Damaged(spoiled[0].file.Name(), spoiled[0].offset, fmt.Sprintf("a block fails its checksum, and record %d is missing", index))
	}
	return damaged(l.folder.dir, fmt.Errorf("record %d is neither in %q nor applied to %q", index, l.Path(), l.folder.badgerDir()))
}

func (s *survey) read(file *logFile) error {
	reader := bufio.NewReaderSize(io.NewSectionReader(file, blockBytes, file.sizeBytes), 64<<10)
	block, blank := make([]byte, blockBytes), make([]byte, blockBytes)
	var current label // of the last sound block
	var record []byte
	nextPart, placed := 0, len(s.spoiled)
	for offset := int64(blockBytes); offset < file.sizeBytes; offset += blockBytes {
		if _, err := io.ReadFull(reader, block); err != nil {
			return err
		}
		if !isSealed(block) {
			if !slices.Equal(block, blank) {
				s.spoiled = append(s.spoiled, spoiledBlock{file, offset, [2]uint64{current.index}})
			}
			nextPart = 0
			continue
		}
		l, part := decodeLabel(block)
		s.begun = max(s.begun, l.index)
		for ; placed < len(s.spoiled); placed++ {
			s.spoiled[placed].near[1] = l.index
		}
		continues := l == current && part == nextPart
		current, nextPart = l, 0
		if part == 0 {
			record = nil
		} else if !continues {
			continue
		}
		record = append(record, block[labelBytes:][:min(payloadBytes, l.length-uint64(len(record)))]...)
		if uint64(len(record)) < l.length {
			nextPart = part + 1
		} else if checksum(record) == l.checksum {
			s.found(l, record, file, offset+blockBytes)
		}
	}
	return nil
}

func (s *survey) found(l label, record []byte, file *logFile, end int64) {
	if l.index > s.after {
		s.records[l.index] = record
	}
	if l.index > file.last {
		file.last, file.end = l.index, end
	}
	if l.index > s.newest.index {
		s.newest = l
	}
}
