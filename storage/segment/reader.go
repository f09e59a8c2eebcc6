package segment

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
)

// tailBytes is read at once from a file's end. It holds the footer of thousands of columns.
const tailBytes = 1024

// Reader reads one segment. It is safe for concurrent use, and there is nothing to close.
type Reader struct {
	store      *Store
	id         blob.ID
	sizeBytes  int
	uncached   bool
	onlyCached bool
}

// Uncached returns a reader that adds no page or index to the cache, for work that reads each once.
func (r Reader) Uncached() Reader {
	r.uncached = true
	return r
}

func (r Reader) path() string { return r.store.files.Path(r.id) }

func (r Reader) damaged(offset int, reason string) error {
	r.store.files.Evict(r.id) // A copy of the damage would outlast its repair.
	return sqlerr.Damaged(r.path(), int64(offset), reason)
}

func (r Reader) read(at index.Extent, buffer []byte) ([]byte, error) {
	if r.onlyCached {
		return nil, ErrNotCached
	}
	if at.Offset < 0 || at.Offset+at.Size > r.sizeBytes {
		return nil, r.damaged(max(at.Offset, 0), "a block lies outside the file")
	}
	data := encoding.Padded(buffer, at.Size)
	r.store.bytesRead.Add(int64(at.Size))
	return data, r.store.files.ReadAt(r.id, data, int64(at.Offset))
}

// blockBuffers hold a block as stored and, if it was compressed, as opened.
type blockBuffers struct{ stored, opened []byte }

// load returns a parsed block, from the cache if it is there.
func load[T sized](r Reader, at index.Extent, parse func(data []byte) (T, error)) (T, error) {
	return loadInto(new(blockBuffers), r, at, parse)
}

// loadInto is load in the caller's buffers, which must be new unless the reader is uncached.
func loadInto[T sized](b *blockBuffers, r Reader, at index.Extent, parse func(data []byte) (T, error)) (value T, err error) {
	key := cacheKey{r.id, at.Offset}
	if value, ok := r.store.cache.get(key).(T); ok {
		return value, nil
	}
	if b.stored, err = r.read(at, b.stored); err != nil {
		return value, err
	}
	data, err := b.open(at.Offset)
	if err == nil {
		value, err = parse(data)
	}
	if err != nil {
		var none T
		return none, r.damaged(at.Offset, err.Error())
	}
	if !r.uncached {
		r.store.cache.add(key, value)
	}
	return value, nil
}

// opened is a segment whose footer has been read.
type opened struct {
	Reader
	*footer
}

func (r Reader) open() (opened, error) {
	key := cacheKey{r.id, r.sizeBytes}
	if foot, ok := r.store.cache.get(key).(*footer); ok {
		return opened{r, foot}, nil
	}
	foot, err := r.readFooter()
	if err != nil {
		return opened{}, err
	}
	r.store.cache.add(key, foot)
	return opened{r, foot}, nil
}

func (r Reader) readTail(sizeBytes int) ([]byte, error) {
	return r.read(index.Extent{Offset: r.sizeBytes - sizeBytes, Size: sizeBytes}, nil)
}

func (r Reader) readFooter() (*footer, error) {
	tail, err := r.readTail(max(min(tailBytes, r.sizeBytes), trailerBytes))
	if err != nil {
		return nil, err
	}
	trailer := tail[len(tail)-trailerBytes:]
	if string(trailer[trailerBytes-len(magic):]) != magic {
		return nil, r.damaged(r.sizeBytes-len(magic), "it does not end as a segment does")
	}
	size, version := int(binary.LittleEndian.Uint32(trailer))+trailerBytes, binary.LittleEndian.Uint32(trailer[4:])
	if size > len(tail) {
		if tail, err = r.readTail(size); err != nil {
			return nil, err
		}
	}
	tail = tail[len(tail)-size:]
	if !hasChecksum(tail[:size-len(magic)], 0) {
		return nil, r.damaged(r.sizeBytes-size, "the footer fails its checksum")
	}
	if version != formatVersion {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "file %q has segment format version %d, and this server reads version %d",
			r.path(), version, formatVersion).WithHint(newerFormatHint)
	}
	f := encoding.ReadFields(tail[:size-trailerBytes])
	foot := &footer{rows: f.Count(math.MaxUint32)}
	if foot.directory, err = readDirectory(&f); err != nil {
		return nil, r.damaged(r.sizeBytes-size, err.Error())
	}
	return foot, nil
}

const newerFormatHint = "Run the release of Troupe that wrote it, or a later one."

// find returns where a part lies, if the segment has it.
func (s opened) find(column catalog.ColumnID, kind partKind) (at index.Extent, found bool, err error) {
	name := part{column: column, kind: kind}
	block, isFirst := slices.BinarySearchFunc(s.directory, name, compareNames)
	if !isFirst {
		if block--; block < 0 {
			return at, false, nil
		}
	}
	s.uncached = false // A block of the directory serves many columns.
	parts, err := load(s.Reader, s.directory[block].at, func(data []byte) (directory, error) {
		return readDirectory(new(encoding.ReadFields(data)))
	})
	if i, found := slices.BinarySearchFunc(parts, name, compareNames); found && err == nil {
		return parts[i].at, true, nil
	}
	return at, false, err
}

func (s opened) ordinal(column *catalog.Column) (*index.Ordinal, error) {
	at, found, err := s.find(column.ID, ordinalIndex)
	if !found {
		return s.missingOrdinal(column), err
	}
	return load(s.Reader, at, func(data []byte) (*index.Ordinal, error) {
		return index.ParseOrdinal(data, column.StoredType(), s.rows)
	})
}

// Zone returns what is known of a column's values without reading them.
func (r Reader) Zone(column *catalog.Column) (*filter.Zone, error) {
	s, err := r.open()
	if err != nil {
		return nil, err
	}
	ordinal, err := s.ordinal(column)
	if err != nil {
		return nil, err
	}
	return &ordinal.Zone, nil
}

// loadPart returns a parsed index of the whole segment, which must have it.
func loadPart[T sized](s opened, kind partKind, parse func(data []byte, rows int) (T, error)) (value T, err error) {
	at, found, err := s.find(0, kind)
	if err != nil {
		return value, err
	} else if !found {
		return value, sqlerr.New(sqlerr.InternalError, "file %q has no index of its keys", s.path())
	}
	return load(s.Reader, at, func(data []byte) (T, error) { return parse(data, s.rows) })
}
